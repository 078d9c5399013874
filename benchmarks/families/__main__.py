"""Compare objectives with glmnet's, and held-out deviance with cv.glmnet's at lambda.min.

Everything runs on one thread, and times are CPU seconds.
"""

import argparse
from functools import partial
from pathlib import Path

import pandas as pd
from scipy.stats import gmean
from threadpoolctl import threadpool_limits

from . import glmnet, held_out, objectives

RESULTS = Path(__file__).parents[1] / "results"
TOL, MOST_RATIO, MOST_SECONDS = 1e-6, 1.02, 5.0


def record(rows, file):
    kept = []
    for row in rows:
        kept.append(row)
        print(*(f"{v:.4g}" if isinstance(v, float) else v for v in row.values()), flush=True)
    (table := pd.DataFrame(kept)).to_csv(file, index=False, float_format="%.4g")
    return table


def check_objectives(process, options):
    rows = objectives.compare(process, options.seed)
    worst = record(rows, options.output / "families_objectives.csv")["most_excess"].max()
    print(f"Our objective is at most {worst:.2g} of itself above glmnet's.")
    return ["objective"] * bool(worst > TOL)


def check_held_out(method, process, options):
    rows = held_out.compare(process, method, options.data, options.splits, options.seed)
    table = record(rows, options.output / f"families_{method}.csv")
    ratio, seconds = gmean(table["ratio"]), table["seconds"].max()
    print(f"{method}: {ratio:.3f} of cv.glmnet's deviance, in at most {seconds:.1f} s.")
    failed = {"deviance": ratio > MOST_RATIO, "time": seconds > MOST_SECONDS}
    failed["warnings"] = table["warnings"].any()
    return [f"{method}'s {what}" for what, fails in failed.items() if fails]


def main():
    checks = {"objectives": check_objectives}
    checks |= {method: partial(check_held_out, method) for method in held_out.ESTIMATORS}
    parser = argparse.ArgumentParser(prog="python -m benchmarks.families", description=__doc__)
    parser.add_argument("--only", choices=checks)
    parser.add_argument("--data", type=Path, help="folder of lymphoma.npz")
    parser.add_argument("--splits", type=int, default=10)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--output", type=Path, default=RESULTS, help="a folder")
    options = parser.parse_args()
    with glmnet.start() as process, threadpool_limits(1):
        chosen = [checks[options.only]] if options.only else checks.values()
        missed = [miss for check in chosen for miss in check(process, options)]
    if missed:
        raise SystemExit("Missed: " + "; ".join(missed))


if __name__ == "__main__":
    main()
