"""Cross-validation over the target's rows. Sources are never held out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sparsefit.data.rows import Data
from sparsefit.fitting.folds import Split
from sparsefit.methods.transfer.aggregation import q_aggregate
from sparsefit.methods.transfer.pool import Pool, Settings
from sparsefit.methods.transfer.study import make_study
from sparsefit.solver.arrays import Floats, Indices
from sparsefit.solver.projection import fit_free


class Fold(NamedTuple):
    """The target's training rows as a study, their positions, and those of the rows to predict."""

    study: Pool
    train: Indices
    test: Indices


@dataclass(frozen=True)
class Target:
    """The target's rows, with weights and offset filled in, and the ways to score fits on them."""

    data: Data
    weights: Floats
    offset: Floats
    settings: Settings

    @classmethod
    def of(cls, data: Data, settings: Settings) -> "Target":
        n = len(data.y)
        weights = np.ones(n) if data.weights is None else data.weights
        return cls(data, weights, np.zeros(n) if data.offset is None else data.offset, settings)

    def fold(self, split: Split) -> Fold:
        return Fold(make_study(self.data.take(split[0]), self.settings), *split)

    def predict(self, fold: Fold, coefs: Floats) -> Floats:
        """The linear predictor on the fold's test rows, with one column for each row of coefs."""
        eta = self._times(coefs)
        return eta[fold.test] + self._intercepts(eta, fold.train)

    def intercept(self, coef: Floats) -> float:
        """The target's best intercept for these coefficients."""
        return float(self._intercepts(self._times(coef[None]), np.flatnonzero(self.weights))[0])

    def error(self, folds: Sequence[Fold], predictions: Floats) -> Floats:
        """The mean deviance of each column of predictions, given for one fold after another."""
        rows = np.concatenate([fold.test for fold in folds])
        losses = self.settings.family.expand(self.data.y[rows], predictions.T)[0]
        return 2 * losses @ self.weights[rows] / self.weights[rows].sum()

    def aggregate(self, folds: Sequence[Fold], predictions: Floats, prior: Floats) -> Floats:
        """The Q-aggregation weight of each column of predictions."""
        rows = np.concatenate([fold.test for fold in folds])
        # A row that repeated splits hold out several times is still only one observation.
        weights = self.weights[rows] / np.bincount(rows)[rows]
        return q_aggregate(
            predictions, self.data.y[rows], None, self.settings.family, weights, prior
        )

    def _times(self, coefs: Floats) -> Floats:
        used = np.flatnonzero(coefs.any(axis=0))
        return self.data.X[:, used] @ coefs[:, used].T + self.offset[:, None]

    def _intercepts(self, eta: Floats, rows: Indices) -> Floats:
        family, y, weights = self.settings.family, self.data.y[rows], self.weights[rows]
        if not self.settings.fit_intercept:
            return np.zeros(eta.shape[1])
        share, ones = weights / weights.sum(), np.ones((1, len(rows)))
        if family.name == "gaussian":
            return share @ (y[:, None] - eta[rows])
        return np.array([fit_free(family, ones, y, share, column)[0][0] for column in eta[rows].T])
