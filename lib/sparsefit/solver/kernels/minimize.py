"""The loop that all penalties share: descend, take a Newton step, check the duality gap."""

import numpy as np

from sparsefit.solver.arrays import Floats, Indices
from sparsefit.solver.kernels.cholesky import Factor
from sparsefit.solver.kernels.compiler import entry_point, kernel
from sparsefit.solver.kernels.gram import Gram, compute_image, correlations, costs, overlap
from sparsefit.solver.kernels.operations import (
    Norm,
    break_ties,
    dual_norm,
    dual_scale,
    first_order_step,
    newton_step,
    norm,
    pattern_size,
    prox,
    split,
    violators,
)
from sparsefit.solver.kernels.vectors import assign, count_nonzero, dot

ROUNDS = 30  # Then control returns to Python, which can see Ctrl-C.
OPERATIONS_PER_ROUND = 5e9
STEPS_PER_CHECK = 5
UNCACHED = 800  # A factor of this size no longer fits in the cache, and is twice as slow.
MOST_SPLITS = 300  # Iterations of a splitting method, after which it has failed to pay.


@kernel
def duality_gap(
    J: Norm, g: Floats, xy: Floats, yy: float, alpha: float, beta: Floats
) -> tuple[float, float, float]:
    """The loss, the objective, and the gap at the residual scaled into the dual's feasible set."""
    loss = max(0.5 * (yy - dot(xy, beta) - dot(g, beta)), 0.0)
    penalty = alpha * norm(J, beta)
    s, conjugate = dual_scale(J, g, alpha, beta)  # The conjugate of a norm is zero there.
    gap = (1.0 - s) ** 2 * loss + penalty + conjugate - s * dot(g, beta)
    return loss, loss + penalty, max(gap, 0.0)


@kernel
def minimize(
    J: Norm,
    G: Gram,
    xy: Floats,
    yy: float,
    alpha: float,
    tol: float,
    floor: float,
    beta: Floats,
    image: Floats,
    factor: Factor,
) -> tuple[float, float, float]:
    """Improve beta until its gap is at most ``tol * objective + floor``, or the rounds run out."""
    spare, L = np.empty(len(image)), 1e-300
    for j in range(len(beta)):
        L = max(L, G.diagonal[j])
    splits, settled, lengthy, dual = 0, False, False, np.empty(len(beta))
    for rounds in range(ROUNDS + 1):
        compute_image(G, beta, image)
        g = correlations(G, xy, image)
        loss, objective, gap = duality_gap(J, g, xy, yy, alpha, beta)
        allowed = tol * objective + floor
        if lengthy or rounds == ROUNDS:
            break
        # A warm start can be within tol and yet have the wrong pattern.
        if gap <= (allowed if rounds else floor):
            if settled or not break_ties(J, G, g, alpha, beta, spare, factor):
                break
            settled = True
            continue
        if rounds == 0:
            assign(g, dual)
        if splits < MOST_SPLITS and rounds < 8:
            reduction = min(0.2 * allowed / gap, 0.2)
            used = split(J, G, xy, g, alpha, reduction, beta, dual, spare, factor)
            if used > 0:
                splits += used
                continue
        L = first_order_step(J, G, xy, alpha, beta, image, L)
        steps, cost, lengthy = plan_round(J, G, beta, factor, rounds)
        L, needed = descend(J, G, xy, yy, alpha, allowed, beta, image, L, steps)
        factor.rent[0] += needed * cost
        if not needed and pattern_size(J, beta) <= len(factor.R):
            newton_step(J, G, correlations(G, xy, image), alpha, beta, spare, factor)
            factor.rent[0] = 0.0
    return loss, objective, gap


@kernel
def plan_round(
    J: Norm, G: Gram, beta: Floats, factor: Factor, rounds: int
) -> tuple[int, float, bool]:
    """How many first-order steps to take, the cost of one, and whether they will take seconds.

    They may make the Newton step needless. So they get a part of what it would cost, less what they
    have had since the factor was last brought up to date.
    """
    k, support, old = pattern_size(J, beta), count_nonzero(beta), factor.size[0]
    product, row = costs(G, support)
    step = product + 100.0 * len(beta) + 1e4
    most = 20.0 + OPERATIONS_PER_ROUND / step
    new, tied = abs(k - old), min(k, support - k)  # Clusters split and merge often.
    newton = new * (k * k + k * old + old * old) / 3 + 4 * tied * k * k + new * row
    steps = max(0.3 * (1.0 + k / UNCACHED) * newton - factor.rent[0], 0.0) / step
    if k > len(factor.R):
        steps = k**0.5 * 3.0 ** (rounds + 1)
    return int(min(steps, most)), step, steps > most


