"""Proximal Newton along a path, for any loss, with one quadratic model for several alphas.

A point is one vector: the free coefficients, the penalised ones, and then minus the gradient of
the loss in both. The gradient is smooth, so a mix of nearby points needs no pass over the data.
"""

import math
from typing import NamedTuple

import numpy as np

from sparsefit.solver.arrays import Floats
from sparsefit.solver.kernels.blocks import Block, add_correlations, add_predictors, is_dense
from sparsefit.solver.kernels.callbacks import call
from sparsefit.solver.kernels.cholesky import Factor
from sparsefit.solver.kernels.compiler import entry_point, kernel
from sparsefit.solver.kernels.gram import Gram, compute_image, correlations
from sparsefit.solver.kernels.likelihoods import IN_PYTHON, SOFTMAX, Terms, residuals
from sparsefit.solver.kernels.minimize import minimize, penalty_gap
from sparsefit.solver.kernels.operations import (
    Norm,
    break_ties,
    dual_scale,
    newton_step,
    norm,
    pattern_size,
    violators,
)
from sparsefit.solver.kernels.vectors import add_scaled, assign, clear, dot, scale

FORCING = 0.02  # A model is solved to this share of the gap. More would be lost in its own error.
IN_CACHE = 2**16  # Entries of the block that are read for the predictor, and then once again.
HALVINGS = 40


class Data(NamedTuple):
    L: Terms
    free: Block
    Z: Block
    eta: Floats  # These two belong to the point that was evaluated last.
    residual: Floats
    null_loss: float
    callback: int = 0  # For a loss in Python: a function that reads eta and writes the residual.


class Model(NamedTuple):
    """The Hessian at an earlier point. T whitens the free columns, and V holds Z's loadings."""

    G: Gram
    factor: Factor
    image: Floats
    T: Floats
    V: Floats
    price: float  # Of a new model, in steps.
    record: Floats  # The steps taken with it, the alphas solved, and the curvature's growth since.


class Trail(NamedTuple):
    """The last three solutions, in any order. An empty place has an infinite alpha."""

    alphas: Floats
    points: Floats
    losses: Floats
    residuals: Floats


class Fits(NamedTuple):
    """One row for each alpha."""

    coefficients: Floats
    scores: Floats  # Loss and objective, and room for the gap.
    etas: Floats
    residuals: Floats


@entry_point
def follow_likelihood(
    J: Norm,
    data: Data,
    model: Model,
    trail: Trail,
    alphas: Floats,
    tols: Floats,
    floor: float,
    forcing: float,
    most_steps: int,
    fits: Fits,
) -> tuple[int, bool]:
    """Fill rows of fits. Returns their number, and whether a new model would now pay."""
    point, start = np.empty(trail.points.shape[1]), np.empty(trail.points.shape[1])
    for row, alpha in enumerate(alphas):
        oldest = latest = 0
        for k in range(3):
            oldest = k if trail.alphas[k] > trail.alphas[oldest] else oldest
            latest = k if trail.alphas[k] < trail.alphas[latest] else latest
        assign(trail.points[latest], point)
        is_guess = guess_from_trail(trail, alpha, start)
        steps, loss, objective = solve_at_alpha(
            J, data, model, alpha, tols[row], floor, forcing, most_steps,
            point, trail.losses[latest], start, is_guess,
        )  # fmt: skip
        k = latest if trail.alphas[latest] <= alpha else oldest
        trail.alphas[k], trail.losses[k] = alpha, loss
        assign(point, trail.points[k])
        assign(data.residual, trail.residuals[k])
        fits.scores[row, 0], fits.scores[row, 1] = loss, objective
        assign(point, fits.coefficients[row])
        assign(data.eta, fits.etas[row])
        assign(data.residual, fits.residuals[row])
        model.record[0] += abs(steps)
        model.record[1] += 1.0
        # A model is kept until an alpha costs more than the average one, its price included.
        if steps < 0 or steps * model.record[1] > model.price + model.record[0]:
            return row + 1, True
    return len(alphas), False


@kernel
def guess_from_trail(trail: Trail, alpha: float, guess: Floats) -> bool:
    """The parabola in log alpha through the trail. False if it has no line to continue."""
    clear(guess)
    known = 0
    for k in range(3):
        if trail.alphas[k] <= alpha:
            return False
        if trail.alphas[k] < np.inf:
            weight, known = 1.0, known + 1
            for other in range(3):
                if other != k and trail.alphas[other] < np.inf:
                    distance = math.log(trail.alphas[other] / trail.alphas[k])
                    weight *= math.log(trail.alphas[other] / alpha) / distance
            if not abs(weight) < 30.0:  # Close knots would magnify their errors.
                return False
            add_scaled(weight, trail.points[k], guess)
    return known > 1


