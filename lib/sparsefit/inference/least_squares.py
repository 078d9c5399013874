"""Least squares on the full model, for designs of any rank. Arrays in, arrays out."""

import numpy as np
from scipy.linalg import lapack

from sparsefit.inference.linear_fit import LinearFit

#: With columns of unit length, a direction shorter than this counts as an exact dependence. It is
#: the tolerance of R's ``lm``, and lies above the rounding of data stored to eight digits.
RANK_TOLERANCE = 1e-7

#: A larger share in an exact dependence is never put down to rounding.
MAX_NULL_SHARE = 1e-4

#: The normal equations lose about log10(variance inflation) digits; past this the SVD takes over.
MAX_INFLATION = 1e5


class LeastSquares(LinearFit):
    """The least-squares fit of ``y`` on ``X``, with what robust inference needs.

    With ``intercept=True`` the intercept is the last term. Where the design lacks full rank,
    ``coef`` is one of the solutions and ``identified`` marks the terms on which all of them agree.
    """

    def __init__(self, X: np.ndarray, y: np.ndarray, intercept: bool = False) -> None:
        self.X, self.y, self.intercept, self.n = X, y, intercept, len(y)
        self._means: np.ndarray | None
        design, self._means = centred_with_constant(X) if intercept else (X, None)
        self.gram = design.T @ design
        self._root, self._null, self._rounding = _inverse_root(design, self.gram)
        self.rank = self._root.shape[1]
        # Columns are kept contiguous, because every variance is a sum down the rows.
        basis = (self._root.T @ design.T).T
        y_mean = y[0] + (y - y[0]).mean() if intercept else 0.0
        residuals = y - y_mean
        coordinates = residuals @ basis
        residuals -= basis @ coordinates
        root = self._root
        if self._means is not None:  # centring moved the intercept, and nothing else
            root = np.vstack([root[:-1], root[-1] - self._means @ root])
        coef = root @ coordinates
        if intercept:
            coef[-1] += y_mean
        known = self.estimable(np.eye(len(coef))) if self._null.size else np.ones(len(coef), bool)
        super().__init__(coef, (root @ basis.T).T, known, residuals, basis)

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


def stable_inverse_root(gram: np.ndarray) -> np.ndarray | None:
    """Return R with R R' the inverse of ``gram``, or None if that would lose too many digits."""
    if not len(gram):
        return gram
    factor, failed = lapack.dpotrf(gram)
    if failed:
        return None
    root = lapack.dtrtri(factor)[0]
    inflation = np.vecdot(root, root) * gram.diagonal()
    return root if inflation.max() < MAX_INFLATION else None


def _inverse_root(design: np.ndarray, gram: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """Return R with ``design @ R`` orthonormal, the null space, and a bound on its rounding."""
    n, p = design.shape
    root = stable_inverse_root(gram)
    if root is not None:
        return root, np.empty((p, 0)), 0.0
    lengths = _lengths(gram)
    _, singular, directions = np.linalg.svd(design / lengths, full_matrices=n < p)
    rank = np.count_nonzero(singular > RANK_TOLERANCE * singular[0])
    rounding = 10 * max(singular[rank:].max(initial=0), 1e-14 * singular[0])
    directions = directions.T / lengths[:, None]
    return directions[:, :rank] / singular[:rank], directions[:, rank:], rounding
