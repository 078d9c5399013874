"""The one place where a user's X, y, weights and offset are checked."""

from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from sparsefit.data.tables import (
    Names,
    as_matrix,
    blame_column,
    check_matrix,
    check_vector,
    one_column,
)
from sparsefit.options import check_option
from sparsefit.solver import FAMILIES
from sparsefit.solver.arrays import Floats, Indices, Mask, Matrix
from sparsefit.solver.products import column_sums


@dataclass(frozen=True)
class Data:
    """Checked data. X may be the caller's own memory, so nothing writes to it."""

    X: Matrix
    y: Floats
    weights: Floats | None = None
    offset: Floats | None = None
    names: Names = None
    family: str = "gaussian"
    classes: np.ndarray | None = None  # The labels that a binomial y of 0 and 1 stands for.

    @property
    def n(self) -> float:
        """The number of observations. Weights are frequencies."""
        return len(self.y) if self.weights is None else float(self.weights.sum())

    @property
    def n_features(self) -> int:
        return self.X.shape[1]

    @cached_property
    def shares(self) -> Floats:
        """The weights, scaled to sum to one."""
        return np.full(len(self.y), 1 / self.n) if self.weights is None else self.weights / self.n

    @cached_property
    def centered_y(self) -> tuple[float, Floats]:
        """The mean of y less the offset, exact for a constant, and the deviations from it."""
        y = self.y if self.offset is None else self.y - self.offset
        first = y[self.shares.argmax()]
        mean = float(first + self.shares @ (y - first))
        return mean, y - mean

    @cached_property
    def column_means(self) -> Floats:
        """The mean of each column, of its square and of it times centred y, in one pass."""
        return column_sums(self.X, self.shares, self.shares * self.centered_y[1])

    def take(self, rows: Indices) -> "Data":
        """Some of the rows, by position."""
        if not isinstance(self.X, np.ndarray):
            X = self.X[rows]
        elif self.X.flags.c_contiguous:
            X = self.X.take(rows, axis=0)
        else:
            X = self.X.T.take(rows, axis=1).T
        weights, offset = (None if v is None else v[rows] for v in (self.weights, self.offset))
        return replace(self, X=X, y=self.y[rows], weights=weights, offset=offset)


def check_data(
    X: Any, y: Any, sample_weight: Any = None, offset: Any = None, family: str = "gaussian"
) -> Data:
    """Check everything that a fit is given, or raise a ValueError that names the cause."""
    check_option("family", family, FAMILIES)
    if y is None:
        raise ValueError("This fit requires y to be passed, but the target y is None.")
    values, names = as_matrix(X, "X")
    n = values.shape[0]
    response, classes = check_response(y, n, family)
    weights = None if sample_weight is None else _check_weights(sample_weight, n)
    shift = None if offset is None else check_vector(offset, "offset", n)
    check_aligned(X, y=y, sample_weight=sample_weight, offset=offset)
    if classes is not None and weights is not None and np.ptp(response[weights > 0]) == 0:
        raise ValueError("y has only one class in the rows with a positive sample_weight.")
    data = Data(values, response, weights, shift, names, family, classes)
    if not data.column_means[1].max() < np.inf:
        blame_column(values, names, "X")
    return data


def check_response(y: Any, n: int, family: str) -> tuple[Floats, np.ndarray | None]:
    """y as numbers. For the binomial family also its two labels, of which the second is 1."""
    if family == "binomial":
        return _encode_labels(one_column(y, "y", n))
    values = check_vector(y, "y", n)
    if family == "poisson" and values.min() < 0:
        raise ValueError(f"y is negative in {np.sum(values < 0)} row(s), and counts cannot be.")
    return values, None


def _encode_labels(y: Any) -> tuple[Floats, np.ndarray]:
    if missing := int(pd.isna(y).sum()):
        raise ValueError(f"y contains NaN (missing values) in {missing} row(s).")
    labels = np.asarray(y)
    if labels.dtype.kind in "fc":
        check_vector(labels, "y")
    if labels.dtype == object and len({isinstance(label, str) for label in labels}) > 1:
        raise ValueError("Unknown label type: y mixes text and numbers.")
    if labels.dtype == object and not isinstance(labels[0], str):
        labels = np.array(labels.tolist())
    classes, codes = np.unique(labels, return_inverse=True)
    if len(classes) == 2:
        return codes.astype(np.float64), classes
    shown = ", ".join(map(repr, classes[:5].tolist())) + (", ..." if len(classes) > 5 else "")
    if len(classes) == 1:
        raise ValueError(f"y has only one class ({shown}), and two classes are needed.")
    hint = " It looks continuous." if labels.dtype.kind == "f" and (classes % 1).any() else ""
    raise ValueError(
        f"Only binary classification is supported. y has {len(classes)} classes ({shown}), "
        f"and exactly two are needed.{hint}"
    )


