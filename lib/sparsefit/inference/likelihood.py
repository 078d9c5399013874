"""Logistic and Poisson regression without a penalty, as weighted least squares at the optimum."""

import numpy as np

from sparsefit.data.effects import Effects
from sparsefit.data.profiled import LONGEST_STEP, Profiled
from sparsefit.inference.absorbed import NONE, Absorbed
from sparsefit.inference.conditional import Conditional
from sparsefit.inference.least_squares import LeastSquares, centred_with_constant
from sparsefit.solver.arrays import Floats
from sparsefit.solver.losses import Loss
from sparsefit.solver.rank import whitener
from sparsefit.solver.unpenalized import firth, maximum_likelihood

#: Maximum likelihood is kept, to agree with other programs, if Firth's correction would move no
#: estimate by more than this many standard errors.
NEGLIGIBLE_BIAS = 0.1

#: A likelihood on all terms needs this many events for each of them.
EVENTS_PER_TERM = 2.0

#: Scoring stops when a step's squared length, in standard errors, is below the first number.
SETTLED, MOST_STEPS = 1e-8, 50

#: Effects that are not conditioned on may take this share of the rows that the rest leave.
MOST_CROWDED = 0.1


def count_events(loss: Loss, counts: Floats | None = None) -> float:
    """Return the number of observations of the rarer class, or of those with a count."""
    zeros, events = np.bincount(loss.y > 0, counts, minlength=2)
    return float(min(events, zeros) if loss.has_classes else events)


def likelihood_fit(X: Floats, loss: Loss, intercept: bool, reduce_bias: bool) -> LeastSquares:
    """Fit by maximum likelihood, or by Firth's method where that has no maximum or is biased."""
    n, free = len(X), _orthonormal(X, loss, intercept)
    best = maximum_likelihood(loss, free)
    if not best.is_separated:
        fit = linearised(X, loss, best.eta, intercept)
        if not (reduce_bias and loss.has_classes and _is_biased(fit, loss, best.eta)):
            return fit
    # Rates may be far smaller than counts, and Firth's half observations must shrink with them.
    _, residual, curvature = loss.expand(best.eta)
    dispersion = 1.0
    if not loss.has_classes and (loss.y % 1).any():
        dispersion = float(np.sum(residual**2 / loss.weights) / curvature.sum()) or 1.0
    fit = linearised(X, loss, firth(loss, free, n / dispersion).eta, intercept)
    return fit if loss.has_classes else _without_empty_rows(fit, loss, curvature)


def absorbed_fit(X: Floats, loss: Loss, absorbed: Absorbed, reduce_bias: bool) -> LeastSquares:
    """The same beside swept fixed effects, none of which may be infinite."""
    assert absorbed.swept is not None
    is_yes_no = loss.has_classes and not (loss.y % 1).any()
    if reduce_bias and is_yes_no and (fit := _conditional_fit(X, loss, absorbed)) is not None:
        return fit
    free = _orthonormal(Effects(absorbed.swept, loss.weights).within(X), loss, False)
    best = maximum_likelihood(profiled := Profiled(loss, absorbed.swept), free)
    if best.is_separated:
        best = firth(profiled, free, len(X))
    assert isinstance(best.loss, Profiled)
    return linearised(X, loss, best.loss.predictor(best.eta), False, absorbed)


def _conditional_fit(X: Floats, loss: Loss, absorbed: Absorbed) -> LeastSquares | None:
    """Condition on the largest category's totals, and take off the others' first-order bias.

    The result is None if the columns separate y.
    """
    assert absorbed.swept is not None
    given = Conditional(loss.y, absorbed.swept.codes[np.argmax(absorbed.swept.counts)])
    sizes = sorted(len(np.unique(codes)) for codes in absorbed.codes)
    if sum(sizes[:-1]) - len(sizes) > MOST_CROWDED * (len(X) - sizes[-1]):
        raise ValueError(
            "Yes/no outcomes have valid intervals beside only one category of small levels, and "
            "these fixed effects have more. Penalise one, or fit the Gaussian family to 0 and 1."
        )
    eta = np.zeros(len(X))
    for _ in range(MOST_STEPS):
        chances = given.chances(eta + loss.offset)
        curvature = given.curvature(chances)
        weights, step = len(X) * loss.weights * curvature, (loss.y - chances) / curvature
        fit = newton_step(X, eta + step, weights, False, absorbed)
        step -= fit.residuals / np.sqrt(weights)
        step = Effects(given.levels, weights).residuals(step)
        if weights @ step**2 < SETTLED:
            break
        eta = eta + step * min(1.0, LONGEST_STEP / np.abs(step).max())
    if np.abs(step).max() > 0.5:
        return None
    fit.is_conditional = True
    if len(absorbed.codes) > 1:
        pull = (fit.absorbed.leverage(fit.basis) - given.shares(weights)) * (0.5 - chances)
        fit.coef += pull / np.sqrt(weights) @ fit.influence
    return fit


