"""What economists ask of an ARDL equation beyond its coefficients."""

import numpy as np
import pandas as pd

from sparsefit.inference.linear_fit import LinearFit, t_intervals
from sparsefit.methods.adaptive.series.forecast import Equation
from sparsefit.methods.adaptive.summary import interval_columns


def long_run_table(
    equation: Equation, fit: LinearFit, level: float, cov_type: str, hac_lags: int | None
) -> pd.DataFrame:
    """Return each regressor's long-run multiplier, with a delta-method interval."""
    terms, columns = equation.terms, _lagged_columns(equation)
    columns = columns[columns > 0]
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
    return pd.DataFrame(table, index=_variables(equation, columns))


def _adjustment(persistence: float) -> float:
    """Return one minus the sum of own lags, or NaN if y never settles and so has no long run."""
    return 1 - persistence if persistence < 1 else np.nan


def joint_test_table(
    equation: Equation, fit: LinearFit, cov_type: str, hac_lags: int | None
) -> pd.DataFrame:
    """Return, for each series, the Wald test that all of its lags are zero."""
    columns = _lagged_columns(equation)
    blocks = [equation.terms.of(column) for column in columns]
    rows = [_wald_test(fit, block, cov_type, hac_lags) for block in blocks]
    return pd.DataFrame(rows, index=_variables(equation, columns))


def breusch_godfrey(equation: Equation, lags: int, cov_type: str) -> pd.Series:
    """Test whether past residuals add anything to least squares on the selected terms."""
    refit = equation.refit()
    first = equation.horizon or 1  # the errors of h-step forecasts overlap for h - 1 periods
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


def _lagged_columns(equation: Equation) -> np.ndarray:
    return np.unique(equation.terms.series[: equation.terms.n_lagged])


def _variables(equation: Equation, columns: np.ndarray) -> pd.Index:
    return pd.Index([equation.history.names[column] for column in columns], name="variable")
