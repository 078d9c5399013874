"""The algorithms of Li, Cai and Li (2022): the oracle, its q = 0 variant, and Trans-Lasso."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sparsefit.fitting.problem import Problem
from sparsefit.methods.transfer.candidates import Candidate, Proposal
from sparsefit.methods.transfer.pool import Pool, stack
from sparsefit.methods.transfer.steps import Fit, correct, scaled_lasso, universal
from sparsefit.solver.arrays import Floats
from sparsefit.solver.penalties import L1

#: The penalties are c * sigma * sqrt(2 log p / n). The theory leaves c open. Half of the
#: noise's maximum is about what cross-validation picks on the pooled rows.
POOLED = 0.5

#: Most entries of a contrast are zero, so the correction is held to a stricter level.
CORRECTION = 0.7

#: For q = 0. A false entry in a contrast adds noise to that source's response.
CONTRAST = 0.9

#: The sparsity index sums the n ** 0.75 largest squares, for the smallest sample size n.
SCREENING = 0.75


def two_step(target: Pool, sources: Sequence[Pool]) -> tuple[Fit, Fit]:
    """Fit omega to the pooled rows, and then delta to what it leaves of the target."""
    # A source with one class, or no counts, has an infinite intercept and nothing to tell.
    is_quadratic = target.options.family.is_quadratic
    pool = stack([target, *(source for source in sources if is_quadratic or source.varies[0])])
    omega = scaled_lasso(pool, universal(POOLED), pool.scale)
    delta = correct(target, pool, omega.coef, universal(CORRECTION))
    return omega, delta


def remove_contrasts(target: Pool, sources: Sequence[Pool]) -> Fit:
    """Estimate each source's contrast, take it out of the response, and fit the pool."""
    pool = stack([target, *sources])
    adjusted = [
        replace(source, y=source.y + source.X @ _contrast(pool, k))
        for k, source in enumerate(sources, start=1)
    ]
    pool = stack([target, *adjusted])
    return scaled_lasso(pool, universal(POOLED), pool.scale)


def _contrast(pool: Pool, k: int) -> Floats:
    """A lasso with the pooled covariance, in which X'y/n is the target's minus source k's."""
    factors = np.zeros(len(pool.n))
    factors[[0, k]] = pool.n.sum() / pool.n[0], -pool.n.sum() / pool.n[k]
    y = pool.null.residual * np.repeat(factors, pool.lengths)
    design = replace(pool, y=y, offset=np.zeros(len(y))).design(pool.scale)
    noise = np.sqrt((pool.null.square / pool.n)[[0, k]].sum())
    alpha = universal(CONTRAST)(int(np.count_nonzero(pool.scale)), 0) * noise
    if alpha == 0:
        return np.zeros(len(pool.scale))
    problem = Problem(design, L1(np.ones(len(pool.scale))), pool.options.tol)
    return problem.coefficients(problem.solve(np.array([alpha]))) * design.inverse_scale


def sparsity_index(target: Pool, sources: Sequence[Pool]) -> Floats:
    """For each source, the sum of the largest squared differences from the target's X'y/n."""
    pool = stack([target, *sources])
    covariances = np.array([study.design(pool.scale).xy for study in [target, *sources]])
    kept = max(int(pool.n.min() ** SCREENING), 1)
    return np.sort((covariances[1:] - covariances[0]) ** 2)[:, -kept:].sum(axis=1)


def oracle(
    target: Pool, sources: Sequence[Pool], alone: Floats, *, informative: np.ndarray, contrast: str
) -> Proposal:
    """The one fit that trusts the sources marked as informative."""
    trusted = [source for source, chosen in zip(sources, informative) if chosen]
    if not target.varies[0]:
        trusted = []
    fits = two_step(target, trusted) if contrast == "l1" else (remove_contrasts(target, trusted),)
    coef = np.sum([fit.coef for fit in fits], axis=0)
    candidate = Candidate("oracle", coef, informative.astype(float))
    return Proposal([candidate], 1.0 - informative, tuple(fit.user_alpha for fit in fits))


def nested(target: Pool, sources: Sequence[Pool], alone: Floats) -> Proposal:
    """The two-step fit on the 0, 1, 2, ... sources with the smallest sparsity index."""
    index = sparsity_index(target, sources)
    order, candidates = np.argsort(index), []
    for size in range(len(sources) + 1):
        omega, delta = two_step(target, [sources[k] for k in order[:size]])
        trust = np.isin(np.arange(len(sources)), order[:size]).astype(float)
        candidates.append(Candidate(f"best {size}", omega.coef + delta.coef, trust))
    return Proposal(candidates, index)