@kernel
def solve_at_alpha(
    J: Norm,
    data: Data,
    model: Model,
    alpha: float,
    tol: float,
    floor: float,
    forcing: float,
    most_steps: int,
    point: Floats,
    loss: float,
    start: Floats,
    is_guess: bool,
) -> tuple[int, float, float]:
    """Move the point to the solution. Returns the steps (-1 if it gave up), loss and objective.

    While the pattern holds, the steps are conjugate gradients with the model as preconditioner.
    """
    f, end = len(data.free.slots), len(point) // 2
    trial, change, g = np.empty(2 * end), np.empty(2 * end), np.empty(end - f)
    objective, beta = loss + alpha * norm(J, point[f:end]), trial[f:end]
    pull = np.empty(len(model.T))
    growth, bend, first_gap, last_gap, is_settled = model.record[2], 0.0, np.inf, np.inf, False
    for step in range(most_steps + 1):
        if not is_guess:
            assign(point, start)
        profile(model, start, g, pull)
        assign(start, trial)
        size, is_solved = model.factor.size[0], True
        is_direct = is_settled and has_pattern(J, g, alpha, beta, model.factor)
        if is_direct:
            solve_on_pattern(J, model, g, alpha, growth, beta)
            is_direct = size == model.factor.size[0]
        else:
            gap = penalty_gap(J, g, alpha, beta)[1]
            accuracy = forcing * max(0.2 * (tol * objective + floor), FORCING * min(gap, objective))
            is_solved = solve_model(J, model, g, alpha, growth, loss, accuracy, point[f:end], beta)
        move_free(model, start, pull, growth, trial)
        if is_direct and bend > 0.0:
            conjugate(start, change, bend, trial)
        # A guess that fails is dropped. A plain step is shortened, at worst to nothing.
        for halvings in range(HALVINGS + 1):
            value = evaluate(data, trial)
            reached = value + alpha * norm(J, beta)
            if reached <= objective + 1e-12 * data.null_loss or is_guess:
                break
            for j in range(end):
                trial[j] = 0.5 * (point[j] + trial[j]) if halvings < HALVINGS - 1 else point[j]
        if is_guess and not reached <= objective + 1e-12 * data.null_loss:
            is_guess, bend, is_settled = False, 0.0, False
            if step < most_steps - 1:
                continue
            assign(point, trial)
            value, reached = evaluate(data, trial), objective
        assign(trial, point)
        loss, objective = value, reached
        profile(model, point, g, pull)
        s, gap = penalty_gap(J, g, alpha, beta)
        gap += 4.0 * (1.0 - s) ** 2 * loss + dot(pull, pull) / min(growth, 1.0)  # The loss's share.
        allowed = 0.9 * tol * objective + floor
        if gap <= allowed:
            return step + 1, loss, objective
        first_gap = gap if first_gap == np.inf else first_gap
        is_slow = step > 1 and not gap * (gap / first_gap) ** ((model.price + 3) / step) < allowed
        if is_slow or halvings or not is_solved or step >= most_steps - 1:
            break
        is_settled = gap < 0.7 * last_gap
        if gap > 0.9 * last_gap:  # The model's own gap can understate the true one.
            forcing *= 0.1
        last_gap, is_guess, is_first, bend = gap, False, bend == 0.0, 0.0
        if is_direct and is_settled:
            t, bend = search_line(J, alpha, objective, point, start, change, f)
            is_guess = bend > 0.0
            if is_guess and is_first:
                model.record[2] = min(max(growth / (1.0 + t), 0.1), 10.0)
    return -1, loss, objective


