"""Each family's mean deviance, with none of the library's code."""

import numpy as np
from scipy.special import log_expit, log_softmax, xlogy


def deviance(family, X, y, fit):
    """For a fit of shape (n_predictors, 1 + p), whose first column holds the intercepts."""
    etas = X @ fit[:, 1:].T + fit[:, 0]
    eta = etas[:, 0]
    if family == "multinomial":
        return -2 * log_softmax(etas, axis=1)[np.arange(len(y)), y].mean()
    if family == "binomial":  # Successes and failures.
        saturated = xlogy(y, y / y.sum(axis=1, keepdims=True))
        return 2 * (saturated - y * log_expit(np.c_[eta, -eta])).sum() / y.sum()
    if family == "poisson":
        return 2 * np.mean(xlogy(y, y) - y * eta - y + np.exp(eta))
    if family == "gaussian":
        return np.mean((y - eta) ** 2)
    order, died = np.argsort(-y[:, 0]), y[:, 1] > 0
    times, ties = np.unique(y[died, 0], return_counts=True)
    at_risk = np.searchsorted(-y[order, 0], -times, "right")
    totals = np.logaddexp.accumulate(eta[order])[at_risk - 1]
    return 2 * (ties @ (totals - np.log(ties)) - eta[died].sum()) / len(y)
