"""Judge returned coefficients against the objective that the documentation promises.

A fit is faulted only when a better point has been found, so a weak bound raises no false alarm.

The allowance for rounding: k non-zero coefficients in float64, and an intercept that is a sum of
k + 1 products, move row i's predictor by at most ``d_i = (k + 2) eps (|b0| + |x_i| @ |b|)``. At an
optimum that costs ``sum(w * variance * d**2) / 2``, since the first-order terms cancel, plus
``(k + 2) eps`` of the objective for ties that rounding breaks. Errors add as square roots, being
distances. Moments round the cross-products too, which costs up to ``eps |b|_1^2`` on columns of
unit size. Columns that count as dependent may still differ slightly, and sharing a
coefficient among them then has a first-order cost: see `sharing_cost`.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from . import descent
from .case import TOL
from .objective import DEPENDENT, Objective, Rows, build, clusters, singletons, with_leverages_at

EPS = np.finfo(float).eps
NULL_SHARE = 1e-14


@dataclass
class Verdict:
    problem: Objective
    value: float
    lower: float  # the excess over the minimum is at least this, and at most `upper`
    upper: float
    target: float  # the excess that tol allows before rounding, and `allowed` after it
    allowed: float
    claimed: float  # the reported gap, with the same allowance

    @property
    def optimal(self):
        return np.isfinite(self.value) and self.lower <= self.allowed

    @property
    def relative_error(self):
        """The excess as a share of the objective, scaled so that the limit is exactly tol."""
        if not np.isfinite(self.value):
            return np.inf
        return TOL * self.lower / self.allowed if self.allowed else 0.0


class Checker:
    def __init__(self, case, penalty_weights=None):
        self.case, self.rows = case, Rows(case)
        weights = np.ones(case.X.shape[1]) if penalty_weights is None else np.array(penalty_weights)
        weights[list(case.unpenalized)] = 0
        self.weights = np.tile(weights, case.width)

    @cached_property
    def penalised(self):
        return build(self.rows, self.rows.Z[:, self.weights == 0], self.weights)

    @cached_property
    def unpenalised(self):
        return build(self.rows, self.rows.Z[:, np.isfinite(self.weights)])

    @cached_property
    def intercept_only(self):
        return build(self.rows, self.rows.Z[:, :0])

    @cached_property
    def null(self):
        problem, eta, none = self.intercept_only, self.rows.offset, np.zeros(0)
        if self.case.fit_intercept and self.case.family == "poisson":
            eta = eta + np.log(problem.w @ problem.y / (problem.w @ np.exp(eta)))
        for _ in range(2 if self.case.family in ("gaussian", "poisson") else 8):
            eta, _ = descent.descend(problem, 0, eta, none)
        return float(problem.loss(eta))

    def problem_at(self, alpha):
        return self.penalised if alpha > 0 else self.unpenalised

    def refitted(self, selection):
        """The objective of a refit: the selected columns, or SLOPE's clusters, go free."""
        b = np.where(self.weights > 0, selection.coef * self.rows.scale, 0)
        basis = clusters(b) if self.case.is_slope and selection.alpha > 0 else singletons(b)
        if self.case.width > 1:  # Each feature is then refitted for every class.
            basis = singletons(
                np.tile(b.reshape(self.case.width, -1).any(axis=0), self.case.width) * 1
            )
        return build(self.rows, np.c_[self.rows.Z[:, self.weights == 0], self.rows.Z @ basis])

    def predictor_error(self, point):
        rows = self.rows
        size = np.abs(rows.X) @ np.abs(point.coef) + abs(rows.level(point)) + np.abs(rows.offset)
        return (np.count_nonzero(point.coef) + 2) * EPS * (size + (self.case.family != "gaussian"))

    @cached_property
    def dependent_sizes(self):
        """The size of each combination of columns that counts as zero."""
        _, s, _ = self.rows.decompose(self.rows.Z)
        return s[s**2 <= DEPENDENT]

    def unit_coefficients(self, point):
        return np.sqrt(self.rows.w @ self.rows.Z**2) * self.rows.scale * np.abs(point.coef)

    def sharing_cost(self, problem, point):
        """How far the objective moves, here and at the optimum, if dependence is made exact."""
        rows, coef = self.rows, np.abs(point.coef)
        residual = np.sqrt(problem.w @ problem.residual(rows.predictor(point)) ** 2)
        moved = self.dependent_sizes.max() * np.linalg.norm(self.unit_coefficients(point))
        # The last bit of an entry also moves its column's standard deviation, and so its penalty.
        spreads = problem.coordinates(coef * np.sqrt(rows.w @ rows.X**2) / rows.scale)
        penalty = point.alpha * problem.penalty(spreads) * self.case.standardize
        return 2 * residual * moved + EPS * penalty

    def with_rounding(self, excess, problem, point, value):
        curvature = problem.curvature(self.rows.predictor(point))
        squared = curvature @ self.predictor_error(point) ** 2 / 2
        excess += (np.count_nonzero(point.coef) + 2) * EPS * value
        if len(self.dependent_sizes):
            excess += self.sharing_cost(problem, point)
        if self.case.storage == "Moments":
            excess += EPS * self.unit_coefficients(point).sum() ** 2
        return float((np.sqrt(excess) + np.sqrt(squared)) ** 2)

    def judge(self, point, problem=None):
        problem = problem or self.problem_at(point.alpha)
        verdict = self.measure(point, problem)
        if verdict.optimal or not problem.separated or len(problem.penalised):
            return verdict
        # Firth's objective can have several minima, and each one is accepted.
        return self.measure(
            point, with_leverages_at(self.rows, problem, self.rows.predictor(point))
        )

    def measure(self, point, problem):
        eta, b = self.rows.predictor(point), problem.coordinates(point.coef)
        value, floor = float(problem.value(point.alpha, eta, b)), NULL_SHARE * self.null
        if not np.isfinite(value):
            return Verdict(problem, value, np.inf, np.inf, 0.0, 0.0, 0.0)
        target = TOL * value + floor
        allowed = self.with_rounding(target, problem, point, value)
        claimed = self.with_rounding(max(point.gap, 0) + floor, problem, point, value)
        bounds = descent.bracket(problem, point.alpha, eta, b, min(allowed, claimed) / 2)
        return Verdict(problem, value, *bounds, target, allowed, claimed)

    def misses_tol(self, point):
        """Whether the duality gap of the point's own residual is above the target."""
        problem, eta = self.problem_at(point.alpha), self.rows.predictor(point)
        b = problem.coordinates(point.coef)
        target = TOL * problem.value(point.alpha, eta, b) + NULL_SHARE * self.null
        return not descent.duality_gap(problem, point.alpha, eta, b) <= target
