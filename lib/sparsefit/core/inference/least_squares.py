"""Least squares on the full model, for designs of any rank. Arrays in, arrays out."""

from functools import cached_property

import numpy as np
from scipy.linalg import lapack

from sparsefit.core.inference.least_squares_variance import Intervals, robust_errors, t_intervals

#: With columns of unit length, a direction shorter than this counts as an exact dependence. It is
#: the tolerance of R's ``lm``, and lies above the rounding of data stored to eight digits.
RANK_TOLERANCE = 1e-7

#: A term with a larger share in some exact dependence is not identified.
NULL_SHARE = 1e-5

#: The normal equations lose about log10(variance inflation) digits; past this the SVD takes over.
MAX_INFLATION = 1e5


class LeastSquares:
    """The least-squares fit of ``y`` on ``X``, with what robust inference needs.

    With ``intercept=True`` the intercept is the last term. Where the design lacks full rank,
    ``coef`` is one of the solutions and ``identified`` marks the terms on which all of them agree.
    """

    def __init__(self, X: np.ndarray, y: np.ndarray, intercept: bool = False) -> None:
        self.X, self.y, self.intercept = X, y, intercept
        self.n = len(y)
        design, shift = _centred_with_constant(X) if intercept else (X, None)
        self._design = design
        self.gram = design.T @ design
        root, null = _inverse_root(design, self.gram)
        self.rank = root.shape[1]
        self.df_resid = self.n - self.rank
        self._basis = design @ root  # orthonormal columns
        y_mean = y.mean() if intercept else 0.0
        coordinates = (y - y_mean) @ self._basis
        self.residuals = y - y_mean - self._basis @ coordinates
        self._null, self._shift = null, shift
        if shift is not None:  # undo the centring, which moved only the intercept
            root[-1] -= shift @ root[:-1]
        self._root = root
        self.coef = root @ coordinates
        if intercept:
            self.coef[-1] += y_mean

    @cached_property
    def leverage(self) -> np.ndarray:
        """The diagonal of the hat matrix."""
        return np.einsum("tj,tj->t", self._basis, self._basis)

    @cached_property
    def influence(self) -> np.ndarray:
        """The matrix, of shape (n, terms), with ``coef = influence.T @ y``."""
        return self._basis @ self._root.T

    @cached_property
    def identified(self) -> np.ndarray:
        """Whether the data determine each term."""
        if not self._null.size:
            return np.ones(len(self.coef), dtype=bool)
        return self.estimable(np.eye(len(self.coef)))

    def estimable(self, contrasts: np.ndarray) -> np.ndarray:
        """Tell whether the data determine each row of ``contrasts @ coef``."""
        if self._shift is not None:
            contrasts = contrasts - np.outer(contrasts[:, -1], np.append(self._shift, 0))
        scaled = contrasts / _lengths(self.gram)
        share = np.linalg.norm(scaled @ self._null, axis=1)
        return share <= NULL_SHARE * np.linalg.norm(scaled, axis=1)

    def standard_errors(
        self, cov_type: str = "HC3", groups: np.ndarray | None = None, hac_lags: int | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return each term's standard error (NaN if not identified) and degrees of freedom."""
        std_err, df = robust_errors(
            self.influence, self.residuals, self.leverage, self.df_resid, cov_type, groups, hac_lags
        )
        return np.where(self.identified, std_err, np.nan), df

    def intervals(
        self,
        level: float = 0.95,
        cov_type: str = "HC3",
        groups: np.ndarray | None = None,
        hac_lags: int | None = None,
    ) -> Intervals:
        """Return t intervals for every term, with NaN for those that are not identified."""
        estimate = np.where(self.identified, self.coef, np.nan)
        return t_intervals(estimate, *self.standard_errors(cov_type, groups, hac_lags), level)


def _centred_with_constant(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the centred columns followed by a column of ones, and the means."""
    design = np.ones((len(X), X.shape[1] + 1), order="F")
    columns = design[:, :-1]
    np.subtract(X, X[0], out=columns)  # first, so that a constant column becomes exactly zero
    mean = columns.mean(axis=0)
    columns -= mean
    return design, X[0] + mean


def _lengths(gram: np.ndarray) -> np.ndarray:
    lengths = np.sqrt(gram.diagonal())
    return np.where(lengths > 0, lengths, 1.0)


def _inverse_root(design: np.ndarray, gram: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return R with ``design @ R`` orthonormal, and the null space of the unit-length columns."""
    n, p = design.shape
    if p == 0:
        return gram, gram
    factor, failed = lapack.dpotrf(gram)
    if not failed:
        root = lapack.dtrtri(factor)[0]
        if (np.einsum("ij,ij->i", root, root) * gram.diagonal()).max() < MAX_INFLATION:
            return root, np.empty((p, 0))
    lengths = _lengths(gram)
    _, singular, directions = np.linalg.svd(design / lengths, full_matrices=n < p)
    rank = np.count_nonzero(singular > RANK_TOLERANCE * singular[0])
    return directions[:rank].T / singular[:rank] / lengths[:, None], directions[rank:].T
