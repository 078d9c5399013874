"""Studies stacked into one regression, in which each keeps its own unpenalised terms."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from sparsefit.data.designs import RowDesign
from sparsefit.data.storage import store
from sparsefit.methods.transfer.terms import ProfiledDesign, Terms
from sparsefit.solver.arrays import Floats, Indices, Mask, Matrix, inverse, lazy
from sparsefit.solver.losses import Loss

#: Up to so many terms, over all the studies, are quicker as free columns than profiled out.
#: Profiling makes the columns in a fit dense, so sparse ones wait longer.
FEW_TERMS, FEW_TERMS_IF_SPARSE = 12, 48


class Options(NamedTuple):
    """What every fit of one estimator has in common."""

    family: type[Loss]
    fit_intercept: bool
    standardize: bool
    free: Mask  # The columns whose coefficients are unpenalised, and each study's own.
    tol: float


class Misfit(NamedTuple):
    """Each study's mean deviance and squared residual, and each row's residual and predictor."""

    deviance: Floats
    square: Floats
    residual: Floats
    eta: Floats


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
        Each column's variance within each study, once its unpenalised terms are projected out.
    basis : array of shape (f, n)
        Each study's unpenalised terms, as `Terms` holds them. Empty if X and y are clear of them.
    spent : array of shape (K,)
        How many such terms each study has, with its intercept.
    trust : array of shape (K,)
        The factor by which each study's loss is multiplied.
    """

    X: Matrix
    y: Floats
    weights: Floats
    offset: Floats
    lengths: Indices
    variances: Floats
    basis: Floats
    spent: Floats
    trust: Floats
    options: Options

    @lazy
    def terms(self) -> Terms:
        return Terms(self.basis, self.lengths)

    @lazy
    def n(self) -> Floats:
        """Each study's number of observations."""
        return self.terms.totals(self.weights)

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
        """The misfit of the unpenalised terms alone."""
        return self.misfit(np.zeros(self.X.shape[1]))

    @property
    def varies(self) -> np.ndarray:
        """Whether each study's unpenalised terms leave anything to explain."""
        # With a single class, or only zero counts, the intercept's fit stops just short of exact.
        return self.null.deviance > (0.0 if self.options.family.is_quadratic else 1e-9)

    def trusting(self, trust: Floats) -> "Pool":
        """The same rows, with each study's loss multiplied by a positive factor."""
        pool = replace(self, trust=trust)
        vars(pool).update({name: getattr(self, name) for name in ("terms", "n", "_fits")})
        return pool

    def times(self, coef: Floats) -> Floats:
        """The linear predictor, with the offset but without the unpenalised terms."""
        support = coef.nonzero()[0]
        if 4 * len(support) > len(coef):
            return self.X @ coef + self.offset
        return self.X[:, support] @ coef[support] + self.offset

    def misfit(self, coef: Floats) -> Misfit:
        """How badly coef fits each study, given that study's best unpenalised terms."""
        if (known := self._fits.get(key := coef.tobytes())) is not None:
            return known
        eta, family = self.times(coef), self.options.family
        if len(self.basis):
            unit = self.terms.orthonormal(self.weights)
            eta = eta + unit.project(self.weights * (self._levels - eta))
            eta = self.terms.fit(family, self.y, self.weights, eta)
        losses, residual, _ = family.by_row(self.y, eta)
        totals = self.terms.totals(self.weights * np.array([2 * losses, residual**2]))
        # Each unpenalised column hides one row's misfit.
        rows = self.n - (self.spent - self.options.fit_intercept)
        self._fits[key] = Misfit._make([*totals * inverse(rows), residual, eta])
        return self._fits[key]

    @lazy
    def _levels(self) -> Floats:
        """The linear predictor that gives each study its mean."""
        means = self.terms.totals(self.weights * self.y) / self.n
        return self.terms.by_row(np.array([self.options.family.link(mean) for mean in means]))

    @lazy
    def _fits(self) -> dict[bytes, Misfit]:
        """One estimate sets a penalty, judges the sources and starts the next fit."""
        return {}

    def noise(self, coef: Floats) -> float:
        """The standard deviation of one standardised column's correlation with the residuals."""
        share = self.trust * self.n
        return float(np.sqrt((share * self.trust) @ self.misfit(coef).square) / share.sum())

    @property
    def trusted_weights(self) -> Floats:
        """Each row's weight in the pooled loss."""
        return self.weights * self.terms.by_row(self.trust)

    def design(self, scale: Floats, base: Floats | None = None) -> RowDesign:
        """The regression on the columns ``X / scale``, for a correction to base."""
        X, weights = store(self.X), self.trusted_weights
        base = np.zeros(len(scale)) if base is None else base
        loss = self.options.family(self.y, weights / weights.sum(), self.times(base))
        count, free = len(self.lengths), self.basis
        if count > 1 and len(free):
            if count * len(free) > (FEW_TERMS if X.is_dense else FEW_TERMS_IF_SPARSE):
                loss = replace(loss, offset=self.misfit(base).eta)
                return ProfiledDesign(X, loss, inverse(scale), self.terms)
            free = self.terms.matrix.toarray()
            free = free[free.any(axis=1)]
        n_obs = weights.sum() if self.options.free.any() else None  # They may separate the rows.
        return RowDesign(X, loss, inverse(scale), free, n_obs=n_obs)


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
    names = ("y", "weights", "offset", "lengths", "variances", "spent", "trust")
    joined = {name: np.concatenate([getattr(pool, name) for pool in pools]) for name in names}
    basis, end = np.zeros((max(len(pool.basis) for pool in pools), X.shape[0])), 0
    for pool in pools:
        basis[: len(pool.basis), end : (end := end + len(pool.y))] = pool.basis
    return Pool(X, basis=basis, options=pools[0].options, **joined)
