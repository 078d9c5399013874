"""Forecasts made at successive origins, beside those of three benchmarks."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd

from sparsefit.inference.least_squares import LeastSquares
from sparsefit.inference.linear_fit import Errors, t_intervals
from sparsefit.methods.adaptive.plots import plot_forecasts
from sparsefit.solver.arrays import Floats

if TYPE_CHECKING:
    from matplotlib.axes import Axes

#: Each forecaster's columns: its forecast, and the ends of its interval.
COLUMNS = {
    "model": ["forecast", "ci_low", "ci_high"],
    "autoregression": ["benchmark", "benchmark_low", "benchmark_high"],
    "random walk": ["random_walk", "random_walk_low", "random_walk_high"],
    "factor model": ["factor_model", "factor_model_low", "factor_model_high"],
}


@dataclass(frozen=True, repr=False)
class ForecastEvaluation:
    """The result of :meth:`AdaptiveARDL.evaluate`.

    Attributes
    ----------
    forecasts : DataFrame
        One row for each date forecast: its ``origin``, the ``actual`` value, and the model's
        ``forecast``, ``ci_low`` and ``ci_high``. Then come the autoregression's ``benchmark``, the
        ``random_walk`` and the ``factor_model``, each with its ``_low`` and ``_high``.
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
    def collect(cls, actual: pd.Series, origins: pd.Index, found: Floats, level: float) -> Self:
        """Gather the forecast, scale and df, for each origin and forecaster."""
        table = {"origin": origins, "actual": actual.to_numpy()}
        for names, (mean, std_err, df) in zip(COLUMNS.values(), np.moveaxis(found, 0, -1)):
            intervals = t_intervals(mean, std_err, df, level)
            table |= dict(zip(names, [mean, intervals.ci_low, intervals.ci_high]))
        forecasts = pd.DataFrame(table, actual.index)
        forecasts.attrs["level"] = level
        return cls(forecasts, str(actual.name))

    def summary(self) -> pd.DataFrame:
        """Return the errors and interval coverage of the model and of each benchmark.

        ``relative_rmse`` and ``p_value`` compare a row with the autoregression, and
        ``p_against_model`` with the model. The tests are Diebold and Mariano's, of equal squared
        error, two-sided and with HAC errors. They are slow to favour a model that nests its rival.
        """
        actual = self.forecasts[["actual"]].to_numpy()
        mean, low, high = (self.forecasts[list(c)].to_numpy() for c in zip(*COLUMNS.values()))
        errors = actual - mean
        rmse = np.sqrt(np.mean(errors**2, axis=0))
        columns = {
            "n": len(actual),
            "rmse": rmse,
            "mae": np.abs(errors).mean(axis=0),
            "coverage": ((low <= actual) & (actual <= high)).mean(axis=0),
            "relative_rmse": rmse / (rmse[1] or np.nan),
            "p_value": [_diebold_mariano(each, errors[:, 1]) for each in errors.T],
            "p_against_model": [_diebold_mariano(each, errors[:, 0]) for each in errors.T],
        }
        return pd.DataFrame(columns, index=list(COLUMNS))

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the model's forecasts and intervals, the autoregression's, and what happened."""
        return plot_forecasts(self.forecasts["actual"].rename(self.target), self.forecasts, ax)

    def __repr__(self) -> str:
        return (
            f"Forecasts of {self.target}\n{self.summary().to_string(float_format='{:.3g}'.format)}"
        )


def _diebold_mariano(first: Floats, second: Floats) -> float:
    if len(first) < 3 or np.abs(first - second).max() <= 1e-9 * np.abs(first).max():
        return np.nan
    gain = LeastSquares(np.empty((len(first), 0)), second**2 - first**2, True)
    return gain.intervals(0.95, Errors("HAC")).p_value[0]
