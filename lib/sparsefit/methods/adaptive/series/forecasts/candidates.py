"""The regressions that the default forecasting equation averages."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from sparsefit.inference.serial import autocorrelations
from sparsefit.methods.adaptive.series.forecasts.averaging import Block, HeldOut, Split
from sparsefit.methods.adaptive.series.forecasts.volatility import row_weights
from sparsefit.methods.adaptive.series.reading.history import History
from sparsefit.methods.adaptive.series.terms import LONG_MEANS, Terms
from sparsefit.solver.arrays import Floats, Indices, Mask

#: A long mean of y is expected to move the forecast by about this share of y's standard deviation.
MEMORY = 0.1

#: If most regressors are more autocorrelated than this, their changes are offered too. In levels,
#: the trend would hide them from any penalty.
PERSISTENT = 0.9

#: Least squares is a candidate while the regressors' terms number at most this share of the rows.
FEW = 0.25


class Average(NamedTuple):
    """An average of fits, in the user's units."""

    coef: Floats
    intercept: float
    errors: Floats  #: of each row, when its block was held out
    alpha: float  #: of the best lasso
    odds: float  #: what the regressors explain, over the noise that they leave


class Candidates:
    """One step's rows, centred and scaled. Coefficients here end with the intercept."""

    def __init__(self, history: History, terms: Terms, is_free: Mask, splits: list[Split]) -> None:
        rows, self.terms = terms.rows(history), terms
        values = np.c_[terms.matrix(history, rows), terms.target(history, rows)]
        self.centre = (values[0] + (values - values[0]).mean(axis=0)) * terms.has_intercept
        values -= self.centre
        self.unit = np.abs(values).max(axis=0)
        self.unit[self.unit == 0] = 1
        values /= self.unit
        design, y = np.c_[values[:, :-1], np.full(len(rows), terms.has_intercept)], values[:, -1]
        self.free = np.flatnonzero(np.append(is_free, True))
        self.sample = HeldOut(design, y, row_weights(design[:, self.free], y), splits)
        self.zero = np.zeros(design.shape[1])
        columns = np.flatnonzero(~is_free[: terms.n_lagged] & ~terms.is_distant)
        self.block = Block(columns, terms.series[columns])

    def average(self, horizon: int, keeps_own_lags: bool) -> Average:
        """Fit every candidate, and weigh each by its held-out errors."""
        sample, own = self.sample, self._own_past()
        extended, alphas = self._with_regressors(own)
        fits = np.dstack([extended, own, *([] if keeps_own_lags else self._simpler())])
        losses = sample.loss(fits)
        fit, unit = fits @ sample.shares(losses, horizon), self.unit[-1]
        coef = fit[-1, :-1] * unit / self.unit[:-1]
        intercept = self.centre[-1] + unit * fit[-1, -1] - self.centre[:-1] @ coef
        alpha = alphas[losses[: len(alphas)].argmin()] if len(alphas) else 0.0
        odds = max(losses[extended.shape[2] :].min() / sample.loss(fit) - 1, 0.0)
        return Average(coef, intercept, unit * sample.errors(fit), unit * alpha, odds)

    def _own_past(self) -> Floats:
        """Fit the free terms, and y's long means with a ridge."""
        sample, free, own = self.sample, self._each(self.free), self.terms.of(0)
        age, has_means = (
            self.terms.lags[own] - self.terms.lags[own[:1]],
            self.terms.is_distant.any(),
        )
        lengths = [k for k in LONG_MEANS if has_means and np.sum(age < k) == k]
        means = (age < np.reshape(lengths, (-1, 1))) @ self._each(own) * self.unit
        noise = sample.loss(sample.fit(self.zero, free)) / (sample.weights @ sample.y**2 or 1.0)
        ridge = noise * sample.weights @ (sample.design @ means.T) ** 2 / len(sample.y) / MEMORY**2
        return sample.fit(self.zero, np.vstack([free, means]), np.r_[0 * self.free, ridge])

    def _with_regressors(self, own: Floats) -> tuple[Floats, Floats]:
        """Return the fits that use the penalised terms, and the alphas of the first few."""
        sample, free, block = self.sample, self.free, self.block
        fits, alphas = sample.extensions(own, free, block)
        if not len(alphas):
            return fits, alphas
        X = sample.design[:, block.columns]
        if np.median(autocorrelations(X - X.mean(axis=0))) > PERSISTENT:
            changes = self._changes()
            found = replace(sample, design=sample.design @ changes).extensions(own, free, block)[0]
            fits = np.dstack([fits, [changes @ coefs for coefs in found]])
        if X.shape[1] <= FEW * len(X):  # Shrinkage would hide a difference between series.
            fits = np.dstack([fits, sample.fit(self.zero, self._each(np.r_[free, block.columns]))])
        return fits, alphas

    def _simpler(self) -> list[Floats]:
        """Fits whose persistence is given: no memory, a unit root, or the random walk."""
        terms, each = self.terms, self._each(self.free)
        if not (is_own := np.isin(self.free, terms.of(0))).any():
            return []
        lags, rest = each[is_own], each[~is_own]
        walk = lags[0] * terms.span * terms.scale
        trend = np.full(int(terms.trend == "ct"), terms.n_lagged + len(terms.fixed))
        level = rest[~rest[:, trend].any(axis=1)]  # A unit root turns a constant into the trend.
        models = [(self.zero, rest), (walk, np.vstack([lags[1:] - lags[0], level]))]
        models += [(walk, rest[:0])] * (len(level) == 1)
        return [
            self.sample.fit(
                self._scaled(np.c_[[start[:-1]], -self.centre[-1]])[0], self._scaled(moves)
            )
            for start, moves in models
        ]

    def _changes(self) -> sparse.csr_array:
        """Return the matrix that turns each series' later lags into its changes from lag to lag."""
        columns, is_next = self.block.columns, np.diff(self.block.series) == 0
        before, later, size = columns[:-1][is_next], columns[1:][is_next], len(self.zero)
        steps = sparse.csr_array(
            (self.unit[before] / self.unit[later], (before, later)), (size, size)
        )
        return sparse.eye_array(size, format="csr") - steps

    def _each(self, terms: Indices) -> Floats:
        """Return a row of coefficients for each of some terms, with a one in its place."""
        return 1.0 * (terms[:, None] == np.arange(len(self.zero)))

    def _scaled(self, coefs: Floats) -> Floats:
        """Turn rows of coefficients in the user's units into these."""
        intercepts = coefs @ np.append(self.centre[:-1], 1)
        return np.c_[coefs[:, :-1] * self.unit[:-1], intercepts] / self.unit[-1]
