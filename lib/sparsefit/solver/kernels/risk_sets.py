"""Sums over the risk sets of survival data, each in one sweep.

``order`` lists the rows from the latest time to the earliest, so each risk set is the one before
it and some new rows. Only ratios within a risk set are kept, and those cannot overflow.
"""

import math

import numpy as np

from sparsefit.solver.arrays import Floats, Indices
from sparsefit.solver.kernels.compiler import entry_point


@entry_point
def break_sticks(z: Floats, order: Indices, deaths: Floats) -> Floats:
    """Four rows, in that order, for hazards ``exp(z)``.

    They are each row's share of the hazard so far, what it leaves to the rows before it, the
    deaths that all those rows should have, and the log of their hazard wherever there are deaths.
    """
    out = np.empty((4, len(z)))
    share, rest, expected, log_hazard = out[0], out[1], out[2], out[3]
    top, total = -np.inf, 0.0
    for k, i in enumerate(order):
        if z[i] > top:
            top, total = z[i], total * math.exp(top - z[i])
        hazard = math.exp(z[i] - top)
        share[k], rest[k] = hazard / (total + hazard), total / (total + hazard)
        total += hazard
        log_hazard[k] = top + math.log(total) if deaths[k] > 0.0 else 0.0
    earlier = 0.0
    for k in range(len(z) - 1, -1, -1):
        expected[k] = deaths[k] + earlier
        earlier = rest[k] * expected[k]
    return out


@entry_point
def innovations(V: Floats, order: Indices, share: Floats, rest: Floats, unit: Floats) -> Floats:
    """In each row of V, every entry less the hazard-weighted mean of those before it, times unit.

    Their squares add up to the variance in every risk set at once, as in Welford's method.
    """
    out = np.empty(V.shape)
    for j in range(len(V)):
        mean = 0.0
        for k, i in enumerate(order):
            out[j, k] = unit[k] * (V[j, i] - mean)
            mean = rest[k] * mean + share[k] * V[j, i]
    return out


@entry_point
def carry_back(V: Floats, rest: Floats) -> Floats:
    """In each row of V, the sum of the later entries, as far as it falls on the rows up to each."""
    out = np.empty(V.shape)
    for j in range(len(V)):
        carried = 0.0
        for k in range(V.shape[1] - 1, -1, -1):
            out[j, k] = carried
            carried = V[j, k] + rest[k] * carried
    return out


@entry_point
def weight_below(ranks: Indices, weights: Floats, ends: Indices, bounds: Indices) -> Floats:
    """For each of some increasing ends, the weight before it whose rank is below its bound."""
    tree, out, added = np.zeros(len(ranks) + 1), np.zeros(len(ends)), 0  # Fenwick's tree.
    for k, end in enumerate(ends):
        while added < end:
            node = ranks[added] + 1
            while node < len(tree):
                tree[node] += weights[added]
                node += node & -node
            added += 1
        node = bounds[k]
        while node > 0:
            out[k] += tree[node]
            node -= node & -node
    return out
