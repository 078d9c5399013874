"""SlopeSelector beside susieR's credible sets, on the same draws, each on one thread.

susieR runs at its defaults, with a coverage of 1 - q. Its answers and CPU times are kept in
benchmarks/.cache/susie_fits: delete that folder to time it again.

    python -m benchmarks.studies.selector_susie [--data DIR]
"""

import argparse
import hashlib
import subprocess
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import gmean

import sparsefit as sf
from benchmarks.speed import environments
from benchmarks.studies.selector_cases import MAIN_POWER, SEED, Case, all_cases
from sparsefit.studies.planted import score_groups

RESULTS = Path(__file__).parents[1] / "results" / "selector_susie.csv"
PREFIX, FITS = environments.CACHE / "susie", environments.CACHE / "susie_fits"
Q, EFFECTS = 0.1, 10  # The second is susieR's default for its L.


def start_susie() -> subprocess.Popen:
    rscript = PREFIX / "bin" / "Rscript"
    if not rscript.exists() and not environments.from_conda_forge(PREFIX, "r-susier=0.14.2"):
        raise SystemExit("susieR comes from conda-forge, and needs micromamba, mamba or conda.")
    FITS.mkdir(exist_ok=True)
    command, pipe = [rscript, Path(__file__).with_suffix(".R")], subprocess.PIPE
    return subprocess.Popen(command, stdin=pipe, stdout=pipe, env=environments.ONE_THREAD)


def susie(process: subprocess.Popen, X: np.ndarray, y: np.ndarray) -> tuple[float, list]:
    """The CPU seconds and the credible sets."""
    problem = np.r_[X.shape, EFFECTS, 1 - Q, X.ravel("F"), y].tobytes()
    if not (file := FITS / hashlib.sha256(problem).hexdigest()).exists():
        process.stdin.write(problem)
        process.stdin.flush()
        if not (answer := process.stdout.readline()):
            raise SystemExit("susieR stopped.")
        file.write_bytes(answer)
    seconds, *sets = file.read_text().split()
    return float(seconds), [np.array(members.split(","), int) for members in sets]


def selector(X: np.ndarray, y: np.ndarray) -> tuple[float, list]:
    start = time.process_time()
    found = sf.SlopeSelector(Q).fit(X, y).discoveries_
    return time.process_time() - start, found


def experiment(methods: dict, case: Case, rng: np.random.Generator) -> dict:
    (X, y, planted), scores = case.draw(rng), {}
    for method, fit in methods.items():
        seconds, groups = fit(X, y)
        for name, value in (score_groups(groups, planted) | {"seconds": seconds}).items():
            scores[method, name] = value
    return scores


def measure(name: str, case: Case, methods: dict, options: argparse.Namespace) -> list[dict]:
    run = partial(experiment, methods, case)
    result = sf.monte_carlo(run, options.draws, random_state=options.seed)
    return [
        {"design": name, "method": method, "seed": options.seed, "draws": options.draws}
        | {"group_fdr": result.mean((method, "group_fdp"))}
        | {key: result.mean((method, key)) for key in ("group_power", "sharp_power", "seconds")}
        | {"sharp_power_std_err": result.std_err((method, "sharp_power"))}
        for method in methods
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, help="folder of the real designs' .npz files")
    parser.add_argument("--draws", type=int, default=100)
    parser.add_argument("--seed", type=int, default=SEED)
    parser.add_argument("--output", type=Path, default=RESULTS)
    options = parser.parse_args()
    cases = {name: case for name, case in all_cases(options.data).items() if name in MAIN_POWER}
    selector(*cases["AR 0.5"].draw(np.random.default_rng(0))[:2])  # Loads the compiled kernels.
    with start_susie() as process:
        methods = {"SlopeSelector": selector, "susieR": partial(susie, process)}
        rows = [row for item in cases.items() for row in measure(*item, methods, options)]
    table = pd.DataFrame(rows).round(4)
    table.to_csv(options.output, index=False)
    print(table.to_string(index=False))
    ours, theirs = (table[table["method"] == method].set_index("design") for method in methods)
    share = gmean(ours["seconds"] / theirs["seconds"])
    print(f"Share of susieR's time, in geometric mean: {share:.3f}")
    missed = ours.index[ours["sharp_power"] < theirs["sharp_power"]].tolist()
    if missed := missed + ["time"] * bool(share > 1 / 3):
        raise SystemExit("Missed: " + "; ".join(missed))


if __name__ == "__main__":
    main()
