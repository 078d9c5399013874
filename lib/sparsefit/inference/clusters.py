"""The default covariance for rows that come in independent clusters."""

from typing import Any

import numpy as np
from scipy import sparse

from sparsefit.inference.absorbed import EXACT_FIT, NONE, Absorbed
from sparsefit.inference.robust import Sandwich, Sums
from sparsefit.inference.variances import cluster_directions, sum_of_squares
from sparsefit.solver.arrays import Floats, Indices, Mask, as_array, inverse

#: Up to this many clusters the degrees of freedom are exact. Beyond, their bound is close enough.
FEW_CLUSTERS = 100

#: They are worked out for so many terms at a time, which bounds the memory.
BATCH = 32


class ClusterSandwich(Sandwich):
    """The sandwich for clusters. In the working model, the rows of each share a random effect."""

    def __init__(
        self, residuals: Floats, basis: Floats, groups: Indices, absorbed: Absorbed = NONE
    ) -> None:
        n, self.groups, self.sizes = len(groups), groups, np.bincount(groups)
        self.members: Any = sparse.csc_array((np.ones(n), groups, np.arange(n + 1)))
        self.blocks = list(cluster_directions(absorbed.stretch(basis, groups), groups))
        self.sums, self.rho = self.members @ basis, 0.0
        super().__init__(residuals, basis, absorbed)
        # Swept effects that are nested in the clusters take all that the rows of one share.
        self.crossing = [] if absorbed.spans(groups) else absorbed.bases
        if len(self.crossing) == len(absorbed.bases) <= 1:
            self._fit_shared_effect()
        self.df = min(self.df, len(self.sizes) - 1)

    def _fit_shared_effect(self) -> None:
        """Match the residuals' squares, and those of their sums by cluster, to their means."""
        n, fitted = len(self.groups), sum_of_squares(self.sums.T)
        square = np.square(self.sums.T @ self.sums).sum()
        for sums in (self.members @ basis for basis in self.crossing):
            fitted += sums.power(2).sum(axis=1)
            products = sums @ sums.T if sums.shape[0] < sums.shape[1] else sums.T @ sums
            square += products.power(2).sum() + 2 * np.square(sums.T @ self.sums).sum()
        left = n - fitted.sum()
        spread = square + self.sizes @ (self.sizes - 2 * fitted) - left**2 / self.df
        excess = np.square(self._total(self.residuals)).sum() - left * self.noise
        shared = max(excess, 0) / spread if spread > EXACT_FIT * n else 0.0
        own = max(self.noise - shared * left / self.df, EXACT_FIT * self.noise)
        self.noise, self.rho = own + shared, shared / (own + shared or 1.0)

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
        if len(self.sizes) > FEW_CLUSTERS or len(self.absorbed.bases) > 1:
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
        for basis in self.crossing:
            for term, weights in enumerate(stretched.T):
                swept = self._total(basis.multiply(weights[:, None])).T
                own[term] -= as_array(swept.T @ swept)
                shared[term] -= as_array(self._total(basis) @ swept)
        scores = (1 - self.rho) * own + self.rho * shared.transpose(0, 2, 1) @ shared  # covariances
        return np.array([scores.trace(axis1=1, axis2=2), np.square(scores).sum(axis=(1, 2))])

    def _count_exact(self) -> int:
        count = sum(int(np.sum(leverage > 1 - EXACT_FIT)) for _, _, leverage in self.blocks)
        return count + self.absorbed.count_exact(self.groups)

    def _stretch(self, influence: Floats) -> tuple[Floats, Floats]:
        stretched, unseen = influence.copy(), np.zeros(influence.shape)
        for rows, directions, leverage in self.blocks:
            exact, coordinates = leverage > 1 - EXACT_FIT, directions.T @ stretched[rows]
            gain = np.where(exact, np.inf, 1 - leverage) ** -0.5 - 1
            stretched[rows] += directions * gain @ coordinates
            if exact.any():
                unseen[rows] = directions[:, exact] @ coordinates[exact]
        return self.absorbed.stretch(stretched, self.groups, backwards=True), unseen

    def _work(self, influence: Floats) -> Floats:
        own = np.sqrt(1 - self.rho)
        shared = (np.sqrt(1 + (self.sizes - 1) * self.rho) - own) / self.sizes
        return own * influence + (shared[:, None] * self._total(influence))[self.groups]

    def _total(self, values: Floats) -> Floats:
        return self.members @ values
