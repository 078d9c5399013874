"""What a fit keeps of its data, and the estimates of all terms that its intervals come from."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from sparsefit.data.moments import Moments
from sparsefit.data.rows import Data, check_aligned
from sparsefit.data.tables import one_column
from sparsefit.inference.high_dimensional import high_dimensional_fit
from sparsefit.inference.least_squares import LeastSquares
from sparsefit.inference.linear_fit import Intervals, LinearFit, t_intervals
from sparsefit.methods.adaptive.first_stage import ROUNDING, is_crowded
from sparsefit.options import require_memory
from sparsefit.solver.arrays import Floats, Indices, Mask

#: So few terms are no high-dimensional problem, however few the rows: sparsity would be a guess.
FEW_TERMS = 20


class FullModel(NamedTuple):
    """Estimates of all terms, and the method that gave them."""

    fit: LinearFit
    method: str


@dataclass(frozen=True)
class Sample:
    """The rows of a fit. Whole-number weights repeat rows; others are sampling weights."""

    data: Data
    groups: Any
    intercept: bool
    forced: Mask
    index: pd.Index | None = None  #: X's, if it had one

    @classmethod
    def copied(cls, data: Data, groups: Any, intercept: bool, forced: Mask) -> "Sample":
        """Keep a copy, so that the summary stays true if the caller's table changes."""
        X = data.X.copy(order="K") if isinstance(data.X, np.ndarray) else data.X.copy()
        return cls(
            replace(data, X=X), None if groups is None else np.array(groups), intercept, forced
        )

    @cached_property
    def _repeats(self) -> bool:
        return self.data.weights is not None and not (self.data.weights % 1).any()

    @cached_property
    def rows(self) -> Indices:
        """The row of the data behind each observation."""
        weights, p = self.data.weights, self.data.n_features
        count = self.data.n if self._repeats else len(self.data.y)
        way_out = "For classical errors, fit from Moments."
        require_memory(5.0 * count * (p + 1), f"A summary of {count:,.0f} x {p:,}", way_out)
        if weights is None:
            return np.arange(len(self.data.y))
        copies = weights if self._repeats else weights > 0
        return np.repeat(np.arange(len(weights)), copies.astype(np.intp))

    def full_model(self, method: str) -> FullModel:
        """Estimate every term: by least squares if the rows allow it, or else assuming sparsity."""
        (X, y, intercept), p = self._regression(), self.data.n_features
        n = len(y)
        if method != "high_dimensional" and p < n:
            fit = LeastSquares(X, y, intercept)
            if fit.df_resid > 0 and (method != "auto" or self._suits(fit)):
                return FullModel(fit, "least_squares")
        if method in ("least_squares", "paper") or n <= self.forced.sum() + self.intercept + 1:
            raise ValueError(f"{n} rows are too few for method={method!r} with {p} features.")
        forced = np.append(self.forced, np.ones(X.shape[1] - p, dtype=bool))
        wide = high_dimensional_fit(X, y, forced=forced, fit_intercept=intercept)
        return FullModel(wide, "high_dimensional")

    def _suits(self, fit: LeastSquares) -> bool:
        p = fit.rank - self.intercept
        return p <= FEW_TERMS or all(self.forced) or not is_crowded(fit.n, p)

    def _regression(self) -> tuple[Floats, Floats, bool]:
        """Return an unweighted regression with the same terms, and whether to add an intercept."""
        rows, data = self.rows, self.data
        data = data if data.weights is None else data.take(rows)
        X = data.X.toarray() if sparse.issparse(data.X) else data.X
        y = data.y if data.offset is None else data.y - data.offset
        if data.weights is None or self._repeats:
            return X, y, self.intercept
        root = np.sqrt(data.weights)
        X = np.c_[X, np.ones(len(X))] if self.intercept else X
        return X * root[:, None], y * root, False

    def clusters(self, groups: Any) -> Indices:
        """Return each observation's cluster, numbered from 0, from labels of any kind."""
        if self.index is not None:
            check_aligned(pd.DataFrame(index=self.index), groups=groups)
        groups = self.groups if groups is None else groups
        if groups is None:
            raise ValueError("Cluster-robust errors need groups. Pass them to fit or to summary.")
        labels = np.asarray(one_column(groups, "groups", len(self.data.y)))
        codes, distinct = pd.factorize(labels[self.rows])
        if (codes < 0).any():
            raise ValueError(f"groups contains NaN (missing values) in {np.sum(codes < 0)} row(s).")
        if len(distinct) < 2:
            raise ValueError("Cluster-robust errors need at least two groups.")
        return codes


def classical_intervals(moments: Moments, intercept: bool, level: float) -> Intervals:
    """Return full-model intervals from moments, by way of a few rows that have those moments."""
    joint = np.block([[moments.xx, moments.xy[:, None]], [moments.xy, moments.yy]]) / moments.n
    sd = np.sqrt(joint.diagonal())
    unit = np.where(sd > 0, sd, 1.0)
    values, vectors = np.linalg.eigh(joint / np.outer(unit, unit))
    values[values < ROUNDING * values[-1]] = 0
    half = (vectors * np.sqrt(len(sd) * values)).T * sd
    rows = np.vstack([half, -half]) + np.append(moments.x_mean, moments.y_mean)
    fit = LeastSquares(rows[:, :-1], rows[:, -1], intercept)
    df = moments.n - fit.rank
    if df < 1 or fit.df_resid < 1:
        raise ValueError(f"{moments.n:g} rows are too few for least squares. Fit from the rows.")
    std_err = fit.standard_errors("classical")[0] * math.sqrt(fit.df_resid / df)
    return t_intervals(fit.coef, std_err, np.full(len(std_err), df), level)
