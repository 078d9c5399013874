"""The data sets that are timed, centred and scaled beforehand."""

from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.signal import lfilter
from scipy.special import expit

Matrix = Any  # a column-major array or a CSC matrix


class Shape(NamedTuple):
    """A simulated design: AR(rho) across columns, unless equicorrelated or sparse."""

    n: int
    p: int
    signals: int
    rho: float = 0.0
    equicorrelated: bool = False
    density: float = 1.0
    scaled: bool = True


SHAPES = {
    "small": Shape(100, 50, 5, 0.5),
    "wide": Shape(200, 20_000, 20, 0.6),
    "tall": Shape(20_000, 200, 40, 0.2),
    "square": Shape(1_000, 2_000, 50, 0.8),
    "equicorrelated": Shape(200, 5_000, 20, 0.5, equicorrelated=True),
    "sparse": Shape(200, 200_000, 20, density=0.001),
    "thin": Shape(100_000, 20, 10, 0.5),
    "flat": Shape(50, 50_000, 5),
    "collinear": Shape(400, 200, 50, 0.95),
    "unscaled": Shape(2_000, 10_000, 50, density=0.005, scaled=False),
}


def simulate_design(shape: Shape, rng: np.random.Generator) -> Matrix:
    n, p, rho = shape.n, shape.p, shape.rho
    if shape.density < 1:
        return sparse.random(n, p, shape.density, "csc", rng=rng, data_rvs=rng.standard_normal)
    Z = rng.standard_normal((p, n))
    if shape.equicorrelated:
        return (np.sqrt(1 - rho) * Z + np.sqrt(rho) * rng.standard_normal(n)).T
    Z[1:] *= np.sqrt(1 - rho**2)
    return lfilter([1.0], [1.0, -rho], Z, axis=0).T


def simulate_response(X: Matrix, signals: int, family: str, rng: np.random.Generator) -> np.ndarray:
    """Standard normal signals; sd(X @ beta) is 3 noise units, or 1 on the log scale of counts."""
    n, p = X.shape
    filled = np.flatnonzero(np.diff(X.indptr)) if sparse.issparse(X) else np.arange(p)
    eta = X[:, rng.choice(filled, signals, replace=False)] @ rng.standard_normal(signals)
    eta /= eta.std()
    if family == "binomial":
        return rng.binomial(1, expit(3 * eta)).astype(float)
    if family == "poisson":
        return rng.poisson(np.exp(eta)).astype(float)
    return 3 * eta + rng.standard_normal(n)


def read(path: Path) -> tuple[Matrix, np.ndarray]:
    with np.load(path) as file:
        X, y = file["X"] if "X" in file else sparse.load_npz(path), file["y"]
    return X.astype(float), (y == "case" if y.dtype.kind == "U" else y).astype(float)


def standardize(X: Matrix) -> Matrix:
    """Unit standard deviations. Sparse columns stay uncentred, so their model has an intercept."""
    if not sparse.issparse(X):
        return np.asfortranarray((X - X.mean(axis=0)) / X.std(axis=0))
    sd = np.sqrt(np.ravel(X.power(2).mean(axis=0)) - np.ravel(X.mean(axis=0)) ** 2)
    values = X.data / np.repeat(sd, np.diff(X.indptr))
    return sparse.csc_matrix((values, X.indices, X.indptr), X.shape)


@lru_cache(maxsize=1)
def workload(
    name: str, family: str = "gaussian", data: Path | None = None, seed: int = 0
) -> tuple[Matrix, np.ndarray]:
    """X and y of a simulated shape, or of the file `name`.npz in the folder `data`."""
    if name in SHAPES:
        shape, rng = SHAPES[name], np.random.default_rng(seed)
        X = simulate_design(shape, rng)
        X = standardize(X) if shape.scaled else X
        y = simulate_response(X, shape.signals, family, rng)
    else:
        X, y = read(Path(data) / f"{name}.npz")
        X = standardize(X)
    return X, y - y.mean() if family == "gaussian" else y
