"""The data of a problem: its rows, dense or sparse, or only their cross-products."""

from functools import cached_property

import numpy as np
from scipy import sparse

from sparsefit.solver.arrays import Floats, Indices, Matrix
from sparsefit.solver.duplicates import Duplicates, find_duplicates
from sparsefit.solver.families import GAUSSIAN, Family
from sparsefit.solver.products import few_times
from sparsefit.solver.projection import fit_free, whitener


class GramDesign:
    """Least squares given ``X'X/n``, ``X'y/n`` and ``y'y/n``."""

    def __init__(self, gram: Floats, xy: Floats, yy: float) -> None:
        self.gram = np.require(gram.T if gram.flags.f_contiguous else gram, np.float64, ["C", "W"])
        self.xy = np.array(xy, dtype=np.float64)
        self.null_loss = 0.5 * float(yy)

    @cached_property
    def duplicates(self) -> Duplicates | None:
        return find_duplicates(self.xy, self._signatures)

    def _signatures(self, columns: Indices, random: np.random.Generator) -> Floats:
        block = self.gram[np.ix_(columns, columns)]
        lengths = np.sqrt(np.maximum(block.diagonal(), 1e-300))
        return block @ (random.standard_normal((len(columns), 3)) / lengths[:, None])


class RowDesign:
    """The columns ``Z = (X - center) * inverse_scale``, which are never formed all at once.

    Parameters
    ----------
    X : array or CSC array of shape (n, p)
    y : array of shape (n,)
    weights : array of shape (n,), optional
        Positive row weights, in any units.
    center : array of shape (p,), optional
        For dense X only, and only if ``free`` holds a constant.
    inverse_scale : array of shape (p,), optional
        Zero leaves a column out.
    free : array of shape (f, n), optional
        Unpenalised columns, such as the intercept's.
    family : Family
    offset : array of shape (n,), optional
    xy : array of shape (p,), optional
        Saves a pass over X, if the caller knows it.

    Attributes
    ----------
    null_free, null_eta, null_loss, xy
        The fit on ``free`` alone: its coefficients, linear predictor, mean loss,
        and the correlation of each column with its residual.
    """

    def __init__(
        self,
        X: Matrix,
        y: Floats,
        weights: Floats | None = None,
        center: Floats | None = None,
        inverse_scale: Floats | None = None,
        free: Floats | None = None,
        family: Family = GAUSSIAN,
        offset: Floats | None = None,
        xy: Floats | None = None,
    ) -> None:
        n, p = X.shape
        self.X, self.y, self.family = X, y, family
        self.is_sparse = sparse.issparse(X)
        self.weights = np.full(n, 1 / n) if weights is None else weights / weights.sum()
        self.center = np.zeros(p) if center is None else center
        self.inverse_scale = np.ones(p) if inverse_scale is None else inverse_scale
        self.free = np.empty((0, n)) if free is None else free
        self.offset = np.zeros(n) if offset is None else offset
        self.null_free, self.null_eta = fit_free(family, self.free, y, self.weights, self.offset)
        losses, residual, _ = family.expand(y, self.null_eta)
        self.null_loss = max(float(self.weights @ losses), 0.0)
        self.xy = self.correlate((self.weights * residual)[None])[0] if xy is None else xy
        # What the free columns leave of y may be rounding error, which must not be fitted.
        if self.null_loss <= (1e-28 * (self.weights @ y**2) if family is GAUSSIAN else 1e-11):
            self.null_loss, self.xy = 0.0, np.zeros(p)

    def correlate(self, residuals: Floats) -> Floats:
        """``residuals @ Z``, for weighted residuals that are orthogonal to the free columns."""
        products = few_times(residuals, self.X)
        products *= self.inverse_scale
        return products

    def block(self, columns: Indices) -> Matrix:
        """Some columns of Z, one in each row of the result."""
        if self.is_sparse:
            block = self.X[:, columns].T
            block.data *= np.repeat(self.inverse_scale[columns], np.diff(block.indptr))
            return block
        block = self.X.T[columns] if self.X.flags.f_contiguous else self.X.take(columns, axis=1).T
        block -= self.center[columns, None]
        block *= self.inverse_scale[columns, None]
        return block

    @cached_property
    def duplicates(self) -> Duplicates | None:
        return find_duplicates(self.xy, self._signatures)

    def _signatures(self, columns: Indices, random: np.random.Generator) -> Floats:
        probes = random.standard_normal((3, len(self.y)))
        basis = whitener(self.free, self.weights) @ self.free
        probes = (probes - (probes * self.weights) @ basis.T @ basis) * self.weights
        if len(columns) > len(self.xy) // 8:
            return self.correlate(probes).T[columns]
        return self.block(columns) @ probes.T


Design = GramDesign | RowDesign
