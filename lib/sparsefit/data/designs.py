"""Puts data on the solver's scale, and the solver's answers back on the user's."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from sparsefit.data.moments import Moments
from sparsefit.data.rows import Data
from sparsefit.data.scaling import describe_columns, spread
from sparsefit.options import require_memory
from sparsefit.solver import FAMILIES, GramDesign, RowDesign, Solution
from sparsefit.solver.arrays import Floats, Indices


class Restored(NamedTuple):
    """What a solution leaves implicit, in the user's units."""

    free: Floats  # Coefficients of the unpenalised columns.
    intercepts: Floats  # Before subtracting ``center @ coefs``.


def inverse(scale: Floats) -> Floats:
    """``1 / scale``, and zero where scale is."""
    return 1.0 / np.where(scale > 0, scale, np.inf)


class _Standardized:
    """A penalised column is ``(x - center) * inverse_scale``. Others have inverse scale zero."""

    center: Floats

    def _choose_scales(
        self, mean: Floats, sd: Floats, free: Indices, fit_intercept: bool, standardize: bool
    ) -> None:
        # Without an intercept a constant column is a regressor, and is scaled by its own value.
        self.size = sd if fit_intercept else np.hypot(mean, sd)
        self.inverse_scale = (
            inverse(np.where(sd > 0, sd, self.size)) if standardize else np.sign(self.size)
        )
        self.inverse_scale[free] = 0.0
        self.free_scale = inverse(self.size[free])


class StandardizedRows(_Standardized):
    def __init__(self, data: Data, free: Indices, fit_intercept: bool, standardize: bool) -> None:
        if data.weights is not None and not data.weights.all():
            data = data.take(np.flatnonzero(data.weights))
        X, n, self.fit_intercept = data.X, len(data.y), fit_intercept
        w = data.shares
        shifted, shift, mean, sd = describe_columns(X, w, data.column_means)
        if fit_intercept:
            X = shifted
        else:
            shift, mean = np.zeros_like(mean), mean + shift
        self._choose_scales(mean, sd, free, fit_intercept, standardize)

        # Sparse columns stay uncentred: projecting out the intercept comes to the same.
        center = mean if fit_intercept and not sparse.issparse(X) else np.zeros_like(mean)
        self.center = center + shift
        columns = np.ones((int(fit_intercept), n))
        if len(free):
            job = f"Fitting {len(free):,} unpenalised columns"
            require_memory(4.0 * n * len(free), job, "Penalise them, with a positive alpha.")
            block = X[:, free].toarray() if sparse.issparse(X) else X[:, free]
            self.center[free] = shift[free] + mean[free] * fit_intercept
            block = (block - mean[free] * fit_intercept) * self.free_scale
            columns = np.vstack((columns, block.T))
        family, xy = FAMILIES[data.family], None
        if not (len(free) or data.offset is not None or shifted is not data.X):
            if fit_intercept:  # The null residual is then the centred y, in every family.
                xy = data.column_means[2] * self.inverse_scale
            elif data.family == "gaussian":
                xy = (data.column_means[2] + data.centered_y[0] * mean) * self.inverse_scale
        self.design = RowDesign(
            X, data.y, w, center, self.inverse_scale, columns, family, data.offset, xy
        )

    def restore(self, solution: Solution) -> Restored:
        first = int(self.fit_intercept)
        return Restored(solution.free[:, first:] * self.free_scale, solution.free[:, :first].sum(1))


class StandardizedMoments(_Standardized):
    def __init__(self, m: Moments, free: Indices, fit_intercept: bool, standardize: bool) -> None:
        sd = spread(m.xx.diagonal() / m.n, m.x_mean)
        self._choose_scales(m.x_mean, sd, free, fit_intercept, standardize)
        xx, xy, yy = m.xx, m.xy, m.yy
        self.center, self.level = m.x_mean, m.y_mean
        if not fit_intercept:
            xx = xx + np.outer(m.x_mean, m.x_mean) * m.n
            xy, yy = xy + m.n * m.y_mean * m.x_mean, yy + m.n * m.y_mean**2
            self.center, self.level = np.zeros_like(sd), 0.0
        scale = self.inverse_scale
        root = scale / m.n**0.5
        gram = root[:, None] * root
        gram *= xx
        self._null_free, self._loadings = np.empty(0), np.empty((len(sd), 0))
        zy, total = xy * scale / m.n, yy / m.n
        left = total
        if len(free):
            T = _whitener(xx[np.ix_(free, free)] / m.n, self.free_scale)
            V, u = (xx[:, free] / m.n) @ T.T * scale[:, None], T @ xy[free] / m.n
            self._null_free, self._loadings = u @ T, V @ T
            gram -= V @ V.T
            zy, left = zy - V @ u, total - float(u @ u)
        if left <= 1e-14 * total + 1e-28 * m.y_mean**2:  # Only rounding error is left to fit.
            zy, left = np.zeros_like(zy), 0.0
        self.design = GramDesign(gram, zy, left)

    def restore(self, solution: Solution) -> Restored:
        free = self._null_free - solution.values @ self._loadings[solution.columns]
        return Restored(free, np.full(len(free), self.level))


def _whitener(gram: Floats, scale: Floats) -> Floats:
    """T with ``T @ gram @ T.T = I``, and as many rows as the columns have dimensions."""
    values, vectors = np.linalg.eigh(gram * np.outer(scale, scale))
    kept = values > 1e-15 * len(values) * values[-1]
    return (vectors[:, kept] / np.sqrt(values[kept])).T * scale
