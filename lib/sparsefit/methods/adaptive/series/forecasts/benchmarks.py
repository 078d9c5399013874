"""The simple forecasts that a model must beat, each with its trend, seasons and fixed terms."""

import numpy as np

from sparsefit.inference.controls import Columns, extended, project_out
from sparsefit.inference.least_squares import LeastSquares
from sparsefit.methods.adaptive.series.equation import Equation, estimation_error
from sparsefit.methods.adaptive.series.forecasts.direct import MARGIN
from sparsefit.methods.adaptive.series.forecasts.fences import Fences
from sparsefit.methods.adaptive.series.reading.history import History
from sparsefit.methods.adaptive.series.terms import Terms
from sparsefit.solver.arrays import Floats
from sparsefit.solver.rank import independent, square_root

#: BIC chooses the number of factors, from one to this.
MOST_FACTORS = 8


def benchmark_forecasts(ahead: History, terms: Terms, horizon: int, window: int) -> list[Floats]:
    """Return the last step's forecast, scale and df by an AR, a random walk and a factor model.

    ``horizon`` is the step that the model's terms serve directly. Each fit has ``window`` rows.
    """
    steps, lags = (
        len(ahead.values) - ahead.origin,
        terms.lags[(terms.series == 0) & ~terms.is_distant],
    )
    own = terms.own(lags if len(lags) else np.array([horizon]))
    direct, walk = terms.own(own.lags + max(steps - own.lags[0], 0)), terms.own(np.array([steps]))
    recent = ahead.latest(window + own.depth)
    return [
        Equation.by_least_squares(recent, own, horizon).forecast(recent).last(),
        _random_walk(ahead.latest(window + walk.depth), walk, steps),
        _factors(ahead.latest(window + direct.depth), terms, direct, steps),
    ]


def _random_walk(ahead: History, terms: Terms, steps: int) -> Floats:
    """The latest value, plus the change that any trend, seasons and fixed terms bring."""
    rows = np.append(terms.rows(ahead), len(ahead.values) - 1)
    design, times = terms.matrix(ahead, rows), terms.span * terms.scale
    latest, fixed = times * design[:, 0], design[:, 1 : 1 + len(terms.fixed)]
    drifts = terms.trend == "ct" or bool(terms.seasons.names)
    changes = np.c_[
        fixed - times * ahead.values[rows[:, None] - steps, terms.fixed],
        terms.seasons.matrix(ahead, rows),
    ]
    found = _predict(changes, terms.target(ahead, rows[:-1]) - latest[:-1], drifts, steps)
    found[0] += latest[-1]
    return found


def _factors(ahead: History, terms: Terms, own: Terms, steps: int) -> Floats:
    """Stock and Watson's diffusion index: own lags, and principal components of the regressors."""
    first = np.unique(terms.series, return_index=True)[1]
    latest = terms.only(first[terms.series[first] > 0])
    rows = np.append(own.rows(ahead), len(ahead.values) - 1)
    rows = rows[rows >= latest.depth]
    design, y = own.matrix(ahead, rows), own.target(ahead, rows[:-1])
    X = ahead.values[rows[:, None] - latest.lags, latest.series]
    X = Fences.around(X[:-1], MARGIN).tame(X)
    X = Columns(X - X[0], np.full((len(X), 1), len(X) ** -0.5)).X
    vectors = _components(X)
    count = min(vectors.shape[1], (len(y) - design.shape[1]) // 3)
    basis = LeastSquares(design[:-1], y, own.has_intercept)
    left, span, scores = basis.residuals, basis.basis, []
    for k in range(count):
        span = extended(span, vectors[:-1, [k]])
        rss = np.sum(project_out(span, left) ** 2) / (left @ left or 1.0)
        scores.append(np.log(rss + 1e-300) + k * np.log(len(y)) / len(y))
    factors = vectors[:, : np.argmin(scores) + 1 if scores else 0]
    return _predict(np.c_[design, factors], y, own.has_intercept, steps)


def _components(X: Floats) -> Floats:
    """Return the first principal components of standardised columns."""
    X = X if X.shape[1] <= len(X) else square_root(X @ X.T).T
    values, vectors = np.linalg.eigh(X.T @ X)
    return X @ vectors[:, independent(values / len(X))][:, ::-1][:, :MOST_FACTORS]


def _predict(design: Floats, y: Floats, has_intercept: bool, steps: int) -> Floats:
    """Fit y to all rows but the last by least squares, and forecast that one."""
    if not (design.shape[1] or has_intercept):
        return np.array([0, np.sqrt(np.mean(y**2)), max(len(y) / steps, 1)])
    fit = LeastSquares(design[:-1], y, has_intercept)
    row = np.append(design[-1], np.ones(int(has_intercept)))[None]
    (mean,), (estimation,) = row @ fit.coef, estimation_error(fit, row, steps)
    noise = fit.residuals @ fit.residuals / max(fit.df_resid, 1)
    return np.array([mean, np.sqrt(noise + estimation**2), max(fit.df_resid / steps, 1)])
