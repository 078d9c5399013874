"""The lasso fits from which every variant of Trans-Lasso is built."""

import math
import warnings
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from sparsefit.methods.transfer.pool import Pool
from sparsefit.solver import L1, Design, GramDesign, RowDesign, Solver
from sparsefit.solver.arrays import Floats, Indices

#: A penalty is lowered to match the noise in its fit's residuals until it would fall by less
#: than this ratio. The noise is not known more precisely, and each round costs a fit.
SETTLED = 0.85

#: The least share of the penalty that a large coefficient keeps when its shrinkage is removed.
#: It keeps the fit unique, and finite on separable data.
LEAST_PENALTY = 0.02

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


def solve(solver: Solver, alphas: Floats) -> Floats:
    """The coefficients at each alpha, in the user's units."""
    assert isinstance(solver.design, RowDesign)
    if solver.design.null_loss == 0:  # A fold can be left with a single class.
        return np.zeros((len(alphas), len(solver.design.xy)))
    return _solve(solver, alphas) * solver.design.inverse_scale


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
        return Fit(np.zeros(p), 0.0, design, pool.settings.standardize)
    coef = np.zeros(p) if start is None else start
    solver = Solver(design, L1(np.ones(p)), pool.settings.tol, coef * scale if coef.any() else None)
    floor = 1e-6 * np.abs(design.xy).max()  # Reached only by data with no noise.
    alpha, wanted = math.inf, max(penalty(coef), floor)
    while wanted < SETTLED * alpha:
        alpha, coef = wanted, solve(solver, np.array([wanted]))[0]
        wanted = max(penalty(coef), floor)
    return Fit(coef, alpha, design, pool.settings.standardize)


def correct(target: Pool, pool: Pool, omega: Floats, level: Level) -> Fit:
    """Fit a lasso to what the pool's estimate omega leaves of the target."""
    # A column's noise grows with its spread in the target. One that hardly varies there, such as
    # a rare category, keeps the pool's scale, so that a few rows cannot buy it a large effect.
    scale = np.maximum(target.scale, pool.scale) * (target.scale > 0)
    return scaled_lasso(target, level, scale, base=omega)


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
    curvature = full.weights @ full.family.expand(full.y, full.null_eta)[2]
    weights = np.maximum(1 - np.abs(start) * curvature / alpha, LEAST_PENALTY)
    solver = Solver(_restricted(full, support), L1(weights), tol, start)
    coef = np.zeros_like(fit.coef)
    coef[support] = _solve(solver, np.array([alpha]))[0] * inverse_scale
    return coef


def _restricted(full: RowDesign, columns: Indices) -> Design:
    """The same regression on a few of the columns."""
    if full.family.name == "gaussian" and not (len(full.free) or full.is_sparse):
        block = full.block(columns)
        block *= np.sqrt(full.weights)
        return GramDesign(block @ block.T, full.xy[columns], 2 * full.null_loss)
    X, inverse_scale = full.X[:, columns], full.inverse_scale[columns]
    return RowDesign(
        X, full.y, full.weights, None, inverse_scale, full.free, full.family, full.offset
    )


def _solve(solver: Solver, alphas: Floats) -> Floats:
    solution = solver.solve(alphas)
    if not solution.converged.all():
        message = f"A lasso stopped at a duality gap of {solution.gaps.max():.1e}; raise tol."
        warnings.warn(message, ConvergenceWarning, stacklevel=2)
    return solution.coefs
