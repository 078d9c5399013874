"""Coverage and width of the high-dimensional intervals, with more columns than rows.

The design has n = 200, p = 250 and correlation 0.7^|i-j|. The errors are AR 0.5 over the rows,
with unit variance. Widths are relative to the interval of least squares on the true support plus
the term in question, with the same kind of standard error.

    python -m benchmarks.studies.high_dimensional_coverage
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.base import clone

import sparsefit as sf
from sparsefit.studies.designs import autoregressive_design
from sparsefit.studies.monte_carlo import MonteCarloResult, monte_carlo

RESULTS = Path(__file__).parents[1] / "results" / "high_dimensional_coverage.csv"
N, P = 200, 250
LARGE, SMALL = [10, 60, 110], [11, 160]
SUPPORT = LARGE + SMALL
TERMS = {
    "large": LARGE,
    "small": SMALL,
    "zero beside a signal": [9, 12, 59, 61, 109, 111, 159, 161],
    "zero": [30, 90, 140, 220],
}
ASKED = [j for terms in TERMS.values() for j in terms]
COV_TYPES = ("robust", "cluster-robust", "serial-robust")
BLOCKS = np.arange(N) // 10  # the clusters: runs of ten rows


def experiment(rng: np.random.Generator) -> dict:
    X = autoregressive_design(N, P, 0.7, rng)
    beta = np.zeros(P)
    beta[LARGE], beta[SMALL] = 1.0, 0.15
    y = X @ beta + autoregressive_design(1, N, 0.5, rng)[0]
    model = sf.AdaptiveLasso(progress=False)
    oracles = [clone(model).fit(X[:, [j, *set(SUPPORT) - {j}]], y) for j in ASKED]
    model.fit(X, y)
    outcome = {}
    for cov_type in COV_TYPES:
        options = {"cov_type": cov_type, "groups": BLOCKS if "cluster" in cov_type else None}
        ours = model.summary(terms=ASKED, **options)
        best = pd.concat(oracle.summary(terms=0, **options) for oracle in oracles)
        low, high = ours["ci_low"].to_numpy(), ours["ci_high"].to_numpy()
        outcome[cov_type, "covered"] = (low <= beta[ASKED]) & (beta[ASKED] <= high)
        outcome[cov_type, "width"] = (high - low) / (best["ci_high"] - best["ci_low"]).to_numpy()
    return outcome


def summarise(result: MonteCarloResult, cov_type: str, kind: str) -> dict:
    among = np.isin(ASKED, TERMS[kind])
    covered = result[cov_type, "covered"][:, among].mean(axis=1)
    width = np.median(result[cov_type, "width"][:, among])
    return {
        "cov_type": cov_type,
        "coefficient": kind,
        "draws": len(covered),
        "coverage": covered.mean(),
        "std_err": covered.std(ddof=1) / np.sqrt(len(covered)),
        "width_ratio": width,
        "passed": covered.mean() >= 0.9 and width <= 2.2,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", help="not needed: the study is simulated")
    parser.add_argument("--draws", type=int, default=300)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--output", type=Path, default=RESULTS)
    options = parser.parse_args()
    result = monte_carlo(experiment, options.draws, random_state=options.seed, n_jobs=options.jobs)
    table = pd.DataFrame(summarise(result, c, kind) for c in COV_TYPES for kind in TERMS).round(3)
    table.to_csv(options.output, index=False)
    print(table.to_string(index=False))
    if not table["passed"].all():
        raise SystemExit("Some coverage is below 0.90, or some width ratio is above 2.2.")


if __name__ == "__main__":
    main()
