"""The problem that every solver receives, and its passage between processes."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import sparse

from .workloads import Matrix

FOLDS = 5


class Fit(NamedTuple):
    """One solution a row; `steps` are their places in the problem's alphas."""

    coefs: Matrix
    intercepts: np.ndarray
    steps: np.ndarray


@dataclass
class Problem:
    """Minimise deviance / 2n + alpha * penalty at each alpha. `lam` is None for the lasso."""

    X: Matrix
    y: np.ndarray
    alphas: np.ndarray
    lam: np.ndarray | None = None
    family: str = "gaussian"
    intercept: bool = False
    cv: bool = False
    alpha_max: float = 1.0

    @property
    def splits(self) -> list[tuple[np.ndarray, np.ndarray]]:
        fold = np.arange(len(self.y)) % FOLDS
        return [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(FOLDS)]

    def save(self, folder: Path) -> None:
        """Write the arrays as raw doubles, which R and every NumPy read alike."""
        X, lam = self.X, [] if self.lam is None else self.lam
        arrays = {"y": self.y, "alphas": self.alphas, "lam": lam, "alpha_max": self.alpha_max}
        if sparse.issparse(X):
            arrays |= {"X": X.data, "indices": X.indices, "indptr": X.indptr}
        for name, array in ({"X": X, "shape": X.shape} | arrays).items():
            np.asarray(array, dtype=float).ravel(order="F").tofile(folder / name)
        (folder / "model").write_text(f"{self.family}\n{self.intercept:d}\n{self.cv:d}\n")

    @classmethod
    def load(cls, folder: Path) -> "Problem":
        def read(name: str) -> np.ndarray:
            return np.fromfile(folder / name)

        shape = tuple(read("shape").astype(int))
        if (folder / "indptr").exists():
            pattern = (read(name).astype(np.int32) for name in ("indices", "indptr"))
            X = sparse.csc_matrix((read("X"), *pattern), shape)
        else:
            X = read("X").reshape(shape, order="F")
        family, intercept, cv = (folder / "model").read_text().split()
        lam = read("lam") if read("lam").size else None
        flags = intercept == "1", cv == "1"
        return cls(X, read("y"), read("alphas"), lam, family, *flags, read("alpha_max")[0])


def save_fit(fit: Fit, folder: Path) -> None:
    coefs = sparse.coo_matrix(fit.coefs)
    np.column_stack([coefs.row, coefs.col, coefs.data]).astype(float).tofile(folder / "coefs")
    np.column_stack([fit.intercepts, fit.steps]).astype(float).tofile(folder / "rows")


def load_fit(folder: Path, p: int) -> Fit:
    row, column, value = np.fromfile(folder / "coefs").reshape(-1, 3).T
    intercepts, steps = np.fromfile(folder / "rows").reshape(-1, 2).T
    coefs = sparse.csr_matrix((value, (row.astype(int), column.astype(int))), (len(steps), p))
    return Fit(coefs, intercepts, steps.astype(int))
