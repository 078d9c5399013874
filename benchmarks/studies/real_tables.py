"""The default lasso beside scikit-learn's, by held-out error on real tables with categories.

`benchmarks.differential.tables` states how the tables are drawn. Each is split at random several
times, with a quarter held out. The ratio is of the mean squared errors, averaged over the splits:
below 1 favours sparsefit.

    python -m benchmarks.studies.real_tables [--seed 0]
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LassoCV
from sklearn.model_selection import KFold, ShuffleSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

import sparsefit as sf
from benchmarks.differential.tables import draw_tables

RESULTS = Path(__file__).parents[1] / "results" / "real_tables.csv"
NOTABLE = 1.5


def peer(seed):
    return make_pipeline(StandardScaler(), LassoCV(cv=KFold(5, shuffle=True, random_state=seed)))


def held_out(model, table, splits):
    """The mean squared error, and how many of the fits warned."""
    errors, warned = [], 0
    for train, test in splits:
        with warnings.catch_warnings(record=True, action="always") as caught:
            model.fit(table.X[train], table.y[train])
        errors.append(np.mean((model.predict(table.X[test]) - table.y[test]) ** 2))
        warned += bool(caught)
    return np.mean(errors), warned


def measure(table, count, seed):
    splits = list(ShuffleSplit(count, test_size=0.25, random_state=seed).split(table.X))
    ours, our_warnings = held_out(sf.Lasso(), table, splits)
    theirs, their_warnings = held_out(peer(seed), table, splits)
    return {
        "table": table.name,
        "outcome": table.outcome,
        "rows": table.X.shape[0],
        "columns": table.X.shape[1],
        "variance": table.y.var(),
        "sparsefit_mse": ours,
        "sklearn_mse": theirs,
        "ratio": ours / theirs,
        "sparsefit_warned": our_warnings,
        "sklearn_warned": their_warnings,
    }


def report(results):
    logs = np.log(results["ratio"])
    print(f"Geometric mean ratio over {len(results)} tables: {np.exp(logs.mean()):.3f}")
    # Where y is an exact total both errors are near zero, and their ratio swamps the mean.
    noisy = results["sklearn_mse"] > 1e-4 * results["variance"]
    print(f"Over the {noisy.sum()} that scikit-learn does not fit almost exactly: ", end="")
    print(f"{np.exp(logs[noisy].mean()):.3f}")
    notable = results[logs.abs() > np.log(NOTABLE)].sort_values("ratio")
    print(f"Beyond {NOTABLE}x either way: {len(notable)}")
    if len(notable):
        print(notable.to_string(index=False, float_format="{:.3g}".format))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--tables", type=int, default=100)
    parser.add_argument("--splits", type=int, default=3)
    parser.add_argument("--seed", type=int, default=0, help="draws other tables and splits")
    parser.add_argument("--output", type=Path, default=RESULTS)
    options = parser.parse_args()
    tables = draw_tables(options.tables, options.seed)
    results = pd.DataFrame([measure(table, options.splits, options.seed) for table in tables])
    results.to_csv(options.output, index=False, float_format="%.5g")
    report(results)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
