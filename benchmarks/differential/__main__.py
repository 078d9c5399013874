"""Fit random problems and real tables in equivalent forms, and report every disagreement."""

import argparse
from collections import Counter
from pathlib import Path

import pandas as pd

from .runner import run_trials
from .tables import draw_tables

RESULTS = Path(__file__).parents[1] / "results" / "differential.csv"


def parse():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.differential", description=__doc__)
    add = parser.add_argument
    add("--problems", type=int, default=3000)
    add("--tables", type=int, default=100)
    add("--seed", type=int, default=0, help="draws other problems and other tables")
    add("--jobs", type=int, default=2)
    add("--only", nargs="+", metavar="SEED", help="a problem's seed or a table's package/item")
    add("--seconds", type=float, default=120, help="the time limit of one trial")
    add("--output", type=Path, default=RESULTS, help="not written with --only")
    return parser.parse_args()


def trial_keys(options):
    if options.only:
        return [int(key) if key.isdigit() else key for key in options.only]
    seeds = [options.seed * 1_000_000 + k for k in range(options.problems)]
    return seeds + [table.name for table in draw_tables(options.tables, options.seed)]


def summarize(trials, seed):
    kinds = Counter(f"disagreements: {d.kind}" for t in trials for d in t.disagreements)
    counts = Counter()
    for trial in trials:
        counts.update(trial.counts)
    tables = sum(isinstance(trial.key, str) for trial in trials)
    summary = {"seed": seed, "problems": len(trials) - tables, "tables": tables}
    summary |= dict(sorted(counts.items()))
    summary["trials with a disagreement"] = sum(bool(trial.disagreements) for trial in trials)
    summary |= {"disagreements": kinds.total()} | dict(kinds.most_common())
    worst = max((trial.worst_error for trial in trials), default=0)
    summary["worst relative optimality error"] = f"{worst:.3g}"
    return pd.Series(summary, name="value").rename_axis("measure")


def main():
    options, trials = parse(), []
    for trial in run_trials(trial_keys(options), options.jobs, options.seconds):
        trials.append(trial)
        for disagreement in trial.disagreements:
            print(disagreement, flush=True)
    summary = summarize(trials, options.seed)
    print(summary.to_string())
    if not options.only:
        summary.to_csv(options.output)
    if summary["disagreements"]:
        raise SystemExit(1)


if __name__ == "__main__":
    main()
