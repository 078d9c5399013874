"""The bias of least squares when today's error enters tomorrow's regressors, and its removal.

With P the projection on the regressors, the estimates are off by about ``-(Z'Z)^-1 E[Z'P u]``.
That mean adds up, over lags l, the l-th subdiagonal of P times the covariance of the regressors
with the error l periods before. Every persistent regressor adds to those subdiagonals.
"""

from dataclasses import dataclass

import numpy as np
from scipy import fft

from sparsefit.inference.controls import project_out
from sparsefit.inference.least_squares import LeastSquares
from sparsefit.inference.models import Structure
from sparsefit.inference.serial import SerialSandwich
from sparsefit.methods.adaptive.series.history import History
from sparsefit.methods.adaptive.series.terms import Terms
from sparsefit.solver.arrays import Floats, Indices, Mask, inverse, lazy

#: The bias depends on the true persistence, so it is worked out again from corrected estimates.
ROUNDS = 3

#: It grows steeply towards a unit root, so it is averaged over persistences this many standard
#: errors to either side. Their difference says how much the correction adds to the variance.
REACH = 2.0

#: A correction of b standard errors is itself uncertain by this many times b squared.
DOUBT = 0.15

#: And by this many times b if the errors overlap, since their covariances are then estimates too.
OVERLAP_DOUBT = 1.5

#: A seasonal unit root is estimated as many roots, scattered about the circle by some 1 / n. They
#: are drawn back only from this many times that, or their mean would fall short.
SEASONAL_SLACK = 4.0

#: A regressor's shocks may respond to errors up to this many periods before. Each delay that is
#: allowed for adds a little noise.
FEEDBACK_LAGS = 2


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
        series, lags = self.terms.series[columns], self.terms.lags[columns]
        if not (len(columns) and fit.residuals.any()):
            return
        persistences = {side: self._persistence(side)[series[series > 0]] for side in (-1, 0, 1)}
        feedback = self._feedback(series[series > 0])
        _Correction(fit, series == 0, lags, self.horizon - 1, feedback, persistences).apply()

    def _feedback(self, series: Indices) -> dict[int, Floats]:
        """For each delay, the shocks of these series that follow each error by so many periods."""
        shocks = np.pad(
            self._autoregressions[1][:, series], ((self.horizon, FEEDBACK_LAGS), (0, 0))
        )
        n, delays = (
            len(shocks) - self.horizon - FEEDBACK_LAGS,
            range(1 - self.horizon, FEEDBACK_LAGS + 1),
        )
        return {delay: shocks[self.horizon + delay :][:n] for delay in delays}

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


