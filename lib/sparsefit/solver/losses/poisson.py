"""Counts and rates, with a logarithmic link."""

import numpy as np

from sparsefit.solver.arrays import Floats
from sparsefit.solver.losses.base import LARGEST_EXPONENT, Loss


class Poisson(Loss):
    name, is_canonical, is_positive = "poisson", True, True
    power = 1

    @staticmethod
    def mean(eta: Floats) -> Floats:
        return np.exp(np.minimum(eta, LARGEST_EXPONENT))

    @staticmethod
    def link(mean: float) -> float:
        return float(np.log(mean if mean > 0 else 1e-12))

    @staticmethod
    def by_row(y: Floats, eta: Floats) -> tuple[Floats, Floats, Floats]:
        eta = np.minimum(eta, LARGEST_EXPONENT)
        mean = np.exp(eta)
        residual = y - mean
        return y * (np.log(y + 1e-300) - eta) - residual, residual, mean

    @staticmethod
    def divergence(y: Floats, eta: Floats, theta: Floats) -> Floats:
        mean = y - theta
        if (mean < -1e-14 * y).any():
            return np.full_like(eta, np.inf)
        return Poisson.by_row(np.maximum(mean, 0.0), eta)[0]

    def rounding(self) -> float:
        return 1e-14 * float(self.weights @ self.y) or 1e-11

    def firth(self, leverage: Floats) -> Loss:
        return Poisson(self.y + leverage / (2 * self.weights), self.weights, self.offset)
