"""From a history to fitted equations: what `fit` does once, and `evaluate` at every origin."""

import warnings
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.model_selection import TimeSeriesSplit, check_cv

from sparsefit.inference.sample import Sample
from sparsefit.methods.adaptive.lasso import AdaptiveLasso
from sparsefit.methods.adaptive.series.bias import Dynamics
from sparsefit.methods.adaptive.series.equation import Equation
from sparsefit.methods.adaptive.series.forecasts.averaging import Split, blocked_splits
from sparsefit.methods.adaptive.series.forecasts.benchmarks import benchmark_forecasts
from sparsefit.methods.adaptive.series.forecasts.direct import DirectEquation
from sparsefit.methods.adaptive.series.reading.history import History
from sparsefit.methods.adaptive.series.seasons import Seasons
from sparsefit.methods.adaptive.series.specification import Specification, forced_terms
from sparsefit.methods.adaptive.series.terms import Terms
from sparsefit.options import check_number
from sparsefit.solver.arrays import Floats, Indices, Mask

#: y's own lags are free of the penalty while they number at most this share of the rows.
MOST_FREE = 0.1


@dataclass(frozen=True)
class Procedure:
    """An estimator's options, once they have been read and checked."""

    specification: Specification
    horizon: int  #: 0 for the explanatory model
    aggregate: str | None
    nowcast: bool
    delays: Indices  #: the periods by which each series is known later than y
    unpenalized: Any
    lasso: AdaptiveLasso  #: not fitted
    averages: bool  #: whether the equations are averages of fits, and not that lasso's

    def check_steps(self, steps: int | None) -> int:
        """Return the number of steps to forecast, if the equations reach so far."""
        horizon = max(self.horizon, 1)
        steps = horizon if steps is None else check_number("steps", steps, 1, integer=True)
        if steps > horizon and (horizon > 1 or self.aggregate):
            raise ValueError(
                f"Direct equations with horizon={horizon} cannot forecast {steps} steps. "
                f"Fit with horizon={steps}."
            )
        return steps

    def warn_of_unused(self, ahead: History) -> None:
        """Name the regressors that are now known further than the equations can read."""
        is_lagged = np.isin(ahead.names, list(self.specification.windows))
        unused = np.flatnonzero(is_lagged & (ahead.origin - ahead.ends < self.delays))
        if names := ", ".join(repr(ahead.names[j]) for j in unused):
            warnings.warn(f"The latest values of {names} are unused. Fit again.", stacklevel=3)

    def seasons(self, history: History) -> Seasons:
        return self.specification.seasons(history, given_regressors=not self.horizon)

    def terms(self, history: History, seasons: Seasons, step: int) -> Terms:
        """Return the terms of the equation for a step, or for step 0 of the explanatory model."""
        terms = self.specification.terms(history, seasons, step, self.delays)
        return terms.summed(step, self.aggregate == "mean") if self.aggregate else terms

    def fit(self, history: History, seasons: Seasons, step: int) -> Equation:
        """Fit the equation for one step."""
        terms, horizon = self.terms(history, seasons, step), max(step, 1)
        if not self.averages:
            lasso = self.fit_lasso(history, terms, horizon)
            found = lasso.coef_, lasso.intercept_, horizon, lasso.alpha_
            return Equation(history, terms, *found, lasso)
        forced, n = self._forced(history, terms)
        free, own = forced.copy(), np.flatnonzero((terms.series == 0) & ~terms.is_distant)
        free[own[: max(min(int(MOST_FREE * n), n - forced.sum() - 3), 0)]] = True
        cv = self.lasso.cv
        if isinstance(cv, int | np.integer):
            splits = blocked_splits(n, check_number("cv", cv, 2, integer=True), horizon)
        else:
            splits = _rolling_splits(cv, n, horizon)
        return DirectEquation.fit(history, terms, horizon, free, forced, splits)

    def fit_lasso(self, history: History, terms: Terms, horizon: int) -> AdaptiveLasso:
        """Fit the adaptive lasso to the lag matrix, and tell its summary about the lags."""
        (forced, n), rows, cv = self._forced(history, terms), terms.rows(history), self.lasso.cv
        lasso = clone(self.lasso).set_params(
            fit_intercept=terms.has_intercept,
            unpenalized=np.flatnonzero(forced).tolist() or None,
            cv=_rolling_splits(cv, n, horizon) if self.lasso.alpha == "cv" else 5,
        )
        design = pd.DataFrame(terms.matrix(history, rows), columns=terms.names(history), copy=False)
        lasso.fit(design, terms.target(history, rows))
        assert isinstance(lasso._sample, Sample)
        lasso._sample.structure = Dynamics.of(history, terms, horizon)
        return lasso

    def forecasts_from(
        self, history: History, origin: int, steps: int, window: int
    ) -> list[Floats]:
        """Return the model's and the benchmarks' last step, from only what an origin knew."""
        is_fixed = np.isin(history.names, self.specification.fixed)  # known like a calendar
        ahead = history.between(0, origin + steps)
        ahead = ahead.known_to(np.where(is_fixed, origin + steps, origin - self.delays))
        step = min(steps, self.horizon)
        ahead = ahead.latest(window + self.terms(ahead, Seasons(), step).depth)
        equation = self.fit(ahead, self.seasons(ahead), step)
        rivals = benchmark_forecasts(ahead, equation.terms, equation.horizon, window)
        return [equation.forecast(ahead).last(), *rivals]

    def _forced(self, history: History, terms: Terms) -> tuple[Mask, int]:
        """Return the terms that always stay, and the number of rows, which must suffice."""
        last, n = self.terms(history, terms.seasons, self.horizon), len(terms.rows(history))
        named = forced_terms(history, last, self.unpenalized)
        places = set(compress(last.places, named))
        forced = np.array([*(place in places for place in terms.places), *named[last.n_lagged :]])
        if not len(forced):
            raise ValueError("The model has no terms. Give it lags of y, or regressors.")
        if n < forced.sum() + 3:
            raise ValueError(
                f"Too few rows: the series share {history.ends.min()}, the longest lag uses "
                f"{terms.depth} of them, and the fit needs at least {forced.sum() + 3} more."
            )
        return forced, n


def _rolling_splits(cv: Any, n: int, horizon: int) -> list[Split]:
    if isinstance(cv, int | np.integer):
        gap = horizon - 1  # the last h - 1 targets are not yet known at an origin
        folds = max(min(check_number("cv", cv, 2, integer=True), (n - gap) // 2 - 1), 2)
        splitter = TimeSeriesSplit(folds, test_size=max((n - gap) // (folds + 1), 1), gap=gap)
    else:
        splitter = check_cv(cv)
    splits = list(splitter.split(np.empty((n, 1))))
    if any(np.max(train) >= np.min(test) for train, test in splits):
        raise ValueError(
            "cv must train only on rows before those it tests. Use a number or TimeSeriesSplit."
        )
    return splits
