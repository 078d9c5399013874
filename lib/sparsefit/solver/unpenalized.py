"""The fit on the free columns alone: maximum likelihood, or Firth's where that has no maximum."""

from typing import NamedTuple

import numpy as np

from sparsefit.solver.arrays import Floats, Matrix
from sparsefit.solver.losses import Loss

MOST_STEPS = 500

#: Newton's method stops when a step would gain less than this share of the loss. By then a
#: finite maximum is a tiny step away, while each step still moves separated rows by about one.
SETTLED = 1e-11


class FreeFit(NamedTuple):
    loss: Loss  # With Firth's pseudo-observations, if there are any.
    gamma: Floats
    eta: Floats
    is_separated: bool = False


def maximum_likelihood(loss: Loss, free: Matrix) -> FreeFit:
    """The fit on orthonormal columns. If they separate the data, it stops at a finite point."""
    if not len(free):
        return FreeFit(loss, np.empty(0), loss.offset)
    gamma = loss.start(free)
    fit = FreeFit(loss, gamma, loss.offset + gamma @ free)
    if not loss.is_quadratic:
        return _newton(fit, free)
    for _ in range(2):  # The second step removes the rounding error of the first.
        step = free @ (loss.weights * (loss.y - fit.eta))
        fit = FreeFit(loss, fit.gamma + step, fit.eta + step @ free)
    return fit


def firth(loss: Loss, free: Matrix, n_obs: float) -> FreeFit:
    """Maximise the likelihood times the square root of the information's determinant.

    That is maximum likelihood once each row gains pseudo-observations worth its leverage. Leverages
    and fit are updated in turn.
    """
    fit = FreeFit(loss, np.zeros(len(free)), loss.offset)
    leverage = loss.taylor(np.zeros(len(fit.eta)))[2].leverage(free)
    for _ in range(MOST_STEPS):
        fit = _newton(fit._replace(loss=loss.firth(leverage / n_obs)), free)
        last, leverage = leverage, loss.taylor(fit.eta)[2].leverage(free)
        if np.abs(leverage - last).max() < 1e-9:
            break
    return fit


def _newton(start: FreeFit, free: Matrix) -> FreeFit:
    loss, gamma, eta, _ = start
    value, residual, H = loss.taylor(eta)
    if value + H.diagonal.sum() <= loss.rounding() and not np.ptp(loss.y):
        return start  # One class, or no counts: there is nothing to fit.
    rank = 0
    for _ in range(MOST_STEPS):
        negligible = SETTLED * (value + H.diagonal.sum()) + 1e-5 * loss.rounding()
        T = H.whitener(free)
        slope, rank = T @ (free @ residual), max(rank, len(T))
        step, ceiling = slope @ T, value + negligible
        move = step @ free
        reach = np.abs(move).max()
        # Far from the optimum the loss is almost linear, and Newton's step absurdly long.
        longest = min(1.0, (10 + np.abs(eta).max()) / (reach or 1.0))
        for halvings in range(60):
            t = longest / 2**halvings
            value, residual, H = loss.taylor(eta + t * move)
            if value <= ceiling:
                break
        gamma, eta = gamma + t * step, eta + t * move
        if slope @ slope <= negligible:
            break
    # A direction that runs away may also lose all its curvature, and so its step.
    return FreeFit(loss, gamma, eta, reach > 0.5 or len(T) < rank)
