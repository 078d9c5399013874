"""Peak memory of TransLasso with 20,000 columns, ten sources and 200 rows a study.

Run as ``python -m benchmarks.studies.transfer_memory``. The peak is that of the whole process,
with the data. It fails at 2 GB.
"""

import argparse
import resource
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import pandas as pd

import sparsefit as sf
from sparsefit.studies.transfer import simulate_transfer

RESULTS = Path(__file__).parents[1] / "results" / "transfer_memory.csv"
SIZES = {"n_features": 20_000, "n_sources": 10, "n_target": 200, "n_source": 200}
VARIANTS = {"default": {}, "paper": {"method": "paper"}, "oracle": {"informative": range(6)}}


def measure(variant):
    problem = simulate_transfer(n_informative=6, **SIZES)
    model = sf.TransLasso(**VARIANTS[variant]).fit(problem.X, problem.y, sources=problem.sources)
    unit = 1 if sys.platform == "darwin" else 1024
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit
    return {"method": variant, "peak_gb": peak / 1e9, "error": problem.error(model.coef_)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, default=RESULTS)
    parser.add_argument("--data", help="not used: every case is simulated")
    args = parser.parse_args()
    # A peak never falls, so each variant gets a process of its own.
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        results = pd.DataFrame(pool.map(measure, VARIANTS)).round(3)
    results.to_csv(args.output, index=False)
    print(results.to_string(index=False))
    sys.exit(int(results["peak_gb"].max() >= 2))


if __name__ == "__main__":
    main()
