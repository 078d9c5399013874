"""A Cholesky factor that follows the pattern as it changes, at O(k^2) a change."""

import math
from typing import NamedTuple

import numpy as np

from sparsefit.solver.arrays import Floats, Indices
from sparsefit.solver.kernels.compiler import kernel
from sparsefit.solver.kernels.vectors import add_scaled, assign, dot

# With this ridge a singular pattern gives a very long step along a null direction,
# which the line search cuts short where the pattern becomes simpler.
RIDGE = 1e-12


class Factor(NamedTuple):
    """``R'R = D'GD``. Feature j enters column ``slot[j]`` of D with ``sign[j]``; -1 is no slot."""

    R: Floats
    size: Indices  # One number, in an array so that kernels can change it.
    slot: Indices
    sign: Floats


@kernel
def reset(factor: Factor) -> None:
    factor.size[0] = 0
    for j in range(len(factor.slot)):
        factor.slot[j] = -1


@kernel
def solve_lower(R: Floats, x: Floats) -> None:
    """Overwrite x with the solution z of ``R'z = x``."""
    for i in range(len(x)):
        x[i] /= R[i, i]
        add_scaled(-x[i], R[i, i + 1 :], x[i + 1 :])


@kernel
def newton_direction(R: Floats, slope: Floats) -> Floats:
    """The solution d of ``R'R d = slope``."""
    d = np.empty(len(slope))
    assign(slope, d)
    solve_lower(R, d)
    for i in range(len(d) - 1, -1, -1):
        d[i] = (d[i] - dot(d[i + 1 :], R[i, i + 1 :])) / R[i, i]
    return d


@kernel
def append_slot(factor: Factor, products: Floats) -> None:
    """Add a last column to D, given its products with every column, itself last."""
    R, k = factor.R, factor.size[0]
    z = products[:k]
    solve_lower(R, z)
    for i in range(k):
        R[i, k] = z[i]
    R[k, k] = math.sqrt(max(products[k] - dot(z, z), 0.0) + RIDGE * abs(products[k]) + 1e-300)
    factor.size[0] = k + 1


@kernel
def delete_slot(factor: Factor, s: int) -> None:
    """Remove column s of D, and make R triangular again by Givens rotations."""
    R, k = factor.R, factor.size[0] - 1
    spare = np.empty(k - s)
    for i in range(s):
        assign(R[i, s + 1 :], spare)
        assign(spare, R[i, s:k])
    assign(R[s, s + 1 :], spare)
    for i in range(s, k):
        carried, upper, lower = spare[i - s :], R[i, i:], R[i + 1, i + 1 :]
        radius = math.sqrt(carried[0] ** 2 + lower[0] ** 2)
        cos, sin = carried[0] / radius, lower[0] / radius
        for j in range(len(carried)):
            upper[j] = cos * carried[j] + sin * lower[j]
            carried[j] = cos * lower[j] - sin * carried[j]
    factor.size[0] = k
    slot = factor.slot
    for j in range(len(slot)):
        slot[j] = -1 if slot[j] == s else slot[j] - (slot[j] > s)


@kernel
def merge_slots(factor: Factor, first: int, last: int, sign: float) -> None:
    """Add ``sign`` times column ``first`` of D to the later column ``last``, and delete it."""
    for i in range(first + 1):
        factor.R[i, last] += sign * factor.R[i, first]
    for j in range(len(factor.slot)):
        if factor.slot[j] == first:
            factor.slot[j] = last
            factor.sign[j] *= sign
    delete_slot(factor, first)


@kernel
def without(x: Floats, s: int) -> Floats:
    """Close the gap that deleting slot s leaves in a vector with one entry a slot."""
    for i in range(s, len(x) - 1):
        x[i] = x[i + 1]
    return x[:-1]
