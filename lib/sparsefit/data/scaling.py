"""Means and standard deviations of columns, accurate however far the columns are from zero."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from sparsefit.solver.arrays import Floats, Matrix
from sparsefit.solver.products import column_sums

# Centring after the fact loses as many digits as mean^2 / variance has.
FAR_FROM_ZERO = 1e3


class Columns(NamedTuple):
    """``X + shift`` is the original matrix, and ``mean`` describes this X."""

    X: Matrix
    shift: Floats
    mean: Floats
    sd: Floats


def spread(variance: Floats, mean: Floats) -> Floats:
    """Standard deviations, with zero for a column that varies by rounding error alone."""
    sd = np.sqrt(np.maximum(variance, 0.0))
    sd[sd <= 1e-15 * np.abs(mean)] = 0.0
    return sd


def describe_columns(X: Matrix, w: Floats, means: Floats | None = None) -> Columns:
    """Summarise X under weights that sum to one. It is copied only if it needs shifting.

    ``means`` is the result of `column_sums`, if that is at hand.
    """
    mean, square, _ = column_sums(X, w, w) if means is None else means.copy()
    variance = square - mean**2
    far = (mean**2 > FAR_FROM_ZERO * variance).nonzero()[0]
    shift = np.zeros(len(mean))
    if not len(far):
        return Columns(X, shift, mean, np.sqrt(variance))
    # Such a column has hardly any zeros, so even a sparse X can hold it shifted.
    block = (X[:, far].toarray() if sparse.issparse(X) else X[:, far]) - mean[far]
    remainder, square, _ = column_sums(block, w, w)
    variance[far] = square - remainder**2
    sd = spread(variance, mean)
    if not sd[far].any():
        return Columns(X, shift, mean, sd)
    shift[far], mean[far] = mean[far], remainder
    if sparse.issparse(X):
        ones = sparse.csc_array(np.ones((X.shape[0], 1)))
        return Columns(sparse.csc_array(X - ones @ sparse.csc_array(shift[None])), shift, mean, sd)
    return Columns(X - shift, shift, mean, sd)
