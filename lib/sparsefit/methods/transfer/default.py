"""The default's candidates: sources weighted by how well they fit, in sparse and dense fits."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sparsefit.methods.transfer.candidates import MEAN, TARGET_ONLY, Candidate, Proposal
from sparsefit.methods.transfer.judging import LEAST_WEIGHT, judge
from sparsefit.methods.transfer.pool import Pool, stack
from sparsefit.methods.transfer.priors import Regime, caution, prior, regime_of
from sparsefit.methods.transfer.ridge import ridge
from sparsefit.methods.transfer.steps import (
    Fit,
    correct,
    correction_scale,
    elastic_net,
    scaled_lasso,
    universal,
    unshrink,
)
from sparsefit.solver.arrays import Floats

#: The sources disagree if those that the fit predicts worse than their own mean does hold more
#: than this share of the rows. A few weak sources fail that test by chance.
DISSENT = 0.2

#: The most times that the shortlist is then redrawn, as the sources that the fit does help.
REDRAWS = 2

#: A candidate of less weight is dropped, so that a trace of a dense fit does not fill in the zeros.
NEGLIGIBLE = 0.01

#: Sources that predict the target this many times worse than its mean does, as in other units, get
#: no say on the columns that never vary in it, where no correction can reach.
REFUTED = 25

#: Each lasso runs at this share of the largest noise correlation: low enough to catch weak
#: signals, since the step that undoes the shrinkage also prunes.
LEVEL = 0.6

#: That step's penalty on the smallest coefficients, as a multiple of the lasso's.
PRUNING = 1.5

#: The least level, in standard deviations. It keeps collinear columns from being fitted freely.
LEAST_LEVEL = 0.5


class Round(NamedTuple):
    """The result of pooling with one set of weights."""

    pool: Pool
    trust: Floats
    lasso: Fit  # On the pooled rows.
    omega: Floats  # The same, with its shrinkage undone.
    beta: Floats  # And then corrected on the target.


class Default:
    """Proposes fits to the target alone, with a shortlist of the sources, and with them all.

    The first call is for the whole target. It settles which fits compete, and their priors.
    """

    def __init__(self) -> None:
        self._regime: Regime | None = None
        self._spare: list[Pool] = []  # Hands stacked sources to the next fold, on any thread.

    def __call__(self, target: Pool, sources: Sequence[Pool], alone: Floats) -> Proposal:
        nobody, zero = np.zeros(len(sources)), np.zeros(len(alone))
        if not sources:
            return Proposal([Candidate(TARGET_ONLY, alone, nobody)], nobody)
        everyone = stack([target, *sources], self._spent())
        short, full, scores = _rounds(target, sources, everyone, alone)
        pool, pooled, is_first = full.pool, full.lasso.coef, self._regime is None
        regime = self._regime = self._regime or regime_of(pool, full.lasso, full.omega)
        fits = {
            TARGET_ONLY: (alone, nobody),
            MEAN: (zero, nobody),
            "shortlist, pooled": (short.lasso.coef, short.trust),
            "shortlist, corrected": (short.beta, short.trust),
            "all sources, pooled": (pooled, full.trust),
            "all sources, corrected": (full.beta, full.trust),
        }
        scale, centre = correction_scale(target, pool), full.omega
        if regime.density:
            dense = ridge(pool, pool.scale, zero, pooled, _spread(pool, pooled))
            fits["all sources, ridge"] = dense, full.trust
            centre = pooled + regime.density * (dense - pooled)
        if regime.density and regime.is_small:
            fits["all sources, elastic net"] = elastic_net(pool, full.lasso), full.trust
        fits["all sources, ridge-corrected"] = ridge(target, scale, centre, centre), full.trust
        if regime.density:
            fits["target only, ridge"] = (
                ridge(target, scale, zero, alone, _spread(target, alone)),
                nobody,
            )
        if target.misfit(pooled).deviance[0] > REFUTED * target.null.deviance[0]:
            fits = {name: (coef * (scale > 0), trust) for name, (coef, trust) in fits.items()}
        priors = np.array([prior(name, regime, target.n[0]) for name in fits])
        if is_first:
            priors *= caution(everyone, np.array([coef for coef, _ in fits.values()]), pooled)
        self._spare.append(everyone)
        named = [Candidate(name, *fit, odds) for (name, fit), odds in zip(fits.items(), priors)]
        return Proposal(named, scores, least_weight=NEGLIGIBLE)

    def _spent(self) -> Pool | None:
        try:
            return self._spare.pop()
        except IndexError:
            return None


def _spread(pool: Pool, lasso: Floats) -> float:
    """A guess at the signal over the noise. A lasso misses most of a weak dense signal."""
    return float(np.clip((pool.noise(0 * lasso) / (pool.noise(lasso) or 1.0)) ** 2 - 1, 1, 1e3))


def _rounds(
    target: Pool, sources: Sequence[Pool], everyone: Pool, alone: Floats
) -> tuple[Round, Round, Floats]:
    """Judge the sources by the latest fit, pool them, and repeat. Also returns the last scores."""

    def fit(trust: Floats, start: Floats) -> Round:
        kept = [source for source, weight in zip(sources, trust) if weight]
        pool = everyone if trust.all() else stack([target, *kept])
        pool = pool.trusting(np.append(1.0, trust[trust > 0]))
        return Round(pool, trust, *pool_and_correct(target, pool, start))

    standing = judge(everyone, alone, np.zeros(len(sources)))
    short = fit(standing.weights * standing.best, alone)
    standing = judge(everyone, short.beta, short.trust)
    for _ in range(REDRAWS):
        rows = everyone.n[1:] * (standing.weights > 0)
        agreed = rows @ ~standing.helped <= DISSENT * rows.sum()
        if agreed or np.array_equal(standing.helped, short.trust > 0):
            break
        short = fit(standing.weights * standing.helped, short.omega)
        standing = judge(everyone, short.beta, short.trust)
    # A weak target may have misled the shortlist, so the pool of all sources always gets its turn.
    full = fit(standing.weights, short.omega)
    # A shortlist that leaves out a source as good as its members was only a means to judge them.
    is_arbitrary = agreed and (standing.leading & (short.trust == 0)).any()
    return full if is_arbitrary else short, full, standing.scores


def pool_and_correct(target: Pool, pool: Pool, start: Floats) -> tuple[Fit, Floats, Floats]:
    """The oracle's two steps, each with its shrinkage undone."""
    pooled = scaled_lasso(pool, _level, pool.scale, start=start)
    omega = unshrink(pooled, PRUNING, pool.options.tol)
    delta = unshrink(correct(target, pool, omega, _level), PRUNING, pool.options.tol)
    return pooled, omega, omega + delta


def sources_alone(sources: Sequence[Pool], trust: Floats) -> Floats | None:
    """The pooled fit without the target's rows, which would carry their noise into it."""
    kept = trust > LEAST_WEIGHT
    if not kept.any():
        return None
    pool = stack([source for source, keep in zip(sources, kept) if keep]).trusting(trust[kept])
    return unshrink(scaled_lasso(pool, _level, pool.scale), PRUNING, pool.options.tol)


def _level(p: int, size: int) -> float:
    """The fixed level, lowered towards sqrt(2 log(p / size)) when the fit turns out dense."""
    dense = math.sqrt(2 * math.log(p / min(max(size, 1), p)))
    return max(min(universal(LEVEL)(p, size), dense), LEAST_LEVEL)
