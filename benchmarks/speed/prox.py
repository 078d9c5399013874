"""The sorted-l1 prox, against a NumPy sort and SciPy's isotonic regression."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import scipy
from scipy.optimize import isotonic_regression

import sparsefit as sf

from .accuracy import ACCURACY
from .timing import alternate, clock


def scipy_prox(v: np.ndarray, lam: np.ndarray) -> np.ndarray:
    sizes = np.abs(v)
    order = np.argsort(sizes)[::-1]
    shrunk = isotonic_regression(sizes[order] - lam, increasing=False).x
    sizes[order] = np.maximum(shrunk, 0)
    return np.copysign(sizes, v)


def inputs(p: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
    """Noise with 5% of signals, which the prox mostly zeroes, and a vector that it mostly keeps."""
    noise = rng.standard_normal(p)
    return {"sparse": noise + 5 * (rng.random(p) < 0.05), "dense": 10 * noise}


def measure(seed: int) -> Iterator[dict]:
    solvers = [("sparsefit", sf.__version__, sf.prox_sorted_l1)]
    solvers.append(("scipy", scipy.__version__, scipy_prox))
    for p in 10 ** np.arange(2, 7):
        lam = sf.lambda_sequence("bh", p)
        for name, v in inputs(p, np.random.default_rng(seed)).items():
            error = np.abs(sf.prox_sorted_l1(v, lam) - scipy_prox(v, lam)).max()
            calls = [partial(prox, v, lam) for *_, prox in solvers]
            times = alternate([lambda call=call: clock(call)[0] for call in calls])
            for (solver, version, _), runs in zip(solvers, times, strict=True):
                row = {"case": f"{name}/{p}", "p": p, "solver": solver, "version": version}
                row |= {"runs": len(runs), "seconds": np.median(runs), "seed": seed}
                wrong = solver == "sparsefit" and not error <= ACCURACY
                yield row | {"status": "inaccurate" if wrong else "ok", "error": error}
