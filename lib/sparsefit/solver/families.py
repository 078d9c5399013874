"""Response distributions with their canonical links. A loss is half a deviance."""

from typing import Protocol

import numpy as np
from scipy.special import expit

from sparsefit.solver.arrays import Floats

LARGEST_EXPONENT = 300.0  # Beyond it, squares overflow.


class Family(Protocol):
    name: str

    def mean(self, eta: Floats) -> Floats:
        """The expected response at the linear predictor eta."""

    def link(self, mean: float) -> float:
        """The inverse of ``mean``, kept finite."""

    def expand(self, y: Floats, eta: Floats) -> tuple[Floats, Floats, Floats]:
        """Each row's loss, residual ``y - mean`` and variance."""

    def divergence(self, y: Floats, eta: Floats, theta: Floats) -> Floats:
        """Each row's share of the duality gap when the dual point is theta, not the residual."""


class Gaussian:
    name = "gaussian"

    def mean(self, eta: Floats) -> Floats:
        return eta

    def link(self, mean: float) -> float:
        return mean

    def expand(self, y: Floats, eta: Floats) -> tuple[Floats, Floats, Floats]:
        residual = y - eta
        return 0.5 * residual**2, residual, np.ones_like(residual)

    def divergence(self, y: Floats, eta: Floats, theta: Floats) -> Floats:
        return 0.5 * (y - eta - theta) ** 2


class Binomial:
    """For y in {0, 1}. Formulas use the odds of the wrong class, so both classes round alike."""

    name = "binomial"

    def mean(self, eta: Floats) -> Floats:
        return expit(eta)

    def link(self, mean: float) -> float:
        return float(np.log(max(mean, 1e-12) / max(1 - mean, 1e-12)))

    def expand(self, y: Floats, eta: Floats) -> tuple[Floats, Floats, Floats]:
        side = 2.0 * y - 1.0
        odds = np.exp(np.minimum(-side * eta, LARGEST_EXPONENT))
        right = 1.0 / (1.0 + odds)
        wrong = odds * right
        return np.log1p(odds), side * wrong, wrong * right

    def divergence(self, y: Floats, eta: Floats, theta: Floats) -> Floats:
        side = 2.0 * y - 1.0
        odds = np.exp(np.clip(-side * eta, -LARGEST_EXPONENT, LARGEST_EXPONENT))
        wrong = side * theta
        if wrong.min() < -1e-14 or wrong.max() > 1 + 1e-14:
            return np.full_like(eta, np.inf)
        wrong = np.clip(wrong, 1e-300, 1 - 1e-16)
        return wrong * np.log(wrong / odds) + (1 - wrong) * np.log1p(-wrong) + np.log1p(odds)


class Poisson:
    name = "poisson"

    def mean(self, eta: Floats) -> Floats:
        return np.exp(np.minimum(eta, LARGEST_EXPONENT))

    def link(self, mean: float) -> float:
        return float(np.log(mean if mean > 0 else 1e-12))

    def expand(self, y: Floats, eta: Floats) -> tuple[Floats, Floats, Floats]:
        mean = self.mean(eta)
        residual = y - mean
        return y * (np.log(y + 1e-300) - eta) - residual, residual, mean

    def divergence(self, y: Floats, eta: Floats, theta: Floats) -> Floats:
        if (y - theta).min() < 0:
            return np.full_like(eta, np.inf)
        return self.expand(y - theta, eta)[0]


GAUSSIAN = Gaussian()
FAMILIES: dict[str, Family] = {family.name: family for family in (GAUSSIAN, Binomial(), Poisson())}