@kernel
def descend(
    J: Norm,
    G: Gram,
    xy: Floats,
    yy: float,
    alpha: float,
    allowed: float,
    beta: Floats,
    image: Floats,
    L: float,
    steps: int,
) -> tuple[float, int]:
    """First-order steps with Nesterov's momentum, which restarts when the objective rises.

    Returns the next curvature, and the steps that were needed, or zero if they were too few.
    """
    last_beta, last_image = np.empty(len(beta)), np.empty(len(image))
    assign(beta, last_beta)
    assign(image, last_image)
    best, run = np.inf, 0
    for step in range(1, steps + 1):
        add_momentum(beta, last_beta, run / (run + 3.0))
        add_momentum(image, last_image, run / (run + 3.0))
        L = first_order_step(J, G, xy, alpha, beta, image, L)
        objective = 0.5 * overlap(G, beta, image, image) - dot(xy, beta) + alpha * norm(J, beta)
        if objective > best and run > 0:
            assign(last_beta, beta)
            assign(last_image, image)
            run = 0
            continue
        best, run = objective, run + 1
        if step % STEPS_PER_CHECK == 0:
            g = correlations(G, xy, image)
            if duality_gap(J, g, xy, yy, alpha, beta)[2] <= 0.5 * allowed:
                return L, step
    return L, 0


@kernel
def add_momentum(x: Floats, last: Floats, momentum: float) -> None:
    for i in range(len(x)):
        x[i], last[i] = x[i] + momentum * (x[i] - last[i]), x[i]


@entry_point
def minimize_along(
    J: Norm,
    G: Gram,
    xy: Floats,
    yy: float,
    alphas: Floats,
    tols: Floats,
    floor: float,
    beta: Floats,
    trend: Floats,
    image: Floats,
    factor: Factor,
    values: Floats,
    scores: Floats,
) -> int:
    """Solve at each alpha, starting from the last, and return how many converged in a row.

    Row i of ``values`` receives beta, and row i of ``scores`` the loss, objective and gap.
    ``trend`` holds the derivative of beta in alpha, followed by the alpha that beta solves.
    """
    for i, alpha in enumerate(alphas):
        stride = alpha - trend[-1]
        for j in range(len(beta)):
            values[i, j] = beta[j]
            beta[j] += stride * trend[j] if beta[j] != 0.0 else 0.0
        loss, objective, gap = minimize(J, G, xy, yy, alpha, tols[i], floor, beta, image, factor)
        if abs(stride) > 1e-3 * alpha:
            for j in range(len(beta)):
                trend[j] = (beta[j] - values[i, j]) / stride if trend[-1] > 0.0 else 0.0
        trend[-1] = alpha
        assign(beta, values[i])
        scores[i, 0], scores[i, 1], scores[i, 2] = loss, objective, gap
        if not gap <= tols[i] * objective + floor:
            return i
    return len(alphas)


@entry_point
def evaluate_norm(J: Norm, beta: Floats) -> float:
    return norm(J, beta)


@entry_point
def evaluate_dual_norm(J: Norm, g: Floats) -> float:
    return dual_norm(J, g)


@kernel
def penalty_gap(J: Norm, g: Floats, alpha: float, beta: Floats) -> tuple[float, float]:
    """The scale of the dual point, and the penalty's share of the duality gap there."""
    s, conjugate = dual_scale(J, g, alpha, beta)
    return s, max(alpha * norm(J, beta) + conjugate - s * dot(g, beta), 0.0)


@entry_point
def penalty_gaps(J: Norm, g: Floats, alphas: Floats, betas: Floats) -> Floats:
    """`penalty_gap` for each row, in two rows."""
    out = np.empty((2, len(alphas)))
    for k, alpha in enumerate(alphas):
        out[0, k], out[1, k] = penalty_gap(J, g[k], alpha, betas[k])
    return out


@entry_point
def evaluate_prox(J: Norm, v: Floats, scale: float) -> Floats:
    return prox(J, v, scale)


@entry_point
def find_violators(J: Norm, g: Floats, alpha: float) -> Indices:
    return violators(J, g, alpha)
