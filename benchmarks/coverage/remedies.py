"""Textbook intervals for the first column, as yardsticks that owe nothing to the library."""

import numpy as np
from scipy import stats

from .problem import Sample


def hc2(sample: Sample, bell_mccaffrey: bool = False) -> tuple[float, float]:
    """Least squares with HC2 errors, on n - p or on Bell and McCaffrey's degrees of freedom."""
    X = np.column_stack([sample.X, np.ones(len(sample.y))])
    Q, R = np.linalg.qr(X)
    weights = Q @ np.linalg.inv(R)[0]
    leverage = np.sum(Q**2, axis=1)
    residuals = sample.y - Q @ (Q.T @ sample.y)
    a = weights**2 / (1 - leverage)
    df = len(X) - X.shape[1]
    if bell_mccaffrey:
        # tr(AM)² / tr(AMAM), with A = diag(a) and M = I - QQ' never formed.
        square = a**2 @ (1 - 2 * leverage) + np.sum((Q.T @ (a[:, None] * Q)) ** 2)
        df = (weights @ weights) ** 2 / square
    estimate, margin = weights @ sample.y, stats.t.ppf(0.975, df) * np.sqrt(a @ residuals**2)
    return estimate - margin, estimate + margin