def _check_weights(sample_weight: Any, n: int) -> Floats:
    if np.isscalar(sample_weight):
        sample_weight = np.full(n, sample_weight)
    weights = check_vector(sample_weight, "sample_weight", n)
    if weights.min() < 0:
        raise ValueError(f"sample_weight is negative in {np.sum(weights < 0)} row(s).")
    if not weights.any():
        raise ValueError("sample_weight is zero in every row.")
    return weights


def check_aligned(X: Any, **vectors: Any) -> None:
    """Rows are matched by position, which is a mistake if pandas indexes say otherwise."""
    if not isinstance(X, pd.DataFrame):
        return
    for name, v in vectors.items():
        if isinstance(v, pd.Series | pd.DataFrame) and not v.index.equals(X.index):
            raise ValueError(
                f"The index of {name} disagrees with the index of X. Match the rows by label "
                f"with {name}.loc[X.index], or by position with {name}.to_numpy()."
            )


def select_columns(name: str, chosen: Any, names: Names, n_features: int) -> Mask:
    """A mask of the columns chosen by name, by position or by mask."""
    mask = np.zeros(n_features, dtype=bool)
    if chosen is None:
        return mask
    items = [chosen] if np.isscalar(chosen) else list(chosen)
    if items and all(isinstance(item, bool | np.bool_) for item in items):
        return check_vector(by_column(chosen, name, names), name, n_features) > 0
    positions = {} if names is None else {label: j for j, label in enumerate(names)}
    for item in items:
        if item in positions:
            mask[positions[item]] = True
        elif isinstance(item, Integral) and -n_features <= int(item) < n_features:
            mask[int(item)] = True
        else:
            raise ValueError(f"{name} lists {item!r}, which is not a column of X.")
    return mask


def by_column(values: Any, name: str, names: Names) -> Any:
    """One value for each column: a Series or a dict is matched to the columns by name."""
    if isinstance(values, dict):
        values = pd.Series(values)
    elif not isinstance(values, pd.Series) or isinstance(values.index, pd.RangeIndex):
        return values
    if names is None:
        raise ValueError(f"{name} is labelled by column, but the columns of X have no names.")
    if set(values.index) != set(names):
        raise ValueError(f"{name} must name each column of X. {compare_names(names, values.index)}")
    return values.loc[list(names)]


def compare_names(expected: Any, found: Any) -> str:
    """Say how two lists of column names differ."""
    parts = []
    for what, some, others in (("Missing", expected, set(found)), ("Extra", found, set(expected))):
        if odd := [repr(label) for label in some if label not in others]:
            parts.append(f"{what}: {', '.join(odd[:8])}{', ...' * (len(odd) > 8)}.")
    return " ".join(parts) or "The names are the same, but in another order."


def record_columns(estimator: Any, names: Names, n_features: int) -> None:
    """Remember the columns seen by ``fit``, in scikit-learn's attributes."""
    estimator.n_features_in_, estimator._column_names = n_features, names
    if names is not None and pd.api.types.infer_dtype(names) == "string":
        estimator.feature_names_in_ = names
    else:
        vars(estimator).pop("feature_names_in_", None)


def check_new_rows(estimator: Any, X: Any) -> Matrix:
    """Check rows to predict from against the columns that ``record_columns`` remembered."""
    check_is_fitted(estimator)
    owner = type(estimator).__name__
    return check_same_columns(X, estimator._column_names, estimator.n_features_in_, owner)


def check_same_columns(X: Any, fitted: Names, n_features: int, owner: str) -> Matrix:
    """X as numbers, provided that it has the columns of an earlier fit."""
    values, names = check_matrix(X)
    if names is not None and fitted is not None and list(names) != list(fitted):
        raise ValueError(
            "The feature names should match those that were passed during fit. "
            + compare_names(fitted, names)
        )
    if values.shape[1] != n_features:
        raise ValueError(
            f"X has {values.shape[1]} features, but {owner} is expecting "
            f"{n_features} features as input."
        )
    return values


def column_labels(names: Names, n_features: int) -> np.ndarray:
    """The names, or x0, x1, ... for an array's columns."""
    return np.array([f"x{j}" for j in range(n_features)], object) if names is None else names
