"""SLOPE, the adaptive lasso and transfer. No method imports another."""
