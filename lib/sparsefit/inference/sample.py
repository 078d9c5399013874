"""What a fit keeps of its data, and the estimates of all terms that its intervals come from."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sparsefit.data.moments import Moments, rows_with
from sparsefit.data.rows import Rows, read_groups
from sparsefit.data.standardized import Settings
from sparsefit.inference.high_dimensional import high_dimensional_fit
from sparsefit.inference.least_squares import LeastSquares
from sparsefit.inference.linear_fit import Intervals, LinearFit, t_intervals
from sparsefit.options import require_memory
from sparsefit.solver.arrays import Indices, lazy

#: Least squares is trusted while it keeps half of the rows, or this many, as residual degrees of
#: freedom. Past that its variance, which grows as n / (n - p), swamps the estimates.
SPARE_ROWS = 100

#: So few terms are no high-dimensional problem, however few the rows: sparsity would be a guess.
FEW_TERMS = 20


class FullModel(NamedTuple):
    """Estimates of all terms, and the method that gave them."""

    fit: LinearFit
    method: str


def is_crowded(n: float, p: int) -> bool:
    """Tell whether p terms are too many for least squares on n rows."""
    return p > n / 2 and n - p < SPARE_ROWS


@dataclass
class Sample:
    """The rows of a fit, which must be a copy that the caller cannot change."""

    rows: Rows
    settings: Settings
    groups: np.ndarray | None
    index: pd.Index | None  #: X's, if it had one

    @lazy
    def observations(self) -> Indices:
        """The row behind each observation. Frequencies that are whole numbers repeat rows."""
        weights, p = self.rows.weights, self.rows.schema.n_features
        count = self.rows.n_obs if self._repeats else len(self.rows.y)
        way_out = "For classical errors, fit from Moments."
        require_memory(5.0 * count * (p + 1), f"A summary of {count:,.0f} x {p:,}", way_out)
        if weights is None:
            return np.arange(len(self.rows.y))
        copies = weights if self._repeats else weights > 0
        return np.repeat(np.arange(len(weights)), copies.astype(np.intp))

    @property
    def _repeats(self) -> bool:
        weights = self.rows.weights
        return self.rows.frequencies and weights is not None and not (weights % 1).any()

    def full_model(self, method: str) -> FullModel:
        """Estimate every term: by least squares if the rows allow it, or else assuming sparsity."""
        n, (intercept, _, forced) = len(self.observations), self.settings
        rows = self.rows if self.rows.weights is None else self.rows.take(self.observations)
        X, y, p = rows.X.dense(), rows.y, len(forced)
        weights = None if rows.weights is None or self._repeats else n * rows.shares
        if method != "high_dimensional" and p < n:
            fit = LeastSquares(X, y, intercept, weights)
            terms = fit.rank - intercept
            suits = terms <= FEW_TERMS or forced.all() or not is_crowded(n, terms)
            if fit.df_resid > 0 and (method != "auto" or suits):
                return FullModel(fit, "least_squares")
        if method in ("least_squares", "paper") or n <= forced.sum() + intercept + 1:
            raise ValueError(f"{n} rows are too few for method={method!r} with {p} features.")
        wide = high_dimensional_fit(X, y, forced=forced, fit_intercept=intercept, weights=weights)
        return FullModel(wide, "high_dimensional")

    def clusters(self, groups: Any) -> Indices:
        """Return each observation's cluster, numbered from 0, from labels of any kind."""
        X = None if self.index is None else pd.DataFrame(index=self.index)
        groups = self.groups if groups is None else read_groups(groups, X, len(self.rows.y))
        if groups is None:
            raise ValueError("Cluster-robust errors need groups. Pass them to fit or to summary.")
        codes, distinct = pd.factorize(groups[self.observations])
        if len(distinct) < 2:
            raise ValueError("Cluster-robust errors need at least two groups.")
        return codes


def classical_intervals(moments: Moments, intercept: bool, level: float) -> Intervals:
    """Return full-model intervals from moments, by way of a few rows that have those moments."""
    half = np.vstack([rows_with(moments), np.zeros(len(moments.xy) + 1)])
    rows = np.vstack([half, -half]) * len(half) ** 0.5 + np.append(moments.x_mean, moments.y_mean)
    fit = LeastSquares(rows[:, :-1], rows[:, -1], intercept)
    df = moments.n_obs - fit.rank
    if df < 1 or fit.df_resid < 1:
        raise ValueError(
            f"{moments.n_obs:g} rows are too few for least squares. Fit from the rows."
        )
    std_err = fit.standard_errors("classical")[0] * math.sqrt(fit.df_resid / df)
    return t_intervals(fit.coef, std_err, np.full(len(std_err), df), level)
