"""The weighted l1 norm, ``J(beta) = sum(w * abs(beta))``."""

import math
from typing import NamedTuple

import numpy as np

from sparsefit.solver.arrays import Floats, Indices
from sparsefit.solver.kernels.cholesky import (
    Factor,
    append_slot,
    delete_slot,
    newton_direction,
    without,
)
from sparsefit.solver.kernels.compiler import kernel
from sparsefit.solver.kernels.gram import Gram, add_column, read_image
from sparsefit.solver.kernels.vectors import add_scaled, clear, count_nonzero


class Weights(NamedTuple):
    w: Floats


@kernel
def norm(J: Weights, beta: Floats) -> float:
    total = 0.0
    for j in range(len(beta)):
        total += J.w[j] * abs(beta[j]) if beta[j] != 0.0 else 0.0
    return total


@kernel
def dual_norm(J: Weights, g: Floats) -> float:
    largest = 0.0
    for j in range(len(g)):
        if abs(g[j]) > largest * J.w[j]:
            largest = abs(g[j]) / J.w[j]
    return largest


@kernel
def violators(J: Weights, g: Floats, alpha: float) -> Indices:
    """The features whose correlation is too large for the optimality conditions."""
    found, count = np.empty(len(g), np.intp), 0
    for j in range(len(g)):
        if abs(g[j]) > alpha * J.w[j]:
            found[count] = j
            count += 1
    return found[:count]


@kernel
def pattern_size(J: Weights, beta: Floats) -> int:
    return count_nonzero(beta)


@kernel
def soft_threshold(z: float, threshold: float) -> float:
    return math.copysign(abs(z) - threshold, z) if abs(z) > threshold else 0.0


@kernel
def coordinate_pass(
    J: Weights, G: Gram, xy: Floats, alpha: float, beta: Floats, image: Floats, L: float
) -> float:
    """Minimise over each coordinate in turn. Each has its own curvature, so L passes through."""
    for j in range(len(beta)):
        z = xy[j] - read_image(G, j, image) + G.diagonal[j] * beta[j]
        shrunk = soft_threshold(z, alpha * J.w[j])
        if (shrunk != 0.0 or beta[j] != 0.0) and G.diagonal[j] > 0.0:
            delta = shrunk / G.diagonal[j] - beta[j]
            if abs(delta) > 1e-13 * abs(beta[j]):  # Rounding noise is not worth a column.
                beta[j] += delta
                add_column(G, j, delta, image)
    return L


@kernel
def newton_on_support(
    J: Weights, G: Gram, g: Floats, alpha: float, beta: Floats, spare: Floats, factor: Factor
) -> None:
    """Minimise with the signs held fixed, dropping each coefficient that reaches zero."""
    support = factor_support(G, beta, spare, factor)
    b, slope = np.empty(len(support)), np.empty(len(support))
    for s, j in enumerate(support):
        b[s], slope[s] = beta[j], g[j] - math.copysign(alpha * J.w[j], beta[j])
    while True:
        d = newton_direction(factor.R, slope)
        t, blocking = 1.0, -1
        for s in range(len(b)):
            if b[s] * (b[s] + t * d[s]) < 0.0:
                t, blocking = -b[s] / d[s], s
        add_scaled(t, d, b)
        if blocking < 0:
            break
        add_scaled(-t, slope, slope)
        delete_slot(factor, blocking)
        b, slope = without(b, blocking), without(slope, blocking)
    for j in support:
        beta[j] = b[factor.slot[j]] if factor.slot[j] >= 0 else 0.0


@kernel
def factor_support(G: Gram, beta: Floats, spare: Floats, factor: Factor) -> Indices:
    """Give each non-zero coefficient a slot in the factor. Returns the feature in each slot."""
    for j in range(len(beta) - 1, -1, -1):
        if factor.slot[j] >= 0 and beta[j] == 0.0:
            delete_slot(factor, factor.slot[j])
    support = np.empty(count_nonzero(beta), np.intp)
    for j in range(len(beta)):
        if factor.slot[j] >= 0:
            support[factor.slot[j]] = j
    products = np.empty(len(support))
    for j in range(len(beta)):
        if factor.slot[j] < 0 and beta[j] != 0.0:
            k = factor.size[0]
            support[k], factor.slot[j] = j, k
            clear(spare)
            add_column(G, j, 1.0, spare)
            for s in range(k + 1):
                products[s] = read_image(G, support[s], spare)
            append_slot(factor, products)
    return support
