"""What economists ask of an ARDL equation beyond its coefficients."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from sparsefit.inference.linear_fit import Errors, LinearFit
from sparsefit.inference.ratios import ratio_interval
from sparsefit.inference.tables import INTERVAL_COLUMNS, interval_columns
from sparsefit.methods.adaptive.lasso import AdaptiveLasso
from sparsefit.methods.adaptive.series.equation import Equation
from sparsefit.methods.adaptive.series.specification import known_names
from sparsefit.options import check_number, check_option
from sparsefit.parallel import run_tasks
from sparsefit.solver.arrays import Floats, Indices

COV_TYPES = ("serial-robust", "robust", "classical", "HC0", "HC2", "HC3", "HAC")


@dataclass
class Questions:
    """Puts questions about whole series to the model behind an equation's summary."""

    equation: Equation
    lasso: AdaptiveLasso  #: which holds the sample
    cov_type: str | None
    hac_lags: int | None

    def ask(self, questions: list[Floats], answer: Callable[[LinearFit, Errors], Any]) -> list[Any]:
        """Estimate each set of contrasts, and answer from its fit."""
        check_option("cov_type", self.cov_type, (None, *COV_TYPES))
        model, errors = self.lasso._inference("auto", self.cov_type, None, self.hac_lags)
        return run_tasks(
            lambda contrasts: answer(model.estimate(contrasts)[0], errors),
            questions,
            n_jobs=self.lasso.n_jobs,
            prefer="threads",
            progress=self.lasso.progress,
            description="series",
        )

    def indicators(self, terms: Indices) -> Floats:
        """Return the contrasts that pick out some terms."""
        size = len(self.equation.coef) + self.equation.terms.has_intercept
        return 1.0 * (terms[:, None] == np.arange(size))

    def series(self) -> pd.Series:
        """Return the history's columns that have lags in the equation, by name."""
        columns = np.unique(self.equation.terms.series)
        return pd.Series(columns, pd.Index(self.equation.history.names, name="variable")[columns])

    def regressors(self, chosen: Any) -> pd.Series:
        """Return those that are named, or else all but y."""
        columns = self.series().drop(self.equation.history.names[0], errors="ignore")
        return (
            columns if chosen is None else columns[known_names(chosen, [*columns.index], "terms")]
        )


def long_run_table(questions: Questions, chosen: Any, level: float) -> pd.DataFrame:
    """Return each regressor's long-run multiplier, with Fieller's interval."""
    equation, columns = questions.equation, questions.regressors(chosen)
    own, terms = equation.terms.of(0), [equation.terms.of(column) for column in columns]
    persistence = questions.indicators(own).sum(axis=0)
    sums = [np.array([questions.indicators(lags).sum(axis=0), -persistence]) for lags in terms]

    def multiplier(fit: LinearFit, errors: Errors) -> dict[str, float]:
        fit.coef[1] += 1  # one minus the own lags
        return {k: v[0] for k, v in interval_columns(ratio_interval(fit, level, errors)).items()}

    table = pd.DataFrame(questions.ask(sums, multiplier), columns.index, INTERVAL_COLUMNS, float)
    effects, adjustment = (
        [equation.coef[lags].sum() for lags in terms],
        1 - equation.coef[own].sum(),
    )
    table.insert(0, "coef", np.divide(effects, adjustment if adjustment > 0 else np.nan))
    return table


def joint_test(questions: Questions, variable: Any) -> pd.DataFrame | pd.Series:
    """Test that all the lags of the named series are zero, or else those of each in turn."""
    columns, terms = questions.series(), questions.equation.terms
    blocks = [terms.of(column) for column in columns]
    if variable is not None:
        names = list(dict.fromkeys(known_names(variable, list(columns.index), "variable")))
        if not names:
            raise ValueError("variable names no series.")
        blocks = [np.concatenate([terms.of(column) for column in columns[names]])]
    tests = questions.ask([questions.indicators(block) for block in blocks], LinearFit.wald_test)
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
