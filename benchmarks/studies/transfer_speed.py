"""Time a default TransLasso fit against one cv.glmnet on the pooled rows, one thread each.

Run as ``python -m benchmarks.studies.transfer_speed``, with Rscript and glmnet on the PATH.
It fails if the fit takes more than a third of glmnet's time.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import sparsefit as sf
from sparsefit.studies.transfer import simulate_transfer

RESULTS = Path(__file__).parents[1] / "results" / "transfer_speed.csv"
CASES = [(2, 4), (2, 20), (12, 4), (12, 12)]  # (h, informative sources)
REPEATS = 9  # The first is a warm-up, and the median of the rest is reported.

GLMNET = """
suppressMessages(library(glmnet))
args <- commandArgs(TRUE)
table <- matrix(readBin(args[1], "double", file.size(args[1]) / 8), as.integer(args[2]))
x <- table[, -1]
y <- table[, 1]
set.seed(0)
for (i in seq_len(as.integer(args[3]))) {
  used <- system.time(cv.glmnet(x, y, nfolds = 5, nlambda = 20, lambda.min.ratio = 0.03))
  cat(sum(used[1:2]), "")
}
"""


def time_glmnet(problem):
    studies = [(problem.X, problem.y), *problem.sources]
    table = np.vstack([np.column_stack([y, X]) for X, y in studies])
    one_thread = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    with tempfile.TemporaryDirectory() as folder:
        script, rows = Path(folder, "time.R"), Path(folder, "rows")
        script.write_text(GLMNET)
        table.T.tofile(rows)
        command = ["Rscript", script, rows, str(len(table)), str(REPEATS)]
        return [float(word) for word in subprocess.check_output(command, env=one_thread).split()]


def time_trans_lasso(problem):
    seconds = []
    with threadpool_limits(1):
        for _ in range(REPEATS):
            start = time.process_time()
            sf.TransLasso().fit(problem.X, problem.y, sources=problem.sources)
            seconds.append(time.process_time() - start)
    return seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, default=RESULTS)
    parser.add_argument("--data", help="not used: every case is simulated")
    args = parser.parse_args()
    if shutil.which("Rscript") is None:
        print("Left out: the whole comparison, which needs Rscript and glmnet on the PATH.")
        return
    rows = []
    for seed, (h, informative) in enumerate(CASES):
        problem = simulate_transfer(h, informative, random_state=seed)
        ours, theirs = (np.median(timer(problem)[1:]) for timer in (time_trans_lasso, time_glmnet))
        rows.append((h, informative, ours, theirs, ours / theirs))
    results = pd.DataFrame(rows, columns=["h", "informative", "trans_lasso", "cv_glmnet", "ratio"])
    results.round(4).to_csv(args.output, index=False)
    print("CPU seconds; the limit on the ratio is 1/3", results.round(3), sep="\n")
    sys.exit(int(results["ratio"].max() > 1 / 3))


if __name__ == "__main__":
    main()
