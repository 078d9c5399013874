"""False discovery rate and power of SlopeSelector, over groups and over single features.

`selector_cases` holds the named designs. Two more rows draw a new problem each time: one from
simulated designs of random shape and kind, and one from a hundred real tables with categories.

    python -m benchmarks.studies.selector_fdr [--data DIR]
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import sparsefit as sf
from benchmarks.differential.tables import draw_tables
from benchmarks.studies.selector_cases import MAIN_POWER, SEED, Case, all_cases, lognormal, unequal
from sparsefit.studies.designs import autoregressive_design, equicorrelated_design
from sparsefit.studies.planted import score_groups, score_selection

RESULTS = Path(__file__).parents[1] / "results" / "selector_fdr.csv"
LEVELS = (0.05, 0.1, 0.2)
MEAN_SHARP_POWER, MICE_SHARP_POWER = 0.84, 0.42
SCORES = {
    "group_fdp": "group_fdr",
    "group_power": "group_power",
    "sharp_power": "sharp_power",
    "fdp": "fdr",
    "power": "power",
}


def random_design(rng: np.random.Generator) -> np.ndarray:
    n, p = np.exp(rng.uniform(np.log([40, 5]), np.log([600, 1000]))).astype(int)
    correlated = rng.choice([autoregressive_design, equicorrelated_design])
    X = correlated(n, p, 1 - 0.02 ** rng.random(), rng)
    return (X, np.exp(X), (rng.uniform(-1.5, 1.5, p) < X).astype(float))[rng.integers(3)]


def random_case(tables: list[np.ndarray] | None, rng: np.random.Generator) -> Case:
    """Up to ten signals of any strength, and one of six kinds of response."""
    X = random_design(rng) if tables is None else tables[rng.integers(len(tables))]
    n, p = len(X), np.count_nonzero(np.ptp(X, axis=0))
    case = Case(X, int(rng.integers(1 + min(10, -(-p // 4), n // 15))), rng.uniform(1, 4))
    return (
        case,
        case._replace(noise=lognormal),
        case._replace(noise=unequal),
        case._replace(options={"case_share": rng.uniform(0.1, 0.5)}),
        case._replace(options={"groups": np.arange(n) // rng.integers(2, 9)}),
        case._replace(options={"background": 0.3 * (p >= 100)}),  # Few columns make no background.
    )[rng.integers(6)]


def experiment(case: Case | partial, rng: np.random.Generator) -> dict:
    case = case if isinstance(case, Case) else case(rng)
    X, y, planted = case.draw(rng)
    # The evidence does not depend on q, so one fit serves every level.
    evidence = sf.SlopeSelector().fit(X, y, case.options.get("groups"))._evidence
    scores = {}
    for q in LEVELS:
        groups = score_groups([group for group, _ in evidence.discoveries(q)], planted)
        single = score_selection(evidence.support(q), planted)
        scores |= {(q, name): value for name, value in (groups | single).items()}
    return scores


def measure(name: str, case: Case | partial, options: argparse.Namespace) -> list[dict]:
    result = sf.monte_carlo(
        partial(experiment, case), options.draws, random_state=options.seed, n_jobs=options.jobs
    )
    setting = {"design": name, "seed": options.seed, "draws": options.draws}
    if isinstance(case, Case):
        n, p = case.draw(np.random.default_rng(0))[0].shape
        setting |= {"n": n, "p": p, "signals": case.n_signals, "a": case.strength}
    return [
        setting
        | {"q": q}
        | {column: result.mean((q, score)) for score, column in SCORES.items()}
        | {f"{column}_std_err": result.std_err((q, score)) for score, column in SCORES.items()}
        for q in LEVELS
    ]


def failures(table: pd.DataFrame) -> list[str]:
    found = []
    for rate in "group_fdr", "fdr":
        excess = table[table[rate] > table["q"] + 2 * table[f"{rate}_std_err"]]
        found += [f"{row['design']}: {rate} at q = {row['q']}" for _, row in excess.iterrows()]
    main = table[table["q"] == 0.1].set_index("design").reindex(list(MAIN_POWER))
    found += [
        f"{name}: power {x}" for name, x in main["group_power"].items() if x < MAIN_POWER[name]
    ]
    *seven, mice = main["sharp_power"]
    print(f"Sharp power: {np.mean(seven):.3f} over the seven main designs, {mice:.3f} on the mice")
    found += ["mean sharp power"] * bool(np.mean(seven) < MEAN_SHARP_POWER)
    return found + ["sharp power on the mice"] * bool(mice < MICE_SHARP_POWER)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, help="folder of the real designs' .npz files")
    parser.add_argument("--draws", type=int, default=200)
    parser.add_argument("--seed", type=int, default=SEED)
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--output", type=Path, default=RESULTS)
    options = parser.parse_args()
    tables = [table.X for table in draw_tables(100, options.seed)]
    cases = all_cases(options.data) | {
        "random designs": partial(random_case, None),
        "real tables": partial(random_case, tables),
    }
    rows = [row for name, case in cases.items() for row in measure(name, case, options)]
    table = pd.DataFrame(rows).round(4)
    table.to_csv(options.output, index=False)
    print(table[["design", "q", *SCORES.values()]].to_string(index=False))
    if missed := failures(table):
        raise SystemExit("Missed: " + "; ".join(missed))


if __name__ == "__main__":
    main()
