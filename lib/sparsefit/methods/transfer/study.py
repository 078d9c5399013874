"""Turns one study, given as rows or as moments, into a pool of one."""

import numpy as np

from sparsefit.data.moments import Moments, moments_of, rows_with
from sparsefit.data.rows import Rows
from sparsefit.methods.transfer.pool import Options, Pool
from sparsefit.solver.arrays import Floats, Matrix

_ROWS_PER_COLUMN = 4  # A taller Gaussian study is quicker to fit through its moments.


def make_study(source: Rows | Moments, options: Options) -> Pool:
    """The study with its own means removed, wherever that keeps it sparse and the fit the same."""
    if isinstance(source, Moments):
        return from_moments(source, options)
    (n, p), is_quadratic = source.X.shape, options.family.is_quadratic
    if is_quadratic and source.X.is_dense and n > _ROWS_PER_COLUMN * p:
        return from_moments(moments_of(source), options)
    rows = source.weighed()
    X, shift, mean, sd = rows.summary
    y, weights, offset = rows.y, rows.n_obs * rows.shares, rows.loss.offset
    if not options.fit_intercept:
        return _single(
            rows.X.values, y, weights, offset, sd**2 + (mean + shift) ** 2, True, options
        )
    if not X.is_dense:
        return _single(X.values, y, weights, offset, sd**2, False, options)
    centred = np.subtract(X.values, mean, order="F")
    centred[:, sd == 0] = 0.0
    y = rows.centered_y[1] if is_quadratic else y
    return _single(centred, y, weights, offset, sd**2, is_quadratic, options)


def from_moments(moments: Moments, options: Options) -> Pool:
    """At most p + 2 made-up rows with the same cross-products, which is all that a fit reads."""
    rows = rows_with(moments)
    if not options.fit_intercept:
        rows = np.vstack([rows, np.append(moments.x_mean, moments.y_mean)])
    variances, m = (rows[:, :-1] ** 2).sum(axis=0), len(rows)
    rows = np.asfortranarray(rows * np.sqrt(m))
    weights = np.full(m, moments.n_obs / m)
    return _single(rows[:, :-1], rows[:, -1], weights, np.zeros(m), variances, True, options)


def _single(
    X: Matrix,
    y: Floats,
    w: Floats,
    offset: Floats,
    variances: Floats,
    centred: bool,
    options: Options,
) -> Pool:
    lengths, trust = np.array([len(y)]), np.ones(1)
    return Pool(X, y, w, offset, lengths, variances[None], np.array([centred]), trust, options)
