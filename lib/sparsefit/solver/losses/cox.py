"""Cox's proportional hazards, with Breslow's treatment of ties."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import xlog1py, xlogy

from sparsefit.solver.arrays import Floats, Indices, Mask, Matrix, lazy
from sparsefit.solver.hessians import RiskSetHessian
from sparsefit.solver.kernels.risk_sets import weight_below
from sparsefit.solver.losses.base import Loss


class Timeline(NamedTuple):
    order: Indices  # The rows, from the latest time to the earliest.
    events: Floats  # Each row's weight if it died.
    deaths: Floats  # In that order: the weight of a time's deaths, at the last of its rows.
    saturated: float  # The least that minus the log partial likelihood can be.


@dataclass(frozen=True, eq=False)
class Cox(Loss):
    """Minus the log partial likelihood, less its least value, which is zero if nothing ties.

    y is the time, with a minus sign (even on zero) if it is censored.
    """

    added: Floats | None = None  # Firth's pseudo-deaths, by row and by time.

    name, is_rowwise, has_level = "cox", False, False

    @staticmethod
    def mean(eta: Floats) -> Floats:
        """No time is expected without a baseline, so a prediction is the log relative hazard."""
        return eta

    @staticmethod
    def has_event(y: Floats) -> Mask:
        return ~np.signbit(y)

    @lazy
    def timeline(self) -> Timeline:
        order, events = np.argsort(-np.abs(self.y)), self.weights * self.has_event(self.y)
        lasts = np.flatnonzero(np.diff(np.abs(self.y[order]), append=-1.0))
        deaths = np.zeros(len(order))
        deaths[lasts] = np.add.reduceat(events[order], np.append(0, lasts[:-1] + 1))
        saturated = float(xlogy(deaths, deaths).sum() - events @ self._log_weights)
        if self.added is not None:
            events, deaths = events + self.added[0], deaths + self.added[1]
        return Timeline(order, events, deaths, saturated)

    @lazy
    def _log_weights(self) -> Floats:
        return np.log(self.weights)

    def start(self, free: Matrix) -> Floats:
        return np.zeros(len(free))

    def taylor(self, eta: Floats) -> tuple[float, Floats, RiskSetHessian]:
        order, events, deaths, saturated = self.timeline
        z = eta - eta.dot(self.weights) + self._log_weights
        H = RiskSetHessian(z, order, deaths)
        value = deaths.dot(H.log_hazard) - events.dot(z) - saturated
        return max(float(value), 0.0), events - H.diagonal, H

    def gap(self, eta: Floats, theta: Floats) -> float:
        """The conjugate is the entropy of dealing out each time's deaths over its risk set.

        theta fixes what each row receives, and nested sets leave that entropy a closed form.
        """
        _, residual, H = self.taylor(eta)
        change, timed = (residual - theta)[H.order], np.flatnonzero(H.deaths)
        # What the members of each risk set receive from earlier times. The first has none.
        moved, later = change.cumsum()[timed[:-1]], timed[:-1] + 1
        earlier = H.rest[later] * H.expected[later]
        rows = _divergence(H.diagonal[H.order], change)
        times = _divergence(earlier, moved)
        if rows + times == np.inf:
            return np.inf
        return max(rows + times - _divergence(H.expected[timed[:-1]], moved), 0.0)

    def deviance(self, etas: Floats) -> Floats:
        return np.array([2 * self.taylor(eta)[0] for eta in etas])

    def rounding(self) -> float:
        return 1e-13 * float(self.timeline.events.sum())

    def firth(self, leverage: Floats) -> Loss:
        return replace(self, added=leverage / 2)

    def baseline(self, eta: Floats) -> tuple[Floats, Floats]:
        """The times of death, and the log of Breslow's cumulative hazard there for eta = 0."""
        H = self.taylor(eta)[2]
        timed = np.flatnonzero(H.deaths)[::-1]
        steps = np.log(H.deaths[timed]) - H.log_hazard[timed] - eta.dot(self.weights)
        return np.abs(self.y[H.order[timed]]), np.logaddexp.accumulate(steps)

    def concordance(self, eta: Floats) -> float:
        """Harrell's share of comparable pairs in which the higher hazard dies first. Ties halve."""
        died = self.has_event(self.y)
        order = np.lexsort((died, -np.abs(self.y)))
        died, times, weights = died[order], np.abs(self.y[order]), self.weights[order]
        ranks = np.unique(eta[order], return_inverse=True)[1]
        # A death is compared with later rows and with those censored then, but with no tied death.
        is_first = np.append(True, (np.diff(times) != 0) | ~died[:-1])
        ends = np.maximum.accumulate(np.arange(len(order)) * is_first)[died]
        pairs = weights[died] @ np.append(0.0, weights.cumsum())[ends]
        if not pairs:
            raise ValueError("Concordance needs an event that comes before another row's time.")
        below = sum(weight_below(ranks, weights, ends, ranks[died] + tie) for tie in (0, 1))
        return float(weights[died] @ below / (2 * pairs))


def _divergence(mass: Floats, change: Floats) -> float:
    """Kullback and Leibler's, of ``mass + change`` from mass, accurate for a small change."""
    if (mass + change).min(initial=0.0) < -1e-14:
        return np.inf
    change = np.maximum(change, -mass)
    return float((xlog1py(mass + change, change / np.maximum(mass, 1e-300)) - change).sum())
