"""The default covariance for rows that come in independent clusters."""

from typing import Any

import numpy as np
from scipy import sparse

from sparsefit.inference.robust import Sandwich, Sums
from sparsefit.inference.variances import EXACT_FIT, cluster_directions, sum_of_squares
from sparsefit.solver.arrays import Floats, Indices, Mask, inverse

#: Up to this many clusters the degrees of freedom are exact. Beyond, their bound is close enough.
FEW_CLUSTERS = 100

#: They are worked out for so many terms at a time, which bounds the memory.
BATCH = 32


class ClusterSandwich(Sandwich):
    """The sandwich for clusters. In the working model, the rows of each share a random effect."""

    def __init__(self, residuals: Floats, basis: Floats, groups: Indices) -> None:
        n, self.groups, self.sizes = len(groups), groups, np.bincount(groups)
        self.members: Any = sparse.csc_array((np.ones(n), groups, np.arange(n + 1)))
        self.blocks, self.sums = list(cluster_directions(basis, groups)), self.members @ basis
        super().__init__(residuals, basis)
        # Match the residuals' squares, and those of their sums by cluster, to their means.
        absorbed = sum_of_squares(self.sums.T)
        left = n - absorbed.sum()
        square = self.sizes @ (self.sizes - 2 * absorbed) + np.square(self.sums.T @ self.sums).sum()
        spread = square - left**2 / self.df
        excess = np.square(self.members @ residuals).sum() - left * self.noise
        shared = max(excess, 0) / spread if spread > EXACT_FIT * n else 0.0
        own = max(self.noise - shared * left / self.df, EXACT_FIT * self.noise)
        self.noise, self.rho = own + shared, shared / (own + shared or 1.0)
        self.df = min(self.df, len(self.sizes) - 1)

    def is_unbounded(self, influence: Floats) -> Mask:
        """With an effect for every cluster, no residual shows how much a cluster's level varies."""
        if not all(leverage.max(initial=0) > 1 - EXACT_FIT for _, _, leverage in self.blocks):
            return super().is_unbounded(influence)
        sums = self._total(self._stretch(influence)[1]) / np.sqrt(self.sizes)[:, None]
        return sum_of_squares(sums) > 0.1 * sum_of_squares(influence)

    def _sums(self, influence: Floats) -> Sums:
        stretched, unseen = self._stretch(influence)
        squares = np.square(influence - unseen)
        rows = squares.sum(axis=0) ** 2 * inverse(sum_of_squares(squares))
        shares = self._total(np.square(self._work(influence - unseen)))
        expected = seen = shares.sum(axis=0)
        if len(self.sizes) > FEW_CLUSTERS:
            stretch = self._total(np.square(stretched)) * inverse(self._total(squares))
            spread = (shares**2 * stretch).sum(axis=0)
        else:
            batches = np.split(stretched, range(BATCH, len(seen), BATCH), axis=1)
            expected, spread = np.hstack([self._moments(batch) for batch in batches])
        sandwich = sum_of_squares(self._total(stretched * self.residuals[:, None]))
        unseen = sum_of_squares(self._work(unseen))
        return Sums(sandwich, expected, seen, unseen, expected**2 * inverse(spread), rows)

    def _moments(self, stretched: Floats) -> Floats:
        """The mean of each term's sandwich under the working model, and half its variance."""
        taken = np.stack([stretched[rows].T @ self.basis[rows] for rows, _, _ in self.blocks], 1)
        unit, turned = np.eye(len(self.sizes)), taken.transpose(0, 2, 1)
        own = self._total(stretched**2).T[:, None] * unit - taken @ turned
        shared = self._total(stretched).T[:, None] * unit - self.sums @ turned
        scores = (1 - self.rho) * own + self.rho * shared.transpose(0, 2, 1) @ shared  # covariances
        return np.array([scores.trace(axis1=1, axis2=2), np.square(scores).sum(axis=(1, 2))])

    def _count_exact(self) -> int:
        return sum(int(np.sum(leverage > 1 - EXACT_FIT)) for _, _, leverage in self.blocks)

    def _stretch(self, influence: Floats) -> tuple[Floats, Floats]:
        stretched, unseen = influence.copy(), np.zeros(influence.shape)
        for rows, directions, leverage in self.blocks:
            exact, coordinates = leverage > 1 - EXACT_FIT, directions.T @ stretched[rows]
            gain = np.where(exact, np.inf, 1 - leverage) ** -0.5 - 1
            stretched[rows] += directions * gain @ coordinates
            if exact.any():
                unseen[rows] = directions[:, exact] @ coordinates[exact]
        return stretched, unseen

    def _work(self, influence: Floats) -> Floats:
        own = np.sqrt(1 - self.rho)
        shared = (np.sqrt(1 + (self.sizes - 1) * self.rho) - own) / self.sizes
        return own * influence + (shared[:, None] * self._total(influence))[self.groups]

    def _total(self, values: Floats) -> Floats:
        return self.members @ values
