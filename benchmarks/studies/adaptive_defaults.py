"""Check AdaptiveARDL's defaults: selection, forecast intervals, tests, and fits to FRED-MD.

python -m benchmarks.studies.adaptive_defaults [--data DIR] [--seed 0]

Every figure comes from the public estimator. The run fails if one lies outside its bounds.
"""

import argparse
import sys
from pathlib import Path

import numpy as np
import pandas as pd

import sparsefit as sf
from sparsefit.studies.time_series import SETTINGS

RESULTS = Path(__file__).parents[1] / "results" / "adaptive_defaults.csv"
SETTING, N_ROWS, STEPS = SETTINGS[1], 800, 4
COVERS, SIZE = (0.93, 0.97), (0.02, 0.07)
BOUNDS = {
    "all 0.3 coefficients kept": (1, 1),
    "zeros kept, of nine": (0, 0.5),
    "one-step coverage": COVERS,
    "four-step coverage": COVERS,
    "long-run coverage": COVERS,
    "joint test size": SIZE,
    "autocorrelation test size": SIZE,
}


def covers(table, truth):
    return (table["ci_low"] <= truth) & (truth <= table["ci_high"])


def explanatory_model(rng):
    """Setting 1's own 15 terms, with the future regressors known."""
    X, y = SETTING.series(N_ROWS + STEPS, rng)
    model = sf.AdaptiveARDL(SETTING.lags, SETTING.exog_lags, seasonal=False)
    model.fit(X[:-STEPS], y[:-STEPS])
    kept = model.coef_ != 0
    covered = covers(model.forecast(STEPS, X[-STEPS:]), y[-STEPS:])
    multipliers = SETTING.coef[SETTING.lags :] / (1 - sum(SETTING.rho))
    return {
        "all 0.3 coefficients kept": kept[SETTING.coef == 0.3].all(),
        "share of 0.1 coefficients kept": kept[SETTING.coef == 0.1].mean(),
        "zeros kept, of nine": kept[SETTING.coef == 0].sum(),
        "one-step coverage": covered.iloc[0],
        "four-step coverage": covered.iloc[-1],
        "long-run coverage": covers(model.long_run(), multipliers).mean(),
    }


def tests_of_true_nulls(rng):
    """An AR(1) on 200 periods, with five lags of two persistent series that do not matter."""
    series = np.column_stack([SETTINGS[4].series(200, rng)[1] for _ in range(3)])
    model = sf.AdaptiveARDL().fit(series[:, 1:], series[:, 0])
    return {
        "joint test size": (model.joint_test()["p_value"][1:] < 0.05).mean(),
        "autocorrelation test size": model.autocorrelation_test()["p_value"] < 0.05,
    }


def simulate(seed):
    runs = {explanatory_model: 5000, tests_of_true_nulls: 2000}
    tables = [sf.monte_carlo(run, n, random_state=seed).summary() for run, n in runs.items()]
    table = pd.concat(tables).rename(columns={"mean": "value"})
    return table.join(pd.DataFrame(BOUNDS, index=["low", "high"]).T)


def fred_md(folder):
    """Industrial production on lags 1 to 4 of every series that is complete from 1960 to 2019."""
    data = pd.read_csv(folder / "fred_md.csv", index_col="date", parse_dates=True)
    data, rows = data["1960":"2019"].dropna(axis=1), {}
    for name, span in {"1960 to 2019": data, "last 120 months": data[-124:]}.items():
        model = sf.AdaptiveARDL(4, [1, 2, 3, 4]).fit(span.drop(columns="INDPRO"), span["INDPRO"])
        assert len(model.terms_) == 452
        unknown, n = model.summary()["ci_low"].isna().sum(), len(model.sample_)
        label = f"FRED-MD, {name}"
        rows[f"{label}: terms kept"] = {
            "value": len(model.selected_),
            "n": n,
            "low": 1,
            "high": n / 4 - 1,
        }
        rows[f"{label}: not identified"] = {"value": unknown, "n": n}
    return pd.DataFrame(rows).T


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, help="the folder that holds fred_md.csv")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()

    table = simulate(options.seed)
    if options.data:
        table = pd.concat([table, fred_md(options.data)])
    else:
        print("Left out: FRED-MD, which needs --data.")
    table = table.rename_axis("quantity").astype({"n": int})
    table.round(4).to_csv(RESULTS)
    print(table.round(4).to_string())
    missed = table.index[(table["value"] < table["low"]) | (table["value"] > table["high"])]
    if len(missed):
        sys.exit(f"Outside its bounds: {'; '.join(missed)}.")


if __name__ == "__main__":
    main()
