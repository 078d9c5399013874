"""The default forecasting equation: weighted rows, fenced regressors and an average of fits."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from sparsefit.methods.adaptive.series.equation import Equation, Forecast
from sparsefit.methods.adaptive.series.forecasts.averaging import Split
from sparsefit.methods.adaptive.series.forecasts.candidates import Candidates
from sparsefit.methods.adaptive.series.forecasts.fences import Fences
from sparsefit.methods.adaptive.series.forecasts.volatility import next_scale
from sparsefit.methods.adaptive.series.reading.history import History
from sparsefit.methods.adaptive.series.terms import Terms
from sparsefit.solver.arrays import Floats, Indices, Mask, inverse

#: Regressors may go this share of their usual range beyond it. If they explain more than the
#: noise that they leave, the share is the square of that ratio: a clear line may be extended.
MARGIN = 0.1

#: Wider fences change the fit, and so the ratio, at most so often.
MOST_REFITS = 3


@dataclass(frozen=True, eq=False, kw_only=True)
class DirectEquation(Equation):
    """An equation for one step ahead. Its history holds the regressors as they were fenced."""

    fences: Fences
    skeleton: Equation  #: least squares on the unpenalised terms
    errors: Floats  #: of each row, when its block was held out

    @classmethod
    def fit(
        cls, history: History, terms: Terms, horizon: int, free: Mask, forced: Mask,
        splits: list[Split],
    ) -> Self:  # fmt: skip
        """Fit with some terms free of any penalty, among which the forced ones always stay."""
        rows, fenced = terms.rows(history), _fenced(terms)
        last_read = rows[-1] - terms.lags[terms.series > 0].min(initial=len(history.values))
        seen = history.values[: history.ends[fenced].min(initial=max(last_read + 1, 2)), fenced]
        fences, margin = Fences.around(seen, MARGIN), MARGIN
        for _ in range(MOST_REFITS):
            tamed = _tamed(history, fences, fenced)
            found = Candidates(tamed, terms, free, splits).average(
                horizon, any(forced[terms.of(0)])
            )
            coef, intercept, errors, alpha, odds = found
            if odds**2 < 2 * margin:
                break
            last, fences = fences, Fences.around(seen, margin := odds**2)
            if np.array_equal(last.tame(seen), fences.tame(seen)):
                break
        skeleton = Equation.by_least_squares(tamed, terms.only(free[: terms.n_lagged]), horizon)
        return cls(
            tamed, terms, coef, intercept, horizon, alpha,
            fences=fences, skeleton=skeleton, errors=errors,
        )  # fmt: skip

    def forecast(self, ahead: History) -> Forecast:
        """The errors to come are like the held-out ones, and any since, at their latest size.

        They grow as those of least squares do with an unusual origin, or with further steps.
        """
        ahead = _tamed(ahead, self.fences, _fenced(self.terms))
        since = self.terms.rows(ahead)[len(self.rows) :]
        predicted = self.terms.matrix(ahead, since) @ self.coef + self.intercept
        errors = np.r_[self.errors, self.terms.target(ahead, since) - predicted]
        scale, df = next_scale(errors[~np.isnan(errors)], self.horizon)
        mean = self._path(ahead, self.coef, self.intercept)[0]
        growth = self.skeleton.forecast(ahead).std_err * inverse(self.skeleton.residuals().std())
        return Forecast(mean, scale * np.maximum(growth, 1), np.full(len(mean), df))


def _fenced(terms: Terms) -> Indices:
    """The regressors that have lags. y's own values are believed, and so are fixed terms."""
    return np.setdiff1d(terms.series, np.r_[0, terms.fixed])


def _tamed(history: History, fences: Fences, columns: Indices) -> History:
    values = history.values.copy()
    values[:, columns] = fences.tame(values[:, columns])
    return replace(history, values=values)
