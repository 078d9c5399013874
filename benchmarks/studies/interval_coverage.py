"""Coverage of the default 95% intervals in the five settings and the counterexamples.

python -m benchmarks.studies.interval_coverage [--replications N] [--seed S] [--n-jobs J]

Each row of the result is one design, estimator and sample size. Every coefficient, zero or
not, must be covered within `BAND`. The persistent covariates are a known limit of least
squares, and are reported without being judged.
"""

import argparse
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import sparsefit as sf
from sparsefit.studies.time_series import COUNTEREXAMPLES, PERSISTENT, SETTINGS

RESULTS = Path(__file__).parents[1] / "results" / "interval_coverage.csv"
BAND = (0.93, 0.97)


def lasso_table(design, n, rng):
    return sf.AdaptiveLasso().fit(*design.sample(n, rng)).summary()


def ardl_table(design, n, rng):
    return sf.AdaptiveARDL(design.lags, design.exog_lags).fit(*design.series(n, rng)).summary()


ESTIMATORS = {"AdaptiveLasso": lasso_table, "AdaptiveARDL": ardl_table}


def covered(make_table, design, truth, n, rng):
    table = make_table(design, n, rng)
    low, high = (table[end].to_numpy()[: len(truth)] for end in ("ci_low", "ci_high"))
    return (low <= truth) & (truth <= high)


def cases():
    """Yield the name, design, true coefficients, estimator and sample size of every row."""
    series = {f"Setting {number}": setting for number, setting in SETTINGS.items()}
    for name, setting in (series | {"persistent": PERSISTENT}).items():
        for estimator in ESTIMATORS:
            for n in (800, 1600):
                yield name, setting, setting.coef, estimator, n
    for name, case in COUNTEREXAMPLES.items():
        yield name, case, case.coef_at(800), "AdaptiveLasso", 800


def measure(replications, seed, n_jobs):
    for name, design, truth, estimator, n in cases():
        experiment = partial(covered, ESTIMATORS[estimator], design, truth, n)
        result = sf.monte_carlo(experiment, replications, random_state=seed, n_jobs=n_jobs)
        coverage = result.mean()
        yield {
            "design": name,
            "estimator": estimator,
            "n": n,
            "replications": replications,
            "first": coverage[0],
            "lowest": coverage.min(),
            "highest": coverage.max(),
            "std_err": np.max(result.std_err()),
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--replications", type=int, default=5000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--n-jobs", type=int)
    parser.add_argument("--output", type=Path, default=RESULTS)
    parser.add_argument("--data", help="not needed: every design is simulated")
    options = parser.parse_args()

    table = pd.DataFrame(measure(options.replications, options.seed, options.n_jobs)).round(4)
    table.to_csv(options.output, index=False)
    print(table.to_string(index=False))
    judged = table[table["design"] != "persistent"]
    if judged["lowest"].min() < BAND[0] or judged["highest"].max() > BAND[1]:
        sys.exit(f"Some coverage lies outside {BAND}.")


if __name__ == "__main__":
    main()
