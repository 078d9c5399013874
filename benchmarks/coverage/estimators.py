"""The only place where the study builds an estimator and asks it for intervals."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

import sparsefit as sf

from .problem import Sample, Term

# The intervals do not depend on the sparse fit, so an empty one saves time and changes nothing.
QUICK = {"alpha": 1e6, "first_stage": "lasso"}


def build(model: str, quick: bool = False, **settings: Any) -> Any:
    settings |= {"progress": False}
    if model == "transfer gaussian":
        return sf.TransLasso(**settings)
    if model == "transfer binomial":
        return sf.TransLassoClassifier(**settings)
    if quick:
        settings |= QUICK
    if model == "series":
        return sf.AdaptiveARDL(**settings)
    if model == "binomial":
        return sf.AdaptiveLassoClassifier(**settings)
    if model == "poisson":
        return sf.AdaptiveLasso(family="poisson", **settings)
    return sf.AdaptiveLasso(**settings)


def fit(sample: Sample, quick: bool = False) -> Any:
    return build(sample.model, quick, **sample.settings).fit(sample.X, sample.y, **sample.extras)


def intervals(model: Any, terms: Sequence[Term]) -> pd.DataFrame:
    """One row for each term. Long runs must come last."""
    coefficients = [term.key for term in terms if term.role != "long run"]
    series = [term.key for term in terms if term.role == "long run"]
    tables = [model.summary(terms=coefficients)] if coefficients else []
    if series:
        table = model.long_run(terms=series)
        tables.append(table if "method" in table else table.assign(method="long run"))
    return pd.concat(tables, ignore_index=True)
