"""Time sparsefit beside its peers, and write the results that the book's speed page shows."""

import argparse
from dataclasses import asdict
from pathlib import Path

import pandas as pd
from threadpoolctl import threadpool_limits

from .speed import cores, environments, prox, results, scale, startup
from .speed.calibration import Entry, calibrate
from .speed.cases import JOBS, select
from .speed.race import race
from .speed.trial import SolverError

OTHER_JOBS = {"prox": prox, "cores": cores, "startup": startup, "scale": scale}


def parse() -> argparse.Namespace:
    jobs = [*JOBS, *OTHER_JOBS]
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("--data", type=Path, metavar="DIR", help="folder of real data sets, as NAME.npz")
    add("--only", nargs="+", choices=jobs, default=jobs, metavar="JOB", help=", ".join(jobs))
    add("--cases", nargs="+", metavar="CASE", help="cases or workloads, such as wide/10 or tall")
    add("--seed", type=int, default=0, help="seed of the simulated data")
    add("--output", type=Path, metavar="DIR", default=Path(__file__).with_name("results"))
    add("--calibrate", action="store_true", help="only find and cache the peers' settings")
    options = parser.parse_args()
    if options.data and not options.data.is_dir():
        parser.error(f"--data: {options.data} is not a folder")
    return options


def run_races(job: str, options: argparse.Namespace) -> None:
    for case in select(job, options.cases, options.data, options.seed):
        try:
            rows = race(case)
        except SolverError as error:
            print(f"{job} {case.name}: {error}")
            rows = [{"case": case.name, "solver": "sparsefit", "runs": 0} | asdict(Entry("failed"))]
        results.replace_rows(options.output / "speed.csv", job, rows)
        row = results.speed_ups(pd.DataFrame(rows).assign(job=job)).iloc[0]
        print(
            f"{job:13}{case.name:19}{row.status:11}{1e3 * row.seconds:10.2f} ms"
            f"{row.speed_up:8.2f}x {row.peer_solver}",
            flush=True,
        )


def run_other(job: str, options: argparse.Namespace) -> None:
    rows = list(OTHER_JOBS[job].measure(options.seed))
    if job == "prox":
        results.replace_rows(options.output / "speed.csv", job, rows)
    else:
        results.write(pd.DataFrame(rows), options.output / f"speed_{job}.csv")
    print(pd.DataFrame(rows).to_string(index=False), flush=True)


def main() -> None:
    options = parse()
    environments.install()
    for peer in environments.PEERS:
        print(f"{peer}: {environments.version(peer) or 'absent'}")
    if options.calibrate:
        for job in filter(JOBS.get, options.only):
            for case in select(job, options.cases, options.data, options.seed):
                calibrate(case)
        return
    results.write(results.machine(), options.output / "speed_machine.csv")
    try:
        for job in options.only:
            (run_races if job in JOBS else run_other)(job, options)
    finally:
        print(results.summarize(options.output).round(2).to_string(index=False))


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
