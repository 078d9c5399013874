"""Intervals and tests from any fit that is linear in the errors. Arrays in, arrays out."""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import special

from sparsefit.inference.variances import covariance_root, sum_of_squares


class Intervals(NamedTuple):
    """Estimates with their standard errors, degrees of freedom, tests of zero and intervals."""

    estimate: np.ndarray
    std_err: np.ndarray
    df: np.ndarray
    p_value: np.ndarray
    ci_low: np.ndarray
    ci_high: np.ndarray


@dataclass(eq=False)
class LinearFit:
    """Estimates whose errors are ``influence.T @ errors``, with stand-ins for those errors.

    Least squares and the high-dimensional method differ only in how they fill these fields. Every
    method takes the ``cov_type``, ``groups`` and ``hac_lags`` of `covariance_root`.
    """

    coef: np.ndarray  #: (terms,), finite even where not identified
    influence: np.ndarray  #: (n, terms)
    identified: np.ndarray  #: (terms,), whether the data determine each term
    residuals: np.ndarray  #: (n,)
    basis: np.ndarray  #: (n, rank), orthonormal columns: the span that the residuals are clear of

    @property
    def df_resid(self) -> int:
        """The residual degrees of freedom."""
        return self.basis.shape[0] - self.basis.shape[1]

    def estimable(self, contrasts: np.ndarray) -> np.ndarray:
        """Tell whether the data determine each entry of ``contrasts @ coef``."""
        return np.count_nonzero(contrasts[:, ~self.identified], axis=1) == 0

    def standard_errors(
        self,
        cov_type: str = "HC3",
        groups: np.ndarray | None = None,
        hac_lags: int | None = None,
        contrasts: np.ndarray | None = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return standard errors (NaN if not identified) and their degrees of freedom.

        They are those of the terms, or of ``contrasts @ coef`` if contrasts are given.
        """
        influence = self.influence if contrasts is None else self.influence @ contrasts.T
        known = self.identified if contrasts is None else self.estimable(contrasts)
        unit = np.abs(self.residuals).max() or 1.0  # Squares in the units of y may underflow.
        errors = self.residuals / unit
        root, df = covariance_root(influence, errors, self.basis, cov_type, groups, hac_lags)
        return np.where(known, unit * np.sqrt(sum_of_squares(root)), np.nan), df

    def intervals(
        self,
        level: float = 0.95,
        cov_type: str = "HC3",
        groups: np.ndarray | None = None,
        hac_lags: int | None = None,
    ) -> Intervals:
        """Return t intervals for every term, with NaN for those that are not identified."""
        return t_intervals(self.coef, *self.standard_errors(cov_type, groups, hac_lags), level)

    def wald_test(
        self, terms: np.ndarray, cov_type: str = "HC3", hac_lags: int | None = None
    ) -> tuple[float, float, float]:
        """Test that the terms are all zero: return F, its denominator's df and the p-value."""
        mix = self._unrelated_combinations(terms)
        if mix is None or not self.identified[terms].all():
            return np.nan, np.nan, np.nan
        influence, q = self.influence[:, terms] @ mix, len(terms)
        root, dfs = covariance_root(influence, self.residuals, self.basis, cov_type, None, hac_lags)
        df = 1 / np.mean(1 / dfs)
        # Hotelling's correction: a q by q covariance matrix is estimated from only df pieces.
        df_denominator = df - q + 1 if cov_type == "HAC" else df
        if df_denominator < 1:
            return np.nan, np.nan, np.nan
        whitened = np.linalg.lstsq(root.T, self.coef[terms] @ mix)[0]
        statistic = whitened @ whitened / q * df_denominator / df
        return statistic, df_denominator, special.fdtrc(q, df_denominator, statistic)

    def _unrelated_combinations(self, terms: np.ndarray) -> np.ndarray | None:
        """Return combinations of the terms whose scores are uncorrelated, now and one row apart.

        Prewhitening treats each column alone. On the lags of a smooth series it would undo the
        near-cancellation between their errors, and cost a joint test most of its power.
        """
        scores, _ = covariance_root(self.influence[:, terms], self.residuals, self.basis, "HC3")
        lengths = np.sqrt(sum_of_squares(scores))
        if not lengths.all():
            return None
        white, singular, directions = np.linalg.svd(scores / lengths, full_matrices=False)
        if len(singular) < len(terms) or singular[-1] < 1e-12:
            return None
        lagged = white[1:].T @ white[:-1]
        return directions.T / singular / lengths[:, None] @ np.linalg.eigh(lagged + lagged.T)[1]


def t_intervals(
    estimate: np.ndarray, std_err: np.ndarray, df: np.ndarray, level: float
) -> Intervals:
    """Return two-sided Student intervals, and p-values for a coefficient of zero.

    An estimate with no standard error is withheld.
    """
    estimate = estimate + 0 * std_err
    size = np.abs(estimate)
    statistic = size / np.maximum(std_err, 1e-100 * size + 5e-324)  # An exact fit has no error.
    half_width = std_err * [_quantile(nu, level) for nu in df.tolist()]
    p_value = 2 * special.stdtr(df, -statistic)
    return Intervals(estimate, std_err, df, p_value, estimate - half_width, estimate + half_width)


@lru_cache
def _quantile(df: float, level: float) -> float:
    return float(special.stdtrit(df, (1 + level) / 2))
