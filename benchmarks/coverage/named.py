"""Designs on which the usual robust intervals fail, each with the best remedy known to cover."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.random import Generator

from .ingredients import autoregress
from .problem import Sample, Term
from .remedies import hc2


@dataclass(frozen=True)
class Case:
    """The remedy's width is computed by `interval`, or else recorded from an earlier trial."""

    sample: Callable[[Generator], Sample]
    term: Term
    remedy: str
    width: float = np.nan
    interval: Callable[[Sample], tuple[float, float]] | None = None


def two_ones(rng: Generator) -> Sample:
    X = np.column_stack([np.arange(1814) < 2, rng.normal(size=(1814, 3))])
    return Sample(X, rng.normal(size=1814))


def two_clusters(rng: Generator) -> Sample:
    groups = np.repeat(np.arange(20), 20)
    X = np.column_stack([groups < 2, rng.normal(size=(400, 3))])
    y = 0.5 * rng.normal(size=20)[groups] + rng.normal(size=400)
    return Sample(X, y, extras={"groups": groups})


def many_columns(rng: Generator) -> Sample:
    X = rng.normal(size=(200, 100))
    return Sample(X, 0.5 * X[:, 0] + np.sqrt((1 + X[:, 0] ** 2) / 2) * rng.normal(size=200))


def confounded(n: int, p: int, size: float, rng: Generator) -> Sample:
    X = rng.normal(size=(n, p))
    confounding = size * X[:, :10].sum(axis=1)
    treatment = confounding + rng.normal(size=n)
    y = 0.5 * treatment + confounding + rng.normal(size=n)
    return Sample(np.column_stack([treatment, X]), y)


def persistent(n: int, count: int, rho: float, own: float, lags: int, rng: Generator) -> Sample:
    X = autoregress(rng.normal(size=(n + 100, count)), rho)
    y = autoregress(0.5 * X[:, 0] + rng.normal(size=n + 100), own)
    return Sample(X[100:], y[100:], "series", {"lags": lags, "exog_lags": lags})


def predictive(rng: Generator) -> Sample:
    news, other = rng.normal(size=(2, 300))
    y = -0.95 * news + np.sqrt(1 - 0.95**2) * other
    x = autoregress(news, 0.99)
    return Sample(x[100:, None], y[100:], "series", {"lags": 0, "exog_lags": [1]})


def static(rng: Generator) -> Sample:
    x, errors = autoregress(rng.normal(size=(300, 2)), 0.9)[100:].T
    return Sample(x[:, None], 0.5 * x + errors, "series", {"lags": 0, "exog_lags": 0})


NULL, TREATMENT = Term("treatment", 0, 0.0), Term("treatment", 0, 0.5)
OWN_LAG, LONG_RUN = Term("treatment", "y.L1", 0.9), Term("long run", "x0", 5.0)
# Chosen so that plain HAC intervals are as wide as in the remedy's trial: 0.065 and 2.0.
ten_series = partial(persistent, 200, 10, 0.95, 0.9, 1)

CASES = {
    "two_ones": Case(
        two_ones, NULL, "HC2, Bell-McCaffrey", interval=partial(hc2, bell_mccaffrey=True)
    ),
    "two_clusters": Case(two_clusters, NULL, "jackknife, Satterthwaite", 6.5),
    "many_columns": Case(many_columns, TREATMENT, "Cattaneo-Jansson-Newey", 0.48),
    "confounders_tall": Case(
        partial(confounded, 200, 150, 0.22), TREATMENT, "least squares, HC2", interval=hc2
    ),
    "confounders_wide": Case(
        partial(confounded, 100, 200, 0.3), TREATMENT, "double selection, half penalty", 0.58
    ),
    "own_lag": Case(ten_series, OWN_LAG, "wild-bootstrap bias correction", 0.068),
    "long_run": Case(ten_series, LONG_RUN, "wild-bootstrap bias correction", 2.5),
    "long_run_unit_roots": Case(
        partial(persistent, 200, 10, 1.0, 0.9, 1), LONG_RUN, "Fieller; width not recorded"
    ),
    "own_lag_wide": Case(
        partial(persistent, 100, 40, 0.9, 0.8, 4),
        Term("treatment", "y.L1", 0.8),
        "bootstrap of the selection",
        0.5,
    ),
    "predictive": Case(predictive, Term("treatment", "x0.L1", 0.0), "one extra lag", 0.3),
    "static": Case(static, Term("treatment", "x0.L0", 0.5), "none known"),
}
