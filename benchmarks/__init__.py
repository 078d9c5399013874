"""Timings and statistical studies, beside peers."""
