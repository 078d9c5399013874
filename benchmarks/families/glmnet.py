"""glmnet's fits. They are kept in benchmarks/.cache/glmnet_fits: delete that to time it again."""

import hashlib
import subprocess
from pathlib import Path

import numpy as np
from scipy.stats import rankdata

from benchmarks.speed import environments

FAMILIES = ["gaussian", "binomial", "poisson", "multinomial", "cox"]
FITS = environments.CACHE / "glmnet_fits"


def start() -> subprocess.Popen:
    rscript = environments.interpreter("glmnet")
    if not environments.glmnet_version(rscript) and not environments.from_conda_forge(
        environments.CACHE / "r", "r-glmnet>=5"
    ):
        raise SystemExit("glmnet 5 comes from conda-forge, and needs micromamba, mamba or conda.")
    FITS.mkdir(parents=True, exist_ok=True)
    command, pipe = [rscript, Path(__file__).with_suffix(".R")], subprocess.PIPE
    return subprocess.Popen(command, stdin=pipe, stdout=pipe, env=environments.ONE_THREAD)


def response(family, y):
    if family == "multinomial":  # As a table, since glmnet refuses the labels of tiny classes.
        return y[:, None] == np.unique(y)
    if family == "cox":  # It refuses a time of zero too.
        return np.c_[rankdata(y[:, 0]), y[:, 1]]
    return y[:, ::-1] if family == "binomial" else y[:, None]


def fit(process, family, X, y, l1_ratio=1.0, alphas=(), folds=()):
    """The CPU seconds, and fits of shape (n_alphas, n_predictors, 1 + p). Folds give one fit."""
    y = response(family, y)
    head = FAMILIES.index(family) + 1, *X.shape, y.shape[1], l1_ratio, len(alphas), len(folds)
    problem = np.r_[head, X.ravel("F"), y.ravel("F"), alphas, folds].tobytes()
    if not (file := FITS / f"{hashlib.sha256(problem).hexdigest()}.npz").exists():
        process.stdin.write(problem)
        process.stdin.flush()
        if not (answer := process.stdout.readline()):
            raise SystemExit("glmnet stopped.")
        np.savez_compressed(file, np.array(answer.split(), float))
    answer, width = np.load(file)["arr_0"], y.shape[1] if family == "multinomial" else 1
    return answer[0], answer[1:].reshape(-1, width, 1 + X.shape[1])
