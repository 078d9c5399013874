"""The default covariance: unbiased whatever the leverage, with degrees of freedom for each term."""

from typing import NamedTuple

import numpy as np

from sparsefit.inference.absorbed import EXACT_FIT, NONE, Absorbed
from sparsefit.solver.arrays import Floats, Mask, inverse, lazy
from sparsefit.solver.rank import whitener

#: A sandwich that rests on few rows is tiny when their residuals happen to agree, as they often do
#: if y is skewed or discrete. It is held above a share of its expected size. That share fades
#: beyond so many rows, and below so many degrees of freedom, where Student's t is cautious enough.
FLOOR_ROWS, FLOOR_DF = 30.0, 3.0

#: With this many degrees of freedom, half of a sandwich's excess over its expected size is
#: believed when the part that the residuals hide is added.
CREDIBLE_DF = 10.0


class Sums(NamedTuple):
    """What each estimate's variance is made from. The middle three are for errors of size one."""

    sandwich: Floats
    expected: Floats  #: its mean under the working model
    seen: Floats  #: the true variance there, from the part that residuals can show
    unseen: Floats  #: and from the part that is fitted exactly
    df: Floats  #: Satterthwaite's, or a lower bound on them
    rows: Floats  #: how many rows the estimate rests on


class Sandwich:
    """The bias-reduced sandwich of Bell and McCaffrey for independent rows.

    It takes the arrays of a `LinearFit`. Each residual is stretched to undo its shrinking, and the
    result is judged against a working model of the errors, which here have equal variances.
    """

    def __init__(self, residuals: Floats, basis: Floats, absorbed: Absorbed = NONE) -> None:
        self.residuals, self.basis, self.absorbed = residuals, basis, absorbed
        n, rank = len(basis), basis.shape[1] + absorbed.rank
        self.noise, self.df = float(residuals @ residuals / (n - rank)), n - rank
        #: The mean leverage of the other columns, over one minus it.
        self.crowding = max(rank - self._count_exact() - 1, 0) / (n - rank)

    def variances(self, influence: Floats) -> tuple[Floats, Floats]:
        """Return each estimate's variance and its degrees of freedom."""
        sandwich, expected, seen, unseen, df, rows = self._sums(influence)
        ratio = sandwich * inverse(self.noise * expected) * (seen > EXACT_FIT * unseen)
        df = (seen + unseen) ** 2 * inverse(seen**2 * inverse(df) + unseen**2 / self.df)
        df = np.minimum(np.maximum(df, 1), self.df)
        # With many columns each residual is a blend of all the errors, which hides that share of
        # any excess (Cattaneo, Jansson and Newey).
        hidden = self.crowding * np.maximum(ratio - 1, 0) * df / (df + CREDIBLE_DF)
        guarded = np.maximum(ratio + hidden, 1 / (1 + FLOOR_DF / df + rows / FLOOR_ROWS))
        # What is fitted exactly shows nothing of its own error, and borrows from the rest.
        return self.noise * (seen * guarded + unseen * np.maximum(ratio, 1)), df

    def axes(self, influence: Floats) -> Floats:
        """Return combinations that are uncorrelated by the sandwich and by the working model."""
        mix = whitener(self._work(influence).T)
        stretched, unseen = self._stretch(influence @ mix.T)
        scores, unseen = self._total(stretched * self.residuals[:, None]), self._work(unseen)
        return np.linalg.eigh(scores.T @ scores + self.noise * unseen.T @ unseen)[1].T @ mix

    def joint_gain(self, influence: Floats) -> float:
        """Return a whole matrix's degrees of freedom over the harmonic mean of its axes'.

        Each axis may rest on clusters of its own (Pustejovsky and Tipton).
        """
        axes = self._work(influence)
        q, shares = axes.shape[1], self._total(np.square(axes))
        products = sum(np.square(self._total(axes * axis[:, None])).sum() for axis in axes.T)
        return (q + 1) * np.square(shares).sum() / (np.square(shares.sum(axis=1)).sum() + products)

    def is_unbounded(self, influence: Floats) -> Mask:
        """Tell which estimates have a variance of which the data can say nothing."""
        return np.zeros(influence.shape[1], bool)

    def _sums(self, influence: Floats) -> Sums:
        stretch, squares = self._inverse_left, np.square(influence)
        weights = np.array([self.residuals**2 * stretch, stretch > 0, stretch == 0])
        sandwich, seen, unseen = weights @ squares
        spread = np.array([stretch, weights[1]]) @ np.square(squares, out=squares)
        df, rows = seen**2 * inverse(spread)
        return Sums(sandwich, seen, seen, unseen, df, rows)

    @lazy
    def _inverse_left(self) -> Floats:
        left = 1 - self.absorbed.leverage(self.basis)
        return inverse(left * (left > EXACT_FIT))

    def _count_exact(self) -> int:
        return int(np.count_nonzero(self._inverse_left == 0))

    def _stretch(self, influence: Floats) -> tuple[Floats, Floats]:
        """The influence times the inverse root of I - H, and its part that is fitted exactly."""
        stretch = self._inverse_left[:, None]
        return influence * np.sqrt(stretch), influence * (stretch == 0)

    def _work(self, influence: Floats) -> Floats:
        """Multiply by the root of the working model's correlation matrix."""
        return influence

    def _total(self, values: Floats) -> Floats:
        """Add up the rows of each cluster."""
        return values
