"""Choosing alpha without held-out data: information criteria and the noise level."""

import math

import numpy as np

from sparsefit.fitting.path import Path
from sparsefit.fitting.problem import Problem, SizeLimit
from sparsefit.solver import Penalty
from sparsefit.solver.arrays import Floats

CRITERIA = ("bic", "ebic", "aic")

# Chen and Chen's middle value. At 1, the lasso's shrinkage makes EBIC drop clear signals sooner.
EBIC_GAMMA = 0.5

# The "noise" rule's share of the universal threshold sqrt(2 log p / n). At 1, shrinkage inflates
# sigma and hides signals; at 0.5, overfitting nearly halves it. Here the two roughly cancel.
NOISE_SHARE = 2 / 3

# A fit that only screens features for a second stage gives up a little of that for fewer of them.
SCREENING_SHARE = 0.7


def information_criterion(rule: str, path: Path, problem: Problem) -> Floats:
    """Minus twice the log-likelihood, plus a price for each degree of freedom."""
    n = problem.n
    if n <= 1:
        raise ValueError(f"alpha={rule!r} needs more than 1 sample, and weights count as samples.")
    fit = path.deviances
    if problem.family == "gaussian":
        rounding = max(1e-13 * problem.design.null_loss, 1e-300)
        fit = n * np.log(np.maximum(fit / n, rounding))
    price = 2.0 if rule == "aic" else math.log(n)
    if rule == "ebic":
        price += 2 * EBIC_GAMMA * math.log(max(problem.n_penalized, 1))
    return fit + price * path.degrees_of_freedom


def size_cap(problem: Problem, rule: str) -> float:
    """The most degrees of freedom that a rule may spend.

    When the columns can nearly interpolate y, log RSS falls without bound and every criterion
    would choose the largest model. No method recovers many more than n / log p signals.
    """
    n = problem.n - problem.fit_intercept - problem.free.sum()
    p = int(np.count_nonzero(problem.inverse_scale))
    if p <= 0.75 * n:
        return math.inf
    return max(n / 2 if rule == "noise" else min(n / 2, 1.5 * n / math.log(max(p, 2))), 0)


def noise_fit(problem: Problem, penalty: Penalty, limit: SizeLimit) -> Path:
    """The one fit that the "noise" rule chooses."""
    return problem.scaled_fit(penalty, noise_level(problem, penalty, NOISE_SHARE), limit)


def noise_level(problem: Problem, penalty: Penalty, share: float = SCREENING_SHARE) -> float:
    """The ratio of alpha to sigma, at a share of the universal threshold."""
    sizes = problem.column_sizes[(problem.column_sizes > 0) & np.isfinite(penalty.thresholds)]
    if not len(sizes):
        return 1.0
    universal = math.sqrt(2 * math.log(max(len(sizes), 2)) / problem.n)
    size = 1.0 if problem.standardize else math.sqrt(np.mean(sizes**2))
    return share * universal * size / penalty.typical_threshold()
