"""For whoever runs Usher: health, metrics, traces of requests, the doctor and pruning."""
