"""For whoever runs Usher: health, metrics, the doctor, pruning, and what `migrate` sets up."""
