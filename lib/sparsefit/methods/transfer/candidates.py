"""What each variant of Trans-Lasso proposes, and the two ways to blend the proposals."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from sparsefit.methods.transfer.folds import Fold, Target
from sparsefit.methods.transfer.pool import Pool
from sparsefit.solver.arrays import Floats

TARGET_ONLY = "target only"


class Candidate(NamedTuple):
    """One estimate of the target's coefficients."""

    name: str
    coef: Floats
    trust: Floats  # The weight that it gave to a row of each source; a target row has 1.
    prior: float = 1.0


class Proposal(NamedTuple):
    """The candidates from one set of target rows."""

    candidates: list[Candidate]
    scores: Floats  # Of the sources: the least is ranked first.
    alphas: tuple[float, ...] = ()

    @property
    def coefs(self) -> Floats:
        return np.array([candidate.coef for candidate in self.candidates])

    @property
    def trusts(self) -> Floats:
        return np.array([candidate.trust for candidate in self.candidates])


#: From the target's rows, the sources and the target-only lasso on those rows.
Method = Callable[[Pool, Sequence[Pool], Floats], Proposal]


class Blend(NamedTuple):
    """The final fit, and how it came about."""

    coef: Floats
    trust: Floats
    scores: Floats
    theta: Floats
    errors: Floats  # Held-out: of each candidate, and last of the blend.


def refit_blend(target: Target, folds: Sequence[Fold], proposals: Sequence[Proposal]) -> Blend:
    """Weigh the candidates on all the folds, and apply the weights to the last, full-data ones."""
    *trained, full = proposals
    F = np.vstack([target.predict(fold, fit.coefs) for fold, fit in zip(folds, trained)])
    theta = target.aggregate(folds, F, np.array([fit.prior for fit in full.candidates]))
    errors = target.error(folds, np.column_stack([F, F @ theta]))
    return Blend(theta @ full.coefs, theta @ full.trusts, full.scores, theta, errors)


def cross_fit_blend(target: Target, folds: Sequence[Fold], proposals: Sequence[Proposal]) -> Blend:
    """Weigh each fold's candidates on its own held-out rows, and average over the folds."""
    parts = [refit_blend(target, [fold], [fit, fit]) for fold, fit in zip(folds, proposals)]
    sizes = [target.weights[fold.test].sum() for fold in folds]
    return Blend(*(np.average(values, axis=0, weights=sizes) for values in zip(*parts)))
