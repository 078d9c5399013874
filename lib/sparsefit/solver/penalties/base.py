"""What the driver, the search and the results ask of a penalty."""

import numpy as np
from scipy import sparse

from sparsefit.solver.arrays import Floats, Indices, Matrix
from sparsefit.solver.kernels.minimize import evaluate_dual_norm
from sparsefit.solver.kernels.operations import Norm

EVERY = slice(None)
SAME = 1e-12  # Magnitudes this close, relatively, count as equal.


class Penalty:
    """A norm with one threshold for each column or rank. An infinite one excludes a column.

    A subclass supplies `on`. The other methods suit a norm that treats all columns alike.
    """

    batch_size = 4  # Alphas solved between two passes over the whole design.
    fewest_added = 80  # The working set may always grow by this many columns at once.

    def __init__(self, thresholds: Floats) -> None:
        self.thresholds = np.array(thresholds, dtype=np.float64)

    def on(self, columns: Indices | slice) -> Norm:
        """The kernels' view of the penalty, restricted to some columns."""
        raise NotImplementedError

    def dual_norm(self, g: Floats) -> float:
        """The smallest alpha at which correlations g let no coefficient leave zero."""
        return evaluate_dual_norm(self.on(EVERY), g)

    def priority(self, g: Floats, columns: Indices) -> Floats:
        """Scores that put first the columns most likely to enter."""
        return np.abs(g[columns])

    def among_copies(self, leaders: Indices) -> tuple["Penalty", Indices]:
        """The penalty to solve with, and the leader with whom each column then shares."""
        return self, leaders

    def clusters(self, beta: Floats) -> list[Indices]:
        """The groups of non-zero coefficients that move as one."""
        return list(np.flatnonzero(beta)[:, None])

    def pattern(self, beta: Floats) -> Matrix:
        """A sparse matrix with one column for each cluster, which holds its members' signs."""
        clusters = self.clusters(beta)
        members = np.concatenate([np.empty(0, np.intp), *clusters])
        parts = np.sign(beta[members]), members, np.cumsum([0, *map(len, clusters)])
        return sparse.csc_array(parts, shape=(len(beta), len(clusters)))

    def slopes(self, beta: Floats) -> Floats:
        """How fast the penalty grows with the magnitude of each cluster."""
        return self.thresholds[beta != 0]

    def slack(self, sizes: Floats) -> Floats:
        """Linear functions of the clusters' magnitudes that are positive within a pattern."""
        return sizes

    def degrees_of_freedom(self, betas: Floats) -> Indices:
        """The number of `clusters` in each row."""
        return (betas != 0).sum(axis=1)

    def typical_threshold(self) -> float:
        """The size of the penalty on one of the first coefficients to enter."""
        finite = self.thresholds[np.isfinite(self.thresholds) & (self.thresholds > 0)]
        return float(np.median(finite)) if len(finite) else 1.0
