"""Forecasts made at successive origins, compared with those of an autoregression."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd

from sparsefit.inference.least_squares import LeastSquares
from sparsefit.inference.linear_fit import Errors
from sparsefit.methods.adaptive.plots import plot_forecasts
from sparsefit.methods.adaptive.series.forecast import Equation
from sparsefit.methods.adaptive.series.history import History

if TYPE_CHECKING:
    from matplotlib.axes import Axes

FORECAST_COLUMNS = ["forecast", "ci_low", "ci_high", "benchmark", "benchmark_low", "benchmark_high"]


@dataclass(frozen=True, repr=False)
class ForecastEvaluation:
    """The result of :meth:`AdaptiveARDL.evaluate`.

    Attributes
    ----------
    forecasts : DataFrame
        One row for each date forecast: its ``origin``, the ``actual`` value, the model's
        ``forecast``, ``ci_low`` and ``ci_high``, and the autoregression's ``benchmark``,
        ``benchmark_low`` and ``benchmark_high``.
    target : str
        The name of the series.

    Examples
    --------
    >>> import numpy as np
    >>> import sparsefit as sf
    >>> x, noise = np.random.default_rng(0).standard_normal((2, 120))
    >>> y = np.r_[0, x[:-1]] + 0.5 * noise
    >>> result = sf.AdaptiveARDL(lags=1, exog_lags=1, horizon=1).evaluate(x, y)
    >>> bool(result.summary().loc["model", "relative_rmse"] < 0.6)
    True
    """

    forecasts: pd.DataFrame
    target: str

    @classmethod
    def collect(
        cls, history: History, origins: np.ndarray, steps: int, found: list, level: float
    ) -> Self:
        """Gather the forecasts that were made at the given rows of a history."""
        table = pd.DataFrame(found, history.index[origins + steps], FORECAST_COLUMNS)
        table.insert(0, "origin", history.index[origins])
        table.insert(1, "actual", history.values[origins + steps, 0])
        table.attrs["level"] = level
        return cls(table, history.names[0])

    def summary(self) -> pd.DataFrame:
        """Return the errors and interval coverage of the model and of the autoregression.

        ``p_value`` is the two-sided Diebold-Mariano test of equal squared error, with HAC errors.
        The model usually nests the autoregression, and the test is then slow to favour the model.
        """
        table, actual = self.forecasts, self.forecasts["actual"].to_numpy()[:, None]
        errors = actual - table[["forecast", "benchmark"]].to_numpy()
        low, high = table[["ci_low", "benchmark_low"]], table[["ci_high", "benchmark_high"]]
        rmse = np.sqrt(np.mean(errors**2, axis=0))
        columns = {
            "n": len(table),
            "rmse": rmse,
            "mae": np.abs(errors).mean(axis=0),
            "coverage": ((low.to_numpy() <= actual) & (actual <= high.to_numpy())).mean(axis=0),
            "relative_rmse": rmse / (rmse[1] or np.nan),
            "p_value": [_diebold_mariano(errors), np.nan],
        }
        return pd.DataFrame(columns, index=["model", "autoregression"])

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw both sets of forecasts, and the model's intervals, against what happened."""
        return plot_forecasts(self.forecasts["actual"].rename(self.target), self.forecasts, ax)

    def __repr__(self) -> str:
        return (
            f"Forecasts of {self.target}\n{self.summary().to_string(float_format='{:.3g}'.format)}"
        )


def _diebold_mariano(errors: np.ndarray) -> float:
    gain = errors[:, 1] ** 2 - errors[:, 0] ** 2
    if len(gain) < 3:
        return np.nan
    return (
        LeastSquares(np.empty((len(gain), 0)), gain, True).intervals(0.95, Errors("HAC")).p_value[0]
    )


def autoregression(equation: Equation) -> Equation:
    """Return least squares on y's own lags (at least one), the trend and the seasons."""
    terms, history = equation.terms, equation.history
    lags = terms.lags[terms.of(0)] if len(terms.of(0)) else np.array([equation.horizon])
    own = replace(terms, series=np.zeros_like(lags), lags=lags, n_lagged=len(lags))
    design, has_intercept = own.matrix(history, own.depth), equation.intercept is not None
    fit = LeastSquares(design, history.values[own.depth :, 0], has_intercept)
    if fit.df_resid < 1:
        raise ValueError(f"{fit.n} rows are too few for the autoregression. Start later.")
    intercept = fit.coef[-1] if has_intercept else None
    return Equation(history, own, fit.coef[: design.shape[1]], intercept, equation.horizon)


def forecast_from_origin(equation: Equation, ahead: History, level: float) -> tuple[float, ...]:
    """Return the model's and the autoregression's forecast and interval for the last row ahead."""
    terms = equation.terms
    future = np.full(ahead.values.shape, np.nan)
    fixed = terms.series[terms.n_lagged :]  # known in advance, like a calendar
    future[:, fixed] = ahead.values[:, fixed]
    found: list[float] = []
    for model in equation, autoregression(equation):
        path = model.forecast(future[:, 1:], ahead.index, level)
        found += [path.estimate[-1], path.ci_low[-1], path.ci_high[-1]]
    return tuple(found)
