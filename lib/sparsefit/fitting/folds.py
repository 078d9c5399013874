"""Folds, and what their errors say together."""

from collections.abc import Callable
from functools import reduce
from numbers import Integral
from operator import add
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.model_selection import check_cv
from sklearn.utils import check_random_state

from sparsefit.data.moments import Moments, moments_of
from sparsefit.data.rows import Rows
from sparsefit.data.standardized import Source, suits_moments
from sparsefit.options import check_number
from sparsefit.solver.arrays import Floats, Indices, Mask, inverse

Split = tuple[Indices, Indices]

MOST_POOLED_FOLDS = 20  # Pooling all the other folds for each fold costs their number squared.

#: A fold has blown up if a fit that suits the others errs by this many null errors more than the
#: empty model does, on average and, so that one unlucky row cannot do it, in total.
BLOWN_MEAN, BLOWN_TOTAL = 1.0, 20.0

#: It is set aside if heeding it would cost the other folds this share of what they can gain.
FORFEIT = 0.2


class Folds(NamedTuple):
    """Makes each fold's training and test data on demand, so that one copy exists at a time."""

    whole: Source
    size: int
    split: Callable[[int], tuple[Source, Source]]


def make_splits(rows: Rows, cv: Any, groups: np.ndarray | None, random_state: Any) -> list[Split]:
    """Training and test rows. An integer shuffles, and keeps groups whole or classes balanced."""
    positions = np.arange(len(rows.y))
    if isinstance(cv, Integral | float | str | None):
        cv = check_number("cv", 5 if cv is None else cv, 2, integer=True)
        kept = np.flatnonzero(rows.shares)
        fold = _deal(rows.weighed(), cv, None if groups is None else groups[kept], random_state)
        return [(kept[fold != k], kept[fold == k]) for k in range(fold.max() + 1)]
    try:
        splits = check_cv(cv).split(rows.X.values, rows.y, groups)
        splits = [(positions[train], positions[test]) for train, test in splits]
    except IndexError as error:
        raise ValueError(
            f"cv must split the {len(rows.y)} rows of X by position: {error}"
        ) from error
    if rows.weights is not None:
        splits = [(a[rows.weights[a] > 0], b[rows.weights[b] > 0]) for a, b in splits]
    splits = [(train, test) for train, test in splits if len(train) and len(test)]
    if not splits:
        raise ValueError("cv gives no split with both training and test rows.")
    return splits


def _deal(rows: Rows, cv: int, groups: np.ndarray | None, random_state: Any) -> Indices:
    """Each row's fold. The shuffle starts from an order that the data themselves decide."""
    keys = _canonical_ranks(rows)
    if groups is not None:
        groups = pd.factorize(groups)[0]
        keys = np.bincount(groups, np.log(keys + np.pi))
    if len(keys) < 2:
        unit = "sample" if groups is None else "group"
        raise ValueError(f"Cannot cross-validate with 1 {unit}. Give alpha as a number.")
    if not isinstance(random_state, np.random.Generator):
        random_state = check_random_state(random_state)
    order = np.argsort(keys)[random_state.permutation(len(keys))]
    if rows.response.family.has_classes and groups is None:
        others = rows.y[order] != rows.y[order[0]]
        order, rarest = order[np.argsort(others, kind="stable")], min(others.sum(), (~others).sum())
        cv = min(cv, rarest) if rarest >= 2 else cv
    fold = np.empty(len(keys), np.intp)
    fold[order] = np.arange(len(keys)) % cv
    return fold if groups is None else fold[groups]


