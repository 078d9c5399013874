"""The bias of least squares when today's error enters tomorrow's regressors, and its removal.

With P the projection on the regressors, the estimates are off by about ``-(Z'Z)^-1 E[Z'P u]``.
That mean adds up, over lags l, the l-th subdiagonal of P times the covariance of the regressors
with the error l periods before. Every persistent regressor adds to those subdiagonals.
"""

from dataclasses import dataclass

import numpy as np
from scipy import fft, special

from sparsefit.inference.controls import project_out
from sparsefit.inference.least_squares import LeastSquares
from sparsefit.inference.models import Structure
from sparsefit.methods.adaptive.series.history import History
from sparsefit.methods.adaptive.series.terms import Terms
from sparsefit.solver.arrays import Floats, Indices, inverse, lazy
from sparsefit.solver.rank import whitener

#: The bias depends on the true persistence, so it is worked out again from corrected estimates.
ROUNDS = 3

#: It grows steeply towards a unit root, so it is averaged over persistences this many standard
#: errors to either side. Their difference says how much the correction adds to the variance.
REACH = 2.0

#: A regressor's shocks are searched for a response to errors up to this many periods before.
FEEDBACK_LAGS = 3

#: A delay counts if its p-value is below this. Chance responses would only add noise.
FEEDBACK_LEVEL = 0.003


