"""Products with a stack, whose column c is row ``slots[c]`` of F, in class ``classes[c]``."""

import numpy as np

from sparsefit.solver.arrays import Floats, Indices
from sparsefit.solver.kernels.compiler import entry_point


@entry_point
def add_predictors(F: Floats, slots: Indices, classes: Indices, beta: Floats, eta: Floats) -> None:
    for c in range(len(slots)):
        b, j, k = beta[c], slots[c], classes[c]
        if b != 0.0:
            for i in range(F.shape[1]):
                eta[k, i] += b * F[j, i]


@entry_point
def correlate(F: Floats, slots: Indices, classes: Indices, theta: Floats) -> Floats:
    g = np.empty(len(slots))
    for c in range(len(slots)):
        total, j, k = 0.0, slots[c], classes[c]
        for i in range(F.shape[1]):
            total += F[j, i] * theta[k, i]
        g[c] = total
    return g


@entry_point
def weigh(F: Floats, slots: Indices, classes: Indices, W: Floats, start: int, stop: int) -> Floats:
    """A stretch of each coefficient's feature, times its class's row of W."""
    out, first = np.empty((len(slots), stop - start)), np.uint64(start)
    for c in range(len(slots)):
        j, k = slots[c], classes[c]
        for i in range(np.uint64(stop - start)):
            out[c, i] = F[j, first + i] * W[k, first + i]
    return out
