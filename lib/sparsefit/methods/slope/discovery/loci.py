"""From posterior draws to disjoint groups, and the choice among them at a false discovery rate."""

from typing import NamedTuple

import numpy as np

from sparsefit.solver.arrays import Floats, Indices, Mask

#: A locus grows from a column that holds an effect in at least this share of the draws.
LEAST_LEAD = 0.01

#: Its other columns have at least this correlation with the lead. A wider claim says little.
LEAST_CORRELATION = 0.5

#: A column stands in for a group if it is this many times likelier when the group is empty. One
#: that holds an effect of its own is as likely either way, and is left to lead its own locus.
STAND_IN = 2.0

#: Nothing less probable is reported, however much room the certain discoveries leave under q.
LEAST_PROBABILITY = 0.5

#: A true group is worth its size to this power. At -1, wide groups would be given up for guesses.
SIZE_EXPONENT = -0.5


class Locus(NamedTuple):
    """Nested groups: the first column, the first two, and so on."""

    columns: Indices
    probabilities: Floats  # That each group holds an effect.


def find_loci(draws: Mask, columns: Floats, chance: float) -> list[Locus]:
    """Share out the columns, which have unit length, among loci, starting from the likeliest.

    ``chance`` is the probability of an effect on a column taken at random. What a group gains by
    merely being large is taken off its probability.
    """
    held = np.ascontiguousarray(draws.T)
    totals, free, loci = held.sum(axis=1), np.ones(len(held), bool), []
    leads = np.argsort(-totals, kind="stable")[: np.sum(totals >= LEAST_LEAD * len(draws))]
    for lead, correlations in zip(leads, columns[leads] @ columns.T):
        if free[lead]:
            free[lead] = False
            near = np.flatnonzero(free & (np.abs(correlations) > LEAST_CORRELATION - 1e-9))
            added, misses = _grow(held[lead], held[near])
            # Half a miss is added, since a finite chain proves nothing certain.
            errors = np.log((misses + 0.5) / (len(draws) + 0.5)) + chance * np.arange(len(misses))
            members = np.append(lead, near[added])[: errors.argmin() + 1]
            free[members] = False
            loci.append(Locus(members, 1 - np.exp(errors[: len(members)])))
    return loci


def _grow(covered: Mask, others: Mask) -> tuple[list[int], Floats]:
    """Keep adding the stand-in that covers most of the draws in which the group is still empty."""
    added, misses, totals = [], [np.sum(~covered)], others.sum(axis=1)
    gains = others[:, ~covered].sum(axis=1)
    for _ in range(len(others)):
        stands_in = gains * (len(covered) - misses[-1]) > STAND_IN * (totals - gains) * misses[-1]
        if not stands_in.any():
            break
        added.append(best := int(np.argmax(gains * stands_in)))
        misses.append(misses[-1] - gains[best])
        gains = gains - others[:, others[best] & ~covered].sum(axis=1)
        covered = covered | others[best]
    return added, np.array(misses)


def choose(probabilities: list[Floats], sizes: list[Floats], q: float) -> Indices:
    """How many columns of each locus to report, so that the mean chance of an error is at most q.

    Each locus offers the group whose worth, less a price on its excess of error, is greatest. The
    price is the lowest at which the errors fit.
    """
    chance = np.zeros((len(sizes), 1 + max(map(len, sizes), default=0)))
    worth = np.zeros_like(chance)
    for i, (probability, size) in enumerate(zip(probabilities, sizes)):
        chance[i, 1 : len(size) + 1] = probability
        worth[i, 1 : len(size) + 1] = probability * size**SIZE_EXPONENT
    excess = 1 - chance - q
    worth[chance < min(LEAST_PROBABILITY, 1 - q)] = -np.inf
    worth[:, 0] = excess[:, 0] = 0.0  # To report nothing.
    for price in np.append(0.0, np.geomspace(0.01, 100 / q, 200)):
        lengths = np.argmax(worth - price * excess, axis=1)
        if excess[np.arange(len(sizes)), lengths].sum() <= 0:
            return lengths
    return np.argmax(np.where(excess <= 0, worth, -np.inf), axis=1)
