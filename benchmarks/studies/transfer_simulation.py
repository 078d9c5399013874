"""Squared error of Trans-Lasso and its baselines in the simulation of Li, Cai and Li (2022).

Run as ``python -m benchmarks.studies.transfer_simulation``. It fails if a target is missed.
"""

import argparse
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import gmean

import sparsefit as sf
from sparsefit.studies.transfer import pooled_lasso, simulate_transfer

RESULTS = Path(__file__).parents[1] / "results" / "transfer_simulation.csv"

# Each cell's settings, and the mean error of the authors' R program in 10 replications of it.
# Those errors are quoted from one earlier run. This script does not run that program.
PUBLISHED_DESIGN = {
    "none informative": ({"n_informative": 0}, 0.854),
    "h=2, 4 informative": ({"h": 2, "n_informative": 4}, 0.385),
    "h=2, 12 informative": ({"h": 2, "n_informative": 12}, 0.208),
    "h=2, 20 informative": ({"h": 2, "n_informative": 20}, 0.183),
    "h=12, 4 informative": ({"h": 12, "n_informative": 4}, 0.487),
    "h=12, 12 informative": ({"h": 12, "n_informative": 12}, 0.283),
    "h=12, 20 informative": ({"h": 12, "n_informative": 20}, 0.233),
    "heterogeneous": ({"h": 6, "heterogeneous": True}, 0.170),
    "dense": ({"h": 6, "contrast": "dense"}, 0.212),
}
HARMFUL = {
    "unrelated": {"n_informative": 0, "others": "unrelated"},
    "noise": {"n_informative": 0, "others": "noise"},
    "wrong units": {"n_informative": 0, "others": "wrong units"},
    "one source, wrong units": {"n_informative": 0, "n_sources": 1, "others": "wrong units"},
}
MIXED = {"n_informative": 4, "others": "unrelated"}
FURTHER = {
    "4 informative, 16 unrelated": MIXED,
    "binomial, 12 informative": MIXED | {"n_informative": 12, "family": "binomial"},
    "binomial, unrelated": HARMFUL["unrelated"] | {"family": "binomial"},
    "poisson, 12 informative": MIXED | {"n_informative": 12, "family": "poisson"},
    "poisson, unrelated": HARMFUL["unrelated"] | {"family": "poisson"},
}
CELLS = {cell: settings for cell, (settings, _) in PUBLISHED_DESIGN.items()} | HARMFUL | FURTHER


def replicate(settings, seed):
    """Every method's error on one draw."""
    problem = simulate_transfer(**settings, random_state=np.random.default_rng(seed))
    X, y, sources = problem.X, problem.y, problem.sources
    family = settings.get("family", "gaussian")
    coefs = {"target only": sf.Lasso(family=family).fit(X, y).coef_}
    variants = {"default": {}}
    if family == "gaussian":
        coefs["pooled"] = pooled_lasso(X, y, sources)[0]
        variants |= {"paper": {"method": "paper"}, "oracle": {"informative": problem.informative}}
    for name, options in variants.items():
        coefs[name] = sf.TransLasso(family=family, **options).fit(X, y, sources=sources).coef_
    return {name: problem.error(coef) for name, coef in coefs.items()}


def run(replications, seed):
    tables = {}
    for k, (cell, settings) in enumerate(CELLS.items()):
        errors = pd.DataFrame([replicate(settings, [seed, k, r]) for r in range(replications)])
        tables[cell] = pd.DataFrame({"error": errors.mean(), "std_err": errors.sem()})
        tables[cell]["replications"] = replications
        if cell in PUBLISHED_DESIGN:
            tables[cell].loc["authors' program (quoted)"] = PUBLISHED_DESIGN[cell][1], np.nan, 10
        print(cell, errors.mean().round(3).to_dict(), flush=True)
    return pd.concat(tables, names=["cell", "method"]).astype({"replications": int})


def checks(results):
    """Each target, as (description, measured ratio, largest ratio allowed)."""
    error = results["error"].unstack()
    ratios = error.div(error["authors' program (quoted)"], axis=0).loc[list(PUBLISHED_DESIGN)]
    yield "default / authors, geometric mean", gmean(ratios["default"]), 0.5
    yield "default / authors, worst cell", ratios["default"].max(), 1.0
    yield "paper / authors, geometric mean", gmean(ratios["paper"]), 1.3
    harm = error["default"] / error["target only"]
    for cell in [*HARMFUL, "binomial, unrelated", "poisson, unrelated"]:
        yield f"default / target only, {cell}", harm[cell], 1.05


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replications", type=int, default=30)
    parser.add_argument("--seed", type=int, default=2022)
    parser.add_argument("--output", type=Path, default=RESULTS)
    parser.add_argument("--data", help="not used: every case is simulated")
    args = parser.parse_args()
    results = run(args.replications, args.seed)
    results.round(4).to_csv(args.output)
    report = pd.DataFrame(checks(results), columns=["check", "ratio", "limit"])
    print(report.round(3).to_string(index=False))
    sys.exit(int((report["ratio"] > report["limit"]).any()))


if __name__ == "__main__":
    main()
