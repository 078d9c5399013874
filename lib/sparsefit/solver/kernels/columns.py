"""Column statistics in one pass over X."""

import numpy as np

from sparsefit.solver.arrays import Floats
from sparsefit.solver.kernels.compiler import entry_point


@entry_point
def first_two_moments(A: Floats, w: Floats, transposed: bool) -> Floats:
    """``w @ X`` and ``w @ X**2``, where the C-ordered array A is X or its transpose."""
    sums = np.zeros((2, A.shape[0] if transposed else A.shape[1]))
    first, second = sums[0], sums[1]
    for k in range(len(A)):
        line = A[k]
        if transposed:
            total = square = 0.0
            for i in range(len(line)):
                total += w[i] * line[i]
                square += w[i] * line[i] * line[i]
            first[k], second[k] = total, square
        else:
            weight = w[k]
            for j in range(len(line)):
                first[j] += weight * line[j]
                second[j] += weight * line[j] * line[j]
    return sums
