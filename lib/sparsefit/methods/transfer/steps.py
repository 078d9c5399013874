"""The lasso fits from which every variant of Trans-Lasso is built."""

import math
import warnings
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from sparsefit.methods.transfer.pool import Pool
from sparsefit.solver import L1, RowDesign, Solver
from sparsefit.solver.arrays import Floats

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
    solution = solver.solve(alphas)
    if not solution.converged.all():
        message = f"A lasso stopped at a duality gap of {solution.gaps.max():.1e}; raise tol."
        warnings.warn(message, ConvergenceWarning, stacklevel=2)
    return solution.coefs * solver.design.inverse_scale


def scaled_lasso(
    pool: Pool, level: Level, scale: Floats, base: Floats | None = None, start: Floats | None = None
) -> Fit:
    """Fit a lasso to what base leaves, at a penalty of ``level`` times its own residual noise."""
    design, p = pool.design(scale, base), len(scale)
    usable, n = max(np.count_nonzero(scale), 1), pool.n.sum()

    def penalty(coef: Floats) -> float:
        size = np.count_nonzero(coef)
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
    design = RowDesign(
        full.X[:, support], full.y, full.weights, None, full.inverse_scale[support],
        full.free, full.family, full.offset,
    )  # fmt: skip
    start, alpha = fit.coef[support] / design.inverse_scale, strength * fit.alpha
    curvature = design.weights @ design.family.expand(design.y, design.null_eta)[2]
    weights = np.maximum(1 - np.abs(start) * curvature / alpha, LEAST_PENALTY)
    coef = np.zeros_like(fit.coef)
    coef[support] = solve(Solver(design, L1(weights), tol, start), np.array([alpha]))[0]
    return coef
