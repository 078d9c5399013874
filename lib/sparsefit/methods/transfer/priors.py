"""How much each of the default's candidates counts before held-out rows have spoken."""

from typing import NamedTuple

import numpy as np

from sparsefit.methods.transfer.candidates import MEAN, TARGET_ONLY
from sparsefit.methods.transfer.pool import Pool
from sparsefit.methods.transfer.ridge import is_small
from sparsefit.methods.transfer.steps import Fit
from sparsefit.methods.transfer.terms import Projection
from sparsefit.solver.arrays import Floats, inverse

#: In ordinary data, and in sparse data. Ordinary studies differ a little in many coefficients, and
#: a few dozen rows that favour any other account are often mistaken. The mean is the safe retreat.
PRIORS = {
    TARGET_ONLY: (1.0, 6.0),
    MEAN: (15.0, 15.0),
    "shortlist, pooled": (1.0, 1.0),
    "shortlist, corrected": (1.0, 2.0),
    "all sources, pooled": (8.0, 1.0),
    "all sources, corrected": (2.0, 3.0),
    "all sources, ridge": (8.0, 3.0),
    "all sources, elastic net": (4.0, 2.0),
    "all sources, ridge-corrected": (20.0, 0.5),
    "target only, ridge": (1.0, 1.0),
}

#: The fewer the rows, the more often some fit looks good by chance. So the mean's prior is that
#: above for a target of this many, and falls with the square of their number.
FEW_ROWS = 30

#: Data are sparse if the pooled fit uses at most this share of more than this many columns, and
#: either a few of them stand out or there is no signal for a dense fit to find.
SPARSE_SHARE, MANY_COLUMNS = 0.25, 64

#: The columns' correlations with y have a kurtosis of 3 if the coefficients are normal, as a ridge
#: assumes. Above the first value a few stand out. Above the second, dense fits are not tried.
STANDS_OUT, DOMINATES = 4.0, 6.0

#: A prior falls with this power of how much further its fit strays on the sources' rows than on
#: the target's, down to this ratio.
CAUTION, LEAST_RATIO = 3, 0.1


class Regime(NamedTuple):
    """What the pooled rows say about the kind of fit that will do well."""

    is_sparse: bool
    density: float  # The dense fit's share, against the lasso's, in what a ridge then corrects.
    is_small: bool


def regime_of(pool: Pool, lasso: Fit, omega: Floats) -> Regime:
    """Read the regime from the pooled correlations, and the size of the pooled fit omega."""
    z = lasso.design.xy[pool.scale > 0] / (pool.noise(0 * omega) or 1.0)
    p = len(z)
    if p <= MANY_COLUMNS or np.count_nonzero(omega) > SPARSE_SHARE * p:
        return Regime(False, 0.5, is_small(pool))
    if np.mean(z**2) <= 1 + 3 * np.sqrt(2 / p):  # No more than noise would give.
        return Regime(True, 0.0, False)
    kurtosis = np.mean(z**4) / np.mean(z**2) ** 2
    density = 1.0 if kurtosis <= STANDS_OUT else 0.5 if kurtosis < DOMINATES else 0.0
    return Regime(density < 1, density, is_small(pool))


def prior(name: str, regime: Regime, n: float) -> float:
    """A candidate's prior, for a target of n rows."""
    return PRIORS[name][regime.is_sparse] * ((FEW_ROWS / n) ** 2 if name == MEAN else 1.0)


def caution(studies: Pool, coefs: Floats, pooled: Floats) -> Floats:
    """A factor on each prior that is small if the fit extrapolates. The target comes first.

    A fit can lean on a column that hardly varies in a small target. Held-out rows then miss the
    harm, but the sources' X shows it: there the fit strays both from zero and from the pooled one.
    """
    terms, weights, ratios = studies.terms, studies.weights, []
    fitted = Projection(terms, weights).residuals(studies.X @ np.vstack([coefs, pooled]).T).T
    for anchor in 0.0, fitted[-1]:
        squares = terms.totals(weights * (fitted[:-1] - anchor) ** 2)
        here, there = squares[:, 0] / studies.n[0], squares[:, 1:].sum(1) / studies.n[1:].sum()
        ratios.append(np.where(here < there, here * inverse(there), 1.0))
    ratios.append(np.where((coefs == pooled).all(axis=1), 1.0, LEAST_RATIO))
    return np.max(ratios, axis=0) ** CAUTION
