"""The side-by-side jobs, their cases, and the problem that each case poses."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import sparse
from scipy.special import ndtri

from .accuracy import dual_norm
from .problem import Problem
from .workloads import SHAPES, workload

SEVEN = ["small", "wide", "tall", "square", "equicorrelated", "riboflavin", "wheat"]
# A case is named "workload", "workload/family", or "workload/k" for one fit at alpha_max / k.
KINDS = {
    "path": SEVEN,
    "fit": [f"{name}/{k}" for name in SEVEN for k in (2, 10, 50)],
    "glm": ["glioma/binomial", "basehock/binomial"]
    + [f"{name}/{family}" for name in ("wide", "tall") for family in ("binomial", "poisson")],
    "sparse": ["basehock", "sparse"],
    "extra": ["thin", "flat", "collinear", "unscaled", "eyedata"],
    "cv": SEVEN,
}
JOBS = {f"{penalty}-{kind}": KINDS[kind] for kind in KINDS for penalty in ("lasso", "slope")}


@dataclass(frozen=True)
class Case:
    job: str
    name: str
    data: Path | None = None
    seed: int = 0

    @property
    def workload(self) -> str:
        return self.name.partition("/")[0]

    @property
    def available(self) -> bool:
        if self.workload in SHAPES:
            return True
        return self.data is not None and Path(self.data, f"{self.workload}.npz").exists()

    def problem(self) -> Problem:
        penalty, kind = self.job.split("-")
        variant = self.name.partition("/")[2]
        family = variant if kind == "glm" else "gaussian"
        X, y = workload(self.workload, family, self.data, self.seed)
        n, p = X.shape
        lam = ndtri(1 - 0.1 * np.arange(1, p + 1) / (2 * p)) if penalty == "slope" else None
        alpha_max = dual_norm((y - y.mean()) @ X / n, lam)
        if kind == "fit":
            alphas = np.array([alpha_max / int(variant)])
        else:
            count, ratio = (50, 0.02) if penalty == "slope" else (100, 0.01)
            alphas = alpha_max * np.geomspace(1, 0.001 if n > p else ratio, count)
        intercept = kind in ("glm", "cv") or sparse.issparse(X)
        return Problem(X, y, alphas, lam, family, intercept, kind == "cv", alpha_max)


def select(job: str, names: list[str] | None, data: Path | None, seed: int) -> Iterator[Case]:
    """A job's cases, or those of the given names or workloads; says which lack their data."""
    for case in (Case(job, name, data, seed) for name in JOBS[job]):
        if names and not {case.name, case.workload} & set(names):
            continue
        if case.available:
            yield case
        else:
            print(f"{job:13}{case.name:19}left out: needs {case.workload}.npz in --data")
