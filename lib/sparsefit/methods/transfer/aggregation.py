"""Q-aggregation: weights for candidate fits, from their predictions on held-out rows."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from sparsefit.solver.arrays import Floats
from sparsefit.solver.losses import LOSSES, Loss

#: The temperature is this times (noise variance / held-out rows). Four is the least value for
#: which the aggregate is provably within temperature * log(candidates) of the best candidate.
TEMPERATURE = 4.0

#: The gap that Newton's method aims for, and the one that it accepts where rounding error stops
#: it, each relative to the objective.
_AIM, _ENOUGH = 1e-10, 1e-6
_MOST_STEPS, _MOST_HALVINGS = 500, 60


def q_aggregate(
    F: Floats,
    y: Floats,
    tau: float | None = None,
    family: str = "gaussian",
    weights: Floats | None = None,
    prior: Floats | None = None,
) -> Floats:
    """Minimise ``Q(F @ theta)/2 + theta @ Q(F)/2 + tau * theta @ log(theta / prior)``.

    The result is theta, a weight for each candidate, on the simplex. Each column of ``F`` is a
    candidate's linear predictor on held-out rows. Q is the mean deviance of ``y`` under ``family``,
    with the rows weighted by ``weights``. By default ``prior`` is flat, and ``tau`` follows from
    the noise variance that the best candidate leaves.

    Examples
    --------
    >>> import numpy as np
    >>> from sparsefit.methods.transfer.aggregation import q_aggregate
    >>> y = np.zeros(10)
    >>> q_aggregate(np.column_stack([y + 1, y - 1, y + 3]), y).round(3)
    array([0.5, 0.5, 0. ])
    """
    weights = np.ones(len(y)) if weights is None else weights
    share, kind = weights / weights.sum(), LOSSES[family]
    if kind.is_quadratic:  # Near an exact fit, the level of y would swamp the differences.
        F, y = F - y[:, None], np.zeros(len(y))
    losses, residuals, variances = kind.by_row(y, F.T)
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
        loss = kind(y, share, np.zeros(len(y)))
        theta[contenders] = _newton(F[:, contenders], cost[contenders], loss, tau)
    return theta


def _newton(F: Floats, cost: Floats, loss: Loss, tau: float) -> Floats:
    """Newton's method in z = log(theta), where weights near zero keep their precision."""

    def objective(z: Floats) -> float:
        theta = np.exp(z)
        return loss.expand(F @ theta)[0] + float(theta @ (cost + tau * z))

    spread = F - F[:, [cost.argmin()]]  # Only differences matter on the simplex.
    z, scale = _normalize(-2 * cost / tau), abs(cost.min()) + tau
    for _ in range(_MOST_STEPS):
        theta = np.exp(z)
        _, residual, curvature = loss.expand(F @ theta)
        optimal = _normalize((residual @ spread - cost) / tau)
        if (gap := tau * theta @ (z - optimal)) <= _AIM * scale:
            break
        hessian = (spread.T * curvature) @ spread
        # How `optimal` falls as z rises, once both are normalised.
        slope = (hessian - (hessian @ theta)[:, None]) * theta / tau
        step = np.linalg.solve(np.eye(len(z)) + slope, optimal - z)
        ceiling = objective(z) + 1e-3 * _AIM * scale
        trials = (_normalize(z + step / 2**k) for k in range(_MOST_HALVINGS))
        z = next((trial for trial in trials if objective(trial) <= ceiling), z)
    if not gap <= _ENOUGH * scale:
        warnings.warn(
            "Q-aggregation stopped short of its optimum.", ConvergenceWarning, stacklevel=2
        )
    return np.exp(z)


def _normalize(z: Floats) -> Floats:
    z = z - z.max()
    return z - np.log(np.exp(z).sum())
