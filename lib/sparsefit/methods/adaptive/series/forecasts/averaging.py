"""Average shrunken regressions by how well each predicts blocks of time that it has not seen.

Arrays in, arrays out. No single penalty can be told from its neighbours on a few hundred periods,
so choosing one adds more error than it removes.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse

from sparsefit.fitting.problem import Problem
from sparsefit.inference.controls import MAX_LEVEL, Columns, new_directions, unexplained
from sparsefit.solver.arrays import Floats, Indices, inverse
from sparsefit.solver.driver import SizeLimit
from sparsefit.solver.penalties import L1
from sparsefit.solver.rank import whitener

#: The lasso's alphas, as shares of the universal level, and the ridges, as multiples of p / n.
LASSO_LEVELS = np.array([1.6, 1.1, 0.75, 0.55, 0.38])
RIDGE_LEVELS = np.array([60, 20, 7, 2.5, 1])

#: Coefficients are averaged, so they need not be exact.
TOL = 1e-3

#: The last lag of a series pays so much more penalty than its first.
AGEING = 0.75

#: A candidate's weight falls by a factor e when its held-out error is greater by the error of so
#: many rows. Bayes's rule would say 2, if the folds were the last word and nothing drifted.
TEMPERATURE = 12.0

#: Smaller weights are dropped, so that a ridge that does not help leaves the equation sparse.
LEAST_WEIGHT = 0.02

#: A smaller loss, for a y of about unit size, is an exact fit.
ROUNDING = 1e-22

Split = tuple[Indices, Indices]


class Block(NamedTuple):
    """Penalised columns of a design, in which each series' lags stand together, latest first."""

    columns: Indices
    series: Indices


@dataclass
class HeldOut:
    """Weighted rows, and their splits. A fit has coefficients for each split, then for all rows."""

    design: Floats
    y: Floats
    weights: Floats
    splits: list[Split]

    def errors(self, fits: Floats) -> Floats:
        """Return each row's error when it is held out, or NaN if it never is."""
        errors = np.full((len(self.y), *fits.shape[2:]), np.nan)
        for (_, test), coef in zip(self.splits, fits):
            errors[test] = (self.y[test] - (self.design[test] @ coef).T).T
        return errors

    def loss(self, fits: Floats) -> Floats:
        """Return the weighted sum of the squared held-out errors."""
        return self.weights @ np.nan_to_num(self.errors(fits)) ** 2 + ROUNDING

    def fit(self, start: Floats, directions: Floats, ridge: Floats | float = 0.0) -> Floats:
        """Fit ``start + anything @ directions``, with a ridge penalty on each direction."""
        n, k = len(self.y), len(directions)
        columns = np.vstack([self.design @ directions.T, np.eye(k)])
        y = np.r_[self.y - self.design @ start, np.zeros(k)]
        weights = np.r_[self.weights, np.broadcast_to(ridge, k)]
        whole = _least_squares(columns, y, weights)
        # Starting from the whole fit settles a dummy that only the held-out block has.
        y, parts = y - columns @ whole, [np.r_[train, n : n + k] for train, _ in self.splits]
        moves = [_least_squares(columns[rows], y[rows], weights[rows]) for rows in parts]
        return start + (whole + np.array([*moves, 0 * whole])) @ directions

    def extensions(self, fit: Floats, free: Indices, block: Block) -> tuple[Floats, Floats]:
        """Return a fit extended by each lasso and ridge on a block, and the lassos' alphas."""
        every = np.arange(len(self.y))
        whole = self._cleared(every, fit[-1], free, block)
        if not (whole[0].usable.any() and whole[1].any()):
            return np.empty((*fit.shape, 0)), np.empty(0)
        alphas, means = _alphas(*whole, block), _running_means(block)
        fits = np.repeat(fit[..., None], len(alphas) + len(RIDGE_LEVELS), axis=2)
        for coefs, rows in zip(fits, [*(train for train, _ in self.splits), every]):
            columns, y = whole if rows is every else self._cleared(rows, coefs[:, 0], free, block)
            shrunken = np.c_[_lassos(columns, y, block, alphas), _ridges(columns, y, means)]
            coefs[block.columns] += shrunken / columns.scales[:, None]
            left = (self.y[:, None] - self.design @ coefs)[rows]
            coefs[free] += _least_squares(self.design[:, free][rows], left, self.weights[rows])
        return fits, alphas

    def shares(self, losses: Floats, overlap: int) -> Floats:
        """Return the weights in the average of fits with these held-out losses."""
        excess = (losses / losses.min() - 1) * len(self.y) / overlap**0.5
        shares = np.exp(-excess / TEMPERATURE)
        shares *= shares >= LEAST_WEIGHT * shares.sum()
        return shares / shares.sum()

    def _cleared(
        self, rows: Indices, coef: Floats, free: Indices, block: Block
    ) -> tuple[Columns, Floats]:
        """Return a block, and what a fit leaves of y, weighted and clear of the free columns."""
        root = np.sqrt(self.weights[rows] / self.weights[rows].mean())
        design = self.design[rows] * root[:, None]
        basis = new_directions(design[:, :0], design[:, free])
        y = self.y[rows] * root - design @ np.where(np.isin(range(len(coef)), free), 0, coef)
        return Columns(design[:, block.columns], basis), unexplained(basis, y)


