"""Follows a path of alphas, growing a working set until no column outside it should enter."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sparsefit.solver.arrays import Floats, Indices, Mask
from sparsefit.solver.designs import Design, GramDesign, RowDesign
from sparsefit.solver.duplicates import Duplicates, share
from sparsefit.solver.families import GAUSSIAN
from sparsefit.solver.kernels.minimize import find_violators
from sparsefit.solver.likelihood import Likelihood
from sparsefit.solver.penalties import Penalty
from sparsefit.solver.quadratic import GAP_FLOOR
from sparsefit.solver.subproblems import Batch, LeastSquares, WholeGram, WorkingSet

EVERY = slice(None)
LONGEST_STRIDE = 0.3  # Alpha falls by at most this ratio at once: warm starts are then close.
STAGE_TOL = 0.1  # Such stages are only passed through.
ROUNDING = 1 + 1e-12  # A violation smaller than this is not one.
MARGIN = 0.97  # Columns forecast to come this near their threshold join the working set.


@dataclass
class Solution:
    """One row for each alpha. Columns that are not listed are zero throughout."""

    alphas: Floats
    n_features: int
    columns: Indices
    values: Floats
    free: Floats  # Coefficients of a RowDesign's unpenalised columns.
    losses: Floats
    gaps: Floats
    converged: Mask

    @cached_property
    def coefs(self) -> Floats:
        coefs = np.zeros((len(self.alphas), self.n_features))
        coefs[:, self.columns] = self.values
        return coefs

    def last(self) -> "Solution":
        rows = {k: getattr(self, k)[-1:] for k in ("alphas", "values", "free", "losses", "gaps")}
        return replace(self, converged=self.converged[-1:], **rows)


class Solver:
    """Minimises ``loss + alpha * penalty``, each solve starting where the last one ended.

    Converged means a duality gap of at most ``tol * objective + 1e-14 * null objective``.
    """

    def __init__(
        self, design: Design, penalty: Penalty, tol: float = 1e-6, start: Floats | None = None
    ) -> None:
        self.design, self.penalty, self.tol = design, penalty, float(tol)
        self._duplicates = design.duplicates
        if self._duplicates is not None:
            self.penalty, leaders = penalty.among_duplicates(self._duplicates.leaders)
            self._duplicates = Duplicates(leaders, self._duplicates.signs)
        self.alpha_max: float = self.penalty.dual_norm(design.xy)
        self._alpha = self.alpha_max
        # The latest alphas, with every column's correlation there.
        self._trail = [(self.alpha_max, design.xy)]
        self._empty_working_set()
        if start is not None:
            self._start_from(start)

    def solve(
        self,
        alphas: Floats,
        too_large: Callable[[Floats], Mask] | None = None,
        watch: Callable[[Floats], Iterable[float]] = iter,
    ) -> Solution:
        """Solve at positive, decreasing alphas.

        The path ends before the first row of coefficients that ``too_large`` marks.
        ``watch`` wraps the alphas in an iterable, such as a progress bar, that advances with them.
        """
        alphas = np.array(alphas, dtype=np.float64, ndmin=1)
        route, wanted = self._route(alphas)
        batches, position, ticks = [], 0, iter(watch(alphas))
        for batch in self._follow(route, wanted, short=too_large is not None):
            rows = wanted[position : position + len(batch.values)]
            position += len(rows)
            kept, columns = len(rows), self._sub.columns[: batch.values.shape[1]]
            if too_large is not None:
                excess = too_large(self._share(columns, batch.values)[1]) & rows
                kept = int(excess.argmax()) if excess.any() else kept
            batches.append([columns, *(part[:kept][rows[:kept]] for part in batch[:3])])
            for _ in zip(range(np.count_nonzero(rows)), ticks):
                pass
            if kept < len(rows):
                break
        return self._assemble(alphas, batches)

    def solve_scaled(
        self, level: float, too_large: Callable[[Floats], Mask] | None = None
    ) -> Solution:
        """Solve the square-root formulation: find the alpha with ``alpha = level * sqrt(RSS/n)``.

        From above, ``alpha -> level * sqrt(RSS/n)`` falls to that fixed point. On one pattern
        RSS is linear in alpha squared, so a secant step lands on it. If the fit becomes
        ``too_large`` or exact on the way, the last fit before that is returned.
        """
        alpha = max(level * math.sqrt(2 * self.design.null_loss), 1e-300)
        fit = self.solve(np.array([alpha]), too_large)
        if not len(fit.alphas):
            return self.solve(np.geomspace(1.001 * self.alpha_max, alpha, 50), too_large).last()
        low, high, last = 1e-7 * alpha, alpha, None
        for _ in range(100):
            alpha, target = fit.alphas[0], level**2 * 2 * fit.losses[0]
            if abs(target - alpha**2) <= self.tol * alpha**2:
                break
            low, high = (low, alpha) if target < alpha**2 else (alpha, high)
            guess = target
            if last is not None and last[0] != alpha**2:
                rate = (target - last[1]) / (alpha**2 - last[0])
                guess = (target - rate * alpha**2) / (1 - rate) if rate < 1 else 0.0
            last = alpha**2, target
            alpha = max(math.sqrt(max(guess, 0.0)), 0.5 * alpha)
            if not low < alpha < high:
                alpha = math.sqrt(low * high)
            if high - low <= self.tol * high:
                break
            trial = self.solve(np.array([alpha]), too_large)
            if len(trial.alphas):
                fit = trial
            elif alpha > 0.98 * high:
                break
            else:
                low = alpha
        return fit

    def _empty_working_set(self) -> None:
        design = self.design
        self._outside = np.ones(len(design.xy), dtype=bool)
        self._sub: WholeGram | WorkingSet
        if isinstance(design, GramDesign):
            self._sub = WholeGram(design)
        else:
            self._sub = LeastSquares(design) if design.family is GAUSSIAN else Likelihood(design)

    def _prune(self) -> None:
        """Start the working set afresh if most of it has left the model, as a huge cluster does."""
        old = self._sub
        if isinstance(old, WholeGram) or len(old.beta) <= 1000:
            return
        kept = old.beta != 0
        if 0 < 6 * kept.sum() < len(kept):
            self._empty_working_set()
            self._extend(old.columns[kept])
            self._sub.beta = old.beta[kept]

    def _start_from(self, start: Floats) -> None:
        usable = self.penalty.urgency(np.asarray(start), np.arange(len(start))) > 0
        if isinstance(self._sub, WorkingSet) and usable.any():
            self._extend(np.flatnonzero(usable))
        self._sub.beta = np.where(usable, start, 0.0)[self._sub.columns]
        # The correlations at zero say nothing of this start, and it needs no approach by stages.
        self._alpha, self._trail = 0.0, [(0.0, np.zeros(len(start)))]

    def _route(self, alphas: Floats) -> tuple[Floats, Mask]:
        """The alphas with stages added in their long strides, and which ones were asked for."""
        route, wanted, previous = [], [], min(self._alpha, self.alpha_max)
        if len(alphas) > 8 and (alphas >= LONGEST_STRIDE * np.append(previous, alphas[:-1])).all():
            self._alpha = alphas[-1]
            return alphas, np.ones(len(alphas), dtype=bool)
        for alpha in alphas.tolist():
            previous = min(previous, self.alpha_max)
            if alpha < LONGEST_STRIDE * previous:
                stages = min(math.ceil(math.log(alpha / previous, LONGEST_STRIDE)), 25)
                route += [previous * (alpha / previous) ** (k / stages) for k in range(1, stages)]
                wanted += [False] * (stages - 1)
            route.append(alpha)
            wanted.append(True)
            previous = alpha
        self._alpha = previous
        return np.array(route), np.array(wanted, dtype=bool)

    def _follow(self, route: Floats, wanted: Mask, short: bool) -> Iterator[Batch]:
        """Yield the solutions along the route, a few at a time."""
        position, tolerances = 0, np.where(wanted, self.tol, STAGE_TOL)
        while position < len(route):
            alphas, tols = route[position:], tolerances[position:]
            if isinstance(self._sub, WholeGram):
                # Short batches let a large problem stop early, show progress and see Ctrl-C.
                size = 200 if len(self.design.xy) <= (50 if short else 300) else 5
                batch = self._sub.solve(self.penalty.on(EVERY), alphas[:size], tols)
            else:
                # On a large working set, a solve wasted costs more than a pass over X saved.
                size = self.penalty.batch_size if len(self._sub.columns) < 2000 else 1
                size = int((alphas[:size] >= 0.55 * alphas[0]).sum())
                batch = self._solve_and_check(alphas[:size], tols, wanted[position:])
            position += len(batch.values)
            if len(batch.values):
                yield batch
                self._prune()  # Only after progress, or it could undo the growth that is needed.

    def _solve_and_check(self, alphas: Floats, tols: Floats, wanted: Mask) -> Batch:
        """Solve on the working set, and keep the solutions that one pass over X confirms."""
        sub = self._sub
        assert isinstance(self.design, RowDesign) and isinstance(sub, WorkingSet)
        self._admit(self._forecast(alphas[-1]), MARGIN * alphas[-1])
        batch = sub.solve(self.penalty.on(sub.columns), alphas, tols)
        if not self._outside.any():
            return batch
        J, correlations = self.penalty.on(EVERY), self.design.correlate(batch.residuals)
        for row, (alpha, g) in enumerate(zip(alphas, correlations, strict=True)):
            if wanted[row] and self._outside[find_violators(J, g, alpha * ROUNDING)].any():
                sub.rewind(batch, row, alpha)
                self._trail = [(alpha, g)]
                self._admit(g, alpha, len(sub.columns) // 2)
                self._trail.append((alphas[-1], correlations[-1]))
                return Batch(*(part[:row] for part in batch))
            self._trail = [self._trail[-1], (alpha, g)]
        return batch

    def _forecast(self, alpha: float) -> Floats:
        """Every column's correlation at alpha, extrapolated along the path."""
        (earlier, before), (later, last) = self._trail[0], self._trail[-1]
        if not earlier > later > alpha:
            return last
        return last + (last - before) * min((later - alpha) / (earlier - later), 20.0)

    def _admit(self, g: Floats, alpha: float, room: int = 0) -> None:
        """Add the worst violators of the optimality conditions, but not too many at once."""
        new = find_violators(self.penalty.on(EVERY), g, alpha)
        new = new[self._outside[new]]
        most = max(self.penalty.fewest_added, room, int(np.count_nonzero(self._sub.beta)))
        if len(new) > most:
            new = new[np.argpartition(-self.penalty.urgency(g, new), most)[:most]]
        if len(new):
            self._extend(np.sort(new))
        elif not len(self._sub.columns):
            self._extend(np.zeros(1, np.intp))  # The kernels need a column.

    def _extend(self, new: Indices) -> None:
        assert isinstance(self._sub, WorkingSet)
        self._outside[new] = False
        self._sub.extend(new)

    def _share(self, columns: Indices, values: Floats) -> tuple[Indices, Floats]:
        if self._duplicates is None:
            return columns, values
        used = values.any(axis=0)
        return share(self._duplicates, columns[used], values[:, used])

    def _assemble(self, alphas: Floats, batches: list[list[Floats]]) -> Solution:
        columns, values, free, scores = batches[0]
        if len(batches) > 1:
            free, scores = (np.concatenate([batch[k] for batch in batches]) for k in (2, 3))
            seen = np.zeros(len(self.design.xy), dtype=bool)
            for some, _, _, _ in batches:
                seen[some] = True
            columns, row = seen.nonzero()[0], 0
            values = np.zeros((len(scores), len(columns)))
            for some, part, _, _ in batches:
                values[row : row + len(part), columns.searchsorted(some)] = part
                row += len(part)
        losses, objectives, gaps = scores.T
        converged = gaps <= self.tol * objectives + GAP_FLOOR * self.design.null_loss
        columns, values = self._share(columns, values)
        p = len(self.design.xy)
        return Solution(alphas[: len(gaps)], p, columns, values, free, losses, gaps, converged)
