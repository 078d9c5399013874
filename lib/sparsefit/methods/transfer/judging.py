"""How well an estimate of the target's coefficients fits each source, and the weights from that."""

import math
from typing import NamedTuple

import numpy as np

from sparsefit.methods.transfer.pool import Pool
from sparsefit.solver.arrays import Floats, Mask, inverse

#: The first round pools this share of the sources: few enough for a helpful minority to prevail,
#: and enough to give a much sharper ranking than the target-only fit does.
SHORTLIST = 1 / 3

#: Later shortlists add those within so many standard errors, which nothing tells from them.
MARGIN = 1.0

#: A score is averaged with this many rows in which nothing is explained. Otherwise a source of
#: two or three rows that happens to fit would outrank, and so demote, every large one.
DOUBT = 3

#: Mallows' Cp charges two rows for each coefficient, and choosing them costs about one more.
OPTIMISM = 3

#: A source of less weight changes nothing, and the pooled loss could not fix its intercept.
LEAST_WEIGHT = 1e-7

_HANDFUL = 10
_MOST_ATOMS, _EM_STEPS = 64, 6
_TIE = 1e-9  # Logarithms this close are treated alike, so that rounding and order cannot matter.


class Standing(NamedTuple):
    """How each source fares under one estimate of the target's coefficients."""

    scores: Floats  # The share of deviance left unexplained.
    weights: Floats
    helped: Mask  # Whether the estimate predicts the source better than its mean does.
    leading: Mask  # Whether it is in the best third, or like one that is.
    best: Mask  # Whether it is in the best third, however narrowly.


def judge(studies: Pool, coef: Floats, trust: Floats) -> Standing:
    """Score and weigh the sources by their residuals under coef. The target comes first.

    `trust` is the weight that each source had in the fit of coef.
    """
    count, known = len(studies.n) - 1, studies.varies & studies.varies[0]
    scores, weights = np.full(count, np.inf), np.zeros(count)
    helped, leading, best = np.zeros((3, count), dtype=bool)
    if not (judged := known[1:]).any():
        return Standing(scores, weights, helped, leading, best)
    n, null = studies.n[known], studies.null.deviance[known]
    change = np.log(np.maximum(studies.misfit(coef).deviance[known] / null, 1e-300))
    # A source that took part in the fit is flattered by its rows' leverage.
    leverage = np.count_nonzero(coef) * trust / (studies.n[0] + trust @ studies.n[1:])
    change[1:] += np.minimum(OPTIMISM * leverage[judged], 0.5)
    # Against its own variance, a very noisy source would score about 1 and no worse.
    is_quadratic = studies.options.family.is_quadratic
    excess = change + np.log(np.maximum(null / null[0], 1)) * is_quadratic
    own, scores[judged] = _doubted(excess[0], n[0]), _doubted(excess[1:], n[1:])
    best[judged] = _shortlist(scores[judged], change[1:] <= _TIE, _TIE)

    n, noise = n[1:], _sampling_variances(studies, coef)[known][1:]
    helped[judged] = even_out(change[1:], noise) <= _TIE
    noise = np.maximum(noise, 2 / n)  # That of the log of a variance.
    even = _doubted(even_out(excess[1:], noise), n)
    leading[judged] = _shortlist(even, helped[judged], MARGIN * np.sqrt(noise))
    # The target's own score flatters a fit made on it, so the best source also sets the standard,
    # unless it has only a handful of rows.
    standard = max(own, even[n >= min(n.max(), _HANDFUL) - _TIE].min())
    weights[judged] = np.minimum(standard / even, 1)
    weights[weights < LEAST_WEIGHT] = 0.0
    return Standing(scores, weights, helped, leading, best)


def _doubted(log_share: Floats, n: Floats) -> Floats:
    return (n * np.exp(log_share) + DOUBT) / (n + DOUBT)


def _shortlist(scores: Floats, helped: Mask, margin: Floats | float) -> Mask:
    logs = np.where(helped, np.log(scores), np.inf)
    return helped & (logs <= np.sort(logs)[math.ceil(SHORTLIST * len(logs)) - 1] + margin)


def _sampling_variances(studies: Pool, coef: Floats) -> Floats:
    """Those of the log of the share of deviance that coef leaves in each study."""
    null, fit, terms, w = studies.null, studies.misfit(coef), studies.terms, studies.weights
    if (family := studies.options.family).is_quadratic:
        # Moments give no more than normal theory does: 4 (1 - correlation**2) for each row.
        a, b = null.residual, fit.residual
        aa, ab, bb = terms.totals(w * np.array([a * a, a * b, b * b]))
        spread = 4 * (1 - ab**2 * inverse(aa * bb))
    else:
        a, b = (
            family.by_row(studies.y, m.eta)[0] * terms.by_row(inverse(m.deviance / 2))
            for m in (null, fit)
        )
        spread = terms.totals(w * (a - b) ** 2) / studies.n
    # Two rows always have a correlation of one, so each study gains a handful of typical rows.
    n = studies.n
    typical = np.average(spread, weights=n * studies.varies) + _TIE**0.5
    return (n * spread * studies.varies + _HANDFUL * typical) / (n + _HANDFUL) / n


def even_out(values: Floats, variances: Floats) -> Floats:
    """Draw together the values that differ by no more than their sampling error.

    Each becomes its posterior mean, under a prior on the values that EM estimates from them all
    (Kiefer and Wolfowitz's). Values in two clusters are thus drawn to two points.
    """
    atoms = np.sort(values)[:: math.ceil(len(values) / _MOST_ATOMS)]
    for _ in range(_EM_STEPS):
        distances = (values[:, None] - atoms) ** 2 / variances[:, None]
        chance = np.exp((distances.min(axis=1)[:, None] - distances) / 2) + 1e-300
        chance /= chance.sum(axis=1)[:, None]
        atoms = (values / variances) @ chance / ((1 / variances) @ chance)
    return chance @ atoms
