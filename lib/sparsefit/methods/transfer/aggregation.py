"""Q-aggregation: weights for candidate fits, from their predictions on held-out rows."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from sparsefit.solver import FAMILIES, Family
from sparsefit.solver.arrays import Floats

#: The temperature is this times (noise variance / held-out rows). Four is the least value for
#: which the aggregate is provably within temperature * log(candidates) of the best candidate.
TEMPERATURE = 4.0

_GAP = 1e-10  # Relative to the objective's scale.
_MOST_STEPS = 500


def q_aggregate(
    F: Floats,
    y: Floats,
    tau: float | None = None,
    family: Family = FAMILIES["gaussian"],
    weights: Floats | None = None,
    prior: Floats | None = None,
) -> Floats:
    """Minimise ``Q(F @ theta)/2 + theta @ Q(F)/2 + tau * theta @ log(theta / prior)``.

    theta lies on the simplex. Column l of F is candidate l's linear predictor on held-out rows,
    and Q is the mean deviance. By default the prior is flat, and tau follows from the noise
    variance that the best candidate leaves.

    Examples
    --------
    >>> y = np.zeros(10)
    >>> q_aggregate(np.column_stack([y + 1, y - 1, y + 3]), y).round(3)
    array([0.5, 0.5, 0. ])
    """
    weights = np.ones(len(y)) if weights is None else weights
    share = weights / weights.sum()
    losses, residuals, variances = family.expand(y, F.T)
    Q = 2 * losses @ share
    best = Q.argmin()
    if tau is None:
        dispersion = (share @ residuals[best] ** 2) / (share @ variances[best])
        tau = TEMPERATURE * dispersion / weights.sum()

    # The others would get weights below exp(-200), and their size would swamp the rounding.
    contenders = Q - 25 * Q[best] <= 1000 * tau
    theta = contenders / contenders.sum()
    if tau > 0:
        cost = Q / 2 if prior is None else Q / 2 - tau * np.log(prior / prior.sum())
        theta[contenders] = _newton(F[:, contenders], cost[contenders], y, tau, family, share)
    return theta


def _newton(
    F: Floats, cost: Floats, y: Floats, tau: float, family: Family, share: Floats
) -> Floats:
    """Newton's method in z = log(theta), where weights near zero keep their precision."""

    def objective(z: Floats) -> float:
        theta = np.exp(z)
        return float(share @ family.expand(y, F @ theta)[0] + theta @ (cost + tau * z))

    spread = F - F[:, [cost.argmin()]]  # Only differences matter on the simplex.
    allowed = _GAP * (abs(cost.min()) + tau)
    z = _normalize(-2 * cost / tau)
    for _ in range(_MOST_STEPS):
        theta = np.exp(z)
        _, residual, variance = family.expand(y, F @ theta)
        gradient = cost - (share * residual) @ spread
        optimal = _normalize(-gradient / tau)
        if tau * theta @ (z - optimal) <= allowed:  # The duality gap.
            return theta
        hessian = (spread.T * (share * variance)) @ spread
        # How `optimal` falls as z rises, once both are normalised.
        slope = (hessian - (hessian @ theta)[:, None]) * theta / tau
        step = np.linalg.solve(np.eye(len(z)) + slope, optimal - z)
        ceiling = objective(z) + 1e-3 * allowed
        while objective(_normalize(z + step)) > ceiling:
            step /= 2
        z = _normalize(z + step)
    warnings.warn("Q-aggregation stopped short of its optimum.", ConvergenceWarning, stacklevel=2)
    return np.exp(z)


def _normalize(z: Floats) -> Floats:
    z = z - z.max()
    return z - np.log(np.exp(z).sum())
