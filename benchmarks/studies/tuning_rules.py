"""How the rules that need no held-out data respond to their constants.

Each rule runs at its default, and with one constant changed: the "noise" rule's share of the
universal threshold, EBIC's gamma, or the size cap. The noise has standard deviation 1. It fails if
the default's median ``sigma_`` is more than 20% off at n = 200, or if "noise" interpolates.

    python -m benchmarks.studies.tuning_rules [--data DIR]
"""

import argparse
from contextlib import nullcontext
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd

import sparsefit as sf
from sparsefit.fitting import criteria, estimator

RESULTS = Path(__file__).parents[1] / "results" / "tuning_rules.csv"

# n, p, the correlation of neighbouring columns, the number of signals, and their size.
DESIGNS = [(200, 2000, 0.0, 10, size) for size in (0.5, 0.7, 1, 5)]
DESIGNS += [(200, 2000, 0.5, 10, 1), (200, 2000, 0.0, 0, 0), (50, 500, 0.0, 5, 1)]
DESIGNS += [(50, 500, 0.0, 0, 0)]

# The estimator, what differs from its default, and the patch of the module that reads it.
VARIANTS = [
    (sf.Lasso("noise"), "default", nullcontext()),
    (sf.Slope("noise"), "default", nullcontext()),
    (sf.Lasso("noise"), "share 1", patch.object(estimator, "NOISE_SHARE", 1.0)),
    (sf.Lasso("noise"), "share 0.5", patch.object(estimator, "NOISE_SHARE", 0.5)),
    (sf.Lasso("ebic"), "default", nullcontext()),
    (sf.Lasso("ebic"), "gamma 1", patch.object(criteria, "EBIC_GAMMA", 1.0)),
    (sf.Lasso("bic"), "default", nullcontext()),
    (sf.Lasso("bic", max_features=10**6), "no cap", nullcontext()),
]


def simulate(n, p, rho, signals, size, seed):
    rng = np.random.default_rng(seed)
    X, coef = rng.normal(size=(p, n)), np.zeros(p)
    for j in range(1, p if rho else 0):
        X[j] = rho * X[j - 1] + np.sqrt(1 - rho**2) * X[j]
    coef[rng.choice(p, signals, replace=False)] = size * rng.choice([-1, 1], signals)
    return X.T, coef @ X + rng.normal(size=n), coef != 0


def measure(design, X, y, truth=None):
    for model, variant, change in VARIANTS:
        with change:
            model.fit(X, y)
        clusters = getattr(model, "clusters_", np.flatnonzero(model.coef_))
        yield {
            "design": design,
            "method": f"{type(model).__name__} {model.alpha}",
            "variant": variant,
            "sigma": getattr(model, "sigma_", np.nan),
            "found": np.nan if truth is None else np.count_nonzero(model.coef_[truth]),
            "selected": np.count_nonzero(model.coef_),
            "df_share": len(clusters) / len(y),
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, help="folder of riboflavin.npz")
    parser.add_argument("--replications", type=int, default=40)
    parser.add_argument("--output", type=Path, default=RESULTS)
    options, rows = parser.parse_args(), []
    for k, design in enumerate(DESIGNS):
        name = "{} x {}, AR {}, {} of size {}".format(*design)
        for seed in range(options.replications):
            rows += measure(name, *simulate(*design, (k, seed)))
    if options.data is None:
        print("Left out, for want of --data: riboflavin")
    else:
        data = np.load(options.data / "riboflavin.npz")
        rows += measure("riboflavin", data["X"], data["y"])
    groups = pd.DataFrame(rows).groupby(["design", "method", "variant"], sort=False)
    table = groups[["sigma", "found", "selected"]].median().add_prefix("median_")
    table = table.assign(least_sigma=groups["sigma"].min(), most_df_share=groups["df_share"].max())
    table = table.round(3).reset_index()
    table.to_csv(options.output, index=False)
    print(table.to_string(index=False))
    noise = table[table["method"].str.endswith("noise") & (table["variant"] == "default")]
    errors = noise.loc[noise["design"].str.startswith("200"), "median_sigma"] - 1
    if errors.abs().max() > 0.2 or noise["most_df_share"].max() > 0.5:
        raise SystemExit('The "noise" rule missed its target.')


if __name__ == "__main__":
    main()
