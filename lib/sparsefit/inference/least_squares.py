"""Least squares on the full model, for designs of any rank. Arrays in, arrays out."""

from dataclasses import replace

import numpy as np
from scipy import linalg

from sparsefit.data.effects import Effects
from sparsefit.inference.absorbed import NONE, Absorbed
from sparsefit.inference.linear_fit import LinearFit
from sparsefit.solver.rank import independent, stable_inverse_root

#: A larger share in an exact dependence is never put down to rounding.
MAX_NULL_SHARE = 1e-4

#: Residuals below this share of the response are rounding error, which must not be tested against.
EXACT = 1e-11


class LeastSquares(LinearFit):
    """The least-squares fit of ``y`` on ``X``, with what robust inference needs.

    With ``intercept=True`` the intercept is the last term. Where the design lacks full rank,
    ``coef`` is one of the solutions and ``identified`` marks the terms on which all of them agree.
    Swept fixed effects take the place of the intercept, and have no terms.
    """

    predictor: np.ndarray  #: of the likelihood that this fit stands in for, if there is one
    is_conditional = False  #: whether that likelihood is given the totals of a category's levels

    def __init__(
        self,
        X: np.ndarray,
        y: np.ndarray,
        intercept: bool = False,
        weights: np.ndarray | None = None,
        absorbed: Absorbed = NONE,
    ) -> None:
        self.X, self.y, self.intercept, self.weights, self.n = X, y, intercept, weights, len(y)
        self._means: np.ndarray | None
        design, self._means = centred_with_constant(X) if intercept else (X, None)
        if absorbed.swept is not None:
            effects = Effects(absorbed.swept, np.ones(len(y)) if weights is None else weights)
            design, y, absorbed = (
                effects.within(X),
                effects.within(y),
                replace(absorbed, weights=weights),
            )
        y_mean = y[0] + (y - y[0]).mean() if intercept else 0.0
        residuals = y - y_mean
        if weights is not None:  # Residuals and influence are then those of the rescaled rows.
            design, residuals = design * np.sqrt(weights)[:, None], residuals * np.sqrt(weights)
        size = linalg.norm(residuals, check_finite=False)
        self.gram = design.T @ design
        self._root, self._null, self._rounding = _inverse_root(design, self.gram)
        self.rank = self._root.shape[1]
        # Columns are kept contiguous, because every variance is a sum down the rows.
        basis = (self._root.T @ design.T).T
        coordinates = residuals @ basis
        residuals -= basis @ coordinates
        root = self._root
        if self._means is not None:  # centring moved the intercept, and nothing else
            root = np.vstack([root[:-1], root[-1] - self._means @ root])
        coef = root @ coordinates
        if intercept:
            coef[-1] += y_mean
        known = self.estimable(np.eye(len(coef))) if self._null.size else np.ones(len(coef), bool)
        super().__init__(coef, (root @ basis.T).T, known, residuals, basis, absorbed=absorbed)
        self.drop_rounding(size)

    def drop_rounding(self, size: float) -> None:
        """If a response of this length is fitted exactly, zero what is only rounding error."""
        if linalg.norm(self.residuals, check_finite=False) <= EXACT * size:
            self.residuals[:] = 0.0
            self.coef[
                np.abs(self.coef) <= EXACT * size * np.linalg.norm(self.influence, axis=0)
            ] = 0

    def estimable(self, contrasts: np.ndarray) -> np.ndarray:
        """Tell whether the data determine each entry of ``contrasts @ coef``."""
        if self._means is not None:
            contrasts = contrasts - contrasts[:, -1:] * self._means
        # Determined means no more share in the null space than rounding can explain.
        share = np.linalg.norm(contrasts @ self._null, axis=1)
        explained = self._rounding * np.linalg.norm(contrasts @ self._root, axis=1)
        length = np.linalg.norm(contrasts / _lengths(self.gram), axis=1)
        return share <= np.minimum(explained, MAX_NULL_SHARE * length)


def centred_with_constant(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the centred columns followed by a column of ones, and what each lost."""
    design = np.ones((len(X), X.shape[1] + 1), order="F")
    columns = design[:, :-1]
    np.subtract(X, X[0], out=columns)  # first, so that a constant column becomes exactly zero
    mean = columns.mean(axis=0)
    columns -= mean
    return design, np.append(X[0] + mean, 0)


def _lengths(gram: np.ndarray) -> np.ndarray:
    lengths = np.sqrt(gram.diagonal())
    return np.where(lengths > 0, lengths, 1.0)


def _inverse_root(design: np.ndarray, gram: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """Return R with ``design @ R`` orthonormal, the null space, and a bound on its rounding."""
    n, p = design.shape
    root = stable_inverse_root(gram)
    if root is not None:
        return root, np.empty((p, 0)), 0.0
    lengths = _lengths(gram)
    _, singular, directions = np.linalg.svd(design / lengths, full_matrices=n < p)
    rank = np.count_nonzero(independent(singular**2))
    rounding = 10 * max(singular[rank:].max(initial=0), 1e-14 * singular[0])
    directions = directions.T / lengths[:, None]
    return directions[:, :rank] / singular[:rank], directions[:, rank:], rounding
