"""A project in which every setting that could reach Usher has an unusual value."""
