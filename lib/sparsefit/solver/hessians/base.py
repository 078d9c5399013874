"""What Newton's method asks of a Hessian H, and the diagonal one of a sum over rows."""

from typing import Any

import numpy as np

from sparsefit.solver.arrays import Floats, Matrix
from sparsefit.solver.quadratic import WeightedQuadratic
from sparsefit.solver.rank import whitener


class Hessian:
    """``H = diag(diagonal)``. In a subclass the diagonal is only an upper bound on H."""

    def __init__(self, diagonal: Floats) -> None:
        self.diagonal = diagonal

    def times(self, v: Floats) -> Floats:
        return self.diagonal * v

    def root(self, rows: Floats) -> Floats:
        """Rows whose plain products are those of the given ones under H."""
        return rows * np.sqrt(self.diagonal)

    def whitener(self, free: Matrix) -> Floats:
        """T with ``T.T @ T`` an inverse of ``free @ H @ free.T``."""
        return whitener(free, self.diagonal)

    def leverage(self, free: Matrix) -> Floats:
        """Twice the pseudo-observations that Firth's method adds to a fit on these columns."""
        basis = self.whitener(free) @ free
        return self.diagonal * np.vecdot(basis.T, basis.T)

    def quadratic(self, free: Matrix, block: Matrix) -> Any:
        """A model for a block of columns, yet to cover it, with the free columns profiled out."""
        return WeightedQuadratic(self.diagonal, free, block.shape[0])