def _canonical_ranks(rows: Rows) -> Indices:
    """Ranks of the rows that ignore their order, storage, units, signs and the order of columns.

    Rows are ranked by their distance from y's mean, and then by a score in which each column counts
    through its correlation with y. Only rows that this cannot tell apart depend on column order.
    """
    w, y = rows.shares, rows.centered_y[1]
    y = y / (np.abs(y).max() or 1.0)
    ranks = _ranks(np.abs(y))
    if ranks.max() == len(y) - 1:
        return ranks
    X, _, mean, sd = rows.summary
    bent = np.sin(20 * X.correlate((w * y)[None])[0] * inverse(sd))  # Unlike sums then stay apart.
    directions = np.array([bent, np.sin(np.arange(1, len(sd) + 1) ** 2)]) * inverse(sd)
    score, arbitrary = (X.values @ directions.T - directions @ mean).T
    offset = rows.loss.offset - w @ rows.loss.offset
    for key in (
        score * (score + np.pi * y) + np.sqrt(w * len(w)) + offset * (offset + y),
        arbitrary + y,
    ):
        ranks = np.unique(ranks * len(y) + _ranks(key), return_inverse=True)[1]
    return ranks


def _ranks(key: Floats) -> Indices:
    """Ranks without gaps, in which keys that differ by rounding error tie."""
    order, ranks = np.argsort(key), np.zeros(len(key), np.intp)
    ranks[order[1:]] = np.cumsum(np.diff(key[order]) > 1e-11 * np.abs(key).max())
    return ranks


def folds_of_rows(rows: Rows, splits: list[Split], pool: bool = True) -> Folds:
    """Folds of a table. Where that is quicker and ``pool`` allows, it is read once into moments."""
    if pool and suits_moments(rows) and _is_partition(splits, len(rows.y)):
        return folds_of_moments([moments_of(rows.take(test)) for _, test in splits])
    return Folds(rows, len(splits), lambda k: (rows.take(splits[k][0]), rows.take(splits[k][1])))


def folds_of_moments(parts: list[Moments]) -> Folds:
    """Each part is held out in turn. Many parts are first pooled, every 20th together."""
    count = min(len(parts), MOST_POOLED_FOLDS)
    whole = reduce(add, parts)
    pooled = [reduce(add, parts[k::count]).aligned_with(whole) for k in range(count)]
    return Folds(whole, count, lambda k: (reduce(add, pooled[:k] + pooled[k + 1 :]), pooled[k]))


def _is_partition(splits: list[Split], n: int) -> bool:
    """Whether each row is tested once, and trained on once in each other fold."""

    def covers(*parts: Indices) -> bool:
        return bool((np.bincount(np.concatenate(parts), minlength=n) == 1).all())

    tests = [test for _, test in splits]
    return len(splits) <= MOST_POOLED_FOLDS and covers(*tests) and all(covers(*s) for s in splits)


class HeldOut(NamedTuple):
    """The folds' errors, one row for each fold and one column for each fit."""

    errors: Floats
    null: Floats  # The error of each fold's empty model.
    weight: Floats
    n_obs: Floats

    def summarize(self) -> tuple[Floats, Floats]:
        """The mean error over the representative folds, by weight, and its standard error."""
        kept = self.representative()
        share, errors = self.weight[kept] / self.weight[kept].sum(), self.errors[kept]
        mean = share @ errors
        unit = np.where(mean > 0, mean, 1.0)  # Squares of errors may overflow.
        variance = share @ ((errors - mean) / unit) ** 2 / max(len(errors) - 1, 1)
        return mean, unit * np.sqrt(variance)

    def representative(self) -> Mask:
        """The folds that say how the final fit will fare, which is nearly always all of them.

        A fit that has not seen a wild row may predict it absurdly. The final fit does see it, so
        that fold must not be allowed to empty the model.
        """
        errors, null, share = self.errors, self.null, self.weight / self.weight.sum()
        capped = share[:, None] * np.minimum(errors, null[:, None])
        best = (capped.sum(axis=0) - capped).argmin(axis=1)  # For all the folds but each one.
        bound = np.maximum(BLOWN_MEAN, BLOWN_TOTAL / self.n_obs) * np.maximum(null, share @ null)
        kept = errors[np.arange(len(null)), best] - null <= bound
        if not kept.all() and kept.any():
            gains = (share * kept) @ (null[:, None] - errors)
            if 0 < gains.max() > gains[(share @ errors).argmin()] / (1 - FORFEIT):
                return kept
        return np.ones(len(null), dtype=bool)
