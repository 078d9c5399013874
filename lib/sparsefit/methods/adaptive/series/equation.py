"""A fitted equation, and its forecasts with intervals. Nothing here reads y past the origin."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.base import clone

from sparsefit.inference.controls import Columns, backward_elimination, unexplained
from sparsefit.inference.least_squares import LeastSquares
from sparsefit.inference.linear_fit import Errors, LinearFit
from sparsefit.methods.adaptive.first_stage import is_crowded
from sparsefit.methods.adaptive.series.bias import Dynamics
from sparsefit.methods.adaptive.series.reading.dates import show
from sparsefit.methods.adaptive.series.reading.history import History
from sparsefit.methods.adaptive.series.terms import Terms, polynomial
from sparsefit.solver.arrays import Floats, Indices, Mask, lazy

#: Each refit then keeps 90% of the rows, and so errs only a little more than the whole fit.
HELD_OUT_BLOCKS = 10

#: Unrelated random walks reach t statistics of nearly this multiple of sqrt(2 log p).
SURE = 1.6


class Forecast(NamedTuple):
    """For each step, a forecast and the scale and degrees of freedom of its error."""

    mean: Floats
    std_err: Floats
    df: Floats

    def last(self) -> Floats:
        return np.array(self)[:, -1]


@dataclass(frozen=True, eq=False)
class Equation:
    """A fitted ARDL equation, with the history that it was fitted to."""

    history: History
    terms: Terms
    coef: Floats
    intercept: float
    horizon: int  #: 1, unless this is a direct equation for a later period
    alpha: float = 0.0
    lasso: Any = None  #: the AdaptiveLasso that selected the terms, if any did

    @classmethod
    def by_least_squares(cls, history: History, terms: Terms, horizon: int) -> Self:
        """Fit every term, with no penalty."""
        rows = terms.rows(history)
        design = terms.matrix(history, rows)
        fit = LeastSquares(design, terms.target(history, rows), terms.has_intercept)
        if fit.df_resid < 1:
            raise ValueError(f"{fit.n} rows are too few for the benchmarks. Start later.")
        coef, intercept = np.split(fit.coef, [design.shape[1]])
        return cls(history, terms, coef, intercept.sum(), horizon)

    @lazy
    def rows(self) -> Indices:
        """The history's rows that the equation explains."""
        return self.terms.rows(self.history)

    @property
    def target(self) -> Floats:
        return self.terms.target(self.history, self.rows)

    def design(self) -> Floats:
        """Return the lag matrix."""
        return self.terms.matrix(self.history, self.rows)

    def residuals(self) -> Floats:
        """Return the residuals of the sparse fit."""
        return self.target - self.design() @ self.coef - self.intercept

    def refit(self, extra: Floats | None = None, kept: Mask | None = None) -> LeastSquares:
        """Return least squares on the selected terms, followed by any extra columns."""
        design = self.design()[:, self.coef != 0 if kept is None else kept]
        design = design if extra is None else np.hstack([design, extra])
        return LeastSquares(design, self.target, self.terms.has_intercept)

    def forecast(self, ahead: History) -> Forecast:
        """Forecast y in the last rows of a history, where it is not known."""
        mean = self._path(ahead, self.coef, self.intercept)[0]
        return Forecast(mean, *self._spread(ahead, mean))

    def _path(self, ahead: History, coef: Floats, intercept: float) -> tuple[Floats, Floats]:
        """Return the forecasts by some coefficients, and the rows of the design behind them.

        Later steps read earlier forecasts through y's own lags, which is a linear filter.
        """
        rows, values = np.arange(ahead.origin, len(ahead.values)), ahead.values.copy()
        values[rows, 0] = 0
        known_part = self.terms.matrix(filled := replace(ahead, values=values), rows)
        self._require_known(np.isnan(known_part) & (coef != 0), ahead)
        values[rows, 0] = self.terms.propagate(coef, np.nan_to_num(known_part) @ coef + intercept)
        return values[rows, 0], np.nan_to_num(self.terms.matrix(filled, rows))

    def _spread(self, ahead: History, mean: Floats) -> tuple[Floats, Floats]:
        """Return the standard errors and their df, from least squares on the selected terms.

        Least squares understates persistence, more so beside series that were selected by chance,
        and each further step compounds that. So those steps take their errors from a corrected fit
        of the surest terms, and add how far it moves the forecast.
        """
        fit = self.refit()
        noise = np.sum(self.residuals() ** 2) / fit.df_resid
        noise = max(noise, self._held_out_error - noise * fit.rank / fit.n)
        variance = self._variance(ahead, self.coef, self.intercept, self.coef != 0, fit, noise)[1]
        if len(mean) > self.horizon and noise:
            coef, intercept, sure = self._corrected(kept := self._sure_terms())
            noise = max(noise, sure.residuals @ sure.residuals / max(sure.df_resid, 1))
            other, wider = self._variance(ahead, coef, intercept, kept, sure, noise)
            variance[1:] = np.maximum(variance, wider + (other - mean) ** 2)[1:]
        return np.sqrt(variance), np.full(len(mean), max(fit.df_resid / self.horizon, 1))

    def _sure_terms(self) -> Mask:
        """y's first lag and the selected terms, less the regressors that chance could explain."""
        kept, terms = self.coef != 0, self.terms
        kept[terms.of(0)[:1]] = True
        if not self.alpha:
            return kept
        is_open = self.lasso.weights_ > 0
        is_open[terms.of(0)] = False
        design, basis = self.design(), self.refit(kept=kept & ~is_open).basis
        columns = Columns(design[:, is_open], basis)
        support, y = np.flatnonzero(kept[is_open] & columns.usable), unexplained(basis, self.target)
        sure = np.flatnonzero(is_open)[backward_elimination(columns, support, y, SURE)]
        kept[is_open], kept[sure] = False, True
        return kept

    def _variance(
        self,
        ahead: History,
        coef: Floats,
        intercept: float,
        kept: Mask,
        fit: LinearFit,
        noise: float,
    ) -> tuple[Floats, Floats]:
        """Return the forecasts by some coefficients, and the variance of future and past errors."""
        mean, rows = self._path(ahead, coef, intercept)
        rows = np.c_[rows[:, kept], np.ones((len(rows), int(self.terms.has_intercept)))]
        estimation = estimation_error(fit, self.terms.propagate(coef, rows), self.horizon)
        impulse_response = self.terms.propagate(coef, np.eye(1, len(mean))[0])
        return mean, noise * np.cumsum(impulse_response**2) + estimation**2

    def _corrected(self, kept: Mask) -> tuple[Floats, float, LinearFit]:
        """Least squares with its bias removed, as far as that leaves it short of exploding."""
        fit, columns = self.refit(kept=kept), np.flatnonzero(kept)
        plain, influence, own = (
            fit.coef,
            fit.influence,
            np.isin(columns, self.terms.of(0)).nonzero(),
        )
        if fit.df_resid > 0:
            Dynamics.of(self.history, self.terms, 1).correct(fit, columns)

        def largest_root(share: float) -> float:
            coef = (plain + share * (fit.coef - plain))[own]
            return np.abs(np.roots(polynomial(self.terms.lags[columns[own]], coef))).max()

        most, share = max(largest_root(0), 1), 0.0
        for step in 0.5 ** np.arange(1, 9):  # bisection
            share += step * (largest_root(share + step) <= most)
        moved = plain + share * (fit.coef - plain)
        fit.influence = influence + share * (fit.influence - influence)
        coef = np.zeros(len(kept))
        coef[kept], intercept = np.split(moved, [kept.sum()])
        return coef, intercept.sum(), fit

    @lazy
    def _held_out_error(self) -> float:
        """The mean squared error on blocks that took no part in the selection.

        A search among about as many terms as rows fits the noise, and leaves residuals that are
        too small. So does any search if the errors overlap. Otherwise this is zero.
        """
        n, p = len(self.rows), len(self.coef)
        if self.lasso is None or not (is_crowded(n, p) or self.horizon > 1):
            return 0.0
        design, y = self.design(), self.target
        # The rolling folds of "cv" do not fit a sample with a block cut out.
        alpha = self.lasso.alpha_ if self.lasso.alpha == "cv" else self.lasso.alpha
        model = clone(self.lasso).set_params(alpha=alpha, cv=5, progress=False)
        total = 0.0
        for block in np.array_split(np.arange(n), min(HELD_OUT_BLOCKS, n)):
            model.fit(np.delete(design, block, axis=0), np.delete(y, block))
            total += np.sum((y[block] - model.predict(design[block])) ** 2)
        return total / n

    def _require_known(self, is_missing: Mask, ahead: History) -> None:
        step, terms = np.nonzero(is_missing)
        if not len(step):
            return
        series = np.r_[self.terms.series, self.terms.fixed][terms]
        needed = ahead.origin + step - np.r_[self.terms.lags, 0 * self.terms.fixed][terms]
        names = [repr(ahead.names[j]) for j in np.unique(series)]
        columns = ", ".join(names[:12]) + ", ..." * (len(names) > 12)
        first, last = show(ahead.index[needed.min()]), show(ahead.index[needed.max()])
        when = f"at {first}" if first == last else f"from {first} to {last}"
        if needed.min() < ahead.origin:
            raise ValueError(
                f"This forecast needs values of {columns} {when}. Pass them in X_future, or fit "
                "on these data with a horizon, which uses each series only as far as it is known."
            )
        way_out = f", or fit with horizon={len(is_missing)}, which needs none"
        raise ValueError(
            f"This forecast needs future values of {columns} {when}. Pass them in X_future"
            f"{way_out * int(terms.max() < self.terms.n_lagged)}."
        )


def estimation_error(fit: LinearFit, rows: Floats, horizon: int) -> Floats:
    """Return the standard error of a fit's prediction for each of some rows."""
    predictions = fit.combined(rows)
    predictions.identified[:] = True  # Where terms are dependent, any of the solutions will do.
    cov_type = "HAC" if horizon > 1 else "classical"  # the errors then overlap
    return predictions.standard_errors(Errors(cov_type))[0]
