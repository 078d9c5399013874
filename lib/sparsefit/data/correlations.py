"""Better guesses at a study's correlation matrix than a banded one, or a small sample's."""

import numpy as np
from scipy import sparse
from scipy.linalg import lapack
from scipy.sparse.csgraph import reverse_cuthill_mckee

from sparsefit.solver.arrays import Floats, Indices

#: Added to the diagonal, since bands are nearly singular. Rounded ones may need a larger value.
RIDGES = 0.05, 0.2, 0.5

#: Zeros outside the band must be this share of the matrix. Fewer are put down to rounding.
FEWEST_MISSING = 0.02

MANY = 30  # Columns.

#: An entry is halved at this many standard errors from zero, and fades below with this power.
CLEAR, POWER = 3.0, 6

MOST_NOISE = 0.2  # A larger spread is no sampling error.


def completed(R: Floats, key: Floats) -> tuple[Floats, float] | None:
    """R with the zeros outside its band filled in, and the mean squared error to be expected.

    Read as zeros, they would make the distant echo of one effect look like another. The completion
    of greatest entropy has each column depend on far ones only through its band (Dempster, 1972).
    The result is None if R has no band, whatever the order of its columns. The search for one
    starts from the order of ``key``, which the data should decide.
    """
    known, p = R != 0, len(R)
    if known.mean() > 1 - FEWEST_MISSING:
        return None
    order = np.argsort(key)
    links = sparse.csr_array(known[np.ix_(order, order)])
    # Zeros inside a band mislead the search. Among many columns, no order beats it by chance.
    orders = [
        order[reverse_cuthill_mckee(links, symmetric_mode=True)],
        *[np.arange(p)] * (p > MANY),
    ]
    bands = [(_starts(known[np.ix_(order, order)]), order) for order in orders]
    starts, order = max(bands, key=lambda band: band[0].sum())
    missing, rows = 2 * starts.sum() / p**2, np.arange(p)
    slides = (np.diff(starts, prepend=0) > 0) & (starts < rows)  # Separate blocks have no such row.
    if missing < FEWEST_MISSING or not slides.any():
        return None
    R = R[np.ix_(order, order)]
    # The error shows in how well the inner half of the band would have filled in its far edge.
    full, trial = _filled(R, starts), _filled(R, (starts + rows) // 2)
    if full is None or trial is None:
        return None
    edge = (starts[:, None] <= rows) & (rows < (slides * (3 * starts + rows))[:, None] / 4)
    error = np.square(R[edge] - trial[edge]).mean()
    return full[np.ix_(back := np.argsort(order), back)], float(missing * error)


def denoised(R: Floats) -> tuple[Floats, float] | None:
    """R without the entries that may be sampling noise, and the variance of that noise.

    It is judged from the median entry, so this suits only columns that are mostly unrelated.
    """
    noise = np.median(abs(R[np.triu_indices(len(R), 1)])) / 0.6745 if len(R) > 3 else 0.0
    if not 0 < noise < MOST_NOISE:
        return None
    return R / (1 + (CLEAR * noise * (1 - R**2) / np.maximum(abs(R), 1e-9)) ** POWER), float(
        noise**2
    )


def _filled(R: Floats, starts: Indices) -> Floats | None:
    for ridge in RIDGES:
        full = R.copy()
        if all(_extend(full, j, start, ridge) for j, start in enumerate(starts) if 0 < start < j):
            return full
    return None


def _starts(known: np.ndarray) -> Indices:
    """Where each row's band begins. Zeros inside it are taken at their word."""
    return np.minimum.accumulate(known.argmax(axis=1)[::-1])[::-1]


def _extend(R: Floats, j: int, start: int, ridge: float) -> bool:
    """Fill in row j by its regression on its band, unless no data could have that band."""
    band = slice(start, j)
    _, slopes, failed = lapack.dposv(R[band, band] + ridge * np.eye(j - start), R[j, band])
    R[j, :start] = R[:start, j] = slopes @ R[band, :start]
    return not failed and slopes @ R[j, band] < 1 + ridge
