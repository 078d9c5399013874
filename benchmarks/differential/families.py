"""Means, variances and losses, written to keep their accuracy near a perfect fit."""

import numpy as np


def mean(family, eta):
    if family == "gaussian":
        return eta
    return np.exp(eta if family == "poisson" else -np.logaddexp(0, -eta))


def variance(family, eta):
    if family == "gaussian":
        return np.ones_like(eta)
    return mean(family, eta) * (mean(family, -eta) if family == "binomial" else 1)


def count_loss(y, eta):
    excess = eta - np.log(np.where(y > 0, y, 1))
    return np.where(y > 0, y * (np.expm1(excess) - excess), np.exp(eta))


def loss(family, y, eta):
    if family == "gaussian":
        return (y - eta) ** 2 / 2
    if family == "poisson":
        return count_loss(y, eta)
    return divergence(family, y, eta)


def divergence(family, m, eta):
    """The Fenchel-Young gap between a mean and a predictor: infinite if no such mean exists."""
    if family == "gaussian":
        return (m - eta) ** 2 / 2
    if family == "poisson":
        return np.where(m < 0, np.inf, count_loss(m, eta))
    success, failure = -np.logaddexp(0, -eta), -np.logaddexp(0, eta)
    return divergence("poisson", m, success) + divergence("poisson", 1 - m, failure)
