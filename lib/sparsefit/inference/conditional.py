"""Logistic regression given the number of successes in each level. Arrays in, arrays out.

An effect that rests on a few yes/no outcomes inflates the other coefficients, however many effects
there are: with pairs it doubles them. Given its level's total, a row's chance is free of it.
"""

import numpy as np
from scipy.special import expit

from sparsefit.data.effects import Levels
from sparsefit.data.profiled import Profiled
from sparsefit.solver.arrays import Floats, Indices, inverse
from sparsefit.solver.losses import Binomial

#: Points on half of the unit circle. With so many, the chances are right to about eight digits.
POINTS = 8


class Conditional:
    """For one category, in each of whose levels both outcomes occur."""

    def __init__(self, y: Floats, codes: Indices) -> None:
        self.codes, n = np.unique(codes, return_inverse=True)[1], len(y)
        self.totals = np.bincount(self.codes, y)
        self.levels = levels = Levels([self.codes], [len(self.totals)])
        self._profiled = Profiled(Binomial(y, np.full(n, 1 / n), np.zeros(n)), levels)

    def chances(self, eta: Floats) -> Floats:
        """Each row's chance of success, by inverting the generating function of the total."""
        p = expit(self._profiled.predictor(eta))  # The observed totals are then the likeliest.
        spacing = np.pi / np.maximum(POINTS, 4 * np.sqrt(self._sum(p * (1 - p))))
        joint, whole = np.zeros(len(p)), np.zeros(len(spacing))
        for k in range(POINTS):
            angle = (k + 0.5) * spacing
            success = p * np.exp(1j * angle)[self.codes]
            logs = np.log(factor := 1 - p + success)
            term = np.exp(self._sum(logs.real) + 1j * (self._sum(logs.imag) - self.totals * angle))
            joint += (term[self.codes] * success / factor).real
            whole += term.real
        return (joint / whole[self.codes]).clip(1e-12, 1 - 1e-12)

    def shares(self, variances: Floats) -> Floats:
        """Each row's part in its level, which is its leverage on that level's effect."""
        return variances * inverse(self._sum(variances))[self.codes]

    def curvature(self, chances: Floats) -> Floats:
        """Weights whose within-level covariance is nearly that of the outcomes (Hájek, 1964)."""
        variances = chances * (1 - chances)
        return variances / np.maximum(1 - self._sum(self.shares(variances) ** 2), 0.5)[self.codes]

    def _sum(self, values: Floats) -> Floats:
        return np.bincount(self.codes, values)
