"""Follows a path of alphas, growing a working set until no column outside it should enter."""

import math
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from sparsefit.lockstep import has_company
from sparsefit.solver.arrays import Floats, Indices, Mask
from sparsefit.solver.copies import Copies, share
from sparsefit.solver.design import Design
from sparsefit.solver.kernels.minimize import find_violators
from sparsefit.solver.penalties.base import EVERY, Penalty
from sparsefit.solver.working_sets import Batch, Resting, WholeGram, WorkingSet

LONGEST_STRIDE = 0.3  # Alpha falls by at most this ratio at once: warm starts are then close.
FEW_COLUMNS = 32  # With so few, Newton steps cross any stride at once.
STAGE_TOL = 0.1  # Such stages are only passed through.
SLACK = 1 + 1e-12  # A violation smaller than this is not one.
QUICK_PASS = 100_000  # Entries. In a pass over so few, the calls cost more than the arithmetic.
BATCH_STRIDE = 0.45  # Alpha falls by at most this ratio in a batch: forecasts fail further on.
MARGIN = 0.97  # Columns forecast to come this near their threshold join the working set.
LIGHT = 2**20  # Numbers. A working set that holds more gives them up while other folds work.


class SizeLimit(NamedTuple):
    """A path ends before its first fit with more features or degrees of freedom than this."""

    features: float = math.inf
    degrees_of_freedom: float = math.inf


NO_LIMIT = SizeLimit()


class Solution(NamedTuple):
    """One row for each alpha. Columns that are not listed are zero throughout."""

    alphas: Floats
    columns: Indices
    values: Floats
    free: Floats  # Coefficients of the design's free columns, if it keeps any.
    losses: Floats
    objectives: Floats
    gaps: Floats

    def last(self) -> "Solution":
        return Solution(self.alphas[-1:], self.columns, *(rows[-1:] for rows in self[2:]))


