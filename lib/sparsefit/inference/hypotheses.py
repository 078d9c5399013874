"""Reads the terms and the contrasts that a user asks about."""

from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from sparsefit.data.tables import check_vector
from sparsefit.solver.arrays import Floats, Indices
from sparsefit.solver.rank import whitener

_HINT = 'Give a contrast as weights by term, such as {"a": 1, "b": -1}.'


def read_terms(terms: Any, names: pd.Index, p: int, option: str = "terms") -> Indices:
    """Return the positions of terms given by name or position, or by a mask over p features."""
    is_one = np.isscalar(terms) or (isinstance(terms, tuple) and terms in names)
    items = [terms] if is_one else list(terms)
    if items and all(isinstance(item, bool | np.bool_) for item in items):
        if isinstance(terms, pd.Series) and not isinstance(terms.index, pd.RangeIndex):
            return read_terms(terms.index[items], names, p, option)
        if len(items) not in (p, len(names)):
            raise ValueError(f"{option} is a mask of length {len(items)}, for {p} features.")
        found = np.flatnonzero(items).tolist()
    elif isinstance(terms, range) and terms == range(p):  # every feature, whatever they are named
        found = items
    else:
        positions = {name: j for j, name in enumerate(names)}
        found = [_position(item, positions, option) for item in items]
    if not found:
        raise ValueError(f"{option} names no term.")
    if len(set(found)) < len(found):
        raise ValueError(f"{option} names a term twice.")
    return np.array(found, np.intp)


def _position(item: Any, positions: dict[Any, int], option: str) -> int:
    if pd.api.types.is_hashable(item) and item in positions:
        return positions[item]
    if isinstance(item, Integral) and 0 <= int(item) < len(positions):
        return int(item)
    shown = ", ".join(map(str, list(positions)[:12])) + ", ..." * (len(positions) > 12)
    raise ValueError(f"{option} names {item!r}, which is not among the terms: {shown}.")


def read_contrasts(hypothesis: Any, value: Any, names: pd.Index, p: int) -> tuple[Floats, Floats]:
    """Return R and r for the hypothesis ``R @ terms = r``."""
    rows = _weights_by_term(hypothesis, names, p)
    contrasts = np.zeros((len(rows), len(names)))
    for contrast, (terms, weights) in zip(contrasts, rows):
        contrast[terms] = check_vector(weights, "A contrast", len(terms))
    if not len(rows) or len(whitener(contrasts)) < len(contrasts):
        raise ValueError("The hypothesis is empty, or a restriction in it follows from the others.")
    values = np.full(len(rows), value) if np.isscalar(value) else value
    return contrasts, check_vector(values, "value", len(rows))


def _weights_by_term(hypothesis: Any, names: pd.Index, p: int) -> list[tuple[Indices, Any]]:
    if isinstance(hypothesis, pd.DataFrame):
        hypothesis = hypothesis.to_dict("records")
    if isinstance(hypothesis, pd.Series) and hypothesis.dtype.kind in "iuf":
        hypothesis = hypothesis.to_dict()
    is_one = isinstance(hypothesis, Mapping) or np.isscalar(hypothesis)
    rows: Any = [hypothesis] if is_one else [] if hypothesis is None else hypothesis
    if all(isinstance(row, Mapping) for row in rows):
        return [(read_terms(list(row), names, p, "A contrast"), list(row.values())) for row in rows]
    if all(isinstance(row, Real) and not isinstance(row, bool) for row in rows):
        are_positions = all(isinstance(row, Integral) and int(row) >= 0 for row in rows)
        if not (are_positions and (len(set(rows)) == len(rows) or len(rows) < p)):
            rows = [list(rows)]
    if all(isinstance(row, list | np.ndarray) for row in rows):
        for row in (row for row in rows if len(row) not in (p, len(names))):
            raise ValueError(f"A contrast has {len(row)} weights, for {p} features. {_HINT}")
        return [(np.arange(len(row)), row) for row in rows]
    try:
        return [(term, [1.0]) for term in read_terms(rows, names, p, "The hypothesis")[:, None]]
    except ValueError as error:
        raise ValueError(f"{error} {_HINT}") from None
