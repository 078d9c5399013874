"""Mirrors lib/sparsefit. Shared data and reference solutions are in oracles.py."""
