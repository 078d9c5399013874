"""The lasso fits from which every variant of Trans-Lasso is built."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sparsefit.data.designs import GramDesign, RowDesign
from sparsefit.data.storage import store
from sparsefit.fitting.problem import Problem
from sparsefit.methods.transfer.pool import Pool
from sparsefit.solver.arrays import Floats, Indices
from sparsefit.solver.design import Design
from sparsefit.solver.driver import Solution
from sparsefit.solver.penalties import L1, ElasticNet

#: A penalty is lowered to match the noise in its fit's residuals until their squares agree this
#: closely. The noise is not known more precisely, and each round costs a fit.
SETTLED = 0.28

#: The least share of the penalty that a large coefficient keeps when its shrinkage is removed.
#: It keeps the fit unique, and finite on separable data.
LEAST_PENALTY = 0.02

#: The share of the lasso's penalty that the elastic net keeps.
L1_KEPT = 0.25

Level = Callable[[int, int], float]  # From (columns, non-zeros) to standard deviations of noise.


class Fit(NamedTuple):
    """A lasso fit, with the regression and the penalty that gave it."""

    coef: Floats  # In the user's units.
    alpha: float  # For the design's standardised columns.
    design: RowDesign
    standardized: bool

    @property
    def user_alpha(self) -> float:
        """alpha as `Lasso` reads it: for the raw columns, if they were not standardised."""
        inverse = self.design.inverse_scale.max()
        return float(self.alpha if self.standardized or not inverse else self.alpha / inverse)


def universal(c: float) -> Level:
    """The level ``c * sqrt(2 log p)``: c times the largest of p standard normal variables."""
    return lambda p, _: c * math.sqrt(2 * math.log(max(p, 2)))


def scaled_lasso(
    pool: Pool, level: Level, scale: Floats, base: Floats | None = None, start: Floats | None = None
) -> Fit:
    """Fit a lasso to what base leaves, at a penalty of ``level`` times its own residual noise."""
    design, p = pool.design(scale, base), len(scale)
    usable, n = max(int(np.count_nonzero(scale)), 1), pool.n.sum()

    def penalty(coef: Floats) -> float:
        size = int(np.count_nonzero(coef))
        # Residuals understate the noise by what the fit has used up.
        inflation = math.sqrt(n / max(n - size, 1))
        return level(usable, size) * inflation * pool.noise(coef if base is None else base + coef)

    if design.null_loss == 0 or not design.xy.any():
        return Fit(np.zeros(p), 0.0, design, pool.options.standardize)
    coef = np.zeros(p) if start is None else start
    problem = Problem(
        design, L1(np.ones(p)), pool.options.tol, coef * scale if coef.any() else None
    )
    floor = 1e-6 * problem.alpha_max  # Reached only by data with no noise.

    def wanted(fit: Solution) -> float:
        return max(penalty(problem.coefficients(fit) * design.inverse_scale), floor)

    fit = problem.at_noise(wanted, max(penalty(coef), floor), SETTLED)
    coef = problem.coefficients(fit) * design.inverse_scale
    return Fit(coef, fit.alphas[0], design, pool.options.standardize)


def correct(target: Pool, pool: Pool, omega: Floats, level: Level) -> Fit:
    """Fit a lasso to what the pool's estimate omega leaves of the target."""
    return scaled_lasso(target, level, correction_scale(target, pool), base=omega)


def correction_scale(target: Pool, pool: Pool) -> Floats:
    """The unit in which each column's correction is penalised."""
    # A column's noise grows with its spread in the target. One that hardly varies there, such as
    # a rare category, keeps the pool's scale, so that a few rows cannot buy it a large effect.
    return np.maximum(target.scale, pool.scale) * (target.scale > 0)


def unshrink(fit: Fit, strength: float, tol: float) -> Floats:
    """Refit a lasso's support with the tangent of a minimax concave penalty.

    The penalty is ``strength * alpha`` on a coefficient near zero, and fades to almost nothing
    on one that the lasso left larger than such a penalty would remove.
    """
    support, full = np.flatnonzero(fit.coef), fit.design
    if not len(support):
        return fit.coef
    inverse_scale, alpha = full.inverse_scale[support], strength * fit.alpha
    start = fit.coef[support] / inverse_scale
    # A logistic or Poisson loss is curved by the response's variance, and a squared one by 1.
    curvature = full.loss.expand(full.null_eta)[2].sum()
    weights = np.maximum(1 - np.abs(start) * curvature / alpha, LEAST_PENALTY)
    problem = Problem(_restricted(full, support), L1(weights), tol, start)
    coef = np.zeros_like(fit.coef)
    coef[support] = problem.coefficients(problem.solve(np.array([alpha]))) * inverse_scale
    return coef


def elastic_net(pool: Pool, lasso: Fit) -> Floats:
    """Trade most of the lasso's penalty for the ridge that suits a signal as large as the noise."""
    design, p = lasso.design, len(lasso.coef)
    if not lasso.alpha:
        return lasso.coef
    curvature = design.loss.expand(design.null_eta)[2].sum()
    l1, l2 = L1_KEPT * lasso.alpha, curvature * np.count_nonzero(pool.scale) / (pool.trust @ pool.n)
    penalty = ElasticNet(np.ones(p), l1 / (l1 + l2))
    problem = Problem(design, penalty, pool.options.tol, lasso.coef * pool.scale)
    return problem.coefficients(problem.solve(np.array([l1 + l2]))) * design.inverse_scale


def _restricted(full: RowDesign, columns: Indices) -> Design:
    """The same regression on a few of the columns."""
    if full.loss.is_quadratic:
        return GramDesign(full.gram(columns), full.xy[columns], 2 * full.null_loss)
    return RowDesign(store(full.block(columns).T), full.loss, np.ones(len(columns)), full.free)
