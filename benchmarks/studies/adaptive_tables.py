"""Compare the adaptive lasso's Monte Carlo tables with those of a separate implementation.

python -m benchmarks.studies.adaptive_tables [--seed S] [--n-jobs J]

The reference figures come from a program that shares no code or random numbers with this one,
also at 5,000 replications. Both use no intercept, HC0 errors and BIC over lambda up to a cap, and
count a dropped variable as not covered. A gap above `TOLERANCE` standard errors is a failure.
"""

import argparse
import sys
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd

import sparsefit as sf
from sparsefit.studies.time_series import COUNTEREXAMPLES, SETTINGS

RESULTS = Path(__file__).parents[1] / "results" / "adaptive_tables.csv"
REPLICATIONS = 5000
TOLERANCE = 3.3  # chance alone exceeds it somewhere in 44 figures about one time in 25

LARGE, SMALL, ZEROS = [0, 5, 10], [1, 6, 11], [2, 3, 4, 7, 8, 9, 12, 13, 14]
# Design, n, quantity, columns, and the figures for a cap of n^(1/4) and for a quarter of it.
REFERENCE = [
    (1, 800, "uncorrected", LARGE, [0.918, 0.932, 0.938], [0.931, 0.944, 0.948]),
    (1, 800, "uncorrected", SMALL, [0.833, 0.820, 0.808], [0.924, 0.922, 0.919]),
    (1, 800, "corrected", SMALL, [0.897, 0.856, 0.851], [0.941, 0.941, 0.944]),
    (1, 800, "rejects zero", [1], [0.641], [0.780]),
    (1, 1600, "rejects zero", [1], [0.941], [0.979]),
    (1, 800, "extreme size", [0, 1], [0.007, 0.013], [0.025, 0.039]),
    (2, 1600, "uncorrected", SMALL, [0.912, 0.881, 0.875], [0.940, 0.940, 0.938]),
    (2, 1600, "corrected", SMALL, [0.943, 0.936, 0.934], [0.944, 0.953, 0.949]),
    (4, 800, "uncorrected", [6], [0.807], [0.920]),
    ("ten neighbours", 800, "rejects truth", [0], [0.250], []),
    ("shrunken null", 800, "rejects truth", [0], [0.302], []),
    ("small signal", 800, "corrected", [0], [0.240], []),
    ("one neighbour", 800, "corrected", [0], [0.517], []),
]


def replicate(design, truth, n, cap, rng):
    model = sf.AdaptiveLasso(max_alpha=cap * n**0.25 / (2 * n), fit_intercept=False, progress=False)
    table = model.fit(*design.sample(n, rng)).summary(method="paper")
    paper = {name: column.to_numpy() for name, column in table.items()}
    return {
        "uncorrected": (paper["uncorrected_low"] <= truth) & (truth <= paper["uncorrected_high"]),
        "corrected": (paper["ci_low"] <= truth) & (truth <= paper["ci_high"]),
        "rejects zero": paper["p_value"] < 0.05,
        "rejects truth": np.abs(paper["coef"] - truth) > 1.96 * paper["full_std_err"],
    }


@cache
def frequencies(name, n, cap, seed, n_jobs):
    design = (SETTINGS | COUNTEREXAMPLES)[name]
    truth = design.coef if name in SETTINGS else design.coef_at(n)
    experiment = partial(replicate, design, truth, n, cap)
    result = sf.monte_carlo(experiment, REPLICATIONS, random_state=seed, n_jobs=n_jobs)
    means = {quantity: result.mean(quantity) for quantity in result.draws}
    if name == 1:
        means["extreme size"] = np.sort(means["rejects zero"][ZEROS])[[0, -1]]
    return means


def comparisons(seed, n_jobs):
    for name, n, quantity, columns, *by_cap in REFERENCE:
        for cap, figures in zip((1.0, 0.25), by_cap):
            for column, reference in zip(columns, figures):
                ours = frequencies(name, n, cap, seed, n_jobs)[quantity][column]
                variance = (ours * (1 - ours) + reference * (1 - reference)) / REPLICATIONS
                z = (ours - reference) / np.sqrt(variance)
                yield name, n, quantity, column, cap, reference, ours, z


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--n-jobs", type=int)
    parser.add_argument("--data", help="not needed: every design is simulated")
    options = parser.parse_args()

    names = ["design", "n", "quantity", "column", "cap", "reference", "ours", "z"]
    table = pd.DataFrame(comparisons(options.seed, options.n_jobs), columns=names)
    table = table.round({"ours": 4, "z": 1})
    table.to_csv(RESULTS, index=False)
    print(table.to_string(index=False))
    if table["z"].abs().max() > TOLERANCE:
        sys.exit(f"Some figure is more than {TOLERANCE} standard errors from its reference.")


if __name__ == "__main__":
    main()
