"""Fit one problem in many equivalent ways, and check each answer without the library's solver."""
