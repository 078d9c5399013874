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
    has_ridge = False
    selects = True  # Whether a large alpha sets every coefficient to zero.

    def __init__(self, thresholds: Floats) -> None:
        self.thresholds = np.array(thresholds, dtype=np.float64)

    def on(self, columns: Indices | slice) -> Norm:
        """The kernels' view of the penalty, restricted to some columns."""
        raise NotImplementedError

    def dual_norm(self, g: Floats) -> float:
        """The smallest alpha at which correlations g let no coefficient leave zero."""
        return evaluate_dual_norm(self.on(EVERY), g)

    def landmarks(self, g: Floats, null_loss: float) -> tuple[float, float, float]:
        """Three alphas, which are the same for a norm, given the empty model's correlations.

        At the first the fit is empty, or as good as. At the second it begins to matter, and a
        grid measures its depth from the third.
        """
        alpha_max = self.dual_norm(g)
        return alpha_max, alpha_max, alpha_max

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

    def ridge(self, columns: Indices) -> Floats:
        """The penalty's curvature in some coefficients, of which a norm has none."""
        return np.zeros(len(columns))

    def slack(self, sizes: Floats) -> Floats:
        """Linear functions of the clusters' magnitudes that are positive within a pattern."""
        return sizes

    def degrees_of_freedom(self, betas: Floats) -> Indices:
        """The number of `clusters` in each row."""
        return (betas != 0).sum(axis=1)

    def common_part(self, betas: Floats) -> Floats | float:
        """What to take from every class of betas (..., K, k) to choose among equal minimisers.

        The loss is blind to it, so only a penalty with flat stretches leaves a choice.
        """
        return 0.0

    def typical_threshold(self) -> float:
        """The size of the penalty on one of the first coefficients to enter."""
        finite = self.thresholds[np.isfinite(self.thresholds) & (self.thresholds > 0)]
        return float(np.median(finite)) if len(finite) else 1.0
