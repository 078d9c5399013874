"""Columns that are equal up to sign share their coefficient, so that their order is immaterial."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sparsefit.solver.arrays import Floats, Indices

CLOSE = 1e-8  # Leaves room for the rounding in a copy that was shifted or rescaled.


class Copies(NamedTuple):
    """Column j times ``signs[j]`` is the same for all j with the same ``leaders[j]``."""

    leaders: Indices
    signs: Floats


def find_copies(
    xy: Floats, signatures: Callable[[Indices, np.random.Generator], Floats]
) -> Copies | None:
    """Find copies without comparing columns.

    Copies have the same correlation with y, which usually settles that there are none.
    Columns that tie there are told apart by their products with three random vectors.
    """
    magnitudes = np.abs(xy)
    ordered = np.sort(magnitudes)
    ties = (ordered[1:] - ordered[:-1] < CLOSE * ordered[-1]).nonzero()[0]
    if not len(ties):
        return None
    tied = np.zeros(len(xy), dtype=bool)
    tied[ties] = tied[ties + 1] = True
    suspects = np.argsort(magnitudes)[tied]
    marks = signatures(suspects, np.random.default_rng(0))
    flips = np.where(marks[:, 0] < 0, -1.0, 1.0)
    order = np.argsort(marks[:, 0] * flips)
    suspects, flips, marks = suspects[order], flips[order], (marks * flips[:, None])[order]
    repeats = np.abs(marks[1:] - marks[:-1]).sum(axis=1) < CLOSE * np.abs(marks[1:]).sum(axis=1)
    if not repeats.any():
        return None
    first = np.concatenate(([True], ~repeats))
    leaders, signs = np.arange(len(xy)), np.ones(len(xy))
    leaders[suspects], signs[suspects] = suspects[first][first.cumsum() - 1], flips
    return Copies(leaders, signs)


def share(copies: Copies, columns: Indices, values: Floats) -> tuple[Indices, Floats]:
    """Spread each group's total equally over its members. Returns new columns and values."""
    leaders, signs = copies
    groups, group_of = np.unique(leaders[columns], return_inverse=True)
    totals = np.array([np.bincount(group_of, row * signs[columns], len(groups)) for row in values])
    members = np.flatnonzero(np.isin(leaders, groups))
    place = np.searchsorted(groups, leaders[members])
    shared = totals.reshape(len(values), len(groups))[:, place]
    return members, shared * (signs[members] / np.bincount(place)[place]) + 0.0
