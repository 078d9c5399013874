"""The elastic net's penalty, which includes ridge regression's."""

import numpy as np

from sparsefit.solver.arrays import Floats, Indices
from sparsefit.solver.kernels.elastic import Mixture
from sparsefit.solver.penalties.base import Penalty
from sparsefit.solver.penalties.l1 import L1

#: The path of a ridge, which never reaches zero, starts where it explains this share of the loss.
FAINT = 1e-3
LEAST_RATIO = 1e-12  # With less, the alpha that selects nothing is too far away to start from.


class ElasticNet(Penalty):
    """``sum(thresholds * (r * abs(beta) + (1 - r) * beta**2 / 2))``, for an l1_ratio r below 1."""

    batch_size, has_ridge = 8, True

    def __init__(self, thresholds: Floats, l1_ratio: float) -> None:
        super().__init__(thresholds)
        usable = np.isfinite(self.thresholds)
        finite = np.where(usable, self.thresholds, 1.0)
        self.l1_ratio, self.selects = l1_ratio, l1_ratio > LEAST_RATIO
        self._mixture = Mixture(
            np.where(usable, l1_ratio * finite, np.inf), (1 - l1_ratio) * finite
        )
        if not self.selects:
            self.fewest_added = len(finite)

    def on(self, columns: Indices | slice) -> Mixture:
        return Mixture(self._mixture.w[columns], self._mixture.r[columns])

    def landmarks(self, g: Floats, null_loss: float) -> tuple[float, float, float]:
        # At this alpha, the ridge is about as strong as the loss's curvature along g.
        squares = (g / ((2 * null_loss) ** 0.5 or 1.0)) ** 2 / self.thresholds
        balance = float(squares.sum()) / (1 - self.l1_ratio)
        empty = L1(self._mixture.w).dual_norm(g) if self.selects else balance / FAINT
        return empty, min(empty, balance / FAINT), min(empty, balance)

    def priority(self, g: Floats, columns: Indices) -> Floats:
        return np.abs(g[columns]) / self.thresholds[columns]

    def among_copies(self, leaders: Indices) -> tuple[Penalty, Indices]:
        """The ridge makes copies of one weight equal. Sharing only removes the solver's error."""
        _, first, group = np.unique(
            leaders + 1j * np.minimum(self.thresholds, 1e300), True, return_inverse=True
        )
        return self, first[group]

    def slopes(self, beta: Floats) -> Floats:
        w, r = self.on(np.flatnonzero(beta))
        return w + r * np.abs(beta[beta != 0])

    def ridge(self, columns: Indices) -> Floats:
        return self._mixture.r[columns]
