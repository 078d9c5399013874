"""Replicate one design, and reduce its intervals to a row for each term."""

import time
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from . import estimators
from .designs import Design

NUMBERS = ["estimate", "std_err", "ci_low", "ci_high"]
# Fixed, since designs of different kinds append to one file.
COLUMNS = """
    seed index kind family n p role term truth draws coverage no_finite median_width z_mean z_sd
    method seconds effective_draws errors error treatment treated signals confounders
    size_on_outcome size_on_treatment aligned structure correlation skewed_columns rare_columns
    noise unequal overdispersion intercept clusters largest_cluster cluster_correlation form
    series lags last_exog_lag own_persistence persistence dependence volatility sources
    helpful_sources source_rows source_shift
""".split()  # noqa: SIM905


def draws_for(n: int, p: int, draws: int) -> int:
    """Thin the draws beyond 100,000 cells, but not below 100 unless fewer were asked for."""
    return min(draws, max(100, round(draws * np.sqrt(1e5 / (n * p)))))


def covers(table: pd.DataFrame, truth: Any) -> pd.Series:
    """A missing interval does not cover, and an unbounded one does."""
    return (table.ci_low <= truth) & (truth <= table.ci_high)


def widths(table: pd.DataFrame) -> pd.Series:
    """A missing interval says no more than an unbounded one."""
    return (table.ci_high - table.ci_low).fillna(np.inf)


def replicate(design: Design, draw: int, quick: bool = False) -> pd.DataFrame:
    sample, terms = design.sample(draw), design.process.terms
    try:
        table = estimators.intervals(estimators.fit(sample, quick), terms).assign(error=None)
    except (ValueError, ArithmeticError, RuntimeError) as error:
        # A refusal is a result: it counts as no interval, and must not end a run of hours.
        table = pd.DataFrame(np.nan, range(len(terms)), NUMBERS)
        table = table.assign(method="error", error=f"draw {draw}: {error!r}")
    truth = [term.truth for term in terms]
    return table[[*NUMBERS, "method", "error"]].assign(
        draw=draw, position=range(len(terms)), covered=covers(table, truth)
    )


def effective_draws(records: pd.DataFrame) -> float:
    """How many independent intervals the pooled ones are worth, since terms share their data."""
    shares = records.groupby("draw").covered.mean()
    mean, variance = shares.mean(), shares.var(ddof=0)
    worth = len(shares) * mean * (1 - mean) / variance if variance > 0 else np.inf
    return float(np.clip(worth, len(shares), len(records)))


def summarize(records: pd.DataFrame, truth: float) -> dict[str, Any]:
    z = (records.estimate - truth) / records.std_err
    z = z[np.isfinite(z) & np.isfinite(records.std_err)]
    errors = records.error.dropna()
    return {
        "draws": len(records),
        "coverage": records.covered.mean(),
        "no_finite": np.isinf(widths(records)).mean(),
        "median_width": widths(records).median(),
        "z_mean": z.mean(),
        "z_sd": z.std(),
        "method": records.method.value_counts(dropna=False).idxmax(),
        "errors": len(errors),
        "error": next(iter(errors), None),
    }


def run_design(design: Design, draws: int = 200, quick: bool = False) -> pd.DataFrame:
    """`seconds` and `effective_draws` belong to the whole design, and `method` is the commonest."""
    process, start = design.process, time.process_time()
    with threadpool_limits(1):
        count = draws_for(process.n, process.p, draws)
        records = pd.concat([replicate(design, k, quick) for k in range(count)], ignore_index=True)
    shared = process.describe() | {
        "seed": design.seed,
        "index": design.index,
        "kind": design.kind,
        "n": process.n,
        "p": process.p,
        "seconds": time.process_time() - start,
        "effective_draws": effective_draws(records),
    }
    rows = [
        shared
        | {"role": term.role, "term": term.key, "truth": term.truth}
        | summarize(records[records.position == position], term.truth)
        for position, term in enumerate(process.terms)
    ]
    return pd.DataFrame(rows, columns=COLUMNS)
