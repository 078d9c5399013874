"""Where a weighted lasso path bends, so that a criterion can be minimised exactly.

Between two knots the selected set is fixed and the RSS falls with alpha. The best point of the
whole path is therefore a knot, which a grid would miss.
"""

import numpy as np

from sparsefit.solver.arrays import Floats
from sparsefit.solver.kernels.compiler import entry_point, kernel

#: At this multiple of a knot, rounding cannot let the next term in.
JUST_ABOVE = 1 + 1e-9


@kernel
def sweep(A: Floats, k: int, entering: bool) -> None:
    """Regress every other variable of the symmetric matrix A on variable k, or undo that."""
    pivot, direction = A[k, k], 1.0 if entering else -1.0
    for i in range(len(A)):
        if i != k:
            slope = A[i, k] / pivot
            for j in range(len(A)):
                A[i, j] -= slope * A[k, j]
            A[i, k] = direction * slope
    for j in range(len(A)):
        A[k, j] = A[j, k]
    A[k, k] = -1.0 / pivot


@kernel
def crossing(level: float, slope: float, signed: float, weight: float) -> float:
    """The alpha at which a term enters or leaves, or zero if it never does.

    ``level + alpha * slope`` is its coefficient if it is selected, and otherwise its correlation.
    """
    if signed != 0:
        return -level / slope if signed * slope > 0 else 0.0
    room = weight - np.sign(level) * slope
    return abs(level) / room if room > 0 else 0.0


@entry_point
def find_knots(gram: Floats, xy: Floats, weights: Floats) -> Floats:
    """Return the alpha just above each knot, in decreasing order, for independent columns."""
    p, most = len(xy), 8 * len(xy) + 1
    A, signed = np.empty((p + 1, p + 1)), np.zeros(p)  # A selected term's weight, with its sign.
    for i in range(p):
        A[i, p] = A[p, i] = xy[i]
        for j in range(p):
            A[i, j] = gram[i, j]
    A[p, p], alphas = 0.0, np.empty(most)
    for k in range(most):
        alpha, event = 0.0, 0
        for j in range(p):
            slope = 0.0
            for i in range(p):
                slope += A[j, i] * signed[i]
            candidate = crossing(A[j, p], slope, signed[j], weights[j]) * JUST_ABOVE
            if candidate > alpha:
                alpha, event = candidate, j
        if alpha == 0:
            return alphas[:k]
        alphas[k], entering = alpha, signed[event] == 0
        signed[event] = np.sign(A[event, p]) * weights[event] if entering else 0.0
        sweep(A, event, entering)
    return alphas