@dataclass
class _Correction:
    """The bias of one regression, whose first terms are lags. Errors are in units of their size."""

    fit: LeastSquares
    own: Mask  #: which of them are y's
    lags: Indices
    lead: int  #: the errors of direct forecasts overlap for so many periods
    feedback: dict[int, Floats]  #: by delay, the shocks of the other terms that follow each error
    persistences: dict[int, Floats]  #: of their series: as estimated, and to either side

    def apply(self) -> None:
        """Correct the fit's estimates, and add what that costs to their influence."""
        fit, influence = self.fit, self.fit.influence[:, : len(self.own)]
        # The own lags are moved the way in which they are biased, which a seasonal root sets too.
        direction = _unit(influence @ (self.own * self._mean_score(shift := 0 * fit.coef, 0)))
        for _ in range(ROUNDS):
            noise = self._echo(self._errors(shift)).sum() ** 0.5
            step = REACH * noise * direction @ fit.influence
            low, high = (influence @ self._mean_score(shift + s * step, s) for s in (-1, 1))
            shift = (low + high) / 2 @ fit.influence
        # An estimate that is too low gets too small a correction, which stretches its error. What
        # the first-order theory neglects grows with the square of the correction.
        slope, size = (high - low) / (2 * REACH * noise), np.linalg.norm(high + low) / (2 * noise)
        stretch = (
            np.hypot(
                1 + np.linalg.norm(slope), DOUBT * size**2 + OVERLAP_DOUBT * size * (self.lead > 0)
            )
            - 1
        )
        added = np.outer(_unit(slope), stretch * _unit(slope) @ fit.influence)
        for delay, shocks in self.feedback.items():  # The reactions, too, are sums of the errors.
            weights = shocks * np.vecdot(self._diagonals[~self.own], self._decay(0, delay))
            weights = project_out(fit.basis, weights / fit.df_resid)
            added += weights @ (influence[:, ~self.own].T @ fit.influence)
        fit.residuals = self._size * self._errors(shift)
        fit.coef, fit.influence = fit.coef + self._size * shift, fit.influence + added

    def _mean_score(self, shift: Floats, side: int) -> Floats:
        """E[Z'P u] at the estimates plus a shift, with the persistences moved to one side."""
        own, lags, errors = self.own, self.lags, self._errors(shift)
        coef = (self.fit.coef + self._size * shift)[: len(own)]
        # Row j: the covariance of term j's series with an error, from `lead` periods before it on.
        responses, inputs = np.zeros(self._diagonals.shape), self._size * self._echo(errors)
        for delay, shocks in self.feedback.items():
            responses[~own] += (errors @ shocks / self.fit.df_resid)[:, None] * self._decay(
                side, delay
            )
        for j in np.flatnonzero(~own):
            inputs[lags[j] :] += coef[j] * responses[j, : max(len(inputs) - lags[j], 0)]
        responses[own] = _propagate(inputs, lags[own], coef[own])
        return np.vecdot(self._diagonals, responses)

    def _errors(self, shift: Floats) -> Floats:
        """The residuals of shifted estimates. Past a unit root they would feed the correction."""
        fit, own = self.fit, np.flatnonzero(self.own)
        room, rise = max(1 - fit.coef[own].sum(), 0), self._size * shift[own].sum()
        shift = shift * (room / rise if rise > room else 1.0)
        return (
            fit.residuals / self._size - fit.X @ shift[: fit.X.shape[1]] - shift[-1] * fit.intercept
        )

    def _echo(self, errors: Floats) -> Floats:
        """The autocovariances of the errors, from ``lead`` periods before on."""
        overlap, span = np.array([errors @ errors / self.fit.df_resid]), self._diagonals.shape[1]
        if self.lead:
            overlap = SerialSandwich(errors, self.fit.basis).autocovariances(self.lead + 1).clip(0)
        return np.r_[overlap[:0:-1], overlap, np.zeros(span)][:span]

    def _decay(self, side: int, delay: int) -> Floats:
        """How each regressor's series responds to a shock of its own after some delay."""
        decay, start = self._powers[side], self.lead + delay
        return np.hstack([np.zeros((len(decay), start)), decay])[:, : decay.shape[1]]

    @lazy
    def _powers(self) -> dict[int, Floats]:
        steps = np.arange(self._diagonals.shape[1])
        return {side: rho[:, None] ** steps for side, rho in self.persistences.items()}

    @lazy
    def _size(self) -> float:
        return np.abs(self.fit.residuals).max()

    @lazy
    def _diagonals(self) -> Floats:
        """Row j: the sum of the subdiagonal of P that meets each entry of term j's response."""
        n, length = self.fit.n, fft.next_fast_len(2 * self.fit.n, real=True)
        waves = fft.rfft(self.fit.basis.T, length)
        sums = fft.irfft((waves.real**2 + waves.imag**2).sum(axis=0), length)[1:n]
        padded = np.r_[np.zeros(self.lead + 1), sums, np.zeros(self.lags.max())]
        return padded[self.lags[:, None] + np.arange(n + self.lead)]


def _propagate(inputs: Floats, lags: Indices, coef: Floats) -> Floats:
    """Pass inputs through an autoregression, with any explosive root drawn back to the circle."""
    from scipy.signal import lfilter  # Slow to import, and few fits need it.

    polynomial = np.zeros(lags.max(initial=0) + 1)
    polynomial[0], polynomial[lags] = 1, -coef
    if np.abs(coef).sum() > 1:
        roots = np.roots(polynomial)
        bounds = 1 + (np.angle(roots) != 0) * SEASONAL_SLACK / len(inputs)
        polynomial = np.poly(roots / np.maximum(np.abs(roots) / bounds, 1)).real
    return lfilter([1.0], polynomial, inputs)


def _unit(vector: Floats) -> Floats:
    return vector / (np.linalg.norm(vector) or 1.0)
