"""What economists ask of an ARDL equation beyond its coefficients."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from sparsefit.inference.linear_fit import Errors, LinearFit
from sparsefit.inference.ratios import ratio_interval
from sparsefit.inference.tables import INTERVAL_COLUMNS, interval_columns
from sparsefit.methods.adaptive.series.forecast import Equation
from sparsefit.methods.adaptive.series.terms import known_names
from sparsefit.options import check_number, check_option
from sparsefit.parallel import run_tasks
from sparsefit.solver.arrays import Floats, Indices

COV_TYPES = ("serial-robust", "robust", "classical", "HC0", "HC2", "HC3", "HAC")


def long_run_table(
    equation: Equation, chosen: Any, level: float, cov_type: str | None, hac_lags: int | None
) -> pd.DataFrame:
    """Return each regressor's long-run multiplier, with Fieller's interval."""
    columns = _lagged_columns(equation).drop(equation.history.names[0], errors="ignore")
    if chosen is not None:
        columns = columns[known_names(chosen, list(columns.index), "terms")]
    own, terms = equation.terms.of(0), [equation.terms.of(column) for column in columns]
    persistence = _indicators(equation, own).sum(axis=0)
    sums = [np.array([_indicators(equation, lags).sum(axis=0), -persistence]) for lags in terms]

    def multiplier(fit: LinearFit, errors: Errors) -> dict[str, float]:
        fit.coef[1] += 1  # one minus the own lags
        return {k: v[0] for k, v in interval_columns(ratio_interval(fit, level, errors)).items()}

    rows = _ask(equation, sums, multiplier, cov_type, hac_lags)
    table = pd.DataFrame(rows, columns.index, INTERVAL_COLUMNS, float)
    effects, adjustment = (
        [equation.coef[lags].sum() for lags in terms],
        1 - equation.coef[own].sum(),
    )
    table.insert(0, "coef", np.divide(effects, adjustment if adjustment > 0 else np.nan))
    return table


def joint_test(
    equation: Equation, variable: Any, cov_type: str | None, hac_lags: int | None
) -> pd.DataFrame | pd.Series:
    """Test that all the lags of the named series are zero, or else those of each in turn."""
    columns = _lagged_columns(equation)
    blocks = [equation.terms.of(column) for column in columns]
    if variable is not None:
        names = list(dict.fromkeys(known_names(variable, list(columns.index), "variable")))
        if not names:
            raise ValueError("variable names no series.")
        blocks = [np.concatenate([equation.terms.of(column) for column in columns[names]])]
    questions = [_indicators(equation, block) for block in blocks]
    tests = _ask(equation, questions, LinearFit.wald_test, cov_type, hac_lags)
    if variable is None:
        return pd.DataFrame(tests, columns.index)
    return pd.Series(tests[0]._asdict(), name=", ".join(names))


def breusch_godfrey(equation: Equation, lags: int, cov_type: str | None) -> pd.Series:
    """Test whether past residuals add anything to least squares on the selected terms."""
    first = equation.horizon  # the errors of h-step forecasts overlap for h - 1 periods
    cov_type = cov_type or ("HAC" if first > 1 else "HC3")
    check_option("cov_type", cov_type, COV_TYPES)
    lags, refit = check_number("lags", lags, 1, integer=True), equation.refit()
    if lags + first >= refit.df_resid:
        raise ValueError(f"lags={lags} is too many for {refit.df_resid} degrees of freedom.")
    padded = np.r_[np.zeros(first + lags), refit.residuals]
    fit = equation.refit(np.column_stack([padded[lags - k : -first - k] for k in range(lags)]))
    added = np.eye(lags, len(fit.coef), refit.X.shape[1])
    return pd.Series(fit.combined(added).wald_test(Errors(cov_type))._asdict())


def _ask(
    equation: Equation,
    questions: list[Floats],
    answer: Callable[[LinearFit, Errors], Any],
    cov_type: str | None,
    hac_lags: int | None,
) -> list[Any]:
    """Estimate each set of contrasts in the model behind the summary, and answer from its fit."""
    check_option("cov_type", cov_type, (None, *COV_TYPES))
    lasso = equation.lasso
    model, errors = lasso._inference("auto", cov_type, None, hac_lags)
    return run_tasks(
        lambda contrasts: answer(model.estimate(contrasts)[0], errors),
        questions,
        n_jobs=lasso.n_jobs,
        prefer="threads",
        progress=lasso.progress,
        description="series",
    )


def _indicators(equation: Equation, terms: Indices) -> Floats:
    return 1.0 * (
        terms[:, None] == np.arange(len(equation.coef) + (equation.intercept is not None))
    )


def _lagged_columns(equation: Equation) -> pd.Series:
    """Return the history's columns that have lags in the equation, by name."""
    columns = np.unique(equation.terms.series[: equation.terms.n_lagged])
    return pd.Series(columns, pd.Index(equation.history.names, name="variable")[columns])
