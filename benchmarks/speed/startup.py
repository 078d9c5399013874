"""A new process that imports a library and makes one small fit, with and without numba's cache."""

import os
import subprocess
import tempfile
from collections.abc import Iterator
from functools import partial

import numpy as np

from .environments import ONE_THREAD, interpreter, version
from .timing import alternate

DATA = (
    "import numpy as np; X = np.random.default_rng(0).normal(size=(100, 50)); y = X[:, :5].sum(1)"
)
FITS = [
    ("sparsefit", "sparsefit", "Lasso"),
    ("sparsefit", "sparsefit", "Slope"),
    ("sklearn", "sklearn.linear_model", "Lasso"),
    ("skglm", "skglm", "Lasso"),
]


def run(solver: str, script: str, cache: str) -> float:
    environment = ONE_THREAD | {"NUMBA_CACHE_DIR": cache, "PYTHONDONTWRITEBYTECODE": ""}
    command = [interpreter(solver), "-c", script]
    before = os.times()
    subprocess.run(command, env=environment, check=True)
    return sum(os.times()[2:4]) - sum(before[2:4])  # the CPU time of finished children


def measure(seed: int) -> Iterator[dict]:
    """Each fit has a cache of its own, which its cold run fills for its warm runs."""
    fits = [fit for fit in FITS if version(fit[0])]
    with tempfile.TemporaryDirectory() as folder:
        timers = []
        for k, (solver, module, estimator) in enumerate(fits):
            script = f"{DATA}; from {module} import {estimator}"
            run(
                solver, script, f"{folder}/import"
            )  # some installers leave Python's bytecode unwritten
            script += f"; {estimator}(alpha=0.1).fit(X, y)"
            timers.append(partial(run, solver, script, f"{folder}/{k}"))
        cold = [timer() for timer in timers]
        warm = map(np.median, alternate(timers, budget=6))
    times = dict(zip(fits, zip(cold, warm, strict=True), strict=True))
    for fit in FITS:
        cold, warm = times.get(fit, (np.nan, np.nan))
        status = "ok" if fit in times else "absent"
        yield {"case": f"{fit[0]} {fit[2]}", "status": status, "cold": cold, "warm": warm}
