"""The default's candidates: sources weighted by how well they fit, and shrinkage undone."""

import math
from collections.abc import Sequence

import numpy as np

from sparsefit.methods.transfer.candidates import TARGET_ONLY, Candidate, Proposal
from sparsefit.methods.transfer.pool import Pool, stack
from sparsefit.methods.transfer.steps import correct, scaled_lasso, universal, unshrink
from sparsefit.solver.arrays import Floats

#: The share of the sources that each round pools. The first round sharpens the ranking enough to
#: find a helpful minority; in the last, the weights do the choosing.
ROUNDS = {"best third": 1 / 3, "all": 1.0}

#: Each lasso runs at this share of the largest noise correlation: low enough to catch weak
#: signals, since the step that undoes the shrinkage also prunes.
LEVEL = 0.6

#: That step's penalty on the smallest coefficients, as a multiple of the lasso's.
PRUNING = 1.5

#: The least level, in standard deviations. It keeps collinear columns from being fitted freely.
LEAST_LEVEL = 0.5


def propose(target: Pool, sources: Sequence[Pool], alone: Floats) -> Proposal:
    """Starting from the target-only fit: score the sources, pool the best, correct, repeat."""
    candidates = [Candidate(TARGET_ONLY, alone, np.zeros(len(sources)))]
    if not sources:
        return Proposal(candidates, np.zeros(0))
    everyone, tol = stack([target, *sources]), target.settings.tol
    beta = omega = alone
    for name, share in ROUNDS.items():
        scores = unexplained(everyone, beta)
        trust = source_weights(scores, math.ceil(share * len(sources)))
        kept = [source for source, weight in zip(sources, trust) if weight]
        pool = everyone if trust.all() else stack([target, *kept])
        pool = pool.trusting(np.append(1.0, trust[trust > 0]))
        pooled = scaled_lasso(pool, _level, pool.scale, start=omega)
        omega = unshrink(pooled, PRUNING, tol)
        beta = omega + unshrink(correct(target, pool, omega, _level), PRUNING, tol)
        candidates.append(Candidate(f"{name}, pooled", pooled.coef, trust))
        candidates.append(Candidate(f"{name}, corrected", beta, trust))
    return Proposal(candidates, scores[1:])


def unexplained(studies: Pool, coef: Floats) -> Floats:
    """The share of each study's deviance that coef leaves. The target comes first."""
    null = studies.null.deviance
    if studies.settings.family.name == "gaussian":
        # Otherwise a very noisy source, or one in larger units, would score about 1 and no worse.
        null = np.minimum(null, null[0])
    varies = null > 1e-9 * null[0]
    left = studies.misfit(coef).deviance
    return np.divide(left, null, out=np.full(len(null), np.inf), where=varies)


def source_weights(scores: Floats, count: int) -> Floats:
    """Inverse-variance weights, at most 1, for the best `count` sources, and 0 for the rest."""
    own, theirs = scores[0], np.maximum(scores[1:], 1e-12)
    # Tied sources stay together, so that their order cannot matter.
    chosen = np.isfinite(theirs) & (theirs <= np.sort(theirs)[count - 1] * (1 + 1e-9))
    # The target's own score flatters a fit made on it, so the best source also sets the standard.
    standard = max(own, theirs.min())
    return np.minimum(np.divide(standard, theirs, out=np.zeros(len(theirs)), where=chosen), 1.0)


def _level(p: int, size: int) -> float:
    """The fixed level, lowered towards sqrt(2 log(p / size)) when the fit turns out dense."""
    dense = math.sqrt(2 * math.log(p / max(size, 1)))
    return max(min(universal(LEVEL)(p, size), dense), LEAST_LEVEL)
