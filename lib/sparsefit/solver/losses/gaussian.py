"""Least squares."""

import numpy as np

from sparsefit.solver.arrays import Floats
from sparsefit.solver.losses.base import Loss


class Gaussian(Loss):
    name, is_canonical, is_quadratic = "gaussian", True, True

    @staticmethod
    def mean(eta: Floats) -> Floats:
        return eta

    @staticmethod
    def link(mean: float) -> float:
        return mean

    @staticmethod
    def by_row(y: Floats, eta: Floats) -> tuple[Floats, Floats, Floats]:
        residual = y - eta
        return 0.5 * residual**2, residual, np.ones_like(residual)

    @staticmethod
    def divergence(y: Floats, eta: Floats, theta: Floats) -> Floats:
        return 0.5 * (y - eta - theta) ** 2
