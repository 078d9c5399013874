"""Tests of single columns given the other signals, which take less on trust than the posterior."""

from typing import NamedTuple

import numpy as np
from scipy import special, stats

from sparsefit.methods.slope.discovery.spectrum import LEAST_NOISE, Spectrum
from sparsefit.methods.slope.discovery.study import Study, Whitened, orthonormal
from sparsefit.solver.arrays import Floats, Indices, inverse
from sparsefit.solver.rank import DEPENDENT

#: The sandwich variance is forgiven this many of its standard errors. With none, its own noise
#: costs discoveries when the variances are in fact equal.
SLACK = 0.5

#: Newton's steps for one logistic coefficient, and the most that one may move a row's log odds.
NEWTON_STEPS, LONGEST_STEP = 12, 3.0


class Tests(NamedTuple):
    """For each column tested. The last two are squared normal deviates."""

    slopes: Floats
    statistics: Floats
    trusting: Floats  # If the noise is as the model has it.
    wary: Floats  # The least of that and of the tests that assume less.


class Checker:
    """Generalised least squares on a few ``columns`` of a spectrum.

    The background's variance is held at ``ratio``. Without the rows, there is only the t test.
    """

    def __init__(
        self, spectrum: Spectrum, ratio: float, columns: Indices, rows: Whitened | None
    ) -> None:
        self.rows, self.df, self.features = rows, spectrum.df, spectrum.leaders
        self.places = np.zeros(len(self.features), np.intp)
        self.places[columns] = range(len(columns))
        self.is_binary = rows is not None and rows.study.is_binary
        rotated, roots = spectrum.data[np.append(columns, -1)], np.sqrt(spectrum.precisions(ratio))
        if rows is None:
            self.data = (rotated * roots).T
            return
        self.data = np.column_stack([rows.X[:, self.features[columns]], rows.y])
        # The symmetric whitening keeps each row in its place, and so its outliers and its cluster.
        if ratio:
            change = spectrum.data @ (rotated * (roots - 1) * inverse(spectrum.eigenvalues)).T
            self.data += rows.X @ (change[spectrum.numbers] * spectrum.signs[:, None])

    def residuals(self, signals: Indices) -> Floats:
        """What some of the columns leave of y."""
        basis, y = orthonormal(self.data[:, self.places[signals]]), self.data[:, -1]
        return y - basis @ (y @ basis)

    def test(self, tested: Indices, others: Indices) -> Tests:
        """Test some of the columns, one at a time, given some others."""
        basis = orthonormal(self.data[:, self.places[others]])
        X, scales = _unit_residuals(self.data[:, self.places[tested]], basis)
        y, df = self.data[:, -1], max(self.df - basis.shape[1] - 1, 1)
        floor, y = LEAST_NOISE * (y @ y), y - basis @ (y @ basis)
        z = y @ X
        residuals = y[:, None] - X * z
        t = z if self.is_binary else z * np.sqrt(df / (np.sum(residuals**2, axis=0) + floor))
        deviates = [t**2 if self.is_binary else _deviate(t**2, df)]
        if self.rows is not None:
            study, basis = self.rows.study, np.hstack([self.rows.basis, basis])
            if self.is_binary:
                deviates.append(by_likelihood(study, self.features[tested], self.features[others]))
            else:
                deviates.append(by_ranks(X, y, basis, df))
            if study.clusters is not None or not self.is_binary:
                deviates.append(by_sandwich(X, z, residuals, basis, study, df))
        return Tests(np.where(scales > 0, z * scales, np.nan), t, deviates[0], np.min(deviates, 0))


def by_ranks(X: Floats, y: Floats, basis: Floats, df: int) -> Floats:
    """Replace y by normal scores, so that no outlier counts for more than its rank."""
    rounded = np.round(y * inverse(np.abs(y).max()), 8)  # Rounding error must not break ties.
    scores = special.ndtri(stats.rankdata(rounded) / (len(y) + 1))
    # Tied scores vary less than distinct ones. To rescale them would make outliers of the rest.
    untied = special.ndtri(np.arange(1, len(y) + 1) / (len(y) + 1))
    share = (scores @ X) ** 2 * inverse(untied @ untied - np.sum((scores @ basis) ** 2))
    return _deviate(df * share / np.maximum(1 - share, LEAST_NOISE), df)


def by_sandwich(
    X: Floats, z: Floats, residuals: Floats, basis: Floats, study: Study, df: int
) -> Floats:
    """Let each row, or each cluster, have a variance of its own, with HC3's allowance for fit."""
    shares, clusters = X**2, study.clusters
    left = 1 - np.vecdot(basis, basis)
    if clusters is None:  # Swept effects shrink a residual, but take nothing from a cluster's sum.
        left *= np.sqrt(1 - study.absorbed.leverage(basis[:, :0]))
    scores = X * residuals / np.maximum(left[:, None] - shares, 1e-6)
    if clusters is not None:
        scores, shares, df = clusters @ scores, clusters @ shares, min(df, clusters.shape[0] - 1)
    variances = np.sum(scores**2, axis=0) / (1 + SLACK * np.sqrt(2 * np.sum(shares**2, axis=0)))
    return _deviate(z**2 * inverse(variances + LEAST_NOISE * z**2), df)


def by_likelihood(study: Study, tested: Indices, others: Indices) -> Floats:
    """The logistic likelihood ratio, which few cases or few carriers put far from its quadratic.

    Each feature is cleared of the others, whose fit can then stay as it is.
    """
    eta, y = study.log_odds(others)[:, None], study.y[:, None]
    roots = np.sqrt(special.expit(eta) * special.expit(-eta))
    basis = orthonormal(np.hstack([study.fixed, study.columns(others)]) * roots)
    X = _unit_residuals(study.columns(tested) * roots, basis)[0] / roots
    null, best = special.log_expit(eta * (2 * y - 1)).sum(), np.zeros(len(tested))
    longest = LONGEST_STEP * inverse(np.abs(X).max(axis=0))
    for _ in range(NEWTON_STEPS):
        mean = special.expit(eta)
        step = np.sum(X * (y - mean), axis=0) * inverse(np.sum(X**2 * mean * (1 - mean), axis=0))
        eta = eta + X * step.clip(-longest, longest)
        best = np.maximum(best, special.log_expit(eta * (2 * y - 1)).sum(axis=0) - null)
    return 2 * best


def _unit_residuals(A: Floats, basis: Floats) -> tuple[Floats, Floats]:
    """Columns cleared of an orthonormal basis and brought to unit length, and the factors used."""
    left = A - basis @ (basis.T @ A)
    squares = np.sum(left**2, axis=0)
    scales = inverse(np.sqrt(squares * (squares > DEPENDENT * np.sum(A**2, axis=0))))
    return left * scales, scales


def _deviate(t2: Floats, df: int) -> Floats:
    """The squared normal deviate as far in the tail as Student's t, by Wallace's approximation.

    Unlike a p-value it cannot underflow.
    """
    return df * np.log1p(t2 / df) * ((8 * df + 1) / (8 * df + 3)) ** 2
