"""Measure the coverage of forecast intervals, multiplier bands and local projections.

python -m benchmarks.studies.forecast_coverage [--seed 0] [--scale 1] [--only KIND ...]

Each row is a design, and gives the lowest and highest coverage of 95% intervals over the horizons.
A forecast interval is judged against 400 futures of its own history, so few histories are needed.
"""

import argparse
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.signal import lfilter

import sparsefit as sf

RESULTS = Path(__file__).parents[1] / "results" / "forecast_coverage.csv"
STEPS, FUTURES, BURN = 12, 400, 50
QUIET = {"progress": False}


@dataclass(frozen=True)
class Process:
    """y has own lags rho, and responds to lags 0 and 1 of the first of some AR(1) series."""

    n: int
    rho: tuple[float, ...]
    n_series: int = 0
    persistence: float = 0.9
    gamma: tuple[float, float] = (0.0, 0.0)
    slope: float = 0.0  #: of a trend in the level of y
    trend: str = "c"
    errors: str = "normal"

    def noise(self, rng, copies):
        """Errors that share their past, with a column for each future."""
        draw = partial(rng.standard_t, 5) if self.errors == "t" else rng.standard_normal
        shocks = np.vstack([draw((BURN + self.n, 1)) * np.ones(copies), draw((STEPS, copies))])
        if self.errors == "garch":
            variance = np.ones(copies)
            for row in shocks:
                row *= np.sqrt(variance)
                variance = 0.05 + 0.85 * variance + 0.1 * row**2
        return shocks

    def filtered(self, inputs):
        return lfilter([1], [1, *(-r for r in self.rho)], inputs, axis=0)

    def draw(self, rng, copies=1, known_future=True):
        shocks = rng.standard_normal((BURN + self.n + STEPS, max(self.n_series, 1)))
        X = lfilter([1], [1, -self.persistence], shocks, axis=0)
        first = shocks[:, :1] * np.ones(copies)
        if not known_future:
            first[-STEPS:] = rng.standard_normal((STEPS, copies))
        effect = lfilter(self.gamma, [1, -self.persistence], first, axis=0)
        y = self.filtered(effect + self.noise(rng, copies))
        y += self.slope * np.arange(len(y))[:, None]
        return X[BURN:] if self.n_series else None, y[BURN:]


FORECASTS = {
    "AR 0.5": Process(100, (0.5,)),
    "random walk": Process(100, (1.0,)),
    "random walk with drift": Process(200, (1.0,), slope=0.3),
    "unit root and AR 0.4": Process(150, (1.4, -0.4)),
    "AR 0.95, fitted trend": Process(100, (0.95,), slope=0.1, trend="ct"),
    "random walk, fitted trend": Process(200, (1.0,), trend="ct"),
    "AR 0.6, trend not fitted": Process(150, (0.6,), slope=0.1),
    "AR 0.9, 10 useless series": Process(200, (0.9,), 10),
    "random walk, 5 useless walks": Process(150, (1.0,), 5, 1.0),
    "random walk, 15 useless walks": Process(120, (1.0,), 15, 1.0),
    "one real series of 5, t errors": Process(200, (0.7,), 5, gamma=(0.0, 0.5), errors="t"),
    "one real series of 30": Process(100, (0.5,), 30, 0.5, (0.0, 0.8)),
    "GARCH errors": Process(300, (0.8,), errors="garch"),
}
MULTIPLIERS = {
    "AR 0.5": Process(200, (0.5,), 2, 0.5, (1.0, 0.5)),
    "AR 0.9, short": Process(100, (0.9,), 3, 0.9, (0.5, 0.3)),
    "unit root": Process(200, (1.0,), 2, 0.0, (1.0, 0.0)),
    "hump and trend": Process(150, (1.3, -0.45), 3, 0.9, (0.3, 0.3), 0.1, "ct", "garch"),
    "10 useless series": Process(200, (0.8,), 11, 0.9, (0.5, 0.0)),
    "more terms than rows": Process(120, (0.6,), 30, 0.7, (1.0, 0.5)),
}
PROJECTIONS = {
    "AR 0.5": Process(200, (0.5,)),
    "AR 0.95, short": Process(120, (0.95,)),
    "unit root and trend": Process(240, (1.0,), slope=0.2, errors="garch"),
    "10 controls": Process(240, (0.8,), 10, 0.9, (0.5, 0.3), errors="t"),
    "25 controls": Process(240, (0.8,), 25, 0.7, (0.5, 0.3)),
    "more controls than rows": Process(160, (0.7,), 40, 0.7, (0.7, 0.3)),
}


