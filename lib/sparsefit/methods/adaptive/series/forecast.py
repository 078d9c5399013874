"""Forecasts and their intervals from a fitted equation. Nothing here reads y past the origin."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from sparsefit.inference.least_squares import LeastSquares
from sparsefit.inference.linear_fit import Errors, Intervals, t_intervals
from sparsefit.methods.adaptive.first_stage import is_crowded
from sparsefit.methods.adaptive.series.dates import show
from sparsefit.methods.adaptive.series.history import History
from sparsefit.methods.adaptive.series.terms import Terms

#: Each refit then keeps 90% of the rows, and so errs only a little more than the whole fit.
HELD_OUT_BLOCKS = 10


@dataclass(frozen=True)
class Equation:
    """A fitted ARDL equation, with the history that it was fitted to."""

    history: History
    terms: Terms
    coef: np.ndarray
    intercept: float | None
    horizon: int  #: 1, unless this is a direct equation for a later period
    lasso: Any = None  #: the AdaptiveLasso that selected the terms, if any did

    @property
    def target(self) -> np.ndarray:
        """The values of y that the equation explains."""
        return self.history.values[self.terms.depth :, 0]

    def design(self) -> np.ndarray:
        """Return the lag matrix."""
        return self.terms.matrix(self.history, self.terms.depth)

    def residuals(self) -> np.ndarray:
        """Return the residuals of the sparse fit."""
        return self.target - self.design() @ self.coef - (self.intercept or 0.0)

    def refit(self, extra: np.ndarray | None = None) -> LeastSquares:
        """Return least squares on the selected terms, followed by any extra columns."""
        design = self.design()[:, self.coef != 0]
        design = design if extra is None else np.hstack([design, extra])
        return LeastSquares(design, self.target, self.intercept is not None)

    def forecast(self, future: np.ndarray, dates: pd.Index, level: float) -> Intervals:
        """Forecast y at the dates, given the regressors there (NaN where they are unknown).

        Later steps read earlier forecasts through y's own lags. That recursion is linear, so one
        filter carries it out for the forecasts, the future errors and the estimation error alike.
        """
        origin, selected = len(self.history), self.coef != 0
        values = np.vstack([self.history.values, np.c_[np.zeros(len(dates)), future]])
        extended = replace(self.history, values=values, index=self.history.index.append(dates))
        known_part = self.terms.matrix(extended, origin)[:, selected]
        self._require_known(known_part, extended)
        values[origin:, 0] = self._recurse(known_part @ self.coef[selected] + (self.intercept or 0))

        rows = self.terms.matrix(extended, origin)[:, selected]
        gradient = self._recurse(
            rows if self.intercept is None else np.c_[rows, np.ones(len(rows))]
        )
        refit = self.refit()
        cov_type = "HAC" if self.horizon > 1 else "classical"  # the errors then overlap
        estimation, _ = refit.combined(gradient).standard_errors(Errors(cov_type))
        noise = np.sum(self.residuals() ** 2) / refit.df_resid
        noise = max(noise, self._held_out_error() - noise * refit.rank / refit.n)
        impulse_response = self._recurse(np.eye(1, len(dates))[0])
        std_err = np.sqrt(noise * np.cumsum(impulse_response**2) + estimation**2)
        df = np.full(len(dates), refit.df_resid / self.horizon)
        mean = values[origin:, 0]
        return t_intervals(mean, std_err, df, level)._replace(estimate=mean)

    def _held_out_error(self) -> float:
        """Return the mean squared error on blocks that took no part in the selection.

        A search among about as many terms as rows fits the noise, and leaves residuals that are
        too small. After a narrower search they can be trusted, and this is zero.
        """
        if self.lasso is None or not is_crowded(len(self.target), len(self.coef)):
            return 0.0
        design, y, n = self.design(), self.target, len(self.target)
        # The rolling folds of "cv" do not fit a sample with a block cut out.
        alpha = self.lasso.alpha_ if self.lasso.alpha == "cv" else self.lasso.alpha
        model = clone(self.lasso).set_params(alpha=alpha, cv=5, progress=False)
        total = 0.0
        for block in np.array_split(np.arange(n), min(HELD_OUT_BLOCKS, n)):
            model.fit(np.delete(design, block, axis=0), np.delete(y, block))
            total += np.sum((y[block] - model.predict(design[block])) ** 2)
        return total / n

    def _recurse(self, inputs: np.ndarray) -> np.ndarray:
        """Add to each step's input what y's own lags carry over from the steps before."""
        from scipy.signal import lfilter  # Slow to import, and few fits need it.

        own = self.terms.of(0)
        polynomial = np.zeros(self.terms.depth + 2)
        polynomial[0], polynomial[self.terms.lags[own]] = 1, -self.coef[own]
        return lfilter([1.0], polynomial, inputs, axis=0) if inputs.size else inputs

    def _require_known(self, rows: np.ndarray, extended: History) -> None:
        step, position = np.nonzero(np.isnan(rows))
        if not len(step):
            return
        terms = np.flatnonzero(self.coef)[position]
        needed = len(self.history) + step - self.terms.lags[terms]
        columns = ", ".join(repr(extended.names[j]) for j in np.unique(self.terms.series[terms]))
        first, last = show(extended.index[needed.min()]), show(extended.index[needed.max()])
        when = f"at {first}" if first == last else f"from {first} to {last}"
        lagged = (terms < self.terms.n_lagged).all()
        raise ValueError(
            f"This forecast needs future values of {columns} {when}. Pass them in X_future"
            + (f", or fit with horizon={len(rows)}, which needs none." if lagged else ".")
        )
