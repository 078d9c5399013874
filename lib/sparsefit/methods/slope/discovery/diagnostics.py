"""Faults in the data that would otherwise make discoveries, or hide them, in silence."""

import warnings

import numpy as np
import pandas as pd
from scipy import stats

from sparsefit.data.rows import Rows
from sparsefit.methods.slope.discovery.spectrum import Spectrum
from sparsefit.solver.arrays import Floats, Indices

#: Rows were entered twice if this share of the pairs that agree on X agree on y too, while under
#: the second share of all pairs do, and the third share of the rows, at least, are distinct.
#: Otherwise they are the ties that come naturally with a few categories or a discrete outcome.
REPEATED, RARE_TIES, DISTINCT = 0.9, 0.1, 0.25

#: This share of the rows holds a fifth of the squares of Gaussian noise. They are outliers if they
#: hold the second share, which chance allows only with fewer rows than the third number.
FEW_ROWS, MOST_SQUARES, ENOUGH_ROWS = 0.03, 2 / 3, 30

#: Ordinary effects explain under this share of y along the eigenvectors of the correlations whose
#: eigenvalues are below it. Noise adds more than is allowed for with the second probability.
THIN, FALSE_ALARM = 0.02, 1e-3


def distinct_rows(rows: Rows) -> Indices | None:
    """The rows to keep if some were entered twice, which would pass for data without noise."""
    n, outcomes = len(rows.y), pd.factorize(rows.y)[0]
    if not 0 < _pairs(outcomes) < RARE_TIES * n * (n - 1):
        return None
    features = pd.factorize(np.array([hash((row + 0.0).tobytes()) for row in rows.X.dense()]))[0]
    _, first, records = np.unique(features * n + outcomes, return_index=True, return_inverse=True)
    if (
        len(first) == n
        or _pairs(records) < REPEATED * _pairs(features)
        or len(first) < DISTINCT * n
    ):
        return None
    _warn(f"{n - len(first)} row(s) repeat another in both X and y. Each is counted once.")
    return np.sort(first)


def warn_of_outliers(residuals: Floats) -> None:
    """A few wild values of y raise the noise level, until nothing stands out from it."""
    squares = np.sort(residuals**2)[::-1]
    wild = squares[: int(np.ceil(FEW_ROWS * len(squares)))].sum()
    if len(squares) >= ENOUGH_ROWS and wild > MOST_SQUARES * squares.sum():
        _warn(
            "A few rows hold most of the unexplained variance of y, and may hide signals. Look for "
            "codes of missing values, such as -9, or replace y by its logarithm or normal scores."
        )


def warn_of_mismatch(spectrum: Spectrum) -> None:
    """Where X hardly varies it can explain little of y, unless X'X is from another sample."""
    y, is_thin = spectrum.data[-1], spectrum.eigenvalues[:-1] < THIN
    by_chance = stats.chi2.isf(FALSE_ALARM, max(is_thin.sum(), 1)) / spectrum.df
    if np.sum(y[:-1][is_thin] ** 2) > (by_chance + THIN) * (y @ y):
        _warn(
            "These moments seem not to come from one set of rows, as when the correlations are a "
            "reference panel's or are coarsely rounded. Most discoveries may then be false. "
            "Moments.from_summary allows for that."
        )


def _pairs(codes: Indices) -> int:
    """The number of ordered pairs that share a code."""
    counts = np.bincount(codes)
    return int(counts @ (counts - 1))


def _warn(message: str) -> None:
    warnings.warn(message, UserWarning, stacklevel=3)
