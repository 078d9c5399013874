"""The table of a fit: the sparse estimate beside an interval and a p-value for every candidate."""

from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from sparsefit.data.schema import Schema
from sparsefit.inference.multiple_testing import adjust_pvalues
from sparsefit.inference.variances import COV_TYPES
from sparsefit.options import check_number, check_option
from sparsefit.solver.arrays import Floats

try:
    from pandas.api.internals import create_dataframe_from_blocks
except ImportError:  # Before pandas 3.
    create_dataframe_from_blocks = None

INTERVAL_COLUMNS = ("estimate", "std_err", "p_value", "ci_low", "ci_high")
LABELS = {
    "least_squares": "least squares, {}",
    "high_dimensional": "high-dimensional, {}, assumes sparsity",
    "paper": "paper, {}, assumes correct selection",
}


def summary_table(
    schema: Schema, coef: Floats, columns: dict[str, Floats], adjust: Any, **attrs: Any
) -> pd.DataFrame:
    """Lay out numeric columns beside the sparse estimate, which ends with any intercept."""
    p, p_value, selected = schema.n_features, columns["p_value"], coef != 0
    selected[p:] = True
    if adjust is not None:  # the intercept is no discovery, and is not counted
        tested = np.where(np.arange(len(coef)) < p, p_value, np.nan)
        columns = columns | {"p_adjusted": adjust_pvalues(tested, adjust)}
    names = p if schema.names is None else tuple(schema.names)
    terms, header = _terms(names, len(coef) > p).view(), _header(*columns).view()
    label = LABELS[attrs["method"]].format(attrs["cov_type"])
    method = _labels(label, np.isnan(p_value).tobytes()).copy()
    numbers = np.array([coef, *columns.values()])
    if create_dataframe_from_blocks is None:
        table = pd.DataFrame(dict(zip(header, [coef, selected, *numbers[1:], method])), terms)
    else:  # Ten times as quick, which matters in a simulation.
        places = np.arange(len(header))
        places[:2] = 1, 0
        blocks = [(selected[None], places[:1]), (numbers, places[1:-1]), (method, places[-1:])]
        table = create_dataframe_from_blocks(blocks, terms, header)
    table.attrs = attrs
    return table


@lru_cache(maxsize=8)
def _terms(names: tuple[Any, ...] | int, has_intercept: bool) -> pd.Index:
    terms = list(Schema(None, names).labels if isinstance(names, int) else names)
    terms += ["(intercept)" if "intercept" in terms else "intercept"] * has_intercept
    return pd.Index(terms, name="term", tupleize_cols=False)


@lru_cache
def _header(*numeric: str) -> pd.Index:
    return pd.Index(["coef", "selected", *numeric, "method"], dtype=object)  # Quicker to look up.


@lru_cache(maxsize=8)
def _labels(label: str, is_unknown: bytes) -> Any:
    return pd.Series(np.where(np.frombuffer(is_unknown, bool), "not identified", label)).array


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
