"""Logistic regression."""

import numpy as np
from scipy.special import entr, expit, log_expit

from sparsefit.solver.arrays import Floats
from sparsefit.solver.losses.base import LARGEST_EXPONENT, Loss


class Binomial(Loss):
    """For y in {0, 1}. Formulas use the odds of the wrong class, so both classes round alike."""

    name, is_canonical, has_classes = "binomial", True, True
    mean = staticmethod(expit)

    @staticmethod
    def link(mean: float) -> float:
        return float(np.log(max(mean, 1e-12) / max(1 - mean, 1e-12)))

    @staticmethod
    def by_row(y: Floats, eta: Floats) -> tuple[Floats, Floats, Floats]:
        side = 2.0 * y - 1.0
        log_odds = -side * eta
        odds = np.exp(np.minimum(log_odds, LARGEST_EXPONENT))
        right = 1.0 / (1.0 + odds)
        wrong = odds * right
        return np.maximum(np.log1p(odds), log_odds), side * wrong, wrong * right

    @staticmethod
    def divergence(y: Floats, eta: Floats, theta: Floats) -> Floats:
        side = 2.0 * y - 1.0
        log_odds = -side * eta
        wrong = side * theta
        if wrong.min() < -1e-14 or wrong.max() > 1 + 1e-14:
            return np.full_like(eta, np.inf)
        wrong = np.clip(wrong, 1e-300, 1 - 1e-16)
        entropy = wrong * np.log(wrong) + (1 - wrong) * np.log1p(-wrong)
        loss = np.log1p(np.exp(np.minimum(log_odds, LARGEST_EXPONENT)))
        return entropy - wrong * log_odds + np.maximum(loss, log_odds)

    def rounding(self) -> float:
        return 1e-11  # With one class, `link` stops just short of it.

    def firth(self, leverage: Floats) -> Loss:
        weights = self.weights + leverage
        return Proportions((self.weights * self.y + leverage / 2) / weights, weights, self.offset)


class Proportions(Binomial):
    """For y anywhere from 0 to 1, at twice the cost."""

    @staticmethod
    def by_row(y: Floats, eta: Floats) -> tuple[Floats, Floats, Floats]:
        losses = -y * log_expit(eta) - (1 - y) * log_expit(-eta) - entr(y) - entr(1 - y)
        yes, no = expit(eta), expit(-eta)
        return losses, y * no - (1 - y) * yes, yes * no

    @staticmethod
    def divergence(y: Floats, eta: Floats, theta: Floats) -> Floats:
        if np.abs(y - theta - 0.5).max() > 0.5 + 1e-14:
            return np.full_like(eta, np.inf)
        return Proportions.by_row(np.clip(y - theta, 0, 1), eta)[0]
