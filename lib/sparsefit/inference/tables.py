"""The table of a fit: the sparse estimate beside an interval and a p-value for every candidate."""

from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from sparsefit.data.schema import Schema
from sparsefit.options import check_number
from sparsefit.solver.arrays import Floats, Mask

try:
    from pandas.api.internals import create_dataframe_from_blocks
except ImportError:  # Before pandas 3.
    create_dataframe_from_blocks = None

INTERVAL_COLUMNS = ("estimate", "std_err", "p_value", "ci_low", "ci_high")
LABELS = {
    "least_squares": "least squares, {}",
    "likelihood": "likelihood, {}",
    "conditional_likelihood": "conditional likelihood, {}",
    "high_dimensional": "high-dimensional, {}, assumes sparsity",
    "paper": "paper, {}, assumes correct selection",
}
UNKNOWN, SEPARATED = "not identified", "separates y, so one end is open"
UNBOUNDED = "a cluster's own level, whose variance is unknown"


def summary_table(
    terms: pd.Index,
    coef: Floats,
    selected: Mask,
    columns: dict[str, Floats],
    is_open: Mask,
    **attrs: Any,
) -> pd.DataFrame:
    """Lay out numeric columns between the sparse estimate and how each row was obtained."""
    header, label = _header(*columns).view(), LABELS[attrs["method"]].format(attrs["cov_type"])
    kinds = np.isnan(columns["p_value"]) + np.int8(2) * (is_open | np.isinf(columns["std_err"]))
    method = _labels(label, kinds.tobytes()).copy()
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


def term_names(schema: Schema, has_intercept: bool) -> pd.Index:
    """Return the names of the features, then that of any intercept."""
    return _terms(schema.n_features if schema.names is None else tuple(schema.names), has_intercept)


@lru_cache(maxsize=8)
def _terms(names: tuple[Any, ...] | int, has_intercept: bool) -> pd.Index:
    terms = list(Schema(None, names).labels if isinstance(names, int) else names)
    terms += ["(intercept)" if "intercept" in terms else "intercept"] * has_intercept
    return pd.Index(terms, name="term", tupleize_cols=False)


@lru_cache
def _header(*numeric: str) -> pd.Index:
    return pd.Index(["coef", "selected", *numeric, "method"], dtype=object)  # Quicker to look up.


@lru_cache(maxsize=8)
def _labels(label: str, kinds: bytes) -> Any:
    return pd.Series(
        np.array([label, UNKNOWN, SEPARATED, UNBOUNDED])[np.frombuffer(kinds, np.int8)]
    ).array


def interval_columns(intervals: Any) -> dict[str, Floats]:
    """Return the columns that every table of intervals has."""
    return {name: getattr(intervals, name) for name in INTERVAL_COLUMNS}


def check_level(level: Any) -> float:
    """Return a coverage level, or refuse it."""
    return check_number("level", level, 0, 1, strict=True)
