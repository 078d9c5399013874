"""The two penalties, as the driver and the estimators see them."""

import numpy as np

from sparsefit.solver.arrays import Floats, Indices
from sparsefit.solver.kernels.l1 import Weights
from sparsefit.solver.kernels.minimize import Norm, evaluate_dual_norm
from sparsefit.solver.kernels.sorted_l1 import Sequence

SAME = 1e-9  # Magnitudes or weights this close, relatively, count as equal.


class _Penalty:
    def on(self, columns: Indices | slice) -> Norm:
        raise NotImplementedError

    def dual_norm(self, g: Floats) -> float:
        """The smallest alpha at which correlations g let no coefficient leave zero."""
        return evaluate_dual_norm(self.on(slice(None)), g)

    def degrees_of_freedom(self, betas: Floats) -> Indices:
        """The distinct non-zero magnitudes in each row: a cluster, or duplicates, count once."""
        return _ends_cluster(np.sort(np.abs(betas))[:, ::-1]).sum(axis=1)


class L1(_Penalty):
    """``sum(weights * abs(beta))``. Weights are positive, and an infinite one excludes."""

    batch_size = 8  # Alphas solved between two passes over the whole design.
    fewest_added = 40  # The working set may always grow by this many columns at once.

    def __init__(self, weights: Floats) -> None:
        self.weights = np.array(weights, dtype=np.float64)

    @property
    def thresholds(self) -> Floats:
        """The weights: infinite for the excluded columns."""
        return self.weights

    def on(self, columns: Indices | slice) -> Weights:
        """The kernels' view of the penalty, restricted to some columns."""
        return Weights(self.weights[columns])

    def urgency(self, g: Floats, columns: Indices) -> Floats:
        """Scores that put first the columns most likely to enter."""
        return np.abs(g[columns]) / self.weights[columns]

    def among_duplicates(self, leaders: Indices) -> tuple["L1", Indices]:
        """The penalty to solve with, and the leader with whom each column then shares.

        Only the copies of least weight can be non-zero, and one of them can stand for all.
        """
        columns = np.arange(len(leaders))
        order = np.lexsort((self.weights, leaders))
        lightest = order[np.searchsorted(leaders[order], leaders)]
        shares = self.weights <= self.weights[lightest] * (1 + SAME)
        solved = L1(np.where(lightest == columns, self.weights, np.inf))
        return solved, np.where(shares, lightest, columns)

    def clusters(self, beta: Floats) -> list[Indices]:
        """The groups of coefficients that move as one: here, each non-zero on its own."""
        return list(np.flatnonzero(beta)[:, None])

    def typical_threshold(self) -> float:
        """The size of the penalty on one of the first coefficients to enter."""
        finite = self.weights[np.isfinite(self.weights) & (self.weights > 0)]
        return float(np.median(finite)) if len(finite) else 1.0


class SortedL1(_Penalty):
    """``sum(lam * abs(beta) in decreasing order)``, for non-increasing lam with ``lam[0] > 0``."""

    batch_size = 4
    fewest_added = 80

    def __init__(self, lam: Floats) -> None:
        self.lam = np.array(lam, dtype=np.float64)
        self._sequence = Sequence(self.lam, np.concatenate(([0.0], self.lam.cumsum())))

    @property
    def thresholds(self) -> Floats:
        """The sequence."""
        return self.lam

    def on(self, columns: Indices | slice) -> Sequence:
        """The kernels' view of the penalty: any k columns take the first k entries of lam."""
        return self._sequence

    def urgency(self, g: Floats, columns: Indices) -> Floats:
        """Scores that put first the columns most likely to enter."""
        return np.abs(g[columns])

    def among_duplicates(self, leaders: Indices) -> tuple["SortedL1", Indices]:
        """Every copy takes a rank of its own, so all stay in the problem, and all share."""
        return self, leaders

    def clusters(self, beta: Floats) -> list[Indices]:
        """The groups of non-zero coefficients with equal magnitude, largest first."""
        order = np.argsort(-np.abs(beta), kind="stable")[: np.count_nonzero(beta)]
        ends = np.flatnonzero(_ends_cluster(np.abs(beta[order])))
        return [np.sort(cluster) for cluster in np.split(order, ends + 1)[:-1]]

    def typical_threshold(self) -> float:
        """The size of the penalty on one of the first coefficients to enter."""
        return float(self.lam[:20].mean())


def _ends_cluster(decreasing: Floats) -> np.ndarray:
    following = np.zeros_like(decreasing)
    following[..., :-1] = decreasing[..., 1:]
    return following < decreasing * (1 - SAME)


Penalty = L1 | SortedL1
