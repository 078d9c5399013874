"""Check that coverage is not bought with width or time, on named cases, and check Holm's rule.

Widths are judged by their median. Coverage must reach 0.92, and the family-wise error stay within
0.06, with the allowance for Monte Carlo error of the random designs.
"""

import argparse
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator
from threadpoolctl import threadpool_limits

from sparsefit.studies.time_series import SETTINGS

from . import named
from .estimators import fit, intervals
from .ingredients import shocks
from .judge import USUAL_FLOOR, below
from .problem import Sample
from .runner import covers, widths

RESULTS = Path(__file__).parents[1] / "results" / "coverage_cases.csv"
COLUMNS = [
    *["case", "draws", "coverage", "mean_width", "median_width", "measure", "value", "limit"],
    *["met", "remedy", "remedy_coverage"],
]
Row = dict[str, Any]


def describe(table: pd.DataFrame, truth: Any) -> Row:
    return {
        "coverage": covers(table, truth).mean(),
        "mean_width": widths(table).mean(),
        "median_width": widths(table).median(),
    }


def hard_case(case: named.Case, rng: Generator, draws: int, quick: bool) -> Row:
    tables, remedied = [], []
    for _ in range(draws):
        sample = case.sample(rng)
        tables.append(intervals(fit(sample, quick), [case.term]))
        if case.interval:
            remedied.append(case.interval(sample))
    row, width = describe(pd.concat(tables), case.term.truth), case.width
    if remedied:
        remedy = describe(pd.DataFrame(remedied, columns=["ci_low", "ci_high"]), case.term.truth)
        row["remedy_coverage"], width = remedy["coverage"], remedy["median_width"]
    value, limit = row["median_width"], 1.25 * width
    narrow = np.isfinite(value) if np.isnan(limit) else value <= limit
    met = narrow and not below(row["coverage"], USUAL_FLOOR, draws)
    return row | verdict("median width", value, limit, met) | {"remedy": case.remedy}


def easy_case(model: str, cov_type: str, rng: Generator, draws: int, quick: bool) -> Row:
    """Setting 1, where the plain robust interval covers already."""
    setting, defaults, plain = SETTINGS[1], [], []
    for _ in range(draws):
        if model == "series":
            lags = {"lags": setting.lags, "exog_lags": setting.exog_lags}
            fitted = fit(Sample(*setting.series(800, rng), model, lags), quick)
        else:
            fitted = fit(Sample(*setting.sample(800, rng)), quick)
        defaults.append(fitted.summary().iloc[: len(setting.coef)])
        plain.append(fitted.summary(cov_type=cov_type).iloc[: len(setting.coef)])
    default = pd.concat(defaults)
    row = describe(default, np.tile(setting.coef, draws))
    ratio = row["mean_width"] / widths(pd.concat(plain)).mean()
    met = ratio <= 1.05 and not below(row["coverage"], USUAL_FLOOR, draws)
    return row | verdict(f"mean width over {cov_type}", ratio, 1.05, met)


def holm(noise: str, rng: Generator, draws: int, quick: bool) -> Row:
    rejected = []
    for _ in range(draws):
        X = np.column_stack([rng.permutation(1000) < ones for ones in rng.integers(2, 21, 100)])
        model = fit(Sample(X.astype(float), shocks(rng, noise, 1000)), quick)
        rejected.append((model.summary(adjust="holm").p_adjusted < 0.05).any())
    rate = np.mean(rejected)
    return verdict("family-wise error", rate, 0.06, not below(1 - rate, 0.94, draws))


def timing(
    draw: Callable[[Generator], Sample],
    options: Row,
    limit: float,
    rng: Generator,
    draws: int,
    quick: bool,
) -> Row:
    """Each call has new data, so that no cached table is timed. The first is a warm-up."""
    seconds = []
    for _ in range(1 + min(draws, 3)):
        model, start = fit(draw(rng), quick), time.process_time()
        model.summary(**options)
        seconds.append(time.process_time() - start)
    value = np.median(seconds[1:])
    return verdict("CPU seconds", value, limit, value < limit) | {"draws": len(seconds) - 1}


def verdict(measure: str, value: float, limit: float, met: bool) -> Row:
    return {"measure": measure, "value": value, "limit": limit, "met": bool(met)}


CHECKS = {
    **{name: partial(hard_case, case) for name, case in named.CASES.items()},
    "setting_1_lasso": partial(easy_case, "gaussian", "HC3"),
    "setting_1_ardl": partial(easy_case, "series", "HAC"),
    **{f"holm_{noise}": partial(holm, noise) for noise in ("normal", "t3", "skewed")},
    "time_ardl": partial(timing, partial(named.persistent, 204, 10, 0.95, 0.8, 4), {}, 1.0),
    "time_one_term": partial(
        timing, partial(named.confounded, 200, 4999, 0.3), {"terms": [0]}, 2.0
    ),
}


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.coverage.cases", description=__doc__
    )
    add = parser.add_argument
    add("--seed", type=int, default=0)
    add("--draws", type=int, default=500)
    add("--only", nargs="+", choices=list(CHECKS), metavar="NAME", help=", ".join(CHECKS))
    add("--quick", action="store_true", help="skip the tuning of the adaptive estimators")
    add("--output", type=Path, metavar="FILE", default=RESULTS)
    add("--data", help="not needed: every design is simulated")
    options = parser.parse_args()
    if options.draws < 1:
        parser.error("--draws must be at least 1")

    options.output.parent.mkdir(parents=True, exist_ok=True)
    rows = []
    for name in options.only or CHECKS:
        rng = np.random.default_rng([options.seed, *name.encode()])
        result = CHECKS[name](rng, options.draws, options.quick)
        rows.append({"case": name, "draws": options.draws} | result)
        table = pd.DataFrame(rows, columns=COLUMNS).round(4)
        table.to_csv(options.output, index=False)
        print(f"{name}: {'met' if result['met'] else 'missed'}", flush=True)
    print(table.to_string(index=False, na_rep=""))
    if not table.met.all():
        sys.exit("A target is missed.")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
