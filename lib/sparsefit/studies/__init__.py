"""Simulated data, the Monte Carlo runner and the planted-signal check."""
