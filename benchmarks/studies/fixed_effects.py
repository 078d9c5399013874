"""Time and memory of two-way fixed effects on 100,000 rows, 20 columns and 10,000 firms.

Each case runs in a new process, on one thread. Times are CPU seconds, and memory is the peak of
the whole process, with Python and the data. The summary's errors are clustered by firm.

    python -m benchmarks.studies.fixed_effects
"""

import resource
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import sparsefit as sf
from benchmarks.speed.timing import clock

RESULTS = Path(__file__).parents[1] / "results" / "fixed_effects.csv"
CASES = ("gaussian", 20), ("gaussian", 5000), ("poisson", 20), ("binomial", 20)
MOST_GIGABYTES = 1


def panel(family: str, n: int, sizes: dict[str, int]) -> tuple[pd.DataFrame, np.ndarray]:
    rng = np.random.default_rng(0)
    codes = {name: rng.integers(size, size=n) for name, size in sizes.items()}
    effect = sum(rng.normal(size=size)[codes[name]] for name, size in sizes.items())
    X = pd.DataFrame(rng.normal(size=(n, 20)) + effect[:, None] / 2).add_prefix("x")
    eta = (X["x0"] - 0.5 * X["x1"] + effect).to_numpy() / 2
    y = {
        "gaussian": eta + rng.normal(size=n),
        "poisson": rng.poisson(np.exp(eta - 1)),
        "binomial": eta > rng.logistic(size=n),
    }[family]
    return X.join(pd.DataFrame(codes).astype("category")), y


def measure(family: str, second: int) -> dict:
    options = {"family": family, "unpenalized": ["firm", "other"], "progress": False}
    model, lasso = sf.AdaptiveLasso(**options), sf.Lasso(**options)
    X, y = panel(family, 100_000, {"firm": 10_000, "other": second})
    with threadpool_limits(1):
        model.fit(*panel(family, 500, {"firm": 9, "other": 3}))  # Loads the compiled kernels.
        row = {"AdaptiveLasso": clock(partial(model.fit, X, y, groups=X["firm"]))[0]}
        row["summary"], table = clock(model.summary)
        if family == "gaussian":
            row["Lasso"] = clock(partial(lasso.fit, X, y))[0]
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    row["gigabytes"] = peak * (1 if sys.platform == "darwin" else 1024) / 1e9
    row["estimate of 0.5"] = table.loc["x0", "estimate"]
    return {"family": family, "levels of the second category": second} | row


def main() -> None:
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        table = pd.DataFrame(pool.map(measure, *zip(*CASES))).round(2)
    table.to_csv(RESULTS, index=False)
    print(table.to_string(index=False))
    if table["gigabytes"].max() >= MOST_GIGABYTES:
        raise SystemExit("Missed: memory")


if __name__ == "__main__":
    main()
