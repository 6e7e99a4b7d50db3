"""The benchmark: `python -m tests.bench`. docs/speed.md has its method."""
