"""Standard errors and intervals for any estimator that is linear in the errors.

Everything starts from an ``influence`` matrix, with which the error of estimate j is
``sum_t influence[t, j] * error[t]``. Least squares and the high-dimensional intervals differ only
in that matrix, so they share this file. Arrays in, arrays out.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

COV_TYPES = ("classical", "HC0", "HC3", "HAC", "cluster")

#: A row whose leverage is this close to 1 is fitted exactly, so its residual is rounding error.
EXACT_FIT = 1e-8


class Intervals(NamedTuple):
    """Estimates with their standard errors, degrees of freedom, tests of zero and intervals."""

    estimate: np.ndarray
    std_err: np.ndarray
    df: np.ndarray
    p_value: np.ndarray
    ci_low: np.ndarray
    ci_high: np.ndarray


def t_intervals(
    estimate: np.ndarray, std_err: np.ndarray, df: np.ndarray, level: float
) -> Intervals:
    """Return two-sided Student intervals, and p-values for a coefficient of zero."""
    with np.errstate(divide="ignore", invalid="ignore"):
        statistic = np.where(estimate == 0, 0 * std_err, np.abs(estimate) / std_err)
    half_width = special.stdtrit(df, (1 + level) / 2) * std_err
    p_value = 2 * special.stdtr(df, -statistic)
    return Intervals(estimate, std_err, df, p_value, estimate - half_width, estimate + half_width)


def robust_errors(
    influence: np.ndarray,
    residuals: np.ndarray,
    leverage: np.ndarray,
    df_resid: float | np.ndarray,
    cov_type: str,
    groups: np.ndarray | None = None,
    hac_lags: int | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the standard error of each estimate and the degrees of freedom of its t statistic.

    ``influence`` has shape (n, k). ``residuals`` and ``leverage`` have shape (n,), or (n, k) where
    each estimate comes from a regression of its own. ``groups`` holds the codes 0 to G - 1.
    """
    n, k = influence.shape
    residuals, leverage = residuals.reshape(n, -1), leverage.reshape(n, -1)
    df = np.full(k, df_resid, dtype=float)
    noise = _sum_of_squares(residuals) / df
    if cov_type == "classical":
        return np.sqrt(noise * _sum_of_squares(influence)), df
    scores = influence * (residuals if cov_type == "HC0" else left_out(residuals, leverage))
    if cov_type == "HAC":
        windows = bartlett_windows(scores) if hac_lags is None else np.full(k, hac_lags + 1)
        variance, df = long_run_variance(scores, windows), np.minimum(df, bartlett_df(n, windows))
    elif cov_type == "cluster":
        assert groups is not None
        totals = group_sums(scores, groups)
        variance, df = _sum_of_squares(totals), np.minimum(df, len(totals) - 1)
    else:
        variance = _sum_of_squares(scores)
    exact = leverage > 1 - EXACT_FIT
    if exact.any():  # such a row shows nothing of its own error, so it borrows the average one
        variance = variance + noise * _sum_of_squares(influence * exact)
    return np.sqrt(variance), df


def left_out(residuals: np.ndarray, leverage: np.ndarray) -> np.ndarray:
    """Return HC3 residuals: each row's error when it is predicted from the other rows."""
    return residuals / np.where(leverage > 1 - EXACT_FIT, np.inf, 1 - leverage)


def group_sums(scores: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Add up the rows of each group."""
    totals = np.zeros((groups.max() + 1, scores.shape[1]))
    np.add.at(totals, groups, scores)
    return totals


def bartlett_windows(scores: np.ndarray) -> np.ndarray:
    """Choose the Bartlett window (lags + 1) of each column from its first autocorrelation."""
    n = len(scores)
    rho = np.einsum("tj,tj->j", scores[1:], scores[:-1]) / (_sum_of_squares(scores) + 1e-300)
    windows = 1.1447 * np.cbrt(n * (2 * rho / (1 - rho**2)) ** 2)
    return np.ceil(np.clip(windows, 1, n / 2)).astype(int)


def bartlett_df(n: int, windows: np.ndarray) -> np.ndarray:
    """Return the degrees of freedom of the chi-square closest to a Bartlett variance estimate."""
    return 3 * n * windows / (2 * windows**2 + 1)


def long_run_variance(scores: np.ndarray, windows: np.ndarray) -> np.ndarray:
    """Return the Newey-West variance of each column's sum."""
    variance = _sum_of_squares(scores)
    for lag in range(1, min(windows.max(), len(scores))):
        weight = np.maximum(1 - lag / windows, 0)
        variance += 2 * weight * np.einsum("tj,tj->j", scores[lag:], scores[:-lag])
    return variance


def _sum_of_squares(columns: np.ndarray) -> np.ndarray:
    return np.einsum("tj,tj->j", columns, columns)
