"""The default covariance: unbiased whatever the leverage, with degrees of freedom for each term.

Rows come in independent clusters, which may be single rows. Arrays in, arrays out.
"""

from typing import Any

import numpy as np
from scipy import sparse

from sparsefit.inference.variances import EXACT_FIT, cluster_directions, sum_of_squares
from sparsefit.solver.arrays import Floats, Indices, inverse, lazy
from sparsefit.solver.rank import whitener

#: A sandwich that rests on few rows is tiny when their residuals happen to agree, as they often do
#: if y is skewed or discrete. It is held above a share of its expected size. That share fades
#: beyond so many rows, and below so many degrees of freedom, where Student's t is cautious enough.
FLOOR_ROWS, FLOOR_DF = 30.0, 3.0

#: With this many degrees of freedom, half of a sandwich's excess over its expected size is
#: believed when the part that the residuals hide is added.
CREDIBLE_DF = 10.0

#: Up to this many clusters the degrees of freedom are exact. Beyond, their bound is close enough.
FEW_CLUSTERS = 100


class Sandwich:
    """The bias-reduced sandwich of Bell and McCaffrey for independent rows.

    It takes the arrays of a `LinearFit`. Each row's influence is ``stretched`` to undo the
    shrinking of its residual. What is fitted exactly leaves no residual, and is ``unseen``. The
    sandwich is judged against a working model of the errors, which here have equal variances.
    """

    def __init__(self, influence: Floats, residuals: Floats, basis: Floats) -> None:
        self.residuals, self.basis, (n, rank) = residuals, basis, basis.shape
        self.noise, self.df = float(residuals @ residuals / (n - rank)), n - rank
        self.stretched, self.unseen, n_unseen = self._stretch(influence)
        self.seen = influence - self.unseen if n_unseen else influence
        #: The mean leverage of the other columns, over one minus it.
        self.crowding = max(rank - n_unseen - 1, 0) / (n - rank)

    def variances(self) -> tuple[Floats, Floats]:
        """Return each estimate's variance and its degrees of freedom."""
        seen, unseen = (
            self.noise * sum_of_squares(self._work(a)) for a in (self.seen, self.unseen)
        )
        expected, df = self._moments()
        ratio = sum_of_squares(self._scores) * inverse(self.noise * expected)
        ratio *= seen > EXACT_FIT * unseen
        df = (seen + unseen) ** 2 * inverse(seen**2 * inverse(df) + unseen**2 / self.df)
        df = np.clip(df, 1, self.df)
        # With many columns each residual is a blend of all the errors, which hides that share of
        # any excess (Cattaneo, Jansson and Newey).
        hidden = self.crowding * np.maximum(ratio - 1, 0) * df / (df + CREDIBLE_DF)
        squares = np.square(self.seen)
        rows = squares.sum(axis=0) ** 2 * inverse(sum_of_squares(squares))
        floor = 1 / (1 + FLOOR_DF / df + rows / FLOOR_ROWS)
        return seen * np.maximum(ratio + hidden, floor) + unseen * np.maximum(ratio, 1), df

    def axes(self) -> Floats:
        """Return combinations that are uncorrelated by the sandwich and by the working model."""
        mix = whitener(self._work(self.seen + self.unseen).T)
        scores, unseen = self._scores @ mix.T, self._work(self.unseen) @ mix.T
        return np.linalg.eigh(scores.T @ scores + self.noise * unseen.T @ unseen)[1].T @ mix

    def joint_gain(self) -> float:
        """Return a whole matrix's degrees of freedom over the harmonic mean of its axes'.

        Each axis may rest on clusters of its own (Pustejovsky and Tipton).
        """
        axes = self._work(self.seen + self.unseen)
        q, shares = axes.shape[1], self._total(np.square(axes))
        products = sum(np.square(self._total(axes * axis[:, None])).sum() for axis in axes.T)
        return (q + 1) * np.square(shares).sum() / (np.square(shares.sum(axis=1)).sum() + products)

    @lazy
    def _scores(self) -> Floats:
        return self._total(self.stretched * self.residuals[:, None])

    def _moments(self) -> tuple[Floats, Floats]:
        """The sandwich's mean, and a lower bound on Satterthwaite's degrees of freedom."""
        shares = self._total(np.square(self._work(self.seen)))
        stretch = self._total(np.square(self.stretched)) * inverse(
            self._total(np.square(self.seen))
        )
        expected = shares.sum(axis=0)
        return expected, expected**2 * inverse(np.vecdot((shares * stretch).T, shares.T))

    def _stretch(self, influence: Floats) -> tuple[Floats, Floats, int]:
        """The stretched and the unseen influence, and the number of unseen directions."""
        left = 1 - np.einsum("tj,tj->t", self.basis, self.basis)
        exact = left < EXACT_FIT
        stretched = influence * (np.where(exact, np.inf, left) ** -0.5)[:, None]
        return stretched, influence * exact[:, None], int(exact.sum())

    def _work(self, influence: Floats) -> Floats:
        """Multiply by the root of the working model's correlation matrix."""
        return influence

    def _total(self, values: Floats) -> Floats:
        """Add up the rows of each cluster."""
        return values


class ClusterSandwich(Sandwich):
    """The same for clusters. In the working model, the rows of each share a random effect."""

    def __init__(
        self, influence: Floats, residuals: Floats, basis: Floats, groups: Indices
    ) -> None:
        n, self.groups, self.sizes = len(groups), groups, np.bincount(groups)
        self.members: Any = sparse.csc_array((np.ones(n), groups, np.arange(n + 1))).tocsr()
        super().__init__(influence, residuals, basis)
        self.sums = self.members @ basis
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

    def _moments(self) -> tuple[Floats, Floats]:
        if len(self.sizes) > FEW_CLUSTERS:
            return super()._moments()
        moments, members = [], self.members.copy()
        for column in self.stretched.T:
            members.data = column[members.indices]
            taken = members @ self.basis
            own = np.diag(self._total(column**2)) - taken @ taken.T
            shared = np.diag(self._total(column)) - self.sums @ taken.T
            scores = (1 - self.rho) * own + self.rho * shared.T @ shared  # their covariance
            moments.append((scores.trace(), np.square(scores).sum()))
        expected, spread = np.array(moments).T
        return expected, expected**2 * inverse(spread)

    def _stretch(self, influence: Floats) -> tuple[Floats, Floats, int]:
        stretched, unseen, count = influence.copy(), np.zeros_like(influence), 0
        for rows, directions, leverage in cluster_directions(self.basis, self.groups):
            exact, coordinates = leverage > 1 - EXACT_FIT, directions.T @ influence[rows]
            gain = np.where(exact, np.inf, 1 - leverage) ** -0.5 - 1
            stretched[rows] += directions * gain @ coordinates
            unseen[rows] = directions[:, exact] @ coordinates[exact]
            count += int(exact.sum())
        return stretched, unseen, count

    def _work(self, influence: Floats) -> Floats:
        own = np.sqrt(1 - self.rho)
        shared = (np.sqrt(1 + (self.sizes - 1) * self.rho) - own) / self.sizes
        return own * influence + (shared[:, None] * self._total(influence))[self.groups]

    def _total(self, values: Floats) -> Floats:
        return self.members @ values
