"""SlopeSelector on a whole genome: the HDL cholesterol of 1,594 mice, and their 10,346 markers.

Every tenth marker is fitted first, and then all of them, on one thread. Times are the median of
three in CPU seconds, and memory is the peak of the whole process, with Python and the data.

    python -m benchmarks.studies.selector_speed --data DIR
"""

import argparse
import resource
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import sparsefit as sf
from benchmarks.speed.timing import clock

RESULTS = Path(__file__).parents[1] / "results" / "selector_speed.csv"
MOST_SECONDS, MOST_GIGABYTES, MOST_GROWTH = 10, 1, 12


def measure(X: np.ndarray, y: np.ndarray, chromosome: np.ndarray) -> dict:
    times, fits = zip(*(clock(partial(sf.SlopeSelector().fit, X, y)) for _ in range(3)))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return {
        "rows": X.shape[0],
        "columns": X.shape[1],
        "seconds": np.median(times),
        "gigabytes": peak * (1 if sys.platform == "darwin" else 1024) / 1e9,
        "chromosomes": " ".join(chromosome[group[0]] for group in fits[0].discoveries_),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, help="folder of mice.npz")
    parser.add_argument("--output", type=Path, default=RESULTS)
    options = parser.parse_args()
    if options.data is None:
        print("Left out, for want of --data: mice")
        return
    mice = np.load(options.data / "mice.npz")
    measured = np.isfinite(mice["y"])
    X, y, chromosome = mice["X"][measured], mice["y"][measured], mice["chromosome"]
    with threadpool_limits(1):
        sf.SlopeSelector().fit(X[:, :50], y)  # Loads the compiled kernels.
        tenth, whole = (measure(X[:, ::step], y, chromosome[::step]) for step in (10, 1))
    table = pd.DataFrame([tenth, whole]).round(3)
    table.to_csv(options.output, index=False)
    print(table.to_string(index=False))
    checks = {
        "time": whole["seconds"] < MOST_SECONDS,
        "memory": whole["gigabytes"] < MOST_GIGABYTES,
        "growth with the columns": whole["seconds"] <= MOST_GROWTH * tenth["seconds"],
        "the locus on chromosome 1": "1" in whole["chromosomes"].split(),
    }
    if missed := [name for name, holds in checks.items() if not holds]:
        raise SystemExit("Missed: " + "; ".join(missed))


if __name__ == "__main__":
    main()
