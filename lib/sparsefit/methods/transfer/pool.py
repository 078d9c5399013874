"""Studies stacked into one regression, in which each keeps its own intercept."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from sparsefit.data.designs import RowDesign
from sparsefit.data.storage import store
from sparsefit.solver.arrays import Floats, Indices, Matrix, inverse, lazy
from sparsefit.solver.losses import Loss
from sparsefit.solver.unpenalized import maximum_likelihood


class Options(NamedTuple):
    """What every fit of one estimator has in common."""

    family: type[Loss]
    fit_intercept: bool
    standardize: bool
    tol: float


class Misfit(NamedTuple):
    """Each study's mean deviance, and its mean squared residual."""

    deviance: Floats
    square: Floats


@dataclass(frozen=True)
class Pool:
    """The rows of K studies, one study after another. A single study is a pool with K = 1.

    Attributes
    ----------
    X, y, weights, offset
        The rows. A study's weights sum to its number of observations.
    lengths : array of shape (K,)
        The number of rows that each study occupies.
    variances : array of shape (K, p)
        Each column's variance within each study.
    centred : array of shape (K,)
        Whether the study needs no intercept in a fit.
    trust : array of shape (K,)
        The factor by which each study's loss is multiplied.
    """

    X: Matrix
    y: Floats
    weights: Floats
    offset: Floats
    lengths: Indices
    variances: Floats
    centred: np.ndarray
    trust: Floats
    options: Options

    @lazy
    def n(self) -> Floats:
        """Each study's number of observations."""
        return self._totals(self.weights)

    @lazy
    def scale(self) -> Floats:
        """The unit in which each column is penalised: its pooled within-study deviation."""
        share = self.trust * self.n
        variances = share @ self.variances / share.sum()
        if not self.options.standardize:
            variances = variances.mean() * (variances > 0)
        return np.sqrt(variances)

    @lazy
    def null(self) -> Misfit:
        """The misfit of the intercepts alone."""
        return self.misfit(np.zeros(self.X.shape[1]))

    @property
    def varies(self) -> np.ndarray:
        """Whether each study's intercept leaves anything to explain."""
        # With a single class, or only zero counts, the intercept's fit stops just short of exact.
        return self.null.deviance > (0.0 if self.options.family.is_quadratic else 1e-9)

    def trusting(self, trust: Floats) -> "Pool":
        """The same rows, with each study's loss multiplied by a positive factor."""
        return replace(self, trust=trust)

    def times(self, coef: Floats) -> Floats:
        """The linear predictor, with the offset but without intercepts."""
        support = coef.nonzero()[0]
        return self.X[:, support] @ coef[support] + self.offset

    def fitted(self, coef: Floats) -> Floats:
        """The linear predictor, with each study's best intercept for these coefficients."""
        eta = self.times(coef)
        if self.centred.all():
            return eta
        basis = self._free * np.sqrt(self.n.sum() / self.n[~self.centred, None])
        loss = self.options.family(self.y, self.weights / self.n.sum(), eta)
        return maximum_likelihood(loss, basis).eta

    def misfit(self, coef: Floats) -> Misfit:
        """How badly coef fits each study, given that study's best intercept."""
        losses, residual, _ = self.options.family.by_row(self.y, self.fitted(coef))
        return Misfit(*self._totals(self.weights * np.array([2 * losses, residual**2])) / self.n)

    def noise(self, coef: Floats) -> float:
        """The standard deviation of one standardised column's correlation with the residuals."""
        share = self.trust * self.n
        return float(np.sqrt((share * self.trust) @ self.misfit(coef).square) / share.sum())

    def design(self, scale: Floats, base: Floats | None = None) -> RowDesign:
        """The regression on the columns ``X / scale``, for a correction to base."""
        weights = self.weights * np.repeat(self.trust, self.lengths)
        offset = self.offset if base is None else self.times(base)
        loss = self.options.family(self.y, weights / weights.sum(), offset)
        return RowDesign(store(self.X), loss, inverse(scale), self._free)

    @lazy
    def _free(self) -> Floats:
        """An indicator of each study that needs an intercept."""
        if self.centred.all():
            return np.empty((0, len(self.y)))
        study = np.repeat(np.arange(len(self.lengths)), self.lengths)
        return (study == np.flatnonzero(~self.centred)[:, None]).astype(float)

    def _totals(self, values: Floats) -> Floats:
        return np.add.reduceat(values, self._starts, axis=-1)

    @lazy
    def _starts(self) -> Indices:
        return self.lengths.cumsum() - self.lengths


def stack(pools: Sequence[Pool], spent: Pool | None = None) -> Pool:
    """Join pools, in order.

    `spent` is a stack that nobody needs any more, of the same studies but for the first.
    Where it can, the result takes over its rows and so saves copying them.
    """
    if len(pools) == 1:
        return pools[0]
    blocks = [pool.X for pool in pools]
    if any(sparse.issparse(block) for block in blocks):
        X = sparse.vstack([sparse.csc_array(block) for block in blocks], format="csc")
    elif spent is not None and spent.lengths[0] == len(blocks[0]):
        X = spent.X
        X[: len(blocks[0])] = blocks[0]
    else:
        size = sum(block.size for block in blocks)
        has_room = spent is not None and spent.X.size >= size
        memory = spent.X.ravel("F")[:size] if spent and has_room else np.empty(size)
        X = memory.reshape(blocks[0].shape[1], -1).T  # The solver reads whole columns.
        np.concatenate(blocks, out=X)
    names = ("y", "weights", "offset", "lengths", "variances", "centred", "trust")
    joined = {name: np.concatenate([getattr(pool, name) for pool in pools]) for name in names}
    return Pool(X, options=pools[0].options, **joined)
