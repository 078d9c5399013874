"""What a second core gains, in wall-clock time, once its worker has started."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

import sparsefit as sf
from sparsefit.studies.time_series import SETTINGS

from . import solvers
from .accuracy import ACCURACY
from .cases import Case
from .timing import alternate, elapsed

REPLICATIONS = 2000


def replication(rng: np.random.Generator) -> np.ndarray:
    return sf.AdaptiveLasso().fit(*SETTINGS[1].sample(800, rng)).coef_


def calls(n_jobs: int, seed: int) -> Iterator[tuple[str, Callable[[], Any]]]:
    for penalty in ("lasso", "slope"):
        for name in ("wide", "square"):
            problem = Case(f"{penalty}-cv", name, seed=seed).problem()
            yield f"{penalty} CV, {name}", solvers.sparsefit(problem, ACCURACY, n_jobs)[0]
    options = {"random_state": seed, "n_jobs": n_jobs, "progress": False}
    yield "Monte Carlo", partial(sf.monte_carlo, replication, REPLICATIONS, **options)


def measure(seed: int) -> Iterator[dict]:
    for (name, serial), (_, parallel) in zip(calls(1, seed), calls(2, seed), strict=True):
        first = elapsed(parallel)
        times = alternate([partial(elapsed, serial), partial(elapsed, parallel)])
        one, two = map(np.median, times)
        yield {"case": name, "one_core": one, "two_cores": two, "gain": one / two, "first": first}
