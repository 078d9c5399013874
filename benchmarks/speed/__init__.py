"""The speed and scale suite: `python -m benchmarks`."""
