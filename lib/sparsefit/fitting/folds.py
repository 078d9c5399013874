"""Folds, and the error that a path makes on each."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from numbers import Integral
from operator import add
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import KFold, StratifiedKFold, check_cv

from sparsefit.data.moments import Moments, moments_of
from sparsefit.data.rows import Data
from sparsefit.data.tables import one_column
from sparsefit.fitting.path import Path
from sparsefit.fitting.problem import Source, suits_moments
from sparsefit.options import check_number
from sparsefit.solver import FAMILIES
from sparsefit.solver.arrays import Floats, Indices

Split = tuple[Indices, Indices]
MOST_POOLED_FOLDS = 20  # Pooling all the other folds for each fold costs their number squared.


@dataclass(frozen=True)
class Folds:
    """Makes each fold's training and test data on demand, so that one copy exists at a time."""

    whole: Source
    count: int
    split: Callable[[int], tuple[Source, Source]]


def make_splits(data: Data, cv: Any, groups: Any = None, random_state: Any = 0) -> list[Split]:
    """Training and test rows. An integer shuffles, and keeps groups whole or classes balanced."""
    n = len(data.y)
    if groups is not None:
        groups = np.asarray(one_column(groups, "groups", n))
        if missing := int(pd.isna(groups).sum()):
            raise ValueError(f"groups contains NaN (missing values) in {missing} row(s).")
    if isinstance(cv, Integral | float | str | None):
        cv = check_number("cv", 5 if cv is None else cv, 2, integer=True)
        splits = _shuffled_splits(data, cv, groups, random_state)
    else:
        splits = check_cv(cv).split(data.X, data.y, groups)
    rows = np.arange(n)
    try:
        splits = [(rows[train], rows[test]) for train, test in splits]
    except IndexError as error:
        raise ValueError(f"cv must split the {n} rows of X by position: {error}") from error
    if data.weights is not None:
        splits = [(a[data.weights[a] > 0], b[data.weights[b] > 0]) for a, b in splits]
    splits = [(train, test) for train, test in splits if len(train) and len(test)]
    if not splits:
        raise ValueError("cv gives no split with both training and test rows.")
    return splits


def _shuffled_splits(data: Data, cv: int, groups: Any, random_state: Any) -> Any:
    # Groups are numbered as they first appear, so that their spelling does not matter.
    units = np.arange(len(data.y)) if groups is None else pd.factorize(groups)[0]
    count = units.max() + 1
    if count < 2:
        unit = "sample" if groups is None else "group"
        raise ValueError(f"Cannot cross-validate with 1 {unit}. Give alpha as a number.")
    if isinstance(random_state, np.random.Generator):
        random_state = int(random_state.integers(2**32))
    rarest = int(min(data.y.sum(), len(data.y) - data.y.sum()))
    if data.family == "binomial" and groups is None and rarest >= 2:
        stratified = StratifiedKFold(min(cv, rarest), shuffle=True, random_state=random_state)
        return stratified.split(units, data.y)
    splits = KFold(min(cv, count), shuffle=True, random_state=random_state).split(np.empty(count))
    if groups is None:
        return splits
    return [(np.isin(units, train), np.isin(units, test)) for train, test in splits]


def folds_of_rows(data: Data, splits: list[Split], pool: bool = True) -> Folds:
    """Folds of a table. Where that is quicker and ``pool`` allows, it is read once into moments."""
    if pool and suits_moments(data) and _is_partition(splits, len(data.y)):
        return folds_of_moments([moments_of(data.take(test)) for _, test in splits])
    return Folds(data, len(splits), lambda k: (data.take(splits[k][0]), data.take(splits[k][1])))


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


def held_out_error(path: Path, test: Source) -> Floats:
    """The mean deviance (for Gaussian data, the mean squared error) at each alpha."""
    if isinstance(test, Moments):
        b, columns = path.values, path.columns
        bias = test.y_mean - path.intercepts - b @ test.x_mean[columns]
        explained = ((2 * test.xy[columns] - b @ test.xx[columns][:, columns]) * b).sum(axis=1)
        return np.maximum(test.yy - explained, 0.0) / test.n + bias**2
    eta = path._linear_predictors(test.X, test.offset)
    losses = FAMILIES[test.family].expand(test.y, eta)[0]
    return 2 * np.average(losses, axis=1, weights=test.weights)


def summarize(errors: Floats, sizes: Floats) -> tuple[Floats, Floats]:
    """The mean error over folds, weighted by their sizes, and its standard error."""
    share = sizes / sizes.sum()
    mean = share @ errors
    variance = share @ (errors - mean) ** 2 / max(len(errors) - 1, 1)
    return mean, np.sqrt(variance)
