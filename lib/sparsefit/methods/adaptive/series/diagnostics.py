"""What economists ask of an ARDL equation beyond its coefficients."""

import numpy as np
import pandas as pd

from sparsefit.inference.linear_fit import LinearFit, t_intervals
from sparsefit.inference.tables import check_errors, interval_columns
from sparsefit.methods.adaptive.series.forecast import Equation
from sparsefit.options import check_number, check_option

COV_TYPES = ("classical", "HC0", "HC2", "HC3", "HAC")


def long_run_table(
    equation: Equation, level: float, cov_type: str, hac_lags: int | None
) -> pd.DataFrame:
    """Return each regressor's long-run multiplier, with a delta-method interval."""
    fit, terms = _full_fit(equation, cov_type, hac_lags), equation.terms
    columns = _lagged_columns(equation).drop(equation.history.names[0], errors="ignore")
    sums = np.zeros((len(equation.history.names), len(fit.coef)))  # row j adds series j's lags
    sums[terms.series[: terms.n_lagged], np.arange(terms.n_lagged)] = 1
    own, effects = sums[0], sums[columns]
    adjustment = _adjustment(own @ fit.coef)
    estimate = effects @ fit.coef / adjustment
    gradient = (effects + np.outer(estimate, own)) / adjustment
    std_err, df = fit.standard_errors(cov_type, None, hac_lags, np.nan_to_num(gradient))
    intervals = t_intervals(estimate, np.where(np.isnan(estimate), np.nan, std_err), df, level)
    p = len(equation.coef)
    sparse = effects[:, :p] @ equation.coef / _adjustment(own[:p] @ equation.coef)
    table = {"coef": sparse} | interval_columns(intervals)
    return pd.DataFrame(table, index=columns.index)


def _adjustment(persistence: float) -> float:
    """Return one minus the sum of own lags, or NaN if y never settles and so has no long run."""
    return 1 - persistence if persistence < 1 else np.nan


def joint_test_table(equation: Equation, cov_type: str, hac_lags: int | None) -> pd.DataFrame:
    """Return, for each series, the Wald test that all of its lags are zero."""
    fit, columns = _full_fit(equation, cov_type, hac_lags), _lagged_columns(equation)
    rows = [_wald_test(fit, equation.terms.of(column), cov_type, hac_lags) for column in columns]
    return pd.DataFrame(rows, index=columns.index)


def breusch_godfrey(equation: Equation, lags: int, cov_type: str | None) -> pd.Series:
    """Test whether past residuals add anything to least squares on the selected terms."""
    first = equation.horizon  # the errors of h-step forecasts overlap for h - 1 periods
    cov_type = cov_type or ("HAC" if first > 1 else "HC3")
    check_option("cov_type", cov_type, COV_TYPES)
    lags, refit = check_number("lags", lags, 1, integer=True), equation.refit()
    if lags + first >= refit.df_resid:
        raise ValueError(f"lags={lags} is too many for {refit.df_resid} degrees of freedom.")
    padded = np.r_[np.zeros(first + lags), refit.residuals]
    past = np.column_stack([padded[lags - k : -first - k] for k in range(lags)])
    added = refit.X.shape[1] + np.arange(lags)
    return pd.Series(_wald_test(equation.refit(past), added, cov_type, None))


def _wald_test(
    fit: LinearFit, terms: np.ndarray, cov_type: str, hac_lags: int | None
) -> dict[str, float]:
    statistic, df, p_value = fit.wald_test(terms, cov_type, hac_lags)
    return {"statistic": statistic, "df_num": len(terms), "df_denom": df, "p_value": p_value}


def _full_fit(equation: Equation, cov_type: str, hac_lags: int | None) -> LinearFit:
    """Return the model behind the summary, if it can give such errors."""
    check_errors(cov_type, hac_lags, len(equation.target), COV_TYPES)
    return equation.lasso._full_model("auto").fit


def _lagged_columns(equation: Equation) -> pd.Series:
    """Return the history's columns that have lags in the equation, by name."""
    columns = np.unique(equation.terms.series[: equation.terms.n_lagged])
    return pd.Series(columns, pd.Index(equation.history.names, name="variable")[columns])
