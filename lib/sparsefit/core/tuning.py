"""Searching a path for the best alpha, by a criterion or by cross-validation."""

from collections.abc import Callable
from typing import Any

import numpy as np

from sparsefit.core.criteria import information_criterion
from sparsefit.core.cross_validation import Folds, held_out_error, summarize
from sparsefit.core.parallel import run_tasks
from sparsefit.core.path import Path
from sparsefit.core.problem import Problem, SizeLimit
from sparsefit.solver import Penalty
from sparsefit.solver.arrays import Floats

# A default grid that ends on its best point is continued by two decades, at most this often.
EXTENSIONS = 3
_FURTHER = 10.0 ** (-np.arange(1, 41) / 20)


def size_limit(penalty: Penalty, max_features: float, max_df: float = np.inf) -> SizeLimit:
    """Marks the rows with too many non-zero coefficients, or too many degrees of freedom."""
    if max_features == max_df == np.inf:
        return None
    return lambda betas: (
        ((betas != 0).sum(axis=1) > max_features) | (penalty.degrees_of_freedom(betas) > max_df)
    )


def search_criterion(
    rule: str, problem: Problem, solve: Callable[[Floats], Path], alphas: Floats, extend: bool
) -> tuple[Path, Floats]:
    """The path, and the criterion along it."""
    path = solve(alphas)
    scores = information_criterion(rule, path, problem)
    for _ in range(EXTENSIONS * extend):
        if len(path.alphas) < len(alphas) or not _still_falling(scores, 0.01):
            break
        alphas = np.concatenate((alphas, alphas[-1] * _FURTHER))
        path = solve(alphas)
        scores = information_criterion(rule, path, problem)
    return path, scores


def search_cv(
    folds: Folds,
    problem: Problem,
    penalize: Callable[[Problem], Penalty],
    solve: Callable[[Floats], Path],
    alphas: Floats,
    extend: bool,
    **parallel: Any,
) -> tuple[Path, dict[str, Floats]]:
    """The path on all the data, and the held-out error along it."""

    def run(alphas: Floats) -> tuple[Path, dict[str, Floats]]:
        def task(k: int) -> Any:
            if k < 0:
                return solve(alphas)
            train, test = folds.split(k)
            fold = problem.like(train)
            return held_out_error(fold.path(penalize(fold), alphas), test), test.n

        path, *scored = run_tasks(
            task, range(-1, folds.count), prefer="threads", description="folds", **parallel
        )
        errors, sizes = map(np.array, zip(*scored))
        return path, summarize(path.alphas, errors[:, : len(path.alphas)], sizes)

    path, results = run(alphas)
    for _ in range(EXTENSIONS * extend):
        errors = results["mean_error"]
        # A gain far below the error's own uncertainty is not worth the slowest part of the path.
        worthwhile = 0.02 * results["std_error"][-1] + 1e-13 * errors[0]
        separated = problem.family != "gaussian" and path.deviances[-1] < 1e-3 * path.deviances[0]
        if len(path.alphas) < len(alphas) or separated or not _still_falling(errors, worthwhile):
            break
        further = alphas[-1] * _FURTHER
        tail, more = run(further)
        alphas, path = np.concatenate((alphas, further)), path.followed_by(tail)
        results = {key: np.concatenate((results[key], more[key])) for key in results}
    return path, results


def _still_falling(scores: Floats, worthwhile: float) -> bool:
    return len(scores) > 1 and scores[-1] < scores[:-1].min() - worthwhile


def choose_from_cv(results: dict[str, Floats], rule: str) -> int:
    """The position of the least error, or of the largest alpha within a standard error of it."""
    errors = results["mean_error"]
    best = errors.argmin()
    slack = results["std_error"][best] if rule == "1se" else 0.0
    return int(np.argmax(errors <= errors[best] * (1 + 1e-10) + slack))
