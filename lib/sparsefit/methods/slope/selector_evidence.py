"""SLOPE proposes columns, and a test of each one decides. Arrays in, arrays out."""

from typing import NamedTuple

import numpy as np
from scipy import optimize, special

from sparsefit.fitting.problem import Problem
from sparsefit.inference.controls import (
    Columns,
    Controls,
    extended,
    new_directions,
    unexplained,
)
from sparsefit.inference.multiple_testing import benjamini_hochberg
from sparsefit.inference.variances import EXACT_FIT
from sparsefit.methods.slope.sequences import lambda_sequence
from sparsefit.solver.penalties import SortedL1

#: The sign that a column's neighbours suggest gets at most this share of the test's level. The
#: rest keeps an effect of the other sign within reach, at ten times its two-sided p-value.
MAX_SIGN_SHARE = 0.95

#: Correlations below this are the rounding of an orthogonal design stored in single precision.
ORTHOGONAL = 1e-6

#: For noiseless data, SLOPE's penalty is set as if the noise were this share of y's spread.
MIN_NOISE = 1e-4

#: Below this correlation two columns share under a tenth of their variance, and are not rivals.
MIN_RIVAL_CORRELATION = 0.3

#: A longer list of rivals would not fit in a table.
MAX_RIVALS = 10


class ColumnTest(NamedTuple):
    """The test of one column. Its statistic is NaN if its controls determine it exactly."""

    estimate: float
    statistic: float
    p_value: float
    neighbours: np.ndarray


