"""Products of a few vectors with a large matrix, dense or sparse, each in one pass over it."""

import numpy as np
from scipy import sparse

from sparsefit.solver.arrays import Floats, Matrix
from sparsefit.solver.kernels import columns

SMALL = 100_000  # Entries. A matrix this small stays in the cache, where BLAS does as well.


def by_lines(X: Floats) -> tuple[Floats, bool]:
    """X or its transpose in C order, read-only so that one compiled version serves all input."""
    transposed = not X.flags.c_contiguous
    lines = np.ascontiguousarray(X.T if transposed else X).view()
    lines.flags.writeable = False
    return lines, transposed


def few_times(R: Floats, X: Matrix) -> Floats:
    """``R @ X``, for R of a few rows."""
    if sparse.issparse(X) or len(R) == 1 or X.size < SMALL:
        return np.ascontiguousarray(R @ X)
    lines, transposed = by_lines(X)
    if not transposed:
        return columns.combine_rows(np.ascontiguousarray(R), lines)
    padded = np.zeros((len(R) + -len(R) % 4, len(X)))
    padded[: len(R)] = R
    return columns.correlate_columns(padded, lines)[: len(R)]
