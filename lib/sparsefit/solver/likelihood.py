"""The problem restricted to a working set, for other losses: proximal Newton."""

import itertools
import math
from typing import NamedTuple

import numpy as np

from sparsefit.solver.arrays import Floats, Indices
from sparsefit.solver.design import Columns
from sparsefit.solver.hessians import Hessian
from sparsefit.solver.kernels.minimize import evaluate_norm, penalty_gap
from sparsefit.solver.kernels.operations import Norm
from sparsefit.solver.quadratic import GAP_FLOOR, ROUNDING, WeightedQuadratic
from sparsefit.solver.stack import Stack
from sparsefit.solver.working_sets import Batch, WorkingSet

MOST_STEPS = 200
FORCING = 0.02  # A model is solved to this share of the gap. More would be lost in its own error.
PATIENCE = 10  # Steps in a row that gain nothing, in the objective or the gap, before giving up.
SLOW = 0.15  # A Hessian is kept, across alphas too, while each step cuts the gap to this share.


class Point(NamedTuple):
    beta: Floats
    gamma: Floats  # Coefficients of the free columns.
    eta: Floats
    size: float  # J(beta)
    loss: float
    residual: Floats  # Weighted, as is the Hessian.
    hessian: Hessian


class Likelihood(WorkingSet):
    """Minimises a quadratic model of the loss, again and again."""

    def __init__(self, design: Columns) -> None:
        super().__init__(design)
        self.gamma = design.null_free
        self.model: WeightedQuadratic | None = None
        self.trail: list[tuple[float, Point]] = []

    def extend(self, new: Indices) -> None:
        super().extend(new)
        zeros = np.zeros(len(new))
        self.trail = [
            (alpha, point._replace(beta=np.concatenate((point.beta, zeros))))
            for alpha, point in self.trail
        ]
        if self.model is not None:
            self.model.cover(self.block)

    def _cover(self, new: Indices) -> None:
        super()._cover(new)
        self._times = self.block.T.dot  # Transposing a sparse block takes time.

    def rewind(self, batch: Batch, row: int, alpha: float) -> None:
        super().rewind(batch, row, alpha)
        self.gamma, self.trail = batch.free[row], []

    def solve(self, J: Norm, alphas: Floats, tols: Floats) -> Batch:
        rows = []
        for alpha, tol in zip(alphas.tolist(), tols.tolist()):
            point, gap, theta = self._minimize(J, alpha, tol, self._start(J, alpha))
            self.beta, self.gamma = point.beta, point.gamma
            self.trail = [*self.trail[-2:], (alpha, point)]
            scores = point.loss, point.loss + alpha * point.size, gap
            rows.append((point.beta, point.gamma, scores, theta))
        return Batch(*map(np.array, zip(*rows, strict=True)))

    def _at(self, J: Norm, beta: Floats, gamma: Floats) -> Point:
        loss = self.design.loss
        eta = self._times(beta) + gamma @ self.design.free + loss.offset
        return Point(beta, gamma, eta, evaluate_norm(J, beta), *loss.taylor(eta))

    def _start(self, J: Norm, alpha: float) -> Point:
        """The last solution, or if it is better, a parabola in log alpha through the last three."""
        if len(self.trail) < 2:
            point = self._at(J, self.beta, self.gamma)
            if point.loss + alpha * point.size <= 1.001 * self.design.null_loss:
                return point
            # Far out the loss is flat, and Newton's method would not find its way back.
            return self._at(J, np.zeros(len(self.beta)), self.design.null_free)
        last, knots = self.trail[-1][1], [math.log(known / alpha) for known, _ in self.trail]
        if not all(earlier > later > 0 for earlier, later in itertools.pairwise(knots)):
            return last
        mix = np.array([math.prod(x / (x - k) for x in knots if x != k) for k in knots])
        beta = mix.dot([point.beta for _, point in self.trail])
        beta[beta * last.beta <= 0] = 0.0
        guess = self._at(J, beta, mix.dot([point.gamma for _, point in self.trail]))
        return guess if guess.loss + alpha * guess.size < last.loss + alpha * last.size else last

    def _minimize(
        self, J: Norm, alpha: float, tol: float, point: Point
    ) -> tuple[Point, float, Floats]:
        design, last_gap, forcing = self.design, np.inf, 1.0
        least_objective, least_gap, idle = np.inf, np.inf, 0
        if design.null_loss == 0:  # The free columns already fit y.
            return point._replace(loss=0.0), 0.0, np.zeros(len(point.eta))
        for step in range(MOST_STEPS + 1):
            # The dual point is the residual after a Newton step in the free columns.
            T = point.hessian.whitener(design.free)
            free_step = T.dot(design.free @ point.residual).dot(T)
            theta = point.residual - point.hessian.times(free_step @ design.free)
            g = self.block @ theta
            s, gap = penalty_gap(J, g, alpha, point.beta)
            objective = point.loss + alpha * point.size
            allowed = tol * objective + GAP_FLOOR * design.null_loss
            gains = objective < least_objective - 0.01 * allowed or gap < 0.5 * least_gap
            least_objective, least_gap = min(objective, least_objective), min(gap, least_gap)
            idle = 0 if gains else idle + 1
            is_rounding = idle and gap < (
                10 * ROUNDING * np.abs(point.beta).sum() ** 2 * point.hessian.diagonal.sum()
            )
            is_last = step == MOST_STEPS or idle == PATIENCE or is_rounding
            # A warm start can be within tol and yet have the wrong pattern, so it takes a step.
            if step and gap <= allowed or is_last:  # Only now is the costly part needed.
                gap += design.loss.gap(point.eta, s * theta)
                if gap <= allowed or is_last:
                    break
            if gap > SLOW * last_gap > 0:
                self.model = None
            if gap > 0.9 * last_gap > 0:  # The model's own gap can understate the true one.
                forcing = max(0.1 * forcing, 1e-6)
            last_gap = gap
            accuracy = max(0.2 * allowed, FORCING * min(gap, objective))
            point = self._newton_step(J, alpha, point, g, free_step, forcing * accuracy)
        return point, gap, theta

    def _newton_step(
        self, J: Norm, alpha: float, point: Point, g: Floats, free_step: Floats, accuracy: float
    ) -> Point:
        if self.model is None:
            self.model = point.hessian.quadratic(self.design.free, self.block)
            self.model.cover(self.block)
        beta = self.model.step(J, alpha, g, point.beta, 2 * point.loss, accuracy)
        direction = beta - point.beta
        free_direction = free_step - direction.dot(self.model.V).dot(self.model.T)
        ceiling = point.loss + alpha * point.size + 1e-12 * self.design.null_loss
        for halvings in range(40):
            t = 0.5**halvings
            # At t = 1 keep beta itself, whose zeros and ties are exact.
            trial = self._at(J, beta - (1 - t) * direction, point.gamma + t * free_direction)
            if trial.loss + alpha * trial.size <= ceiling:
                return trial
        return point


class StackedLikelihood(Likelihood):
    """Column ``k * p + j`` is feature j in class k. Each feature is copied once for all classes."""

    def __init__(self, design: Columns, features: Columns) -> None:
        super().__init__(design)
        self.features, self.slots = WorkingSet(features), np.full(len(features.xy), -1)

    def _cover(self, new: Indices) -> None:
        p, held = len(self.slots), self.features
        fresh = np.unique(new % p)
        held.extend(fresh[self.slots[fresh] < 0])
        self.slots[held.columns] = np.arange(len(held.columns))
        classes, features = np.divmod(self.columns, p)
        self.block = Stack(held.block, self.slots[features], classes, len(self.design.xy) // p)
        self._times = self.block.__rmatmul__
