"""Errors whose size changes over time. Arrays in, arrays out."""

import numpy as np

from sparsefit.inference.controls import new_directions, project_out
from sparsefit.solver.arrays import Floats

#: The local variance is a Gaussian average with this standard deviation, in rows.
REACH = 20

#: No row counts as more precise than this share of the mean variance allows.
CALMEST = 0.1

#: The latest row weighs this many times the first, since relations drift.
RECENCY = 4.0

#: Each squared error moves the running variance this share of the way to itself.
SMOOTHING = 0.06

#: A squared error counts for at most this many variances. One freak month then widens the next
#: intervals, and not those of years to come.
WILD = 16.0

#: The shares that the running variance may have in a forecast's, beside the mean variance.
SHARES = np.array([0.0, 0.3, 0.6, 0.85, 0.95, 0.99])


def row_weights(design: Floats, y: Floats) -> Floats:
    """Return weights of mean one: the inverse of the local variance of y about a regression."""
    from scipy.ndimage import gaussian_filter1d  # Slow to import, and few fits need it.

    n, weights = len(y), np.ones(len(y))
    for _ in range(2):
        root = np.sqrt(weights)
        basis = new_directions(np.empty((n, 0)), design * root[:, None])
        errors = project_out(basis, y * root) / root
        if not errors.any():
            break
        squares = (errors / np.abs(errors).max()) ** 2
        weights = 1 / (gaussian_filter1d(squares, REACH) + CALMEST * squares.mean())
    weights *= RECENCY ** (np.arange(n) / n)
    return weights / weights.mean()


def next_scale(errors: Floats, horizon: int) -> tuple[float, float]:
    """Return the scale of the error that comes ``horizon`` rows after the last, and its df.

    It blends the mean square with a running one, as far as that blend predicted the past errors.
    """
    n, size = len(errors), np.abs(errors).max()
    errors = errors / (size or 1.0)
    if not size or n < horizon + 20:
        return size * np.mean(errors**2) ** 0.5, max(n / horizon, 1)
    squares, running = _running_variance(errors**2)
    errors = np.sign(errors) * np.sqrt(squares)
    overlap = 1 + 2 * sum(_correlation(errors, k) ** 2 for k in range(1, horizon))
    df = max(n / overlap, 1)
    variances = squares.mean() * (1 - SHARES) + running[:, None] * SHARES
    ratios = (squares[horizon:, None] / variances[:-horizon]).mean(axis=0)
    losses = np.log(ratios) + np.log(variances[:-horizon]).mean(axis=0)
    best = np.argmin(losses + 2 * (SHARES > 0) / df)  # Akaike's price for one parameter
    noise = SHARES[best] ** 2 * overlap * SMOOTHING / 2
    return size * (variances[-1, best] * max(ratios[best], 1)) ** 0.5, 1 / (1 / df + noise)


def _running_variance(squares: Floats) -> tuple[Floats, Floats]:
    """Return the squares with any freak cut down, and their running mean."""
    least_cap = WILD / 3.84 * np.quantile(squares, 0.95) or 1.0  # 3.84 is the normal's quantile
    variance, found = float(np.minimum(squares, least_cap).mean()), []
    for square in squares.tolist():
        square = min(square, max(WILD * variance, least_cap))
        variance += SMOOTHING * (square - variance)
        found.append((square, variance))
    return tuple(np.transpose(found))


def _correlation(errors: Floats, lag: int) -> float:
    return errors[lag:] @ errors[:-lag] / (errors @ errors or 1.0)
