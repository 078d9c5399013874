"""The lasso's penalty."""

import numpy as np

from sparsefit.solver.arrays import Floats, Indices
from sparsefit.solver.kernels.l1 import Weights
from sparsefit.solver.penalties.base import Penalty

SAME_WEIGHT = 1e-9  # Copies' weights may come from a first fit, with its rounding error.


def nearest_median(betas: Floats) -> Floats:
    """Every median over the classes leaves the least l1 norm, and this one the least length too."""
    ordered, K = np.sort(betas, axis=-2), betas.shape[-2]
    middle = ordered[..., [(K - 1) // 2], :], ordered[..., [K // 2], :]
    return np.clip(betas.mean(axis=-2, keepdims=True), *middle)


class L1(Penalty):
    """``sum(thresholds * abs(beta))``, for positive thresholds."""

    batch_size, fewest_added = 8, 40

    def on(self, columns: Indices | slice) -> Weights:
        return Weights(self.thresholds[columns])

    def priority(self, g: Floats, columns: Indices) -> Floats:
        return np.abs(g[columns]) / self.thresholds[columns]

    def common_part(self, betas: Floats) -> Floats:
        return nearest_median(betas)

    def among_copies(self, leaders: Indices) -> tuple["L1", Indices]:
        """Only the copies of least weight can be non-zero, and one of them can stand for all."""
        columns, weights = np.arange(len(leaders)), self.thresholds
        order = np.lexsort((weights, leaders))
        lightest = order[np.searchsorted(leaders[order], leaders)]
        shares = weights <= weights[lightest] * (1 + SAME_WEIGHT)
        solved = L1(np.where(lightest == columns, weights, np.inf))
        return solved, np.where(shares, lightest, columns)
