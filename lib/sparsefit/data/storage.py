"""The ways in which X is held. Nothing else asks whether it is dense or sparse."""

from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from sparsefit.solver.arrays import Floats, Indices, Matrix
from sparsefit.solver.kernels.columns import column_sums
from sparsefit.solver.products import by_lines, few_times

#: Centring after the fact loses as many digits as mean^2 / variance has. A product with a residual
#: can spare three, and a Gram matrix, from which the rank is judged, only one.
FAR_FOR_PRODUCTS, FAR_FOR_GRAM = 1e3, 16.0

ROWS_AT_ONCE = 1024  # Centred in a buffer that stays in the cache.


class Summary(NamedTuple):
    """``X + shift`` is the original matrix, and ``mean`` describes this X."""

    X: "Storage"
    shift: Floats
    mean: Floats
    sd: Floats


def spread(variance: Floats, mean: Floats) -> Floats:
    """Standard deviations, with zero for a column that varies by rounding error alone."""
    sd = np.sqrt(np.maximum(variance, 0.0))
    sd[sd <= 1e-15 * np.abs(mean)] = 0.0
    return sd


class Storage:
    """A float64 matrix, which may be the caller's own memory and so is never written to.

    Weights w sum to one, and ``sums`` is what `sums` gave for them and for centred y.
    """

    is_dense: bool
    far: float  # Beyond this ratio of mean^2 to variance, a column is shifted before it is used.

    def __init__(self, values: Matrix) -> None:
        self.values, self.shape = values, values.shape

    def sums(self, w: Floats, r: Floats) -> Floats:
        """The three rows ``w @ X``, ``w @ X**2`` and ``r @ X``."""
        raise NotImplementedError

    def moments(self, w: Floats, y: Floats, sums: Floats) -> tuple[Floats, Floats, Floats]:
        """The means of the columns, their covariances, and their covariances with centred y."""
        raise NotImplementedError

    def block(self, columns: Indices, center: Floats, scale: Floats) -> Matrix:
        """Some scaled columns, one in each row. They are centred if that keeps their storage."""
        raise NotImplementedError

    def dense(self, columns: Indices | slice = slice(None)) -> Floats:
        """Some columns, as an array."""
        raise NotImplementedError

    def minus(self, shift: Floats) -> Self:
        """A copy with a number taken from each column."""
        raise NotImplementedError

    def take(self, rows: Indices) -> Self:
        """A copy of some rows."""
        return type(self)(self.values[rows])

    def correlate(self, R: Floats) -> Floats:
        """``R @ X``, for R of a few rows."""
        return few_times(R, self.values)

    def times(self, columns: Indices, values: Floats) -> Floats:
        """The sum of some columns under each row of values."""
        return values @ self.values[:, columns].T

    def describe(self, w: Floats, sums: Floats) -> Summary:
        """Means and standard deviations, accurate however far the columns are from zero."""
        mean, square, _ = sums.copy()
        variance = square - mean**2
        far = (mean**2 > self.far * variance).nonzero()[0]
        shift = np.zeros(len(mean))
        if not len(far):
            return Summary(self, shift, mean, np.sqrt(variance))
        # Such a column has hardly any zeros, so even a sparse X can hold it shifted.
        remainder, square, _ = Dense(self.dense(far) - mean[far]).sums(w, w)
        variance[far] = square - remainder**2
        sd = spread(variance, mean)
        if not sd[far].any():
            return Summary(self, shift, mean, sd)
        shift[far], mean[far] = mean[far], remainder
        return Summary(self.minus(shift), shift, mean, sd)


class Dense(Storage):
    """An array in either order."""

    is_dense, far = True, FAR_FOR_PRODUCTS

    def sums(self, w: Floats, r: Floats) -> Floats:
        lines, transposed = by_lines(self.values)
        return column_sums(lines, w, r, transposed)

    def moments(self, w: Floats, y: Floats, sums: Floats) -> tuple[Floats, Floats, Floats]:
        X, (mean, square, xy) = self.values, sums
        if w.min() == w.max() and ((1 + 1 / FAR_FOR_GRAM) * mean**2 <= square).all():
            return mean, X.T @ X / len(X) - mean[:, None] * mean, xy
        xx, xy, drift = np.zeros((len(mean), len(mean))), np.zeros(len(mean)), np.zeros(len(mean))
        root, step = np.sqrt(w), max(ROWS_AT_ONCE, 2**18 // len(mean))
        for start in range(0, len(X), step):
            rows = slice(start, start + step)
            block = X[rows] - mean
            block *= root[rows, None]
            xx += block.T @ block
            xy += (root[rows] * y[rows]) @ block
            drift += root[rows] @ block  # The rounding error in the mean.
        xx -= np.outer(drift, drift)
        return _without_constants(mean + drift, xx, xy, spread(xx.diagonal(), mean))

    def block(self, columns: Indices, center: Floats, scale: Floats) -> Floats:
        X = self.values
        block = X.T[columns] if X.flags.f_contiguous else X.take(columns, axis=1).T
        block -= center[columns, None]
        block *= scale[columns, None]
        return block

    def dense(self, columns: Indices | slice = slice(None)) -> Floats:
        return self.values[:, columns]

    def minus(self, shift: Floats) -> Self:
        return type(self)(self.values - shift)

    def take(self, rows: Indices) -> Self:
        X = self.values
        return type(self)(X.take(rows, axis=0) if X.flags.c_contiguous else X.T.take(rows, 1).T)


class Sparse(Storage):
    """A CSC array with no repeated entries."""

    is_dense, far = False, FAR_FOR_GRAM

    def sums(self, w: Floats, r: Floats) -> Floats:
        X = self.values
        with np.errstate(over="ignore"):
            squares = sparse.csc_array((X.data**2, X.indices, X.indptr), shape=X.shape)
        return np.array([w @ X, w @ squares, r @ X])

    def moments(self, w: Floats, y: Floats, sums: Floats) -> tuple[Floats, Floats, Floats]:
        X, shift, mean, sd = self.describe(w, sums)
        rooted = sparse.diags_array(np.sqrt(w)) @ X.values
        xx = (rooted.T @ rooted).toarray() - np.outer(mean, mean)
        return _without_constants(mean + shift, xx, (w * y) @ X.values - mean * (w @ y), sd)

    def block(self, columns: Indices, center: Floats, scale: Floats) -> Matrix:
        block = self.values[:, columns].T
        block.data *= np.repeat(scale[columns], np.diff(block.indptr))
        return block

    def dense(self, columns: Indices | slice = slice(None)) -> Floats:
        return self.values[:, columns].toarray()

    def minus(self, shift: Floats) -> Self:
        ones = sparse.csc_array(np.ones((self.shape[0], 1)))
        return type(self)(sparse.csc_array(self.values - ones @ sparse.csc_array(shift[None])))


def _without_constants(
    mean: Floats, xx: Floats, xy: Floats, sd: Floats
) -> tuple[Floats, Floats, Floats]:
    xx[sd == 0] = xx[:, sd == 0] = 0.0
    return mean, xx, xy * (sd > 0)


def store(X: Matrix) -> Storage:
    """The storage of a float64 array, or of a sparse matrix with no repeated entries."""
    return Dense(X) if isinstance(X, np.ndarray) else Sparse(X.tocsc())
