"""Accuracy, recomputed from X and y with none of the solvers' code."""

import numpy as np
from scipy import sparse
from scipy.special import expit, xlogy

from .problem import Fit, Problem

ACCURACY = 1e-6
MEAN = {"gaussian": lambda eta: eta, "binomial": expit, "poisson": np.exp}
VARIANCE = {"gaussian": np.ones_like, "binomial": lambda mu: mu * (1 - mu), "poisson": np.abs}
# The loss of one row is cumulant(eta) - y * eta + conjugate(y), which is half its deviance.
CUMULANT = {
    "gaussian": lambda eta: eta**2 / 2,
    "binomial": lambda eta: np.logaddexp(0, eta),
    "poisson": np.exp,
}
CONJUGATE = {
    "gaussian": lambda mu: mu**2 / 2,
    "binomial": lambda mu: xlogy(mu, mu) + xlogy(1 - mu, 1 - mu),
    "poisson": lambda mu: xlogy(mu, mu) - mu,
}


def norm(coefs: np.ndarray, lam: np.ndarray | None) -> float:
    sizes = np.sort(np.abs(coefs[coefs != 0]))[::-1]
    return sizes.sum() if lam is None else sizes @ lam[: sizes.size]


def dual_norm(v: np.ndarray, lam: np.ndarray | None) -> float:
    if lam is None:
        return np.abs(v).max()
    return np.max(np.cumsum(np.sort(np.abs(v))[::-1]) / np.cumsum(lam))


def predictors(problem: Problem, fit: Fit) -> np.ndarray:
    coefs = sparse.csc_matrix(fit.coefs)
    used = np.flatnonzero(np.diff(coefs.indptr))
    return (problem.X[:, used] @ coefs[:, used].toarray().T).T + fit.intercepts[:, None]


def objectives(problem: Problem, fit: Fit) -> np.ndarray:
    y, family, eta = problem.y, problem.family, predictors(problem, fit)
    losses = np.mean(CUMULANT[family](eta) - y * eta + CONJUGATE[family](y), axis=1)
    norms = [norm(row.data, problem.lam) for row in sparse.csr_matrix(fit.coefs)]
    return losses + problem.alphas[fit.steps] * norms


def lower_bounds(problem: Problem, fit: Fit) -> np.ndarray:
    """Dual objectives at the rescaled residuals: below the optimum, whoever made the fit."""
    y, family, eta = problem.y, problem.family, predictors(problem, fit)
    if problem.intercept:
        # A dual point must sum to zero, as the residuals do at the best intercept.
        for _ in range(20):
            mu = MEAN[family](eta)
            step = np.mean(y - mu, axis=1) / np.mean(VARIANCE[family](mu), axis=1)
            eta += np.clip(step, -1, 1)[:, None] if family != "gaussian" else step[:, None]
            if np.abs(step).max() < 1e-13:
                break
        else:
            return np.zeros(len(eta))
    residuals = y - MEAN[family](eta)
    norms = np.array([dual_norm(v, problem.lam) for v in residuals @ problem.X / len(y)])
    mu = y - residuals / np.maximum(1, norms / problem.alphas[fit.steps])[:, None]
    return np.mean(CONJUGATE[family](y) - CONJUGATE[family](mu), axis=1)


def error(problem: Problem, fit: Fit, optimum: np.ndarray | None = None) -> float:
    """The worst relative duality gap or, given bounds on the optimum, the worst excess over them.

    A path that stops early, or a solution that is not finite, has an infinite error.
    """
    if len(fit.steps) != (1 if problem.cv else len(problem.alphas)):
        return np.inf
    with np.errstate(all="ignore"):
        bounds = lower_bounds(problem, fit) if optimum is None else optimum[fit.steps]
        worst = np.max(1 - bounds / objectives(problem, fit))
    return float(worst) if np.isfinite(worst) else np.inf