def blocked_splits(n: int, count: int, gap: int) -> list[Split]:
    """Test each block of consecutive rows on the rest, less a gap that overlapping errors span."""
    rows, gap = np.arange(n), min(gap, n // 8)
    blocks = np.array_split(rows, min(count, n))
    return [(rows[(rows < b[0] - gap) | (rows > b[-1] + gap)], b) for b in blocks]


def _least_squares(columns: Floats, targets: Floats, weights: Floats) -> Floats:
    whitening = whitener(columns.T, weights)
    return whitening.T @ (whitening @ (columns.T * weights) @ targets)


def _alphas(columns: Columns, y: Floats, block: Block) -> Floats:
    """Return the lasso's alphas, in proportion to the noise that a lasso leaves."""
    level = min(columns.chance / np.sqrt(len(y)), MAX_LEVEL)
    fit = _lasso(columns, y, block).scaled(level, SizeLimit(columns.df / 2))
    return LASSO_LEVELS * level * max(np.sqrt(2 * fit.losses[0]), 1e-5 * y.std())


def _positions(block: Block) -> tuple[Indices, Indices]:
    """Return each column's place among its series' lags, and how many those are."""
    first = block.series.searchsorted(block.series)
    return np.arange(len(first)) - first, block.series.searchsorted(block.series, "right") - first


def _lasso(columns: Columns, y: Floats, block: Block) -> Problem:
    place, count = _positions(block)
    thresholds = np.where(columns.usable, 1 + AGEING * place / np.maximum(count - 1, 3), np.inf)
    return Problem(columns.design(y), L1(thresholds), TOL)


def _lassos(columns: Columns, y: Floats, block: Block, alphas: Floats) -> Floats:
    coefs = np.zeros((len(block.columns), len(alphas)))
    if columns.usable.any() and y.any():
        fits = _lasso(columns, y, block).attempt(alphas)[0]
        coefs[fits.columns] = fits.values.T
    return coefs


def _ridges(columns: Columns, y: Floats, means: sparse.csc_array) -> Floats:
    """Ridge on the means of each series' latest lags, so that its coefficients fade smoothly."""
    Z = columns.X @ means
    unit = inverse(np.linalg.norm(Z, axis=0))
    Z *= unit
    (n, p), is_wide = Z.shape, Z.shape[1] > len(Z)
    gram, right = (Z @ Z.T, y) if is_wide else (Z.T @ Z, y @ Z)
    solutions = []
    for ridge in RIDGE_LEVELS * max(np.count_nonzero(unit), 1) / n:
        factor = linalg.cho_factor(gram + ridge * np.eye(min(n, p)), check_finite=False)
        solutions.append(linalg.cho_solve(factor, right, check_finite=False))
    return means @ ((np.array(solutions) @ Z if is_wide else np.array(solutions)) * unit).T


def _running_means(block: Block) -> sparse.csc_array:
    """Return the sums of each series' first lag, of all its lags, and of a few counts between."""
    place, count = _positions(block)
    lengths = {
        size: np.unique(np.geomspace(1, size, 1 + round(np.log2(size) / 1.6)).round().astype(int))
        for size in np.unique(count)
    }
    sums = [np.arange(j, j + k) for j in np.flatnonzero(place == 0) for k in lengths[count[j]]]
    starts = np.cumsum([0, *map(len, sums)])
    return sparse.csc_array(
        (np.ones(starts[-1]), np.concatenate(sums), starts), (len(place), len(sums))
    )
