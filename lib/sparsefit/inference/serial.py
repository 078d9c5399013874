"""Errors that are correlated over time, described by a smooth spectrum. Arrays in, arrays out.

The cosine transform turns such errors into nearly independent ones whose variance depends on the
frequency. A regression takes up a share of each frequency, its leverage there. Persistent
regressors take most of the lowest ones, which is why sums of residual autocovariances fall short.
"""

import numpy as np
from scipy import fft

from sparsefit.inference.absorbed import NONE, Absorbed
from sparsefit.inference.robust import Sandwich
from sparsefit.inference.variances import sum_of_squares
from sparsefit.solver.arrays import Floats, inverse

#: A further lag joins the spectrum if it adds this much to the score statistic: between the
#: prices of AIC and BIC, as a lag too many costs only a little width.
LAG_PRICE = 3.0

#: Lags are searched up to this multiple of sqrt(n), which takes in a year of five years' months.
LONGEST_LAG = 1.6

MOST_STEPS = 30


class SerialSandwich(Sandwich):
    """The sandwich for the uncorrelated shocks that lie behind the errors."""

    def __init__(self, residuals: Floats, basis: Floats, absorbed: Absorbed = NONE) -> None:
        if absorbed.rank:
            raise ValueError(
                '"serial-robust" is for one time series, not for so many fixed effects. '
                "Pass each unit's label as groups, which allows for any dependence within it."
            )
        errors, left = _cosines(residuals), np.maximum(1 - sum_of_squares(_cosines(basis).T), 0)
        self.spectrum, slopes = fit_spectrum(errors**2, left)
        self.slopes = slopes - left @ slopes / left.sum()  # Its level is the sandwich's affair.
        self.uncertainty = np.linalg.pinv(self.slopes.T * left @ self.slopes, hermitian=True)
        super().__init__(_from_cosines(errors / np.sqrt(self.spectrum)), basis)

    def variances(self, influence: Floats) -> tuple[Floats, Floats]:
        weights = self._weights(influence)
        variance, df = super().variances(_from_cosines(weights))
        # The spectrum is an estimate too: the delta method, for the logarithm of each variance.
        gradient = self.slopes.T @ weights**2 * inverse(sum_of_squares(weights))
        spread = np.vecdot(gradient.T, (self.uncertainty @ gradient).T)
        return variance, np.maximum(1 / (1 / df + spread), 1)

    def axes(self, influence: Floats) -> Floats:
        return super().axes(_from_cosines(self._weights(influence)))

    def joint_gain(self, influence: Floats) -> float:
        return super().joint_gain(_from_cosines(self._weights(influence)))

    def autocovariances(self, count: int) -> Floats:
        """Return those of the errors, from lag 0 on."""
        return self.noise * fft.irfft(np.append(self.spectrum, self.spectrum[-1]))[:count]

    def _weights(self, influence: Floats) -> Floats:
        """The weight of each frequency of the shocks in each estimate."""
        return _cosines(influence) * np.sqrt(self.spectrum)[:, None]


def fit_spectrum(power: Floats, left: Floats) -> tuple[Floats, Floats]:
    """Fit ``power = left * spectrum``: an AR(1), times the exponential of further cosines.

    Return the spectrum up to a factor, and the derivatives of its logarithm in its parameters.
    """
    n = len(power)
    most = int(max(min(LONGEST_LAG * n**0.5, left.sum() / 4, 60), 1))
    waves = 2 * np.cos(np.outer(np.arange(n) * np.pi / n, np.arange(1, most + 1)))
    first, spectrum, slopes = _maximise(np.zeros(1), power, left, waves)
    if most == 1 or not power.any():
        return spectrum, slopes
    score, information = _score(power / spectrum, left, np.c_[slopes, waves[:, 1:]])
    gains = np.linalg.solve(np.linalg.cholesky(information), score) ** 2 / 2 - LAG_PRICE
    gains[0] = 0
    start = np.append(first, np.zeros(gains.cumsum().argmax()))
    return _maximise(start, power, left, waves)[1:] if len(start) > 1 else (spectrum, slopes)


def _maximise(
    theta: Floats, power: Floats, left: Floats, waves: Floats
) -> tuple[Floats, Floats, Floats]:
    """Whittle's likelihood by Fisher scoring. Return the parameters, spectrum and derivatives."""
    slopes, bound = waves[:, : len(theta)].copy(), 1 - 1 / len(power)
    for _ in range(MOST_STEPS):
        gain = 1 - theta[0] * waves[:, 0] + theta[0] ** 2
        spectrum = np.exp(slopes[:, 1:] @ theta[1:]) / gain
        slopes[:, 0] = (waves[:, 0] - 2 * theta[0]) / gain
        score, information = _score(power / spectrum, left, slopes)
        step = np.linalg.solve(information, score)
        # The derivative grows without bound towards a unit root, so each step goes half way.
        step /= max(np.abs(step).max() / 0.5, 1)
        step[0] = np.clip(step[0], (-bound - theta[0]) / 2, (bound - theta[0]) / 2)
        if step @ information @ step < 1e-3:
            break
        theta = theta + step
    return theta, spectrum, slopes


def _score(ratios: Floats, left: Floats, slopes: Floats) -> tuple[Floats, Floats]:
    """Twice the score and twice the information, with the spectrum's level profiled out."""
    slopes = slopes - left @ slopes / left.sum()
    information = slopes.T * left @ slopes + 1e-8 * np.eye(slopes.shape[1])
    return ratios @ slopes * left.sum() / (ratios.sum() or 1.0), information


def autocorrelations(series: Floats) -> Floats:
    """Return the first autocorrelation of a series, or of each column, about zero."""
    return np.vecdot(series[1:].T, series[:-1].T) * inverse(sum_of_squares(series))


def quasi_differences(series: Floats, rho: Floats) -> Floats:
    """Return what an AR(1) leaves of each row. The first row, with no past, repeats their mean."""
    later = series[1:] - rho * series[:-1]
    return np.concatenate([later.mean(axis=0, keepdims=True), later])


def _cosines(values: Floats) -> Floats:
    return fft.dct(values, axis=0, norm="ortho")


def _from_cosines(values: Floats) -> Floats:
    return fft.idct(values, axis=0, norm="ortho")
