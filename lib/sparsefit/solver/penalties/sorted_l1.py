"""SLOPE's penalty."""

import numpy as np

from sparsefit.solver.arrays import Floats, Indices, Mask
from sparsefit.solver.kernels import clusters, splitting
from sparsefit.solver.kernels.operations import implement
from sparsefit.solver.kernels.sorted_l1 import Sequence
from sparsefit.solver.penalties.base import SAME, Penalty
from sparsefit.solver.penalties.l1 import nearest_median

implement(Sequence, newton_step=clusters.newton_on_clusters, split=splitting.split)


class SortedL1(Penalty):
    """``sum(lam * abs(beta) in decreasing order)``, for non-increasing lam with ``lam[0] > 0``."""

    def __init__(self, lam: Floats) -> None:
        super().__init__(lam)
        self._sequence = Sequence(self.thresholds, np.concatenate(([0.0], lam.cumsum())))

    def on(self, columns: Indices | slice) -> Sequence:
        """Any k columns take the first k entries of lam."""
        return self._sequence

    def clusters(self, beta: Floats) -> list[Indices]:
        """The groups of non-zero coefficients with equal magnitude, largest first."""
        order = np.argsort(-np.abs(beta), kind="stable")[: np.count_nonzero(beta)]
        ends = np.flatnonzero(_ends_cluster(np.abs(beta[order])))
        return [np.sort(cluster) for cluster in np.split(order, ends + 1)[:-1]]

    def slopes(self, beta: Floats) -> Floats:
        return np.diff(self._sequence.cumulative[np.cumsum([0, *map(len, self.clusters(beta))])])

    def slack(self, sizes: Floats) -> Floats:
        return -np.diff(sizes, append=0.0)

    def degrees_of_freedom(self, betas: Floats) -> Indices:
        return _ends_cluster(np.sort(np.abs(betas))[:, ::-1]).sum(axis=1)

    def common_part(self, betas: Floats) -> Floats | float:
        return nearest_median(betas) if self.thresholds[0] == self.thresholds[-1] else 0.0

    def typical_threshold(self) -> float:
        return float(self.thresholds[:20].mean())


def _ends_cluster(decreasing: Floats) -> Mask:
    following = np.zeros_like(decreasing)
    following[..., :-1] = decreasing[..., 1:]
    return following < decreasing * (1 - SAME)