class Solver:
    """Minimises ``loss + alpha * penalty``, each solve starting where the last one ended.

    It aims for a gap of ``tol * objective``, and reports the gap that it reached.
    """

    def __init__(
        self, design: Design, penalty: Penalty, tol: float, start: Floats | None = None
    ) -> None:
        self.design, self.penalty, self.tol, self.copies = design, penalty, tol, design.copies
        if self.copies is not None:
            self.penalty, leaders = penalty.among_copies(self.copies.leaders)
            self.copies = Copies(leaders, self.copies.signs)
        self.landmarks = self.penalty.landmarks(design.xy, design.null_loss)
        self.alpha_max = self._alpha = self.landmarks[0]
        # The latest alphas, with every column's correlation there.
        self._trail = [(self.alpha_max, design.xy)]
        self._outside = np.ones(len(design.xy), dtype=bool)
        self._sub: WholeGram | WorkingSet = design.working_set()
        if start is not None:
            self._start_from(start)

    def solve(
        self, alphas: Floats, limit: SizeLimit, watch: Callable[[Floats], Iterable[float]]
    ) -> Solution:
        """Solve at positive, decreasing alphas.

        ``watch`` wraps the alphas in an iterable, such as a progress bar, that advances with them.
        """
        route, wanted = self._route(alphas)
        batches, position, ticks = [], 0, iter(watch(alphas))
        for batch in self._follow(route, wanted, limit):
            rows = wanted[position : position + len(batch.values)]
            position += len(rows)
            columns, has_ended = self._sub.columns[: batch.values.shape[1]], False
            if limit != NO_LIMIT:
                excess = np.logical_or.accumulate(self._exceeds(limit, columns, batch) & rows)
                rows, has_ended = rows & ~excess, excess[-1]
            count, parts = np.count_nonzero(rows), batch[:3]
            batches.append([columns, *(parts if count == len(rows) else (a[rows] for a in parts))])
            for _ in zip(range(count), ticks):
                pass
            if has_ended:
                break
        return self._assemble(alphas, batches)

    def rest(self) -> None:
        """Free the memory of a heavy working set. The next solve builds it again."""
        sub = self._sub
        if isinstance(sub, WorkingSet):
            m, n = len(sub.columns), len(sub.design.loss.y)
            if m * (n + 4 * m) > LIGHT:
                self._move_to(Resting(sub.design))

    def _move_to(self, new: WorkingSet, kept: Mask | slice = EVERY) -> None:
        columns, beta, self._sub = self._sub.columns, self._sub.beta, new
        self._outside[columns] = True
        self._extend(columns[kept])
        new.beta = beta[kept]

    def _exceeds(self, limit: SizeLimit, columns: Indices, batch: Batch) -> Mask:
        columns, values = self._share(columns, batch.values)
        features, p = (values != 0).sum(axis=1), len(self._outside) // self.design.n_classes
        if self.design.n_classes > 1:
            features = np.array([len(np.unique(columns[row != 0] % p)) for row in values])
        df = self.penalty.degrees_of_freedom(batch.values)
        return (features > limit.features) | (df > limit.degrees_of_freedom)

    def _prune(self) -> None:
        """Start the working set afresh if most of it has left the model, as a huge cluster does."""
        if isinstance(self._sub, WholeGram | Resting) or len(self._sub.beta) <= 1000:
            return
        if 0 < 6 * (kept := self._sub.beta != 0).sum() < len(kept):
            self._move_to(self.design.working_set(), kept)

    def _start_from(self, start: Floats) -> None:
        usable = self.penalty.priority(np.asarray(start), np.arange(len(start))) > 0
        if isinstance(self._sub, WorkingSet) and usable.any():
            self._extend(np.flatnonzero(usable))
        self._sub.beta = np.where(usable, start, 0.0)[self._sub.columns]
        # The correlations at zero say nothing of this start, and it needs no approach by stages.
        self._alpha, self._trail = 0.0, [(0.0, np.zeros(len(start)))]

    def _route(self, alphas: Floats) -> tuple[Floats, Mask]:
        """The alphas with stages added in their long strides, and which ones were asked for."""
        route, wanted, previous = [], [], min(self._alpha, self.alpha_max)
        if (
            len(self._outside) <= FEW_COLUMNS
            and isinstance(self._sub, WholeGram)
            or (
                len(alphas) > 8
                and (alphas >= LONGEST_STRIDE * np.append(previous, alphas[:-1])).all()
            )
        ):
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

    def _follow(self, route: Floats, wanted: Mask, limit: SizeLimit) -> Iterator[Batch]:
        """Yield the solutions along the route, a few at a time."""
        position, tolerances = 0, np.where(wanted, self.tol, STAGE_TOL)
        # Each turn solves an alpha, or else admits a column.
        for _ in range(len(route) * (len(self._outside) + 1)):
            alphas, tols = route[position:], tolerances[position:]
            if isinstance(self._sub, WholeGram):
                # Short batches let a large problem stop early, show progress and see Ctrl-C.
                size = 200 if len(self.design.xy) <= (300 if limit == NO_LIMIT else 50) else 5
                batch = self._sub.solve(self.penalty.on(EVERY), alphas[:size], tols)
            else:
                size = self._batch_size(alphas, limit)
                batch = self._solve_and_check(alphas[:size], tols, wanted[position:])
            position += len(batch.values)
            if len(batch.values):
                yield batch
                if isinstance(self._sub, Resting) and batch.values.shape[1] == len(self._sub.beta):
                    # Nothing has just joined, and it has to be built again anyway.
                    self._move_to(Resting(self._sub.design), self._sub.beta != 0)
                if position == len(route):
                    return
                self._prune()  # Only after progress, or it could undo the growth that is needed.

    def _batch_size(self, alphas: Floats, limit: SizeLimit) -> int:
        """How many alphas to solve on the working set before the next pass over X."""
        p, entries, size = len(self._outside), self.design.pass_size, self.penalty.batch_size
        if limit == NO_LIMIT and not self._outside.any():  # Then batches only show progress.
            return max(size, min(200, p) * QUICK_PASS // max(entries, 1))
        # On a large working set, a solve wasted costs more than a pass over X saved.
        if len(self._sub.columns) >= max(2000, entries**0.5 / 10) and not has_company():
            return 1
        if 3 * np.count_nonzero(self._sub.beta) > limit.features:
            size = min(size, 4)  # The fits beyond the limit are the costliest.
        elif 30 * len(self._sub.columns) < p < entries / 30 and entries > 2 * QUICK_PASS:
            size *= 2  # Reading X is then most of the work, and not storing the correlations.
        return int((alphas[:size] >= BATCH_STRIDE * alphas[0]).sum())

    def _solve_and_check(self, alphas: Floats, tols: Floats, wanted: Mask) -> Batch:
        """Solve on the working set, and keep the solutions that one pass over X confirms."""
        self._admit(self._forecast(alphas[-1]), MARGIN * alphas[-1])
        if isinstance(self._sub, Resting):
            self._move_to(self.design.working_set())
        batch = self._sub.solve(self.penalty.on(self._sub.columns), alphas, tols)
        if not self._outside.any():
            return batch
        if has_company():
            self.rest()
        sub = self._sub
        assert isinstance(sub, WorkingSet)
        J, correlations = self.penalty.on(EVERY), sub.design.correlate(batch.residuals)
        for row, (alpha, g) in enumerate(zip(alphas, correlations, strict=True)):
            if wanted[row] and self._outside[find_violators(J, g, alpha * SLACK)].any():
                sub.rewind(batch, row, alpha)
                self._admit(g, alpha, len(sub.columns) // 2)
                batch = Batch(*(part[:row] for part in batch))
                break
        last = len(alphas) - 1
        rows = [min(len(batch.values), last - 1), last] if last else [0]
        # Copies, since a view would keep the whole pass alive.
        latest = [(alphas[row], correlations[row].copy()) for row in rows]
        self._trail = [*(known for known in self._trail if known[0] > alphas[0]), *latest][-2:]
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
            new = new[np.argpartition(-self.penalty.priority(g, new), most)[:most]]
        p, m, entries = len(self._outside), len(new) + len(self._sub.beta), self.design.pass_size
        # The last few columns cost less than checking them again and again.
        if (p <= 2 * m + 64 and entries <= QUICK_PASS) or (2 * p <= 3 * m and p * p <= entries):
            new = np.flatnonzero(self._outside)
        if len(new):
            self._extend(np.sort(new))
        elif not len(self._sub.columns):
            self._extend(np.zeros(1, np.intp))  # The kernels need a column.

    def _extend(self, new: Indices) -> None:
        assert isinstance(self._sub, WorkingSet)
        self._outside[new] = False
        self._sub.extend(new)

    def _share(self, columns: Indices, values: Floats) -> tuple[Indices, Floats]:
        if self.copies is None:
            return columns, values
        used = values.any(axis=0)
        return share(self.copies, columns[used], values[:, used])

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
        if self.copies is not None:
            # Copies may differ by a multiple of the free columns, which have to make that up.
            free = free + values @ self.design.loadings(columns)
            columns, values = self._share(columns, values)
            free -= values @ self.design.loadings(columns)
        return Solution(alphas[: len(scores)], columns, values, free, *scores.T)
