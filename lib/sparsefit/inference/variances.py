"""The textbook covariances, which are there by name to reproduce other programs."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from sparsefit.inference.absorbed import EXACT_FIT, NONE, Absorbed

NAMED = ("classical", "HC0", "HC2", "HC3", "HAC", "cluster", "CR1")

#: The HAC window is this multiple of sqrt(n). A shorter one misses dependence that skips the first
#: lag; a longer one widens every interval and gains almost no coverage.
WINDOW_SCALE = 0.75

#: Prewhitening divides by 1 - rho, so rho is held away from 1 (Andrews and Monahan's bound).
MAX_AUTOCORRELATION = 0.97

#: The default HAC variance is at least this share of HC3's. Less is mostly noise: with GARCH errors
#: the floor lifts the coverage of a lagged response from 0.94 to 0.95, and hardly moves the rest.
VARIANCE_FLOOR = 0.75


def covariance_root(
    influence: np.ndarray,
    residuals: np.ndarray,
    basis: np.ndarray,
    cov_type: str,
    groups: np.ndarray | None = None,
    hac_lags: int | None = None,
    absorbed: Absorbed = NONE,
) -> tuple[np.ndarray, np.ndarray]:
    """Return S such that S'S is the covariance of the estimates, and their degrees of freedom.

    The arrays are those of a `LinearFit`. "cluster" and "CR1" need ``groups``, the codes 0 to
    G - 1. "HAC" is prewhitened, or plain Newey-West on HC3 residuals if ``hac_lags`` is given.
    """
    n, rank = len(basis), basis.shape[1] + absorbed.rank
    df = np.full(influence.shape[1], n - rank, dtype=float)
    noise = math.sqrt(residuals @ residuals / (n - rank))
    if cov_type == "classical":
        return influence * noise, df
    if cov_type == "HC0":
        return influence * residuals[:, None], df
    if cov_type in ("cluster", "CR1"):
        assert groups is not None
        df = np.minimum(df, groups.max())
        if cov_type == "CR1":
            return cluster_sums(influence, residuals, basis, groups, absorbed), df
        stretch = partial(absorbed.stretch, groups=groups)
        root, unseen = jackknife_shifts(
            stretch(influence), stretch(residuals), stretch(basis), groups
        )
    else:
        leverage = absorbed.leverage(basis)
        errors = left_out(residuals, leverage)
        if cov_type == "HC2":
            errors *= np.sqrt(np.abs(1 - leverage))
        root = influence * errors[:, None]
        unseen = influence[(leverage > 1 - EXACT_FIT).nonzero()]
    if cov_type == "HAC":
        root, hac_df = prewhitened_sums(root) if hac_lags is None else window_sums(root, hac_lags)
        df = np.minimum(df, hac_df)
    # What is fitted exactly shows nothing of its own error, so it borrows the average one.
    return (np.vstack([root, unseen * noise]) if len(unseen) else root), df


def left_out(residuals: np.ndarray, leverage: np.ndarray) -> np.ndarray:
    """Return HC3 residuals: each row's error when it is predicted from the other rows."""
    return residuals / np.where(leverage > 1 - EXACT_FIT, np.inf, 1 - leverage)


def cluster_directions(
    basis: np.ndarray, groups: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Yield each group's rows, and the eigenvectors and eigenvalues of its block of H."""
    for rows in np.split(np.argsort(groups), np.cumsum(np.bincount(groups))[:-1]):
        directions, singular, _ = np.linalg.svd(basis[rows], full_matrices=False)
        yield rows, directions, singular**2


def cluster_sums(
    influence: np.ndarray,
    residuals: np.ndarray,
    basis: np.ndarray,
    groups: np.ndarray,
    absorbed: Absorbed,
) -> np.ndarray:
    """Return each group's score with Stata's factor, which leaves out effects nested in groups."""
    (n, rank), sizes = basis.shape, np.bincount(groups)
    sums, means = (np.zeros((len(sizes), a.shape[1])) for a in (influence, basis))
    np.add.at(sums, groups, influence * residuals[:, None])
    np.add.at(means, groups, basis)
    has_own = bool((sum_of_squares(means.T) > (1 - EXACT_FIT) * sizes).all())
    rank += absorbed.rank - max(has_own * len(sizes), absorbed.nested_rank(groups), 1) + 1
    return sums * math.sqrt(len(sizes) / (len(sizes) - 1) * (n - 1) / (n - rank))


def jackknife_shifts(
    influence: np.ndarray, residuals: np.ndarray, basis: np.ndarray, groups: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return how far leaving out each group moves the estimates.

    Also return the influence of the directions that are fitted exactly within a group, such as
    its own fixed effect.
    """
    shifts, unseen = [], []
    for rows, directions, leverage in cluster_directions(basis, groups):
        refit = directions @ left_out(leverage * (residuals[rows] @ directions), leverage)
        shifts.append((residuals[rows] + refit) @ influence[rows])
        unseen.append(directions[:, leverage > 1 - EXACT_FIT].T @ influence[rows])
    return np.array(shifts), np.vstack(unseen)


def window_sums(scores: np.ndarray, lags: int) -> tuple[np.ndarray, float]:
    """Return S such that S'S is the Newey-West sum with so many lags, and its degrees of freedom.

    Two rows that are j apart share ``lags + 1 - j`` moving windows, which is Bartlett's weight.
    The degrees of freedom are those of the chi-square with the estimate's mean and variance.
    """
    (n, k), window = scores.shape, lags + 1
    running = np.zeros((n + 2 * window - 1, k), order="F")
    np.cumsum(scores, axis=0, out=running[window : n + window])
    running[n + window :] = running[n + window - 1]
    sums = (running[window:] - running[:-window]) / math.sqrt(window)
    return sums, 3 * n * window / (2 * window**2 + 1)


def prewhitened_sums(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Apply `window_sums` to what an AR(1) leaves of each column, then put the AR(1) back."""
    n = len(scores)
    lags = math.ceil(WINDOW_SCALE * math.sqrt(n)) - 1
    total = sum_of_squares(scores)
    rho = np.vecdot(scores[1:].T, scores[:-1].T) / np.where(total > 0, total, 1)
    rho = rho.clip(-MAX_AUTOCORRELATION, MAX_AUTOCORRELATION)
    innovations = scores.copy(order="F")
    innovations[0] *= np.sqrt(1 - rho**2)
    innovations[1:] -= rho * scores[:-1]
    sums, df = window_sums(innovations, lags)
    sums /= (1 - rho) * math.sqrt(1 - lags / n)  # scores sum to zero, which costs lags / n of S'S
    shortfall = VARIANCE_FLOOR * total / np.where(total > 0, sum_of_squares(sums), 1)
    sums *= np.sqrt(np.maximum(shortfall, 1))
    # A positive rho is itself uncertain, and that spends degrees of freedom.
    return sums, 1 / (1 / df + 4 * rho.clip(0) / (1 - rho) / n)


def sum_of_squares(columns: np.ndarray) -> np.ndarray:
    """Return the squared length of each column."""
    return np.vecdot(columns.T, columns.T)
