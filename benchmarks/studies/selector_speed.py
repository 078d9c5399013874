"""Time one selection by SlopeSelector against sortedl1's five-fold cross-validation.

Both get the same standardised columns and the data's own response, with one thread, and are timed
in CPU seconds after a warm-up. sortedl1 runs at its defaults, for the single value q = 0.1.

    python -m benchmarks.studies.selector_speed --data DIR
"""

import argparse
import signal
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import sparsefit as sf
from benchmarks.speed import environments
from benchmarks.speed.timing import ROUNDS, clock

RESULTS = Path(__file__).parents[1] / "results" / "selector_speed.csv"
DATA_SETS = ("riboflavin", "wheat")
PATIENCE = 15.0  # CPU seconds after which the peer is stopped: on wheat it needs minutes

# sortedl1 lives in the peers' environment, so it is timed in a process of its own.
PEER = """
import signal, sys, time, numpy as np, sortedl1
data = np.load(sys.argv[1])
X, y = data["X"].astype(float), data["y"]
X = np.asfortranarray((X - X.mean(axis=0)) / X.std(axis=0))
sortedl1.Slope().fit(X[:, :10], y)
signal.setitimer(signal.ITIMER_PROF, float(sys.argv[2]))
start = time.process_time()
sortedl1.Slope().cv(X, y, n_folds=5, q=[0.1])
print(time.process_time() - start)
"""


def measure(file: Path) -> dict:
    data = np.load(file)
    X, y = data["X"].astype(float), data["y"]
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    select = sf.SlopeSelector(q=0.1).fit
    with threadpool_limits(1):
        select(X, y)
        ours = np.median([clock(lambda: select(X, y))[0] for _ in range(ROUNDS)])
    command = [environments.interpreter("sortedl1"), "-c", PEER, file, str(PATIENCE)]
    run = subprocess.run(command, env=environments.ONE_THREAD, stdout=subprocess.PIPE, check=False)
    stopped = run.returncode == -signal.SIGPROF
    if not stopped:
        run.check_returncode()
    peer = PATIENCE if stopped else float(run.stdout)
    return {
        "data": file.stem,
        "selector": ours,
        "sortedl1_cv": peer,
        "speed_up": peer / ours,
        "peer_stopped": stopped,  # if so, its time and the speed-up are lower bounds
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, help="folder of riboflavin.npz and wheat.npz")
    parser.add_argument("--output", type=Path, default=RESULTS)
    options = parser.parse_args()
    if options.data is None:
        print(f"Left out, for want of --data: {', '.join(DATA_SETS)}")
        return
    if environments.version("sortedl1") is None:
        raise SystemExit("sortedl1 is absent. `python -m benchmarks` installs the peers.")
    table = pd.DataFrame(measure(options.data / f"{name}.npz") for name in DATA_SETS).round(3)
    table.to_csv(options.output, index=False)
    print(table.to_string(index=False))
    if (table["speed_up"] <= 1).any():
        raise SystemExit("A selection took longer than sortedl1's cross-validation.")


if __name__ == "__main__":
    main()
