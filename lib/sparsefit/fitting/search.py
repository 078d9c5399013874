"""Searching a path for the best alpha, by a criterion or by cross-validation."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from sparsefit.fitting.criteria import information_criterion
from sparsefit.fitting.folds import Folds, held_out_error, summarize
from sparsefit.fitting.path import Path
from sparsefit.fitting.problem import Problem, SizeLimit
from sparsefit.parallel import run_tasks
from sparsefit.solver import Penalty
from sparsefit.solver.arrays import Floats

# A default grid whose end is still improving is continued by a decade, at most this often.
EXTENSIONS = 6
_FURTHER = 10.0 ** (-np.arange(1, 21) / 20)

# A gap of this share of the loss is small enough to compare a fit with others.
ROUGH = 1e-2

# A score, or a gain, below this share of the first score is lost in rounding error.
NEGLIGIBLE = 1e-12


def size_limit(penalty: Penalty, max_features: float, max_df: float = np.inf) -> SizeLimit:
    """Marks the rows with too many non-zero coefficients, or too many degrees of freedom."""
    if max_features == max_df == np.inf:
        return None
    return lambda betas: (
        ((betas != 0).sum(axis=1) > max_features) | (penalty.degrees_of_freedom(betas) > max_df)
    )


class Scored(NamedTuple):
    """Fits, and how each one fared."""

    path: Path
    scores: Floats  # Lower is better.
    spread: Floats  # The least difference that matters: a standard error, or 2 for a criterion.
    missed: Floats  # The largest gap that missed tol, in any fold, or zero.

    def followed_by(self, other: "Scored") -> "Scored":
        joined = map(np.concatenate, zip(self[1:], other[1:]))
        return Scored(self.path.followed_by(other.path), *joined)


@dataclass(frozen=True)
class Search:
    """Scores the fits along a decreasing grid."""

    problem: Problem
    penalty: Penalty
    limit: SizeLimit
    alphas: Floats
    is_default: bool  # If not, the user asked for every alpha, and hears of every missed tol.
    extend: bool

    def by_criterion(self, rule: str, progress: bool | str) -> tuple[Path, Floats]:
        """The path, and the criterion along it."""

        def score(alphas: Floats) -> Scored:
            path, missed = self._solve(self.problem, self.penalty, alphas, self.limit, progress)
            scores = information_criterion(rule, path, self.problem)
            return Scored(path, scores, np.full(len(scores), 2.0), missed)

        # A criterion jumps as features enter, so its trend shows only over a longer stretch.
        return self._run(score, window=20)[:2]

    def by_cv(
        self, folds: Folds, penalize: Callable[[Problem], Penalty], **parallel: Any
    ) -> tuple[Path, dict[str, Floats]]:
        """The path on all the data, and the held-out error along it."""

        def score(alphas: Floats) -> Scored:
            def task(k: int) -> Any:
                if k < 0:
                    return self._solve(self.problem, self.penalty, alphas, self.limit)
                train, test = folds.split(k)
                fold = self.problem.like(train)
                path, missed = self._solve(fold, penalize(fold), alphas)
                return held_out_error(path, test), test.n, missed

            (path, missed), *scored = run_tasks(
                task, range(-1, folds.count), prefer="threads", description="folds", **parallel
            )
            errors, sizes, in_folds = map(np.array, zip(*scored))
            missed = np.maximum(missed, in_folds.max(axis=0)[: len(missed)])
            return Scored(path, *summarize(errors[:, : len(missed)], sizes), missed)

        path, mean, spread, _ = self._run(score, window=5)
        return path, {"alpha": path.alphas, "mean_error": mean, "std_error": spread}

    def _run(self, score: Callable[[Floats], Scored], window: int) -> Scored:
        found, last = score(self.alphas), self.alphas[-1]
        for _ in range(EXTENSIONS * self.extend):
            has_ended = found.path.alphas[-1] > last or found.missed.any()
            if has_ended or not _is_improving(found, window):
                break
            found, last = found.followed_by(score(last * _FURTHER)), last * _FURTHER[-1]
        return self._certify(found) if found.missed.any() else found

    def _solve(
        self,
        problem: Problem,
        penalty: Penalty,
        alphas: Floats,
        limit: SizeLimit = None,
        progress: bool | str = False,
    ) -> tuple[Path, Floats]:
        """A path, and the missed gaps that are left for `_certify` to judge."""
        if not self.is_default:
            path = problem.path(penalty, alphas, limit, progress)
            return path, np.zeros(len(path.alphas))
        fits = problem.solve(penalty, alphas, limit, progress)
        return problem.to_path(fits, penalty), np.where(fits.converged, 0.0, fits.gaps)

    def _certify(self, found: Scored) -> Scored:
        """End the path before its first missed tol if that loses nothing, or else warn.

        On nearly collinear columns, rounding error puts a floor under the gaps at tiny alphas.
        """
        path, missed = found.path, found.missed
        first, losses = np.flatnonzero(missed)[0], path.deviances / (2 * self.problem.n)
        as_good = found.scores[:first] <= (found.scores + found.spread)[found.scores.argmin()]
        if as_good.any() and (missed <= ROUGH * losses).all():
            return Scored(path.take(slice(first)), *(column[:first] for column in found[1:]))
        warnings.warn(
            f"While choosing alpha, the duality gap did not reach tol={self.problem.tol:g} times "
            f"the objective at {np.count_nonzero(missed)} alpha(s), from {path.alphas[first]:.6g} "
            f"down. The largest gap is {missed.max():.3g}, at {path.alphas[missed.argmax()]:.6g}.",
            ConvergenceWarning,
            stacklevel=2,
        )
        return found


def _is_improving(found: Scored, window: int) -> bool:
    """Whether the last few scores beat the rest by enough to repay the slowest part of a path."""
    path, scores = found.path, found.scores
    if path.family == "binomial" and path.deviances[-1] < 1e-3 * path.deviances[0]:
        return False  # The classes are separated.
    worthwhile = 0.1 * found.spread[-1] + NEGLIGIBLE * abs(scores[0])
    return len(scores) > window and scores[-window:].min() < scores[:-window].min() - worthwhile


def choose_from_cv(results: dict[str, Floats], rule: str) -> int:
    """The position of the least error, or of the largest alpha within a standard error of it."""
    errors = results["mean_error"]
    best = errors.argmin()
    slack = results["std_error"][best] if rule == "1se" else 0.0
    return int(np.argmax(errors <= max(errors[best] * (1 + 1e-10) + slack, NEGLIGIBLE * errors[0])))