class Evidence:
    """What the data say about each column. A test is run once, whatever levels are asked for."""

    def __init__(
        self,
        controls: Controls,
        sigma: float | None = None,
        standardize: bool = True,
        tol: float = 1e-6,
    ) -> None:
        self.controls, self.columns = controls, controls.columns
        self.standardize, self.tol = standardize, tol
        self.sigma_is_known = sigma is not None
        self.sigma = controls.noise_level() if sigma is None else sigma
        self._tests: dict[int, ColumnTest] = {}

    def select(self, q: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the mask of proposals, every column's p-value, and the mask of discoveries."""
        controls, usable = self.controls, self.columns.usable
        proposed = self._slope_support(self.columns, controls.y, q)
        if controls.adjusted is not self.columns:  # common factors hide signals from the first fit
            proposed |= self._slope_support(controls.adjusted, controls.adjusted_y, q)
        pvalues = np.ones(len(usable))
        pvalues[proposed] = [self.test(j).p_value for j in np.flatnonzero(proposed).tolist()]
        confirmed = np.zeros_like(usable)
        confirmed[usable] = benjamini_hochberg(pvalues[usable], q)
        return proposed, pvalues, confirmed

    def test(self, j: int) -> ColumnTest:
        """Test that column j adds nothing to the other columns."""
        if j not in self._tests:
            exact = self.sigma_is_known and (np.abs(self._correlations(j)) < ORTHOGONAL).all()
            self._tests[j] = self._z_test(j) if exact else self._conditional_test(j)
        return self._tests[j]

    def rivals(self, j: int, cutoff: float) -> np.ndarray:
        """Return the columns that the data cannot tell from column j, the most correlated first.

        They are its neighbours, and any correlated column that alone would leave column j with a
        p-value above ``cutoff``.
        """
        columns, y = self.columns, self.controls.y
        rho, r = self._correlations(j), y @ columns.X / np.sqrt(columns.n * (y @ y))
        explained = (r[j] - rho * r) ** 2
        available = (1 - rho**2) * (1 - r**2)
        critical = special.betainccinv(0.5, max(columns.df - 2, 1) / 2, min(cutoff, 1))
        alike = np.abs(rho) > max(MIN_RIVAL_CORRELATION, columns.chance / np.sqrt(columns.df))
        found = np.flatnonzero(alike & (explained <= critical * available + ORTHOGONAL**2))
        found = np.union1d(found, self.test(j).neighbours)
        return found[np.argsort(-np.abs(rho[found]).round(12), kind="stable")][:MAX_RIVALS]

    def _slope_support(self, columns: Columns, y: np.ndarray, q: float) -> np.ndarray:
        """Solve SLOPE at the level of the orthogonal theorem."""
        if not (y.any() and columns.usable.any()):
            return np.zeros_like(columns.usable)
        lam = lambda_sequence("bh", int(columns.usable.sum()), q=q)
        lam = np.pad(lam, (0, len(columns.usable) - len(lam)), "edge")  # for the zero columns
        if self.standardize:
            design = columns.design(y)
        else:
            spreads = np.where(columns.usable, self.columns.scales, 0.0)
            relative = spreads / np.sqrt(spreads @ spreads / columns.usable.sum())
            design = columns.design(y, relative)
        floor = 0.0 if self.sigma_is_known else MIN_NOISE * np.sqrt(y @ y / columns.n)
        alpha = max(self.sigma, floor) / np.sqrt(columns.n)
        problem = Problem(design, SortedL1(lam), self.tol)
        return problem.coefficients(problem.solve(np.array([alpha]))) != 0

    def _correlations(self, j: int) -> np.ndarray:
        """Return the correlation of column j with each other column, and zero for itself."""
        rho = self.columns.X[:, j] @ self.columns.X / self.columns.n
        rho[j] = 0
        return rho

    def _z_test(self, j: int) -> ColumnTest:
        """No other column can leak into this one, so the known noise level is all its error."""
        slope = self.columns.X[:, j] @ self.controls.y / self.columns.n
        z = slope * np.sqrt(self.columns.n) / self.sigma
        estimate = slope / self.columns.scales[j]
        return ColumnTest(estimate, z, 2 * special.ndtr(-abs(z)), np.empty(0, dtype=int))

    def _conditional_test(self, j: int) -> ColumnTest:
        """Test the partial correlation of column j and y, given the controls of j."""
        controls, X, neighbours = self.controls, self.columns.X, self.controls.neighbours(j)
        basis = extended(self.columns.basis, controls.factors_without(j))
        near = new_directions(basis, X[:, neighbours])
        basis = extended(np.hstack([basis, near]), X[:, controls.signals_without(j)])
        x, y = unexplained(basis, X[:, j]), unexplained(basis, controls.y)
        df = len(y) - basis.shape[1] - 1
        if df < 1 or not x.any():
            return ColumnTest(np.nan, np.nan, 1.0, neighbours)
        if not y.any():
            return ColumnTest(0.0, 0.0, 1.0, neighbours)
        slope = x @ y / (x @ x)
        with np.errstate(divide="ignore"):
            t = slope * np.sqrt(df * (x @ x)) / np.linalg.norm(y - slope * x)
        two_sided = max(2 * special.stdtr(df, -abs(t)), robust_pvalue(x * y, basis))
        # An effect of column j also shows in its neighbours, which the t statistic does not use.
        hint = (X[:, j] @ near) @ (controls.y @ near) / np.sqrt((x @ x) * (y @ y) / (df + 1))
        share = 0.5 + (MAX_SIGN_SHARE - 0.5) * np.tanh(np.sign(t) * hint)
        p_value = min(two_sided / (2 * share), 1.0)
        return ColumnTest(slope / self.columns.scales[j], t, p_value, neighbours)


def robust_pvalue(products: np.ndarray, basis: np.ndarray) -> float:
    """Test by random signs that products of residuals on a basis have a mean of zero.

    A row's residuals are too small by its leverage, so the statistic is deflated as in HC2.
    """
    room = np.maximum(1 - np.einsum("ij,ij->i", basis, basis), EXACT_FIT)
    products = products / (np.abs(products).max() or 1.0)
    deflation = np.sqrt(products @ products / max(products @ (products / room), 1e-300))
    return 2 * special.ndtr(deflation * special.ndtri(sign_flip_pvalue(products) / 2))


def sign_flip_pvalue(terms: np.ndarray) -> float:
    """Return the chance that random signs give the terms a sum as far from zero as theirs.

    Unlike a t test, this is not swayed by a few extreme rows or by unequal variances. It is
    computed by the saddlepoint approximation, which stays accurate far into the tail.
    """
    sizes = np.abs(terms) / max(np.linalg.norm(terms), np.finfo(float).tiny)
    total = abs(np.sign(terms) @ sizes)
    if total < 1:  # the approximation is singular at the centre, where accuracy is of no use
        return 2 * special.ndtr(-total)
    sizes = sizes[sizes > 1e-6]  # smaller ones are rounding, and would pass for evidence
    if total >= sizes.sum() - sizes.min():  # only equal signs reach so far
        return 0.5 ** (len(sizes) - 1)
    tilt = optimize.brentq(lambda s: sizes @ np.tanh(s * sizes) - total, total / 2, 1 / sizes.min())
    cumulant = np.sum(np.logaddexp(tilt * sizes, -tilt * sizes) - np.log(2))
    w = np.sqrt(2 * (tilt * total - cumulant))
    v = tilt * np.sqrt(sizes**2 @ (1 - np.tanh(tilt * sizes) ** 2))
    return 2 * special.ndtr(-w - np.log(v / w) / w)
