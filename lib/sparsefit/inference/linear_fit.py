"""Intervals and tests from any fit that is linear in the errors. Arrays in, arrays out."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special

from sparsefit.inference.robust import ClusterSandwich, Sandwich
from sparsefit.inference.serial import whiten
from sparsefit.inference.variances import NAMED, covariance_root, sum_of_squares
from sparsefit.solver.arrays import Floats, Indices, Mask, lazy
from sparsefit.solver.rank import whitener

#: The defaults for independent rows, for clusters and for time series.
SANDWICHES = ("robust", "cluster-robust", "serial-robust")
COV_TYPES = (*SANDWICHES, "model-based", *NAMED)


class Errors(NamedTuple):
    """A kind of standard error, with the clusters (coded 0 to G - 1) or lags that it needs."""

    cov_type: str = "robust"
    groups: Indices | None = None
    hac_lags: int | None = None


class Intervals(NamedTuple):
    """Estimates with their standard errors, degrees of freedom, tests of zero and intervals."""

    estimate: Floats
    std_err: Floats
    df: Floats
    p_value: Floats
    ci_low: Floats
    ci_high: Floats


class WaldTest(NamedTuple):
    """An F test."""

    statistic: float
    df_num: int
    df_denom: float
    p_value: float


@dataclass(eq=False)
class LinearFit:
    """Estimates whose errors are ``influence.T @ errors``, with stand-ins for those errors.

    Every model and method differs only in how it fills these fields.
    """

    coef: Floats  #: (terms,), finite even where not identified
    influence: Floats  #: (n, terms)
    identified: Mask  #: (terms,), whether the data determine each term
    residuals: Floats  #: (n,)
    basis: Floats  #: (n, rank), orthonormal columns: the span that the residuals are clear of
    #: the classical size of the errors and its df, if the residuals are not what gives them
    noise: tuple[float, float] | None = None

    @property
    def df_resid(self) -> int:
        """The residual degrees of freedom."""
        return self.basis.shape[0] - self.basis.shape[1]

    def estimable(self, contrasts: Floats) -> Mask:
        """Tell whether the data determine each entry of ``contrasts @ coef``."""
        return np.count_nonzero(contrasts[:, ~self.identified], axis=1) == 0

    def combined(self, contrasts: Floats) -> "LinearFit":
        """Return the fit whose terms are ``contrasts @ coef``."""
        estimates = contrasts @ self.coef, (contrasts @ self.influence.T).T
        return LinearFit(
            *estimates, self.estimable(contrasts), self.residuals, self.basis, self.noise
        )

    def standard_errors(self, errors: Errors) -> tuple[Floats, Floats]:
        """Return standard errors (NaN if not identified) and their degrees of freedom."""
        sizes = np.abs(self.influence).max(axis=0, initial=0) + 1e-300
        influence = self.influence / sizes  # Squares in the user's units may underflow.
        if errors.cov_type in SANDWICHES:
            variance, df = self._robust_variances(influence, errors)[:2]
        else:
            root, df = self._named_root(influence, errors)
            variance = sum_of_squares(root)
        return np.where(self.identified, self._unit * sizes * np.sqrt(variance), np.nan), df

    def intervals(self, level: float, errors: Errors) -> Intervals:
        """Return t intervals for every term, with NaN for those that are not identified."""
        return t_intervals(self.coef, *self.standard_errors(errors), level)

    def wald_test(self, errors: Errors, values: Floats | float = 0.0) -> WaldTest:
        """Test that the terms equal the values. The result is NaN if the data cannot tell."""
        q, distance = len(self.coef), self.coef - values
        unknown = WaldTest(np.nan, q, np.nan, np.nan)
        if not (self.identified.all() and self.residuals.any()):
            return unknown
        if q == 1:  # The square of the t test, so that the two always agree.
            t = t_intervals(distance, *self.standard_errors(errors), 0.95)
            return WaldTest((t.estimate[0] / t.std_err[0]) ** 2, 1, t.df[0], t.p_value[0])
        mix, df = self._standardising(errors)
        # Hotelling's correction: a q by q covariance matrix is estimated from only df pieces.
        df_denom = df - q + 1 if errors.cov_type in (*SANDWICHES, "HAC", "cluster") else df
        if df_denom < 1 or len(mix) < q:
            return unknown
        square = float(np.square(mix @ distance / self._unit).sum())
        if np.isinf(df):
            return WaldTest(square / q, q, df, special.chdtrc(q, square))
        statistic = square / q * df_denom / df
        return WaldTest(statistic, q, df_denom, special.fdtrc(q, df_denom, statistic))

    @lazy
    def _unit(self) -> float:
        """The unit of y in which variances are worked out."""
        return np.abs(self.residuals).max() or 1.0

    def _standardising(self, errors: Errors) -> tuple[Floats, float]:
        """Uncorrelated combinations of the terms of unit variance, and the df of that claim."""
        mix = whitener(self.influence.T)
        if errors.cov_type in SANDWICHES:
            mix = self._sandwich(self.influence @ mix.T, errors)[0].axes() @ mix
            variance, dfs, sandwich = self._robust_variances(self.influence @ mix.T, errors)
            df = min(sandwich.joint_gain() / np.mean(1 / dfs), sandwich.df)
            return mix / np.sqrt(variance)[:, None], df
        if errors.cov_type == "HAC":
            mix = _unrelated(self.influence @ mix.T, self.residuals / self._unit, self.basis) @ mix
        root, dfs = self._named_root(self.influence @ mix.T, errors)
        return whitener(root.T) @ mix, float(1 / np.mean(1 / dfs)) if dfs[0] < np.inf else np.inf

    def _robust_variances(
        self, influence: Floats, errors: Errors
    ) -> tuple[Floats, Floats, Sandwich]:
        sandwich, spectrum_df = self._sandwich(influence, errors)
        variance, df = sandwich.variances()
        return variance, np.maximum(1 / (1 / df + 1 / spectrum_df), 1), sandwich

    def _sandwich(self, influence: Floats, errors: Errors) -> tuple[Sandwich, Floats | float]:
        """The sandwich, and the degrees of freedom of any spectrum that it rests on."""
        residuals = self.residuals / self._unit
        if errors.groups is not None:
            return ClusterSandwich(influence, residuals, self.basis, errors.groups), np.inf
        if errors.cov_type != "serial-robust":
            return Sandwich(influence, residuals, self.basis), np.inf
        influence, shocks, df = whiten(influence, residuals, self.basis)
        return Sandwich(influence, shocks, self.basis), df

    def _named_root(self, influence: Floats, errors: Errors) -> tuple[Floats, Floats]:
        if errors.cov_type in ("model-based", "classical") and self.noise is not None:
            size, df = self.noise
            return influence * (size / self._unit), np.full(influence.shape[1], df)
        root, dfs = covariance_root(influence, self.residuals / self._unit, self.basis, *errors)
        if errors.cov_type == "cluster":
            dfs = self._robust_variances(influence, errors)[1]
        elif self.noise is not None and errors.cov_type.startswith("HC"):
            dfs[:] = self.noise[1]
        return root, dfs


def _unrelated(influence: Floats, residuals: Floats, basis: Floats) -> Floats:
    """Return combinations of the terms whose scores are uncorrelated, now and one row apart.

    Prewhitening treats each column alone. On the lags of a smooth series it would undo the
    near-cancellation between their errors, and cost a joint test most of its power.
    """
    scores = covariance_root(influence, residuals, basis, "HC3")[0].T
    mix = whitener(scores)
    white = mix @ scores
    lagged = white[:, 1:] @ white[:, :-1].T
    return np.linalg.eigh(lagged + lagged.T)[1].T @ mix


def t_intervals(estimate: Floats, std_err: Floats, df: Floats, level: float) -> Intervals:
    """Return two-sided Student intervals, and p-values for a coefficient of zero.

    An estimate with no standard error is withheld.
    """
    estimate = estimate + 0 * std_err
    size = np.abs(estimate)
    statistic = size / np.maximum(std_err, 1e-100 * size + 5e-324)  # An exact fit has no error.
    half_width = std_err * special.stdtrit(df, (1 + level) / 2)
    p_value = 2 * special.stdtr(df, -statistic)
    return Intervals(estimate, std_err, df, p_value, estimate - half_width, estimate + half_width)
