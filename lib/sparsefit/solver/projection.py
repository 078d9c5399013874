"""Unpenalised columns: projecting them out, and fitting them alone."""

import numpy as np

from sparsefit.solver.arrays import Floats
from sparsefit.solver.families import Family

# Standardised columns that are dependent up to this much differ by rounding alone.
RANK_TOLERANCE = 1e-9


def whitener(free: Floats, weights: Floats) -> Floats:
    """T such that the rows of ``T @ free`` are an orthonormal basis, in the weighted product."""
    if len(free) <= 1:
        square = (free * free).dot(weights)[None]
        return square**-0.5 if len(free) and square[0, 0] > 0 else square[:0]
    _, singular, directions = np.linalg.svd((free * np.sqrt(weights)).T, full_matrices=False)
    kept = singular > RANK_TOLERANCE * singular[0]
    return directions[kept] / singular[kept, None]


def fit_free(
    family: Family, free: Floats, y: Floats, weights: Floats, offset: Floats
) -> tuple[Floats, Floats]:
    """Maximum likelihood on the free columns: coefficients of least norm, and linear predictor.

    Where the data are separable the likelihood has no maximum. Newton's method then stops,
    with finite coefficients, once a step gains nothing that matters.
    """
    if not len(free):
        return np.empty(0), offset
    T = whitener(free, weights)
    level = family.link(float(weights @ y)) - weights @ offset
    gamma = T.T @ (T @ (free @ weights)) * level
    eta = offset + gamma @ free
    losses, residual, variance = family.expand(y, eta)
    negligible = 1e-13 * (weights @ losses)
    for _ in range(100):
        T = whitener(free, weights * variance)
        slope = T @ (free @ (weights * residual))
        step, loss = T.T @ slope, weights @ losses
        for _ in range(50):
            losses, residual, variance = family.expand(y, eta + step @ free)
            if weights @ losses <= loss + negligible:
                break
            step = step / 2
        gamma, eta = gamma + step, eta + step @ free
        if slope @ slope <= negligible:
            break
    return gamma, eta
