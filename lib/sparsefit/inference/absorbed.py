"""The leverage of fixed effects that are too many to be columns. Arrays in, arrays out."""

from dataclasses import dataclass, field

import numpy as np
from scipy import sparse

from sparsefit.data.effects import Levels
from sparsefit.solver.arrays import Floats, Indices, Matrix, inverse, lazy

#: A row whose leverage is this close to 1 is fitted exactly, so its residual is rounding error.
EXACT_FIT = 1e-8


@dataclass(eq=False)
class Absorbed:
    """The fixed effects of a fit. By default there are none.

    Those in ``swept`` are taken out of the columns, and are not in the fit's basis. One such
    category is treated exactly. The leverages of several are combined as if they were balanced.
    """

    codes: list[Indices] = field(default_factory=list)  #: of every category, swept or not
    swept: Levels | None = None
    weights: Floats | None = None

    @property
    def rank(self) -> int:
        """The degrees of freedom that the swept effects take."""
        return 0 if self.swept is None else self.swept.rank

    @lazy
    def bases(self) -> list[Matrix]:
        """Orthonormal columns for each swept category, with one entry in each row."""
        bases = [] if self.swept is None else [block.copy() for block in self.swept.blocks]
        for basis in bases:
            weights = np.ones(basis.shape[0]) if self.weights is None else self.weights
            basis.data = np.sqrt(weights * inverse(weights @ basis)[basis.indices])
        return bases

    def leverage(self, basis: Floats) -> Floats:
        """The diagonal of the hat matrix, for a fit with this basis beside the swept effects."""
        own = np.einsum("tj,tj->t", basis, basis)
        if not self.bases:
            return own
        each = np.array([1 - swept.data**2 for swept in self.bases])
        left = each.prod(axis=0)
        left = np.minimum(left * (len(left) - self.rank) / (left.sum() or 1.0), each.min(axis=0))
        return np.minimum(own + 1 - left, 1.0)

    def stretch(self, values: Floats, groups: Indices, backwards: bool = False) -> Floats:
        """Undo the shrinking of each cluster's residuals by the levels that it shares with others.

        The rows of a level in a cluster are one direction, whose leverage is their share of it.
        """
        for basis in self.bases[:: -1 if backwards else 1]:
            if _is_nested(basis.indices, groups):
                continue
            cells = np.unique(groups * basis.shape[1] + basis.indices, return_inverse=True)[1]
            directions = sparse.csr_array((basis.data, cells, basis.indptr))
            shares = np.bincount(cells, basis.data**2)
            # The other swept categories leave fewer rows to bear this one's leverage.
            others = self.rank - np.count_nonzero(np.bincount(basis.indices))
            power = -0.5 * len(groups) / (len(groups) - others)
            gain = (np.where(shares > 1 - EXACT_FIT, 1.0, 1 - shares) ** power - 1) * inverse(
                shares
            )
            values = values + directions @ (gain * (directions.T @ values).T).T
        return values

    def spans(self, groups: Indices) -> bool:
        """Whether swept effects fit the mean of every cluster."""
        return any(_is_nested(basis.indices, groups) for basis in self.bases)

    def count_exact(self, groups: Indices) -> int:
        """The most swept levels of one category that each lie inside one cluster."""
        return max((_count_inside(basis.indices, groups) for basis in self.bases), default=0)

    def nested_rank(self, groups: Indices) -> int:
        """The rank of the categories whose every level lies inside one cluster."""
        nested = [own for own in self.codes if _is_nested(own, groups)]
        return Levels(nested, [int(own.max()) + 1 for own in nested]).rank if nested else 0


def _count_inside(codes: Indices, groups: Indices) -> int:
    one = np.zeros(codes.max() + 1, np.intp)
    one[codes] = groups
    strays = np.bincount(codes, one[codes] != groups)
    return int(np.count_nonzero(np.bincount(codes)) - np.count_nonzero(strays))


def _is_nested(codes: Indices, groups: Indices) -> bool:
    return bool(_count_inside(codes, groups) == np.count_nonzero(np.bincount(codes)))


NONE = Absorbed()