@kernel
def evaluate(data: Data, point: Floats) -> float:
    """The loss at the point's coefficients. It fills in the gradient, eta and the residual."""
    L, f, end, n = data.L, len(data.free.slots), len(point) // 2, len(data.L.weights)
    stretch, value = n, -L.saturated
    if L.kind <= SOFTMAX and is_dense(data.Z):
        stretch = max(IN_CACHE // len(data.Z.starts) // 64, 4) * 64
    assign(L.offset, data.eta)
    clear(point[end:])
    for start in range(0, n, stretch):
        stop = min(start + stretch, n)
        add_predictors(data.free, point, data.eta, start, stop)
        add_predictors(data.Z, point[f:], data.eta, start, stop)
        if L.kind == IN_PYTHON:
            value += call(data.callback)
        else:
            value += residuals(L, data.eta, data.residual, start, stop)
        add_correlations(data.free, data.residual, point[end:], start, stop)
        add_correlations(data.Z, data.residual, point[end + f :], start, stop)
    return 0.0 if value < 0.0 else value


@kernel
def profile(model: Model, point: Floats, g: Floats, pull: Floats) -> None:
    """The correlations g that a step in the free columns would leave, and that step, whitened."""
    end = len(point) // 2
    assign(point[end + model.T.shape[1] :], g)
    for r in range(len(pull)):
        pull[r] = dot(model.T[r], point[end:])
        for j in range(len(g)):
            g[j] -= model.V[j, r] * pull[r]


@kernel
def move_free(model: Model, start: Floats, pull: Floats, growth: float, trial: Floats) -> None:
    """Give the free coefficients their best values in the model, beside the trial's others."""
    f = model.T.shape[1]
    for r in range(len(pull)):
        step = pull[r] / growth
        for j in range(len(model.V)):
            step -= model.V[j, r] * (trial[f + j] - start[f + j])
        add_scaled(step, model.T[r], trial[:f])


@kernel
def has_pattern(J: Norm, g: Floats, alpha: float, beta: Floats, factor: Factor) -> bool:
    """Whether the factor is that of beta's pattern, which no column is about to join."""
    on_support = np.empty(len(g))
    for j in range(len(g)):
        on_support[j] = g[j] if beta[j] != 0.0 else 0.0
    # A column that depends on the support may lie on its threshold, and shares the support's error.
    error = 1.0 / dual_scale(J, on_support, alpha, beta)[0] - 1.0
    for j in violators(J, g, alpha * (1.0 + 3.0 * error)):
        if beta[j] == 0.0:
            return False
    return 0 < pattern_size(J, beta) == factor.size[0]


@kernel
def solve_on_pattern(
    J: Norm, model: Model, g: Floats, alpha: float, growth: float, beta: Floats
) -> None:
    scale(1.0 / growth, g)
    newton_step(J, model.G, g, alpha / growth, beta, model.image, model.factor)
    clear(g)  # No column enters: this only takes out what rounding put in the null space.
    break_ties(J, model.G, g, alpha / growth, beta, model.image, model.factor)


@kernel
def solve_model(
    J: Norm,
    model: Model,
    g: Floats,
    alpha: float,
    growth: float,
    loss: float,
    accuracy: float,
    last: Floats,
    beta: Floats,
) -> bool:
    """Minimise the model that has this loss and these correlations at beta. False if cut short."""
    scale(-1.0 / growth, g)
    compute_image(model.G, beta, model.image)
    xy = correlations(model.G, g, model.image)
    scale(-1.0, xy)
    yy = 2.0 * loss / growth + dot(xy, beta) - dot(g, beta)
    for j in range(len(beta)):  # A guess overshoots where a column leaves.
        beta[j] = beta[j] if beta[j] * last[j] > 0.0 else 0.0
    goal = accuracy / growth
    G, image, factor = model.G, model.image, model.factor
    return (
        minimize(J, G, xy, yy, alpha / growth, np.float64(0.0), goal, beta, image, factor)[2]
        <= goal
    )


@kernel
def search_line(
    J: Norm, alpha: float, objective: float, point: Floats, start: Floats, change: Floats, f: int
) -> tuple[float, float]:
    """Make start the best point on the line from it through the point, by the secant.

    Returns how far past the point that is, and the curvature, which is zero if it cannot be told.
    """
    end = len(point) // 2
    for j in range(2 * end):
        change[j] = point[j] - start[j]
    bend = -dot(change[:end], change[end:])
    rise = norm(J, point[f:end]) - norm(J, start[f:end])
    t = (dot(change[:end], point[end:]) - alpha * rise) / bend
    if not (bend > 1e-13 * objective and -0.9 < t < 9.0):
        return 0.0, 0.0
    assign(point, start)
    add_scaled(t, change, start)
    return t, bend


@kernel
def conjugate(start: Floats, change: Floats, bend: float, trial: Floats) -> None:
    """Turn the step from start to the trial, so that it undoes nothing of the last line search."""
    end, overlap = len(start) // 2, 0.0
    for j in range(end):
        overlap += change[end + j] * (trial[j] - start[j])
    add_scaled(overlap / bend, change, trial[:end])
