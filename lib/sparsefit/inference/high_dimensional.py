"""Intervals when the columns are too many for one regression. Arrays in, arrays out."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from sparsefit.inference.controls import (
    Columns,
    backward_elimination,
    factor_weights,
    find_signals,
    new_directions,
    unexplained,
)
from sparsefit.inference.least_squares import LeastSquares, centred_with_constant
from sparsefit.inference.likelihood import newton_step, working_response
from sparsefit.inference.linear_fit import LinearFit
from sparsefit.inference.models import FullModel
from sparsefit.inference.serial import autocorrelations, quasi_differences
from sparsefit.solver.arrays import Floats, Indices, Mask, inverse, lazy

#: The lasso of a term admits so many columns that, were they all noise, their squared z statistics
#: would add up to this multiple of sqrt(n). That buys protection from confounders too weak to
#: stand out, whose bias in standard errors falls like 1 / sqrt(n).
BUDGET = 16.0

#: But never to more than these shares of the rows and of the columns, or the width would triple.
MOST_OF_ROWS, MOST_OF_COLUMNS = 1.15, 0.46

#: A persistent column costs more width than it explains of a shock, so its budget is so much less.
SERIAL_THRIFT = 1.5

#: The controls of a lag of y depend on the errors, which makes its estimate this many times as
#: variable as its regression shows.
OWN_LAG_INFLATION = 1.15

#: It is probed with the columns of a lasso of the residuals at this share of the universal level.
#: Those move it by some standard errors by chance; a larger move widens it in proportion.
PROBE_LEVEL, USUAL_MOVE = 0.5, 1.4

#: A likelihood is linearised at its latest fit, and the signals chosen anew, at most so often.
MOST_ROUNDS = 5

#: Of the columns screened for y, those whose t statistic is below this share of sqrt(2 log p) are
#: dropped, because a column that fits y by chance absorbs part of the effect under test. The second
#: is for persistent series, which fit by chance more often, and pull y's own lags down.
PRUNING_LEVELS = 0.9, 1.2

NOTHING = np.empty(0, np.intp)


@dataclass(eq=False)
class DoubleSelection(FullModel):
    """Estimates each term beside its own controls: what predicts y, and what predicts the term.

    It assumes that few columns matter for y. A term that its controls determine exactly, such as
    a duplicate, is not identified. With no more terms than rows, nor is any in the null space.
    """

    all_terms: LeastSquares | None  #: any fit that knows the null space

    name = "high_dimensional"

    def estimate(self, contrasts: Floats) -> tuple[LinearFit, Indices]:
        asked = np.flatnonzero(contrasts[:, : self.X.shape[1]].any(axis=0))
        block = np.union1d(asked, self.structure.companions(asked))
        known = np.union1d(block, np.flatnonzero(self._fixed))
        mixes = self._mixes.copy()
        mixes[block] = 0  # A mixture must not stand in for a term that is being estimated.
        extra, columns = self.X @ mixes, np.union1d(known, self._signals)

        def design(columns: Indices) -> Floats:
            return np.hstack([self.X[:, columns], extra])

        def restricted(columns: Indices) -> Floats:
            unused = np.zeros((len(contrasts), extra.shape[1]))
            return np.hstack([contrasts[:, columns], unused, contrasts[:, self.X.shape[1] :]])

        response, weights = self._linearised(design(columns))
        is_plain = len(block) == np.count_nonzero(contrasts) == 1 and not self._fixed[block[0]]
        if is_plain and self.loss.is_quadratic and not self.structure.is_serial:
            others = self._candidates
            neighbours = others.lasso_support(others.X[:, block[0]], self._share(1), block)
        else:
            short = LeastSquares(design(known), response, self.intercept, weights)
            neighbours = self._neighbours(short, restricted(known), known)
        columns = np.union1d(columns, neighbours)
        if self.loss.is_quadratic:
            fit = self.regress(design(columns), columns)
        else:  # One Newton step: a full fit would change the weights that the neighbours suit.
            fit = newton_step(design(columns), response, weights, self.intercept)
            fit.noise = (len(response) / max(fit.df_resid, 1)) ** 0.5, np.inf  # for the crowding
        own = np.flatnonzero(self._is_own_lag[columns])
        if self._is_own_lag[asked].any():
            fit.influence[:, own] *= self._own_lag_inflation(fit, columns, own)
        answer = fit.combined(restricted(columns))
        answer.identified &= self.loss.is_quadratic or bool(self.loss.y.any())
        if self.all_terms is not None:
            answer.identified &= self.all_terms.estimable(contrasts)
        return answer, columns

    def _neighbours(self, fit: LeastSquares, contrasts: Floats, known: Indices) -> Indices:
        """Return the columns that predict any contrast's part of a fit's design, given the rest."""
        assert fit.weights is not None
        is_level = self.intercept and contrasts[:, -1].any()
        X = (self.X if is_level else self._centred) * np.sqrt(fit.weights)[:, None]
        found = [NOTHING]
        for contrast in contrasts[fit.estimable(contrasts)]:
            target = fit.influence @ contrast
            target /= np.abs(target).max()
            rest = fit.basis @ np.linalg.svd((target @ fit.basis)[None])[2][1:].T
            # A series may hold past errors. A persistent column that fitted those by chance would
            # fit the present ones too, and bias it. So its ties are sought among the shocks, and
            # only then among the other lags of the series found. y's own lags are made of past
            # errors, and get no weak ties at all.
            share, barred = self._share(len(contrasts)), known
            if self._is_own_lag[known] @ contrast[: len(known)].astype(bool):
                share = 1.0
            elif self.structure.is_serial:
                shock = unexplained(rest, quasi_differences(target, autocorrelations(target)))
                share = self._share(SERIAL_THRIFT * len(contrasts))
                found.append(ties := Columns(self._shocks, rest).lasso_support(shock, share, known))
                allowed = np.setdiff1d(self.structure.companions(ties), known)
                share, barred = 1.0, np.setdiff1d(np.arange(X.shape[1]), allowed)
            others = Columns(X, rest, self.absorbed.rank)
            found.append(others.lasso_support(target, share, barred))
        return np.unique(np.concatenate(found))

    def _own_lag_inflation(self, fit: LeastSquares, columns: Indices, own: Indices) -> float:
        """Return how much less certain y's own lags are than their regression shows.

        A signal that was missed lingers in the errors, and the own lags take it up. More columns
        that fit those errors would then move them far.
        """
        if fit.df_resid < 3 or not fit.residuals.any():
            return OWN_LAG_INFLATION
        others = Columns(self._centred, fit.basis)
        more = others.lasso_support(unexplained(fit.basis, fit.y), PROBE_LEVEL, columns)
        longer = self.regress(np.c_[fit.X, self.X[:, more]], columns)
        errors = np.linalg.norm(fit.influence[:, own], axis=0) * np.linalg.norm(fit.residuals)
        moves = np.abs(longer.coef[own] - fit.coef[own]) * inverse(errors) * fit.df_resid**0.5
        return max(OWN_LAG_INFLATION, moves.max() / USUAL_MOVE)

    def _share(self, n_targets: float) -> float:
        """The level of a term's lasso, as a share of the universal one."""
        columns = self._candidates
        budget = min(BUDGET * columns.df**0.5, MOST_OF_ROWS * columns.df)
        each = min(budget / max(columns.usable.sum(), 1), MOST_OF_COLUMNS) / n_targets
        # E[z^2; |z| > t] is the chance that a chi-square on three degrees of freedom exceeds t^2.
        return min(math.sqrt(special.chdtri(3, each)) / columns.chance, 1.0)

    def _linearised(self, design: Floats) -> tuple[Floats, Floats]:
        """The response and weights of the least squares that matches the fit to a design."""
        if self.loss.is_quadratic:
            return self.loss.y, self.loss.weights * len(design)
        fit = self.regress(design, NOTHING)
        response, weights = working_response(self.loss, fit.predictor)
        left = newton_step(design, response, weights, self.intercept).residuals
        return fit.predictor - self.loss.offset + left / np.sqrt(weights), weights

    @lazy
    def _is_own_lag(self) -> Mask:
        return np.isin(np.arange(self.X.shape[1]), self.structure.companions(NOTHING))

    @lazy
    def _fixed(self) -> Mask:
        return self.forced | self._is_own_lag

    @lazy
    def _centred(self) -> Floats:
        return centred_with_constant(self.X)[0][:, :-1] if self.intercept else self.X

    @lazy
    def _shocks(self) -> Floats:
        return quasi_differences(self._centred, autocorrelations(self._centred))

    @lazy
    def _factors(self) -> Floats:
        """The common factors, as combinations of the columns."""
        X = self._shocks if self.structure.is_serial else self._centred  # Persistence is no factor.
        weights = self._linearised(X[:, self._fixed])[1]
        return factor_weights(self._clear_of(X, X[:, :0], weights))

    @lazy
    def _mixes(self) -> Floats:
        """Combinations of the columns that every regression holds: the factors, and any guess."""
        guess = self.structure.guess
        return self._factors if guess is None else np.c_[self._factors, guess]

    @lazy
    def _candidates(self) -> Columns:
        """The columns, prepared once for the lasso of each of them."""
        return self._clear_of(self._centred, self._centred @ self._factors, self.loss.weights)

    @lazy
    def _signals(self) -> Indices:
        """The columns that clearly predict y."""
        signals, is_serial = NOTHING, self.structure.is_serial
        persistence = np.median(autocorrelations(self._centred)) if is_serial else 0.0
        pruning = float(np.interp(persistence, [0, 0.9], PRUNING_LEVELS))
        for _ in range(1 if self.loss.is_quadratic and not is_serial else MOST_ROUNDS):
            X, extra = self._centred, self._centred @ self._mixes
            design = np.c_[X[:, self._fixed], X[:, signals], extra]
            y, weights = self._linearised(design)
            y = y - y[weights.argmax()] * self.intercept
            if is_serial:  # The thresholds are for errors that are not correlated.
                rho = autocorrelations(LeastSquares(design, y, self.intercept).residuals)
                X, extra, y = (quasi_differences(values, rho) for values in (X, extra, y))
            columns, last = self._clear_of(X, extra, weights), signals
            y = unexplained(columns.basis, y * np.sqrt(weights))
            signals = find_signals(columns, y, pruning)
            if is_serial:  # y's own lags hide a persistent series' level, but not its changes.
                changes = Columns(self._shocks, columns.basis)
                ties = find_signals(changes, y, pruning)
                every = np.union1d(signals, self.structure.companions(ties))
                every = every[columns.usable[every]]
                signals = backward_elimination(columns, every, y, pruning)
            if np.array_equal(signals, last):
                break
        return signals

    def _clear_of(self, X: Floats, extra: Floats, weights: Floats) -> Columns:
        """The weighted columns, clear of the fixed ones, the intercept and some more."""
        root = np.sqrt(weights)[:, None]
        fixed = np.c_[X[:, self._fixed], extra, np.ones((len(X), int(self.intercept)))] * root
        return Columns(X * root, new_directions(fixed[:, :0], fixed), self.absorbed.rank)
