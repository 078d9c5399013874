"""Held-out error on real tables, in which a few rows of one group borrow from all the others.

Run as ``python -m benchmarks.studies.transfer_real [--data DIR]``. The largest groups of each table
take turns as the target. It fails if a target is missed.
"""

import argparse
import sys
import warnings
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import gmean

import sparsefit as sf
from benchmarks.studies.transfer_tables import load_tables
from sparsefit.studies.transfer import pooled_lasso

RESULTS = Path(__file__).parents[1] / "results" / "transfer_real.csv"
ROWS, FEW_ROWS = 30, 12


def one_draw(X, y, sources, rng):
    order = rng.permutation(len(y))
    train, few, test = order[:ROWS], order[:FEW_ROWS], order[ROWS:]
    coef, intercept = pooled_lasso(X[train], y[train], sources)
    predictions = {
        "target only": sf.Lasso().fit(X[train], y[train]).predict(X[test]),
        "pooled": X[test] @ coef + intercept,
        "mean of a dozen": y[few].mean(),
    }
    for name, rows in ("default", train), ("default on a dozen", few):
        predictions[name] = sf.TransLasso().fit(X[rows], y[rows], sources=sources).predict(X[test])
    return {name: np.mean((values - y[test]) ** 2) for name, values in predictions.items()}


def run(table, draws, seed):
    """Each method's mean squared error, averaged over the draws."""
    rng, errors = np.random.default_rng([seed, *table.name.encode()]), []
    for target in islice(cycle(table.targets), draws):
        sources = [study for name, study in table.studies.items() if name != target]
        errors.append(one_draw(*table.studies[target], sources, rng))
    return {"table": table.name, "tuned on": table.is_tuned_on, **pd.DataFrame(errors).mean()}


def checks(results):
    """Each target, as (description, measured ratio, largest ratio allowed)."""
    for is_tuned_on, part in results.groupby("tuned on"):
        which = f"{len(part)} {'tuned-on' if is_tuned_on else 'other'} tables"
        ratios = part["default"] / part[["target only", "pooled"]].min(axis=1)
        yield f"default / better baseline, geometric mean, {which}", gmean(ratios), 1.0
        yield f"default / better baseline, worst, {which}", ratios.max(), 1.12
        ratios = part["default on a dozen"] / part["mean of a dozen"]
        yield f"default / mean on a dozen rows, worst, {which}", ratios.max(), 1.0


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="the folder that holds crime.csv")
    parser.add_argument("--draws", type=int, default=30)
    parser.add_argument("--seed", type=int, default=2022)
    parser.add_argument("--output", type=Path, default=RESULTS)
    args = parser.parse_args()
    if args.data is None:
        print("Left out: crime, which needs --data.")
    # Pitchers, for one, do bat on another scale than the other players.
    warnings.filterwarnings("ignore", "Source .* its scale differs")
    results = pd.DataFrame(run(table, args.draws, args.seed) for table in load_tables(args.data))
    results.to_csv(args.output, index=False, float_format="%.5g")
    report = pd.DataFrame(checks(results), columns=["check", "ratio", "limit"])
    print(report.round(3).to_string(index=False))
    sys.exit(int((report["ratio"] > report["limit"]).any()))


if __name__ == "__main__":
    main()