@dataclass(eq=False, kw_only=True)
class Dynamics(Structure):
    """The lags behind the columns of an ARDL equation."""

    history: History
    terms: Terms
    horizon: int

    is_serial = True

    def companions(self, terms: Indices) -> Indices:
        """Return y's own lags, and all the lags of any series among the terms."""
        series = self.terms.series[: self.terms.n_lagged]
        return np.isin(series, np.append(series[terms[terms < len(series)]], 0)).nonzero()[0]

    def correct(self, fit: LeastSquares, columns: Indices) -> None:
        columns = columns[columns < self.terms.n_lagged]
        series, lags, k = self.terms.series[columns], self.terms.lags[columns], len(columns)
        if not (k and (size := np.abs(fit.residuals).max())):
            return
        errors, own, lead = fit.residuals / size, series == 0, self.horizon - 1
        feedback = self._feedback(errors, series[~own])
        if not (feedback or own.any()):
            return
        # Time runs from `lead` periods before an error, as errors of direct forecasts overlap.
        span, overlap = fit.n + lead, _lagged_products(errors[:, None])[: lead + 1] / fit.df_resid
        echo = np.r_[overlap[:0:-1], overlap, np.zeros(span)][:span] * size
        diagonals = np.r_[np.zeros(lead + 1), _lagged_products(fit.basis)[1:], np.zeros(lags.max())]
        meets = diagonals[lags[:, None] + np.arange(span)]

        def decay(side: int, delay: int) -> Floats:
            """How each regressor's series responds to a shock of its own after some delay."""
            steps = np.arange(span) - lead - delay
            return self._persistence(side)[series[~own], None] ** steps.clip(0) * (steps >= 0)

        def mean_score(coef: Floats, errors: Floats, side: int) -> Floats:
            """E[Z'P u] over the size of the errors, with every persistence moved to one side."""
            inputs, reaction = echo.copy(), np.zeros((k, span))
            for delay, shocks in feedback.items():
                reaction[~own] += (errors @ shocks / fit.df_resid)[:, None] * decay(side, delay)
            for j in np.flatnonzero(~own & bool(feedback)):
                inputs[lags[j] :] += coef[j] * reaction[j, : max(span - lags[j], 0)]
            reaction[own] = _propagate(inputs, lags[own], coef[:k][own])
            return np.vecdot(meets, reaction)

        noise, influence, bias = overlap[0] ** 0.5, fit.influence[:, :k], np.zeros(len(fit.coef))
        step = REACH * noise * size * _unit(influence @ own) @ fit.influence
        for _ in range(ROUNDS):
            low, high = (mean_score(fit.coef - bias + s * step, errors, s) for s in (-1, 1))
            bias = -size * (influence @ (low + high) / 2) @ fit.influence
            refit = fit.X @ bias[: fit.X.shape[1]] + bias[-1] * fit.intercept
            errors = (fit.residuals + refit) / size
        # An estimate that is too low gets too small a correction, which stretches its error.
        slope = influence @ (high - low) / (2 * REACH * noise)
        added = np.outer(_unit(slope), slope @ fit.influence)
        for delay, shocks in feedback.items():  # The reactions, too, are sums of the errors.
            weights = shocks * np.vecdot(meets[~own], decay(0, delay)) / fit.df_resid
            added += project_out(fit.basis, weights) @ (influence[:, ~own].T @ fit.influence)
        fit.coef, fit.influence = fit.coef - bias, fit.influence + added
        fit.residuals = errors * size

    def _feedback(self, errors: Floats, series: Indices) -> dict[int, Floats]:
        """For each delay at which some series react to the errors, the shocks that follow each.

        All series then count: their chance reactions cancel where the series are alike.
        """
        n, used, found = len(errors), np.unique(series), {}
        delays = range(max(1 - self.horizon, 1 - n), min(FEEDBACK_LAGS + 1, n))
        for delay in delays if len(used) else ():
            shocks = np.roll(self._autoregressions[1], -delay, axis=0)
            shocks[slice(n - delay, n) if delay >= 0 else slice(-delay)] = 0
            scores = shocks[:, used].T * errors
            singly = np.max(scores.sum(axis=1) ** 2 * inverse(np.vecdot(scores, scores)))
            jointly = np.square(whitener(scores) @ scores.sum(axis=1)).sum()
            p_values = special.chdtrc([1, len(used)], [singly, jointly]) * [len(used), 1]
            if p_values.min() < FEEDBACK_LEVEL:
                found[delay] = shocks[:, series]
        return found

    def _persistence(self, side: float) -> Floats:
        """Each series' AR(1) coefficient with Kendall's correction, moved to one side."""
        slopes, n = self._autoregressions[0], len(self.history)
        std_err = np.sqrt(np.maximum(1 - slopes**2, 0) / n)
        return np.clip(slopes + (1 + 3 * slopes) / n + side * REACH * std_err, -1, 1)

    @lazy
    def _autoregressions(self) -> tuple[Floats, Floats]:
        """Each series' slope on its own past, and what that leaves of it over the sample."""
        values = self.history.values
        past, now = (part - part.mean(axis=0) for part in (values[:-1], values[1:]))
        slopes = np.vecdot(past.T, now.T) * inverse(np.vecdot(past.T, past.T))
        return slopes, np.vstack([0 * slopes, now - past * slopes])[self.terms.depth :]


def _propagate(inputs: Floats, lags: Indices, coef: Floats) -> Floats:
    """Pass inputs through an autoregression, with any explosive root drawn back to one."""
    from scipy.signal import lfilter  # Slow to import, and few fits need it.

    polynomial = np.zeros(lags.max(initial=0) + 1)
    polynomial[0], polynomial[lags] = 1, -coef
    if np.abs(coef).sum() > 1:
        polynomial /= max(np.abs(np.roots(polynomial)).max(), 1) ** np.arange(len(polynomial))
    return lfilter([1.0], polynomial, inputs)


def _lagged_products(columns: Floats) -> Floats:
    """Return, for each lag, the sum of the products of rows that are so far apart."""
    n = len(columns)
    length = fft.next_fast_len(2 * n, real=True)
    waves = fft.rfft(columns.T, length)
    return fft.irfft((waves.real**2 + waves.imag**2).sum(axis=0), length)[:n]


def _unit(vector: Floats) -> Floats:
    return vector / (np.linalg.norm(vector) or 1.0)
