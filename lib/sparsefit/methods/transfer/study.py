"""Turns one study, given as rows or as moments, into a pool of one."""

import numpy as np
from scipy import sparse
from scipy.linalg.lapack import dpstrf

from sparsefit.data.moments import Moments, moments_of
from sparsefit.data.rows import Data
from sparsefit.data.scaling import describe_columns, spread
from sparsefit.methods.transfer.pool import Pool, Settings
from sparsefit.solver.arrays import Floats, Matrix

_ROWS_PER_COLUMN = 4  # A taller Gaussian study is quicker to fit through its moments.
_ROUNDING = 1e-13  # The share of a column's variance that a Cholesky factor may leave out.


def make_study(source: Data | Moments, settings: Settings) -> Pool:
    """The study with its own means removed, wherever that keeps it sparse and the fit the same."""
    if isinstance(source, Moments):
        return from_moments(source, settings)
    n, p = source.X.shape
    if source.family == "gaussian" and not sparse.issparse(source.X) and n > _ROWS_PER_COLUMN * p:
        return from_moments(moments_of(source), settings)
    if source.weights is not None and not source.weights.all():
        source = source.take(np.flatnonzero(source.weights))
    return _from_rows(source, settings)


def _from_rows(data: Data, settings: Settings) -> Pool:
    weights = np.ones(len(data.y)) if data.weights is None else data.weights
    share = weights / weights.sum()
    y, offset = data.y, np.zeros(len(data.y)) if data.offset is None else data.offset
    X, shift, mean, sd = describe_columns(data.X, share)
    if not settings.fit_intercept:
        return _single(data.X, y, weights, offset, sd**2 + (mean + shift) ** 2, True, settings)
    if sparse.issparse(X):
        return _single(X, y, weights, offset, sd**2, False, settings)
    X = np.subtract(X, mean, order="F")
    X[:, sd == 0] = 0.0
    if data.family != "gaussian":
        return _single(X, y, weights, offset, sd**2, False, settings)
    y = y - offset
    y = y - y[0]  # Makes a constant exactly zero.
    return _single(X, y - share @ y, weights, np.zeros(len(y)), sd**2, True, settings)


def from_moments(moments: Moments, settings: Settings) -> Pool:
    """At most p + 2 made-up rows with the same cross-products, which is all that a fit reads."""
    products = np.block([[moments.xx, moments.xy[:, None]], [moments.xy, moments.yy]]) / moments.n
    mean = np.append(moments.x_mean, moments.y_mean)
    rows = _square_root(products, spread(products.diagonal(), mean))
    if not settings.fit_intercept:
        rows = np.vstack([rows, mean])
    variances, m = (rows[:, :-1] ** 2).sum(axis=0), len(rows)
    rows = np.asfortranarray(rows * np.sqrt(m))
    weights = np.full(m, moments.n / m)
    return _single(rows[:, :-1], rows[:, -1], weights, np.zeros(m), variances, True, settings)


def _square_root(covariance: Floats, sd: Floats) -> Floats:
    """R with ``R.T @ R = covariance``, and as many rows as the rank."""
    if not sd.any():
        return np.zeros((1, len(sd)))
    inverse = np.divide(1, sd, out=np.zeros_like(sd), where=sd > 0)
    factor, pivots, rank, _ = dpstrf(covariance * np.outer(inverse, inverse), tol=_ROUNDING)
    root = np.triu(factor[:rank])[:, np.argsort(pivots)]
    if (root**2).sum(axis=0).max() > 1.001:
        raise ValueError("No data have these moments: they imply a negative variance.")
    return root * sd


def _single(
    X: Matrix,
    y: Floats,
    weights: Floats,
    offset: Floats,
    variances: Floats,
    centred: bool,
    settings: Settings,
) -> Pool:
    lengths, trust = np.array([len(y)]), np.ones(1)
    return Pool(
        X, y, weights, offset, lengths, variances[None], np.array([centred]), trust, settings
    )
