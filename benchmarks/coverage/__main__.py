"""Measure the coverage of the default 95% intervals on designs drawn at random."""

import argparse
import sys
from pathlib import Path

import pandas as pd
from joblib import Parallel, delayed

from .designs import KINDS, draw_design, kind_of
from .judge import report
from .runner import COLUMNS, run_design

RESULTS = Path(__file__).parents[1] / "results" / "coverage.csv"


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.coverage", description=__doc__)
    add = parser.add_argument
    add("--seed", type=int, default=0, help="tune on one seed, and report another")
    add("--designs", type=int, default=160, help="how many to draw, of all kinds together")
    add("--draws", type=int, default=200, help="replications; big designs get fewer")
    add("--kinds", nargs="+", choices=list(KINDS), default=list(KINDS), help="run only these")
    add("--jobs", type=int, default=1, help="designs to run at a time")
    add("--quick", action="store_true", help="skip the tuning of the adaptive estimators")
    add("--output", type=Path, metavar="FILE", default=RESULTS)
    add("--judge", action="store_true", help="only judge the rows already in the output")
    add("--data", help="not needed: every design is simulated")
    options = parser.parse_args()
    options.indices = [i for i in range(options.designs) if kind_of(i) in options.kinds]
    if not options.indices or options.draws < 1:
        parser.error("nothing to run: raise --designs or --draws")
    return options


def run(options: argparse.Namespace) -> None:
    options.output.parent.mkdir(parents=True, exist_ok=True)
    pd.DataFrame(columns=COLUMNS).to_csv(options.output, index=False)
    tasks = (
        delayed(run_design)(draw_design(options.seed, index), options.draws, options.quick)
        for index in options.indices
    )
    for rows in Parallel(options.jobs, batch_size=1, return_as="generator_unordered")(tasks):
        rows.to_csv(options.output, mode="a", header=False, index=False, float_format="%.5g")
        first = rows.iloc[0]
        coverage = " ".join(f"{value:.3f}" for value in rows.coverage)
        print(
            f"{first['index']:4} {first.kind:10}{first.n:5} x{first.p:5}{first.seconds:8.1f} s"
            f"  {coverage}  {next(iter(rows.error.dropna()), '')}",
            flush=True,
        )


def main() -> None:
    options = parse()
    if not options.judge:
        run(options)
    if not report(pd.read_csv(options.output)):
        sys.exit("A target is missed.")


if __name__ == "__main__":
    main()
