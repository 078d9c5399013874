"""Default fits on real tables, scored on a quarter of the rows."""

import time
import warnings

import numpy as np
import pandas as pd

import sparsefit as sf

from . import glmnet
from .deviance import deviance
from .tables import real_tables

ESTIMATORS = {
    "multinomial": {"lasso": sf.LassoClassifier(), "slope": sf.SlopeClassifier()},
    "cox": {"lasso": sf.Lasso(family="cox"), "slope": sf.Slope(family="cox")},
}
PATIENCE = 20.0  # Seconds. A slower fit is not repeated on that table's other splits.


def deal(strata, count, rng):
    """Numbers below count, in turn through each shuffled stratum."""
    return np.argsort(np.lexsort((rng.random(len(strata)), strata))) % count


def one_split(process, models, family, X, y, rng):
    strata = y if family == "multinomial" else y[:, 1].astype(int)
    # glmnet needs two rows of each class, one to test and one to train on.
    test = (deal(strata, 4, rng) == 0) & (np.bincount(strata)[strata] > 2)
    train, folds = (X[~test], y[~test]), 1 + deal(strata[~test], 10, rng)
    seconds, (fit,) = glmnet.fit(process, family, *train, folds=folds)
    row = {"glmnet": deviance(family, X[test], y[test], fit), "glmnet_seconds": seconds}
    for name, model in models.items():
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            start = time.process_time()
            model.fit(*train)
        row |= {f"{name}_seconds": time.process_time() - start, f"{name}_warnings": len(caught)}
        fit = np.c_[np.atleast_1d(model.intercept_), np.atleast_2d(model.coef_)]
        row[name] = deviance(family, X[test], y[test], fit)
    return row


def compile_kernels():
    rng = np.random.default_rng(0)
    for p in 5, 1000:
        X = rng.normal(size=(30, p))
        for solve in sf.lasso_path, sf.slope_path:
            solve(X, np.arange(30) % 5, family="multinomial")
            solve(X, np.c_[rng.random(30), np.ones(30)], family="cox")


def compare(process, folder, splits, seed):
    """Yield a row for each table: ratios of mean deviances, and the longest fit."""
    compile_kernels()
    for table, family, X, y in real_tables(folder):
        models, rows = ESTIMATORS[family], []
        for rng in np.random.default_rng(seed).spawn(splits):
            rows.append(one_split(process, models, family, X, y, rng))
            models = {
                k: model for k, model in models.items() if rows[-1][f"{k}_seconds"] < PATIENCE
            }
        found = pd.DataFrame(rows)
        row = {"table": table, "family": family, "rows": len(X), "columns": X.shape[1]}
        row |= {"glmnet": found["glmnet"].mean(), "glmnet_seconds": found["glmnet_seconds"].max()}
        for name in ESTIMATORS[family]:
            own = found[found[name].notna()]
            row |= {
                f"{name}_splits": len(own),
                f"{name}_ratio": own[name].mean() / own["glmnet"].mean(),
                f"{name}_seconds": own[f"{name}_seconds"].max(),
                f"{name}_warnings": int(own[f"{name}_warnings"].sum()),
            }
        yield row
