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


def deal(strata, count, rng):
    """Numbers below count, in turn through each shuffled stratum."""
    return np.argsort(np.lexsort((rng.random(len(strata)), strata))) % count


def one_split(process, family, X, y, rng):
    strata = y if family == "multinomial" else y[:, 1].astype(int)
    # glmnet needs two rows of each class, one to test and one to train on.
    test = (deal(strata, 4, rng) == 0) & (np.bincount(strata)[strata] > 2)
    train, folds = (X[~test], y[~test]), 1 + deal(strata[~test], 10, rng)
    seconds, (fit,) = glmnet.fit(process, family, *train, folds=folds)
    row = {"glmnet": deviance(family, X[test], y[test], fit), "glmnet_seconds": seconds}
    for name, model in ESTIMATORS[family].items():
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            start = time.process_time()
            model.fit(*train)
        row |= {f"{name}_seconds": time.process_time() - start, f"{name}_warnings": len(caught)}
        fit = np.c_[np.atleast_1d(model.intercept_), np.atleast_2d(model.coef_)]
        row[name] = deviance(family, X[test], y[test], fit)
    return row


def compare(process, folder, splits, seed):
    """Yield a row for each table: mean deviances, and any split's most seconds and warnings."""
    for name, family, X, y in real_tables(folder):
        streams = np.random.default_rng(seed).spawn(splits)
        one_split(process, family, X, y, np.random.default_rng(seed).spawn(1)[0])  # Compiles.
        found = pd.DataFrame([one_split(process, family, X, y, rng) for rng in streams])
        row = found.max().to_dict() | found[["glmnet", "lasso", "slope"]].mean().to_dict()
        yield {"table": name, "family": family, "rows": len(X), "columns": X.shape[1]} | row
