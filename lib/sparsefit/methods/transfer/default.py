"""The default's candidates: sources weighted by how well they fit, and shrinkage undone."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sparsefit.methods.transfer.candidates import TARGET_ONLY, Candidate, Proposal
from sparsefit.methods.transfer.pool import Pool, stack
from sparsefit.methods.transfer.steps import correct, scaled_lasso, universal, unshrink
from sparsefit.solver.arrays import Floats, Mask

#: The first round pools at most this share of the sources: few enough for a helpful minority to
#: prevail, and enough to give a much sharper ranking than the target-only fit does.
SHORTLIST = 1 / 3

#: The sources disagree if those that the fit predicts worse than their own mean does hold more
#: than this share of the weight. A few weak sources fail that test by chance.
DISSENT = 0.2

#: The most times that the shortlist is then redrawn, as the sources that the fit does help.
REDRAWS = 2

#: Each lasso runs at this share of the largest noise correlation: low enough to catch weak
#: signals, since the step that undoes the shrinkage also prunes.
LEVEL = 0.6

#: That step's penalty on the smallest coefficients, as a multiple of the lasso's.
PRUNING = 1.5

#: The least level, in standard deviations. It keeps collinear columns from being fitted freely.
LEAST_LEVEL = 0.5

#: A score is averaged with this many rows in which nothing is explained. Otherwise a source of
#: two or three rows that happens to fit would outrank, and so demote, every large one.
DOUBT = 3

#: A source of less weight changes nothing, and the pooled loss could not fix its intercept.
LEAST_WEIGHT = 1e-7

_TIE = 1 + 1e-9  # Scores this close are treated alike, so that rounding and order cannot matter.


class Standing(NamedTuple):
    """How each source fares under one estimate of the target's coefficients."""

    scores: Floats  # The share of deviance left unexplained.
    weights: Floats
    helped: Mask


class Round(NamedTuple):
    """The result of pooling with one set of weights."""

    trust: Floats
    pooled: Floats  # The lasso on the pooled rows.
    omega: Floats  # The same, with its shrinkage undone.
    beta: Floats  # And then corrected on the target.


def propose(target: Pool, sources: Sequence[Pool], alone: Floats, spare: list[Pool]) -> Proposal:
    """The target-only fit, two fits on a shortlist of the sources, and two on them all.

    `spare` hands the stacked sources from a finished fold to the next, on whichever thread.
    """
    # None, some and all of the sources start out equally likely, and the last two get two fits.
    candidates = [Candidate(TARGET_ONLY, alone, np.zeros(len(sources)), prior=2.0)]
    if not sources:
        return Proposal(candidates, np.zeros(0))
    try:
        spent = spare.pop()
    except IndexError:
        spent = None
    everyone = stack([target, *sources], spent)
    del spent  # If it did not fit, its memory is free for the rounds.
    short, full, scores = _rounds(target, sources, everyone, alone)
    spare.append(everyone)
    for name, fit in [("shortlist", short), ("all sources", full)]:
        candidates.append(Candidate(f"{name}, pooled", fit.pooled, fit.trust))
        candidates.append(Candidate(f"{name}, corrected", fit.beta, fit.trust))
    return Proposal(candidates, scores)


def _rounds(
    target: Pool, sources: Sequence[Pool], everyone: Pool, alone: Floats
) -> tuple[Round, Round, Floats]:
    """Judge the sources by the latest fit, pool them, and repeat. Also returns the last scores."""

    def fit(trust: Floats, start: Floats) -> Round:
        kept = [source for source, weight in zip(sources, trust) if weight]
        pool = everyone if trust.all() else stack([target, *kept])
        pool = pool.trusting(np.append(1.0, trust[trust > 0]))
        return Round(trust, *pool_and_correct(target, pool, start))

    short = fit(_shortlist(judge(everyone, alone)), alone)
    standing = judge(everyone, short.beta)
    for _ in range(REDRAWS):
        rows = standing.weights * everyone.n[1:]
        agreed = rows @ ~standing.helped <= DISSENT * rows.sum()
        if agreed or np.array_equal(standing.helped, short.trust > 0):
            break
        short = fit(standing.weights * standing.helped, short.omega)
        standing = judge(everyone, short.beta)
    # A weak target may have misled the shortlist, so the pool of all sources always gets its turn.
    return short, fit(standing.weights, short.omega), standing.scores


def judge(studies: Pool, coef: Floats) -> Standing:
    """Score and weigh the sources by their residuals under coef. The target comes first."""
    null, left = studies.null.deviance, studies.misfit(coef).deviance
    # Against its own variance, a very noisy source would score about 1 and no worse.
    total = np.minimum(null, null[0]) if studies.options.family.is_quadratic else null
    varies = studies.varies & studies.varies[0]
    scores = np.divide(left, total, out=np.full(len(null), np.inf), where=varies)
    scores = (studies.n * scores + DOUBT) / (studies.n + DOUBT)
    # The target's own score flatters a fit made on it, so the best source also sets the standard.
    standard = max(scores[0], scores[1:].min())
    weights = np.divide(standard, scores, out=np.zeros(len(null)), where=varies).clip(max=1)
    weights[weights < LEAST_WEIGHT] = 0.0
    return Standing(scores[1:], weights[1:], (varies & (left <= _TIE * null))[1:])


def _shortlist(standing: Standing) -> Floats:
    scores = np.where(standing.helped, standing.scores, np.inf)
    worst = np.sort(scores)[math.ceil(SHORTLIST * len(scores)) - 1]
    return standing.weights * (standing.helped & (scores <= _TIE * worst))


def pool_and_correct(target: Pool, pool: Pool, start: Floats) -> tuple[Floats, Floats, Floats]:
    """The oracle's two steps, each with its shrinkage undone."""
    pooled = scaled_lasso(pool, _level, pool.scale, start=start)
    omega = unshrink(pooled, PRUNING, pool.options.tol)
    delta = unshrink(correct(target, pool, omega, _level), PRUNING, pool.options.tol)
    return pooled.coef, omega, omega + delta


def sources_alone(sources: Sequence[Pool], trust: Floats, start: Floats) -> Floats | None:
    """The pooled fit without the target's rows, which would carry their noise into it."""
    kept = trust > LEAST_WEIGHT
    if not kept.any():
        return None
    pool = stack([source for source, keep in zip(sources, kept) if keep]).trusting(trust[kept])
    return unshrink(scaled_lasso(pool, _level, pool.scale, start=start), PRUNING, pool.options.tol)


def _level(p: int, size: int) -> float:
    """The fixed level, lowered towards sqrt(2 log(p / size)) when the fit turns out dense."""
    dense = math.sqrt(2 * math.log(p / max(size, 1)))
    return max(min(universal(LEVEL)(p, size), dense), LEAST_LEVEL)
