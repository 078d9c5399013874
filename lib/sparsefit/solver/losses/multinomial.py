"""Logistic regression on any number of classes, with one linear predictor for each."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax, xlogy

from sparsefit.solver.arrays import Floats, Matrix, lazy
from sparsefit.solver.hessians import SoftmaxHessian
from sparsefit.solver.losses.base import LARGEST_EXPONENT, Loss


@dataclass(frozen=True, eq=False)
class Multinomial(Loss):
    """y numbers the classes from zero. eta and the offset hold the K predictors end to end."""

    added: Floats | float = 0.0  # Firth's pseudo-observations, of shape (K, n).

    name, has_classes, is_rowwise = "multinomial", True, False

    @staticmethod
    def mean(eta: Floats) -> Floats:
        """The probabilities, for predictors of shape (..., K, n)."""
        return softmax(eta, axis=-2)

    @lazy
    def counts(self) -> Floats:
        """The weight of each class in each row."""
        classes = np.arange(len(self.offset) // len(self.y))
        return self.weights * (self.y == classes[:, None]) + self.added

    @lazy
    def _totals(self) -> Floats:
        return self.counts.sum(axis=0)

    @lazy
    def _saturated(self) -> float:
        return -float(xlogy(self.counts, self.counts / self._totals).sum())

    def start(self, free: Matrix) -> Floats:
        offsets = self.offset.reshape(self.counts.shape) @ self.weights
        levels = np.log(self.counts.sum(axis=1)) - offsets
        return free @ np.outer(levels, self.weights).ravel()

    def taylor(self, eta: Floats) -> tuple[float, Floats, SoftmaxHessian]:
        z = eta.reshape(self.counts.shape)
        z = z - z.max(axis=0)
        value = -np.vdot(self.counts, z) - self._saturated
        p = np.exp(np.maximum(z, -LARGEST_EXPONENT, out=z), out=z)
        p *= (inverse := 1 / p.sum(axis=0))
        value -= self._totals.dot(np.log(inverse))
        H = SoftmaxHessian(p, self._totals)
        return max(float(value), 0.0), self.counts.ravel() - H.diagonal, H

    def gap(self, eta: Floats, theta: Floats) -> float:
        """The divergence of the probabilities that theta implies from those of eta."""
        implied = self.counts.ravel() - theta
        if (implied.reshape(self.counts.shape) < -1e-14 * self._totals).any():
            return np.inf
        implied, fitted = np.maximum(implied, 1e-300), self.taylor(eta)[2].diagonal
        return max(float(implied @ np.log(implied / fitted) + (fitted - implied).sum()), 0.0)

    def deviance(self, etas: Floats) -> Floats:
        return np.array([2 * self.taylor(eta)[0] for eta in etas])

    def rounding(self) -> float:
        return 1e-14

    def firth(self, leverage: Floats) -> Loss:
        return replace(self, added=leverage.reshape(self.counts.shape) / 2)
