"""Whether a finite fit exists, and the pseudo-data that stand in when none does."""

import numpy as np
from scipy.optimize import linprog

from . import families


def separates(family, Q, y):
    """Is there a direction in the span of Q that harms no row and helps one?

    Each row's gain is capped at 1, so the best total is either 0 or at least 1.
    """
    if family == "gaussian" or not Q.shape[1]:
        return False
    gains = Q * (2 * y - 1)[:, None] if family == "binomial" else -Q
    return has_ascent(gains, 1.0 * ((y % 1 == 0) if family == "binomial" else (y == 0)))


def has_ascent(gains, cap):
    if not cap.any():
        return False
    limits = {"A_ub": np.r_[gains, -gains], "b_ub": np.r_[cap, 0 * cap], "bounds": (None, None)}
    for method in ("highs-ds", "highs-ipm"):
        result = linprog(-gains.sum(axis=0), method=method, **limits)
        if result.success:
            return -result.fun > 0.5
    raise ArithmeticError(f"The separation programme failed: {result.message}")


def augmented(family, y, w, h):
    """The response and weights once the pseudo-observations are added."""
    if family == "poisson":
        return y + h / (2 * w), w
    return (w * y + h / 2) / (w + h), w + h


def jeffreys(family, Q, y, w, eta):
    """Firth's objective, and the leverages."""
    U, R = np.linalg.qr(np.sqrt(w * families.variance(family, eta))[:, None] * Q)
    return w @ families.loss(family, y, eta) - np.log(np.abs(R.diagonal())).sum(), (U**2).sum(1)


def leverages(family, Q, y, w, offset):
    """At Firth's fit, for weights that sum to the number of observations."""
    start = np.log(y + 0.5) if family == "poisson" else 0 * y
    eta = offset + Q @ np.linalg.lstsq(Q, start - offset)[0]
    value, h = jeffreys(family, Q, y, w, eta)
    for _ in range(5000):
        target, mass = augmented(family, y, w, h)
        hessian = Q.T @ (Q * (mass * families.variance(family, eta))[:, None])
        step = Q @ np.linalg.solve(hessian, Q.T @ (mass * (target - families.mean(family, eta))))
        if np.abs(step).max() < 1e-10:
            return h
        for length in 0.5 ** np.arange(40):
            trial, trial_h = jeffreys(family, Q, y, w, eta + length * step)
            if trial <= value + 1e-12 * (1 + abs(value)):
                break
        eta, value, h = eta + length * step, trial, trial_h
    raise ArithmeticError("The reference Firth fit did not converge.")
