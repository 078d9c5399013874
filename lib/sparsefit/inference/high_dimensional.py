"""Intervals for every coefficient when p is near or above n. Arrays in, arrays out."""

import numpy as np

from sparsefit.inference.controls import (
    Columns,
    Controls,
    new_directions,
    unexplained,
)
from sparsefit.inference.least_squares import LeastSquares, centred_with_constant
from sparsefit.inference.linear_fit import LinearFit


def high_dimensional_fit(
    X: np.ndarray,
    y: np.ndarray,
    *,
    forced: np.ndarray | None = None,
    fit_intercept: bool = True,
    weights: np.ndarray | None = None,
) -> LinearFit:
    """Estimate each coefficient by least squares on its column and that column's `Controls`.

    This is double selection. It assumes that few columns matter for y, and that few columns or
    common factors predict each column. The terms are the columns, then the intercept if there is
    one. The intercept and the columns in the boolean mask ``forced`` are controls for every term.

    A term that its controls determine exactly, such as a duplicate or a constant, is not
    identified. With no more terms than rows, neither is any term in the design's null space.
    """
    n, p = X.shape
    forced = np.zeros(p, dtype=bool) if forced is None else forced
    terms, means = centred_with_constant(X) if fit_intercept else (X, np.zeros(p))
    fixed = np.append(forced, True) if fit_intercept else forced
    # The other terms are blind to the level of y, so taking it off only spares them rounding.
    level, root = y[0] * fit_intercept, np.ones(n) if weights is None else np.sqrt(weights)
    terms, target = terms * root[:, None], (y - level) * root
    controls = Controls(terms, target, fixed, False)
    columns = [
        _fixed_influence(terms, fixed, j, controls) if fixed[j] else _influence(j, controls)
        for j in range(p)
    ]
    if fit_intercept:  # the one term that centring would change
        columns.append(_fixed_influence(terms + np.outer(root, means), fixed, p, controls))
    influence = np.column_stack(columns)
    identified = np.count_nonzero(influence, axis=0) > 0
    if len(fixed) <= n:
        identified &= LeastSquares(X, y, fit_intercept).identified
    coef = target @ influence
    coef[p:] += level
    basis, residuals = controls.refit(controls.signals)
    return LinearFit(coef, influence, identified, residuals, basis)


def _influence(j: int, controls: Controls) -> np.ndarray:
    """Return the weights that turn y into the estimate of a penalised column's coefficient."""
    columns = controls.columns
    others = np.setdiff1d(np.union1d(controls.signals, controls.neighbours(j)), j)
    chosen = np.hstack([controls.factors_without(j), columns.X[:, others]])
    return _weights(columns.X[:, j], new_directions(columns.basis, chosen)) / columns.scales[j]


def _fixed_influence(
    terms: np.ndarray, fixed: np.ndarray, j: int, controls: Controls
) -> np.ndarray:
    """Do the same for a term that `Controls` has projected out, and whose neighbours it lacks."""
    basis = new_directions(terms[:, :0], terms[:, np.setdiff1d(np.flatnonzero(fixed), j)])
    columns, target = Columns(terms[:, ~fixed], basis), unexplained(basis, terms[:, j])
    neighbours = np.flatnonzero(~fixed)[columns.lasso_support(target)]
    chosen = terms[:, np.union1d(controls.signals, neighbours)]
    return _weights(target, new_directions(basis, chosen))


def _weights(column: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """Apply the Frisch-Waugh-Lovell theorem. A column that the basis spans gets no weights."""
    residual = unexplained(basis, column)
    return residual / (residual @ residual) if residual.any() else residual
