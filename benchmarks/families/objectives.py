"""Objectives along whole paths, on simulated data."""

import itertools

import numpy as np
from scipy import sparse
from scipy.special import expit

import sparsefit as sf

from . import glmnet
from .deviance import deviance

SHAPES = {"tall": (2000, 50, 1.0), "wide": (100, 2000, 1.0), "sparse": (600, 1000, 0.02)}
L1_RATIOS = (1.0, 0.5, 0.05, 0.0)


def simulate(family, n, p, density, rng):
    """Correlated columns of unit variance, of which ten matter."""
    X = (rng.normal(size=(n, p)) + 0.6 * rng.normal(size=(n, 1))) * (rng.random((n, p)) < density)
    X /= X.std(axis=0)
    etas = X[:, :10] @ rng.normal(0, 0.4, size=(10, 4))
    eta = etas[:, 0]
    if family == "multinomial":
        return X, (etas + rng.gumbel(size=etas.shape)).argmax(axis=1)
    if family == "binomial":
        successes = rng.binomial(trials := rng.integers(1, 6, n), expit(eta))
        return X, np.c_[successes, trials - successes]
    if family == "poisson":
        return X, rng.poisson(np.exp(eta.clip(-6, 6) / 2))
    if family == "gaussian":  # glmnet's ridge is for a y of unit variance.
        return X, (y := eta + rng.normal(size=n)) / y.std()
    death, end = rng.exponential(np.exp(-eta)), rng.exponential(2, n)
    return X, np.c_[np.minimum(death, end).round(2), death < end]


def objective(family, X, y, l1_ratio, alpha, fit):
    penalty = l1_ratio * np.abs(fit[:, 1:]) + (1 - l1_ratio) * fit[:, 1:] ** 2 / 2
    return deviance(family, X, y, fit) / 2 + alpha * penalty.sum()


def compare(process, seed):
    """Yield a row for each path: by what share our objective is above glmnet's, at worst.

    glmnet ends a path early if it runs out of passes. ``alphas`` counts those that it solved.
    """
    for family, shape, l1_ratio in itertools.product(glmnet.FAMILIES, SHAPES, L1_RATIOS):
        X, y = simulate(family, *SHAPES[shape], np.random.default_rng(seed))
        stored = sparse.csc_array(X) if shape == "sparse" else X
        path = sf.lasso_path(stored, y, family=family, l1_ratio=l1_ratio, standardize=False)
        # Rounded, so that glmnet's stored answers are found again.
        alphas = path.alphas.astype(np.float32).astype(float)
        _, theirs = glmnet.fit(process, family, X, y, l1_ratio, alphas)
        ours = np.concatenate((path.intercepts[..., None], path.coefs), axis=-1)
        values = np.array(
            [
                [objective(family, X, y, l1_ratio, alpha, np.atleast_2d(fit)) for fit in fits]
                for alpha, *fits in zip(path.alphas, ours, theirs)
            ]
        )
        excess = values[:, 0] / values[:, 1] - 1
        yield {"family": family, "shape": shape, "l1_ratio": l1_ratio, "alphas": len(excess)} | {
            "most_excess": excess.max(),
            "least_excess": excess.min(),
        }