def covers(table, truth, prefix=""):
    low, high = (table[[prefix + end]].to_numpy() for end in ("ci_low", "ci_high"))
    return ((low <= truth) & (truth <= high)).mean(axis=1)


def recursive(process, rng):
    X, y = process.draw(rng, FUTURES)
    past, future = (None, None) if X is None else np.split(X, [process.n])
    model = sf.AdaptiveARDL(trend=process.trend, **QUIET).fit(past, y[:-STEPS, 0])
    return covers(model.forecast(STEPS, future), y[-STEPS:])


def direct(process, rng):
    X, y = process.draw(rng, FUTURES, known_future=False)
    model = sf.AdaptiveARDL(horizon=STEPS, trend=process.trend, **QUIET)
    return covers(
        model.fit(None if X is None else X[:-STEPS], y[:-STEPS, 0]).forecast(), y[-STEPS:]
    )


def multipliers(process, rng):
    X, y = process.draw(rng)
    model = sf.AdaptiveARDL(trend=process.trend, **QUIET).fit(X[:-STEPS], y[:-STEPS, 0])
    table = model.multipliers(STEPS, terms="x0")
    truth = process.filtered(np.r_[process.gamma, np.zeros(STEPS - 1)])[:, None]
    return np.r_[covers(table, truth), covers(table, truth.cumsum(axis=0), "cumulative_")]


def projection(process, rng, cumulative=False):
    """The shock leans on the first control, which moves y too, and on its own past."""
    X, y = process.draw(rng)
    news = lfilter([1], [1, -0.3], rng.standard_normal(len(y)))
    shock = news + (0 if X is None else 0.5 * X[:, 0])
    y = y[:, 0] + process.filtered(shock)
    table = sf.local_projection(y, shock, X, cumulative=cumulative, **QUIET).summary()
    truth = process.filtered(0.3 ** np.arange(STEPS + 1))[:, None]
    return covers(table, truth.cumsum(axis=0) if cumulative else truth)


KINDS = {
    "recursive": (recursive, FORECASTS, 300),
    "direct": (direct, FORECASTS, 100),
    "multipliers": (multipliers, MULTIPLIERS, 600),
    "projection": (projection, PROJECTIONS, 400),
    "cumulative": (partial(projection, cumulative=True), PROJECTIONS, 300),
}


def measure(kind, seed, scale):
    run, designs, count = KINDS[kind]
    for number, (name, process) in enumerate(designs.items()):
        rng = np.random.default_rng([seed, list(KINDS).index(kind), number])
        hits = np.array([run(process, rng) for _ in range(round(scale * count))])
        coverage, worst = hits.mean(axis=0), hits.mean(axis=0).argmin()
        row = {"kind": kind, "design": name, "rows": process.n, "draws": len(hits)}
        row |= {"lowest": coverage.min(), "mean": coverage.mean(), "highest": coverage.max()}
        row |= {"std_err": hits[:, worst].std() / len(hits) ** 0.5}
        print(kind, name, coverage.round(2), flush=True)
        yield row


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies the number of draws")
    parser.add_argument("--only", nargs="+", choices=KINDS, default=list(KINDS))
    options = parser.parse_args()
    for kind in options.only:
        table = pd.DataFrame(measure(kind, options.seed, options.scale))
        if RESULTS.exists():
            table = pd.concat([pd.read_csv(RESULTS).query("kind != @kind"), table])
        table.round(3).to_csv(RESULTS, index=False)


if __name__ == "__main__":
    main()
