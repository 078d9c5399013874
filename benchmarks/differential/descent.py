"""Bounds on the distance to the optimum: a better point from below, and duality from above."""

import numpy as np
from scipy.optimize import isotonic_regression

from .objective import clusters, singletons


def newton_direction(root, gradient):
    """Directions without curvature get a long step, which the line search then cuts."""
    root = root.astype(float)
    size = np.linalg.norm(root, axis=0)
    size[size == 0] = 1
    _, s, Vt = np.linalg.svd(root / size, full_matrices=len(root) < root.shape[1])
    s = np.r_[s, np.zeros(len(Vt) - len(s))]
    return -(Vt.T @ (Vt @ (gradient / size) / np.maximum(s**2, 1e-16))) / size


def duality_gap(problem, alpha, eta, b):
    """The gap at the residual made feasible, as a sum of terms that are each non-negative."""
    Q, w, move = problem.Q, problem.w, 0 * eta
    (theta, misfit), root = problem.dual_point(eta, move), problem.root(Q, eta)
    for _ in range(2):  # the second pass removes the rounding of a float64 factorisation
        move = move - Q @ newton_direction(root, (w * theta) @ Q)
        theta, misfit = problem.dual_point(eta, move)
    correlation = (w * theta) @ problem.Z
    thresholds = problem.lam.cumsum() + np.longdouble(1e-300)  # A ridge has none.
    dual_norm = (np.sort(np.abs(correlation))[::-1].cumsum() / thresholds).max(initial=0)
    shrink = alpha / dual_norm if dual_norm > alpha else 1
    rest = misfit(shrink) - shrink * correlation @ b
    if problem.ridge and alpha:  # Its conjugate is finite, so the residual also serves unshrunk.
        excess = np.maximum(np.abs(correlation) - alpha * problem.lam, 0)
        rest = min(
            misfit(1) - correlation @ b + excess @ excess / (2 * alpha * problem.ridge), rest
        )
    return rest + alpha * problem.penalty(b)


def face_step(problem, alpha, eta, b):
    """A Newton step that keeps signs and ties. Also says whether it stopped at an edge."""
    flat = len(set(problem.lam)) < 2
    basis = singletons(b) if flat else clusters(b)
    members, k = np.abs(basis).sum(axis=0).astype(int), problem.Q.shape[1]
    ends = np.r_[0, problem.lam.astype(b.dtype).cumsum()][np.r_[0, members.cumsum()]]
    A = np.c_[problem.Q, problem.Z @ basis]
    slopes = alpha * (np.diff(ends) + problem.ridge * b @ basis)
    gradient = np.r_[np.zeros(k), slopes] - (problem.w * problem.residual(eta)) @ A
    ridge = np.sqrt(alpha * problem.ridge) * np.eye(A.shape[1])[k:]
    step = newton_direction(np.r_[problem.root(A, eta), ridge], gradient)
    room, closing = b @ basis / members, -step[k:]
    if not flat:
        room, closing = -np.diff(np.r_[room, 0]), -np.diff(np.r_[closing, 0])
    edge = (room[closing > 0] / closing[closing > 0]).min(initial=1)
    value, move = problem.value(alpha, eta, b), A @ step
    # Far from the optimum a curved loss is almost linear, and Newton's step is far too long.
    reach = 1 if problem.family == "gaussian" else 8 / np.abs(move).max(initial=8)
    for length in min(edge, reach) * 0.25 ** np.arange(12):
        moved = b + length * (basis @ step[k:])
        moved[np.abs(moved) < 1e-17 * np.abs(b)] = 0
        if problem.value(alpha, eta + length * move, moved) <= value:
            return eta + length * move, moved, length == edge < 1
    return eta, b, False


def proximal_step(problem, alpha, eta, b):
    """A short gradient step, which lets columns enter and ties break."""
    bound = (problem.curvature(eta) @ problem.Z**2).sum()
    if not 0 < bound < np.inf:
        return eta, b
    target = b + (problem.w * problem.residual(eta)) @ problem.Z / bound
    order = np.argsort(-np.abs(target))
    sizes = (np.abs(target[order]) - alpha * problem.lam / bound).astype(float)
    moved = np.zeros_like(b)
    moved[order] = isotonic_regression(sizes, increasing=False).x.clip(0) * np.sign(target[order])
    moved /= 1 + alpha * problem.ridge / bound
    return eta + problem.Z @ (moved - b), moved


def descend(problem, alpha, eta, b):
    for _ in range(len(b) + 1):
        eta, b, at_edge = face_step(problem, alpha, eta, b)
        if not at_edge:
            break
    return eta, b


def bracket(problem, alpha, eta, b, resolution):
    """Lower and upper bounds on how far the objective at (eta, b) is above its minimum."""
    start, lower = problem.value(alpha, eta, b), 0.0
    upper = duality_gap(problem, alpha, eta, b)
    for attempt in range(30):
        if upper <= lower + resolution:
            break
        if attempt:
            eta, b = proximal_step(problem, alpha, eta, b)
        eta, b = descend(problem, alpha, eta, b)
        gain = start - problem.value(alpha, eta, b)
        upper = np.fmin(upper, gain + duality_gap(problem, alpha, eta, b))
        stalled = attempt > 1 and not gain > 1.01 * lower + resolution / 100
        lower = np.fmax(lower, gain)
        if stalled:
            break
    return float(lower), float(upper)
