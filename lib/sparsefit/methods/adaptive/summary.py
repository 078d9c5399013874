"""The table of a fit: the sparse estimate beside an interval and a p-value for every candidate."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sparsefit.data.moments import Moments
from sparsefit.inference.least_squares import LeastSquares
from sparsefit.inference.multiple_testing import adjust_pvalues
from sparsefit.inference.variances import COV_TYPES
from sparsefit.methods.adaptive.arrays import paper_inference
from sparsefit.methods.adaptive.sample import FullModel, Sample, classical_intervals
from sparsefit.options import check_number, check_option
from sparsefit.solver.arrays import Floats

METHODS = ("auto", "least_squares", "high_dimensional", "paper")
INTERVAL_COLUMNS = ("estimate", "std_err", "p_value", "ci_low", "ci_high")
LABELS = {
    "least_squares": "least squares, {}",
    "high_dimensional": "high-dimensional, {}, assumes sparsity",
    "paper": "paper, {}, assumes correct selection",
}


class Inference(NamedTuple):
    """The numeric columns of a table, and how they were obtained."""

    columns: dict[str, Floats]
    method: str
    cov_type: str

    def table(self, terms: pd.Index, coef: Floats, n_features: int, adjust: Any) -> pd.DataFrame:
        """Lay out the columns beside the sparse estimate."""
        selected = coef != 0
        selected[n_features:] = True
        columns = {"coef": coef, "selected": selected, **self.columns}
        p_value = columns["p_value"]
        if adjust is not None:  # the intercept is no discovery, and is not counted
            features = np.arange(len(coef)) < n_features
            columns["p_adjusted"] = adjust_pvalues(np.where(features, p_value, np.nan), adjust)
        label = LABELS[self.method].format(self.cov_type)
        columns["method"] = np.where(np.isnan(p_value), "not identified", label)
        table = pd.DataFrame(columns, terms, copy=False)
        table.attrs.update(method=self.method, cov_type=self.cov_type)
        return table


def from_rows(
    sample: Sample,
    full: FullModel,
    coef: Floats,
    method: str,
    level: float,
    cov_type: str | None,
    groups: Any,
    hac_lags: int | None,
) -> Inference:
    """Return the intervals of the full model, or those of the paper."""
    grouped = groups is not None or sample.groups is not None
    if cov_type is None:
        usual = "HC0" if method == "paper" else "HC3"
        cov_type = "HAC" if hac_lags is not None else "cluster" if grouped else usual
    check_errors(cov_type, hac_lags, len(sample.rows))
    clustered = cov_type in ("cluster", "CR1")
    if groups is not None and not clustered:
        raise ValueError(f'groups applies to cov_type="cluster" or "CR1", not to {cov_type!r}.')
    errors = level, cov_type, sample.clusters(groups) if clustered else None, hac_lags
    if method != "paper":
        return Inference(interval_columns(full.fit.intervals(*errors)), full.method, cov_type)
    assert isinstance(full.fit, LeastSquares)
    return Inference(paper_inference(full.fit, coef, *errors)._asdict(), method, cov_type)


def from_moments(
    moments: Moments, intercept: bool, method: str, level: float, cov_type: str | None
) -> Inference:
    """Return the only intervals that moments allow."""
    if method not in ("auto", "least_squares") or cov_type not in (None, "classical"):
        raise ValueError(
            "Moments give least squares with classical errors only. Fit from the rows for more."
        )
    intervals = classical_intervals(moments, intercept, level)
    return Inference(interval_columns(intervals), "least_squares", "classical")


def interval_columns(intervals: Any) -> dict[str, Floats]:
    """Return the columns that every table of intervals has."""
    return {name: getattr(intervals, name) for name in INTERVAL_COLUMNS}


def check_level(level: Any) -> float:
    """Return a coverage level, or refuse it."""
    return check_number("level", level, 0, 1, strict=True)


def check_errors(
    cov_type: str, hac_lags: int | None, n: int, valid: tuple[str, ...] = COV_TYPES
) -> None:
    """Refuse an unknown kind of standard error, or HAC lags that cannot be used."""
    check_option("cov_type", cov_type, valid)
    if hac_lags is not None:
        check_number("hac_lags", hac_lags, 0, n - 1, integer=True)
        if cov_type != "HAC":
            raise ValueError(f'hac_lags applies to cov_type="HAC", not to {cov_type!r}.')
