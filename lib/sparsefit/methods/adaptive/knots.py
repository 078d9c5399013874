"""Where a weighted lasso path bends, so that a criterion can be minimised exactly.

Between two knots the selected set is fixed and the RSS falls with alpha. The best point of the
whole path is therefore a knot, which a grid would miss.
"""

import numpy as np

from sparsefit.solver.arrays import Floats
from sparsefit.solver.kernels.compiler import entry_point, kernel
from sparsefit.solver.kernels.vectors import count_nonzero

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
def crossing(level: float, slope: float, pull: float, weight: float) -> float:
    """The alpha at which a term enters or leaves, or zero if it never does.

    ``level + alpha * slope`` is its coefficient if it is selected, and otherwise its correlation.
    """
    if pull != 0:
        return -level / slope if pull * slope > 0 else 0.0
    room = weight - np.sign(level) * slope
    return abs(level) / room if room > 0 else 0.0


@entry_point
def find_knots(gram: Floats, xy: Floats, yy: float, weights: Floats) -> tuple[Floats, ...]:
    """Return alpha, RSS / n and the coefficients just above each knot, down to alpha = 0.

    The columns of finite weight must be independent.
    """
    p, most = len(xy), 8 * len(xy) + 1
    A, slope, pull = np.empty((p + 1, p + 1)), np.empty(p), np.zeros(p)  # pull: sign * weight
    for i in range(p):
        A[i, p] = A[p, i] = xy[i]
        for j in range(p):
            A[i, j] = gram[i, j]
    A[p, p] = yy
    alphas, mean_squares, coefs = np.empty(most), np.empty(most), np.empty((most, p))
    for k in range(most):
        alpha, event = 0.0, 0
        for j in range(p):
            slope[j] = 0.0
            for i in range(p):
                slope[j] += A[j, i] * pull[i]
            candidate = crossing(A[j, p], slope[j], pull[j], weights[j]) * JUST_ABOVE
            if candidate > alpha:
                alpha, event = candidate, j
        alphas[k], mean_squares[k] = alpha, A[p, p]
        for j in range(p):
            coefs[k, j] = A[j, p] + alpha * slope[j] if pull[j] != 0 else 0.0
            mean_squares[k] -= alpha**2 * pull[j] * slope[j]
        if alpha == 0:
            break
        entering = pull[event] == 0
        pull[event] = np.sign(A[event, p]) * weights[event] if entering else 0.0
        sweep(A, event, entering)
    return alphas[: k + 1], mean_squares[: k + 1], coefs[: k + 1]


@entry_point
def best_knot(gram: Floats, first: Floats, rss: float, n: int, cap: float) -> tuple[Floats, float]:
    """Return the adaptive lasso's coefficients and lambda at the least BIC with lambda <= cap.

    ``gram`` is X'X, and ``first`` and ``rss`` come from least squares.
    """
    p = len(first)
    xy, weights, yy = np.zeros(p), np.empty(p), rss
    for i in range(p):
        for j in range(p):
            xy[i] += gram[i, j] * first[j]
        weights[i], yy = 1 / abs(first[i]), yy + first[i] * xy[i]
    halves, sums, coefs = find_knots(gram, xy, yy, weights)  # sums, not means: alpha is lambda / 2
    best, least = len(sums) - 1, np.inf
    for k in range(len(sums)):
        bic = n * np.log(sums[k]) + np.log(n) * count_nonzero(coefs[k])
        if 2 * halves[k] <= cap and bic < least:
            best, least = k, bic
    return coefs[best], 2 * halves[best]
