"""What each variant of Trans-Lasso proposes, and the two ways to blend the proposals."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from sparsefit.data.rows import Rows
from sparsefit.methods.transfer.aggregation import q_aggregate
from sparsefit.methods.transfer.pool import Pool
from sparsefit.solver.arrays import Floats, Indices

TARGET_ONLY, MEAN = "target only", "mean"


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
    least_weight: float = 0.0  # A candidate that gets less is left out of the blend.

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
    errors: Floats  # Held-out: of each candidate, of the blend, and of the target-only lasso.


class Trial(NamedTuple):
    """What was proposed on one fold's training rows, and how that predicts its test rows."""

    proposal: Proposal
    test: Indices
    predictions: Floats  # One row for each candidate, and last one for the target-only lasso.


def refit_blend(target: Rows, trials: Sequence[Trial], full: Proposal) -> Blend:
    """Weigh the candidates on all the folds, and apply the weights to the full-data ones."""
    tested = np.concatenate([trial.test for trial in trials])
    *F, alone = np.hstack([trial.predictions for trial in trials])
    y, shares, family = target.y[tested], target.shares[tested], target.response.family
    # A row that repeated splits hold out several times is still only one observation.
    counts = target.n_obs * shares / np.bincount(tested)[tested]
    prior = np.array([fit.prior for fit in full.candidates])
    theta = q_aggregate(np.transpose(F), y, None, family.name, counts, prior)
    theta = theta * (theta >= full.least_weight)
    theta /= theta.sum()
    loss = family(y, shares / shares.sum(), np.zeros(len(y)))
    errors = loss.deviance(np.array([*F, theta @ F, alone]))
    return Blend(theta @ full.coefs, theta @ full.trusts, full.scores, theta, errors)


def cross_fit_blend(target: Rows, trials: Sequence[Trial]) -> Blend:
    """Weigh each fold's candidates on its own held-out rows, and average over the folds."""
    parts = [refit_blend(target, [trial], trial.proposal) for trial in trials]
    sizes = [target.shares[trial.test].sum() for trial in trials]
    return Blend(*(np.average(values, axis=0, weights=sizes) for values in zip(*parts)))