def _without_empty_rows(fit: LeastSquares, loss: Loss, curvature: Floats) -> LeastSquares:
    """Give a Firth fit of counts the maximum-likelihood estimates that are finite after all.

    Rows that some coefficient can drive to a mean of zero say nothing about the others, but
    Firth's pseudo-counts in them would pass for evidence.
    """
    X, n = fit.X, fit.n
    kept = (loss.y > 0) | (curvature > 1e-9 * curvature.sum())
    if kept.all() or not loss.y.any():
        return fit
    rest = type(loss)(loss.y[kept], loss.weights[kept] * n / kept.sum(), loss.offset[kept])
    part = likelihood_fit(X[kept], rest, fit.intercept, False)
    if part.df_resid < 1:
        return fit
    finite, basis = part.identified, np.zeros((n, part.rank))
    fit.residuals[kept], basis[kept] = part.residuals, part.basis
    fit.coef[finite], fit.influence[:, finite] = part.coef[finite], 0.0
    fit.influence[np.ix_(kept, finite)] = part.influence[:, finite]
    lost = np.linalg.svd(fit.basis * ~kept[:, None], full_matrices=False)[0]
    fit.basis = np.hstack([basis, lost[:, : fit.rank - part.rank]])
    return fit


def _orthonormal(X: Floats, loss: Loss, intercept: bool) -> Floats:
    design = (centred_with_constant(X)[0] if intercept else X).T
    return whitener(design, loss.weights) @ design


def working_response(loss: Loss, eta: Floats) -> tuple[Floats, Floats]:
    """Return the response and the weights of the least squares that matches the loss near eta."""
    _, residual, curvature = loss.expand(eta)
    curvature = np.maximum(curvature, 1e-30 * curvature.max() + 1e-300)
    return eta - loss.offset + residual / curvature, len(eta) * curvature


def linearised(
    X: Floats, loss: Loss, eta: Floats, intercept: bool, absorbed: Absorbed = NONE
) -> LeastSquares:
    """Return the fit whose predictor is eta, with the influence and residuals that hold near it."""
    response, weights = working_response(loss, eta)
    fit = newton_step(X, response, weights, intercept, absorbed)
    fit.coef, fit.predictor = np.sqrt(weights) * (eta - loss.offset) @ fit.influence, eta
    fit.drop_rounding(np.sqrt(weights.sum()))
    fit.identified &= bool(loss.y.any())
    return fit


def newton_step(
    X: Floats, response: Floats, weights: Floats, intercept: bool, absorbed: Absorbed = NONE
) -> LeastSquares:
    """Return least squares on a working response, whose errors have a variance of one."""
    fit = LeastSquares(X, response, intercept, weights, absorbed)
    fit.noise = 1.0, np.inf
    fit.drop_rounding(np.sqrt(weights.sum()))  # A predictor is rounded as numbers near one are.
    return fit


def _is_biased(fit: LeastSquares, loss: Loss, eta: Floats) -> bool:
    assert fit.weights is not None
    leverage = np.vecdot(fit.basis, fit.basis)
    shift = leverage * (0.5 - loss.mean(eta)) / np.sqrt(fit.weights) @ fit.influence
    return bool((shift**2 > NEGLIGIBLE_BIAS**2 * np.vecdot(fit.influence.T, fit.influence.T)).any())


def open_ends(X: Floats, loss: Loss) -> Floats:
    """Return 1 or -1 for a column whose coefficient fits ever better towards that infinity."""
    if loss.has_classes:
        yes, no = X[loss.y > 0], X[loss.y == 0]
        return 1.0 * (yes.min(0) >= no.max(0)) - 1.0 * (yes.max(0) <= no.min(0))
    counted = X[loss.y > 0]
    return 1.0 * (counted >= X.max(0)).all(0) - 1.0 * (counted <= X.min(0)).all(0)
