"""Intervals and tests from any fit that is linear in the errors. Arrays in, arrays out."""

from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from sparsefit.inference.absorbed import NONE, Absorbed
from sparsefit.inference.clusters import ClusterSandwich
from sparsefit.inference.robust import Sandwich
from sparsefit.inference.serial import SerialSandwich
from sparsefit.inference.variances import NAMED, covariance_root, sum_of_squares
from sparsefit.solver.arrays import Floats, Indices, Mask, inverse, lazy
from sparsefit.solver.rank import whitener

#: The defaults for independent rows, for clusters and for time series.
SANDWICHES = ("robust", "cluster-robust", "serial-robust")
COV_TYPES = (*SANDWICHES, "model-based", *NAMED)

#: With fewer degrees of freedom than this for each restriction, an F test has little power. It then
#: shares its level with Bonferroni's test of the restrictions one by one.
SCARCE_DF = 1.5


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
    #: what has been worked out from the residuals, which combinations of the terms share
    sandwiches: dict[Any, Sandwich] = field(default_factory=dict)
    absorbed: Absorbed = NONE  #: fixed effects, of which some may be missing from the basis

    @property
    def df_resid(self) -> int:
        """The residual degrees of freedom."""
        return self.basis.shape[0] - self.basis.shape[1] - self.absorbed.rank

    def estimable(self, contrasts: Floats) -> Mask:
        """Tell whether the data determine each entry of ``contrasts @ coef``."""
        return np.count_nonzero(contrasts[:, ~self.identified], axis=1) == 0

    def combined(self, contrasts: Floats) -> "LinearFit":
        """Return the fit whose terms are ``contrasts @ coef``."""
        coef, influence = contrasts @ self.coef, (contrasts @ self.influence.T).T
        shared = self.residuals, self.basis, self.noise, self.sandwiches, self.absorbed
        return LinearFit(coef, influence, self.estimable(contrasts), *shared)

    def standard_errors(self, errors: Errors) -> tuple[Floats, Floats]:
        """Return standard errors and their df: NaN if not identified, infinite if unknowable."""
        if self.df_resid < 1:
            return np.full(len(self.coef), np.nan), np.ones(len(self.coef))
        lengths = np.sqrt(sum_of_squares(self.influence))
        influence = self.influence * inverse(lengths)  # Powers in the user's units may underflow.
        if errors.cov_type in SANDWICHES:
            sandwich = self._sandwich(errors)
            variance, df = sandwich.variances(influence)
            variance[sandwich.is_unbounded(influence)] = np.inf
        else:
            root, df = self._named_root(influence, errors)
            variance = sum_of_squares(root)
        return np.where(self.identified, self._unit * lengths * np.sqrt(variance), np.nan), df

    def intervals(self, level: float, errors: Errors) -> Intervals:
        """Return t intervals for every term, with NaN for those that are not identified."""
        return t_intervals(self.coef, *self.standard_errors(errors), level)

    def wald_test(self, errors: Errors, values: Floats | float = 0.0) -> WaldTest:
        """Test that the terms equal the values. The result is NaN if the data cannot tell."""
        q, distance = len(self.coef), self.coef - values
        each = t_intervals(distance, *self.standard_errors(errors), 0.95)
        if np.isnan(each.p_value).any() or not each.std_err.all():
            return WaldTest(np.nan, q, np.nan, np.nan)
        if q == 1:
            return WaldTest((distance[0] / each.std_err[0]) ** 2, 1, each.df[0], each.p_value[0])
        mix, df = self._standardising(errors)
        square = float(np.square(mix @ distance / self._unit).sum())
        if np.isinf(df):
            return WaldTest(square / q, q, df, special.chdtrc(q, square))
        # Hotelling's correction: a q by q covariance matrix is estimated from only df pieces.
        df_denom = df - q + 1 if errors.cov_type in (*SANDWICHES, "HAC", "cluster") else df
        statistic = square / q * df_denom / df
        if df_denom < 1 or len(mix) < q:
            statistic = df_denom = np.nan
        p_value = special.fdtrc(q, df_denom, statistic)
        if errors.cov_type in SANDWICHES and not df_denom >= SCARCE_DF * q:
            singly = q * each.p_value.min()
            p_value = min(singly if np.isnan(p_value) else 2 * min(p_value, singly), 1.0)
        return WaldTest(statistic, q, df_denom, p_value)

    @lazy
    def _unit(self) -> float:
        """The unit of y in which variances are worked out."""
        return np.abs(self.residuals).max() or 1.0

    def _standardising(self, errors: Errors) -> tuple[Floats, float]:
        """Uncorrelated combinations of the terms of unit variance, and the df of that claim."""
        mix = whitener(self.influence.T)
        if errors.cov_type in SANDWICHES:
            sandwich = self._sandwich(errors)
            mix = sandwich.axes(self.influence @ mix.T) @ mix
            variance, dfs = sandwich.variances(axes := self.influence @ mix.T)
            df = min(sandwich.joint_gain(axes) / np.mean(1 / dfs), sandwich.df)
            return mix / np.sqrt(variance)[:, None], df
        if errors.cov_type == "HAC":
            mix = _unrelated(self._named_root(self.influence @ mix.T, Errors("HC3"))[0].T) @ mix
        root, dfs = self._named_root(self.influence @ mix.T, errors)
        return whitener(root.T) @ mix, float(1 / np.mean(1 / dfs)) if dfs[0] < np.inf else np.inf

    def _sandwich(self, errors: Errors) -> Sandwich:
        if errors.groups is not None:
            key: Any = errors.groups.tobytes()
            make: Any = partial(ClusterSandwich, groups=errors.groups)
        else:
            key = make = SerialSandwich if errors.cov_type == "serial-robust" else Sandwich
        if key not in self.sandwiches:
            self.sandwiches[key] = make(
                self.residuals / self._unit, self.basis, absorbed=self.absorbed
            )
        return self.sandwiches[key]

    def _named_root(self, influence: Floats, errors: Errors) -> tuple[Floats, Floats]:
        if errors.cov_type in ("model-based", "classical") and self.noise is not None:
            size, df = self.noise
            return influence * (size / self._unit), np.full(influence.shape[1], df)
        root, dfs = covariance_root(
            influence, self.residuals / self._unit, self.basis, *errors, self.absorbed
        )
        if errors.cov_type == "cluster":
            dfs = self._sandwich(errors).variances(influence)[1]
        elif self.noise is not None and errors.cov_type.startswith("HC"):
            dfs[:] = self.noise[1]
        return root, dfs


def _unrelated(scores: Floats) -> Floats:
    """Return combinations of the terms whose scores are uncorrelated, now and one row apart.

    Prewhitening treats each column alone. On the lags of a smooth series it would undo the
    near-cancellation between their errors, and cost a joint test most of its power.
    """
    mix = whitener(scores)
    white = mix @ scores
    lagged = white[:, 1:] @ white[:, :-1].T
    return np.linalg.eigh(lagged + lagged.T)[1].T @ mix


def t_intervals(estimate: Floats, std_err: Floats, df: Floats, level: float) -> Intervals:
    """Return two-sided Student intervals, and p-values for a coefficient of zero.

    An estimate with no standard error is withheld, and one with an infinite one is not tested.
    """
    estimate = np.where(np.isnan(std_err), np.nan, estimate)
    size = np.abs(estimate)
    statistic = size / np.maximum(std_err, 1e-100 * size + 5e-324)  # An exact fit has no error.
    half_width = std_err * special.stdtrit(df, (1 + level) / 2)
    p_value = np.where(std_err < np.inf, 2 * special.stdtr(df, -statistic), np.nan)
    return Intervals(estimate, std_err, df, p_value, estimate - half_width, estimate + half_width)
