"""The kinds of y: numbers, labels, proportions and survival times. Each becomes one vector."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sparsefit.data.tables import as_pandas, check_aligned, check_vector, one_column, read_labels
from sparsefit.solver.arrays import Floats, Mask
from sparsefit.solver.losses import Binomial, Cox, Gaussian, Loss, Multinomial, Proportions

MANY_CLASSES = 50  # With more, of under two rows each on average, y is a number or an identifier.


class Response(NamedTuple):
    """What a model predicts."""

    family: type[Loss] = Gaussian
    classes: np.ndarray | None = None  # The labels that a y of 0, 1, ... stands for.
    has_offset: bool = False

    @property
    def predicted(self) -> np.ndarray | None:
        """The classes, if each has a linear predictor of its own."""
        return self.classes if self.family is Multinomial else None

    @property
    def width(self) -> int:
        """The number of linear predictors."""
        return 1 if self.predicted is None else len(self.predicted)

    @property
    def scale(self) -> str | None:
        """What the coefficients add up to, where that is not plain from y."""
        if self.family is Cox:
            return "log hazard ratio"
        is_binary = self.classes is not None and self.predicted is None
        return f"log odds of {np.asarray(self.classes)[1]}" if is_binary else None

    def read(self, y: Any, n: int, counted: Mask | bool = True) -> Floats:
        """y as numbers. A row that is not counted may have any label."""
        if self.family is Cox:
            return _read_survival(y, n)
        if self.family is Proportions:
            return _read_proportions(y, n)
        if self.classes is None:
            values = check_vector(y, "y", n)
            if self.family.is_positive and (negative := np.sum(values < 0)):
                raise ValueError(f"y is negative in {negative} row(s), and counts cannot be.")
            return values
        labels = read_labels(y, "y", n)
        codes = np.full(n, -1.0)
        for code, label in enumerate(self.classes):
            codes[labels == label] = code
        if (unknown := (codes < 0) & counted).any():
            raise ValueError(
                f"y has the label {labels.tolist()[unknown.argmax()]!r}, but the model's labels "
                f"are {self.classes.tolist()}."
            )
        return np.maximum(codes, 0.0)

    def trials(self, y: Any, n: int) -> Floats | None:
        """The number of trials in each row, if y counts successes and failures."""
        counts = _read_counts(y, n) if self.family is Proportions else None
        return None if counts is None else counts.sum(axis=0)

    def read_offset(self, offset: Any, X: Any, n: int) -> Floats | float:
        """The offset of n rows to predict from: one value for each, or one for all."""
        if offset is None and self.has_offset:
            raise ValueError(
                "This model was fitted with an offset, so it needs offset= to predict or score. "
                "offset=0 gives the rate for one unit of exposure. In scikit-learn's model "
                "selection, route it with set_score_request(offset=True) and leave scoring unset: "
                "named scorers cannot pass it on. To use one on counts, fit y / exposure with "
                "sample_weight=exposure."
            )
        check_aligned(X, offset=offset)
        if offset is None:
            return 0.0
        if np.isscalar(offset):
            return float(check_vector([offset], "offset")[0])
        return self.check_offset(offset, n)

    def check_offset(self, offset: Any, n: int) -> Floats:
        """An offset of shape (n,), or (K, n) from a table with one column for each class."""
        if self.predicted is None:
            return check_vector(offset, "offset", n)
        if np.shape(offset := as_pandas(offset))[1:] != (self.width,):
            raise ValueError(
                f"offset needs one column for each of the {self.width} classes, in sorted order; "
                f"got shape {np.shape(offset)}."
            )
        table = pd.DataFrame(offset)
        if set(table.columns) == set(self.predicted):
            table = table[self.predicted.tolist()] if table.columns.dtype != bool else table
        return np.array([check_vector(column, "offset", n) for _, column in table.items()])


def find_response(
    y: Any, n: int, family: type[Loss], wider: type[Loss] | None, counted: Mask | None
) -> Response:
    """The response that y calls for. A binomial y that is not two labels may have a wider loss."""
    if family is Binomial and wider is Proportions and _holds_proportions(y):
        return Response(Proportions)
    if family is not Cox and _two_columns(y) is not None:
        raise ValueError(
            "y should be a 1d array or one column. Two columns are for Lasso and Slope, with "
            "family='cox' for times and events, or family='binomial' for successes and failures."
        )
    if not family.has_classes:
        return Response(family)
    labels = _read_classes(y, n)
    classes = np.unique(labels if counted is None else labels[counted])
    shown = ", ".join(map(repr, classes[:5].tolist())) + (", ..." if len(classes) > 5 else "")
    if len(classes) == 1:
        if counted is not None and len(np.unique(labels)) > 1:
            raise ValueError("y has only one class in the rows with a positive sample_weight.")
        raise ValueError(f"y has only one class ({shown}), and two classes are needed.")
    if len(classes) == 2:
        return Response(family, classes)
    is_continuous = labels.dtype.kind == "f" and (classes % 1).any()
    if Multinomial not in (family, wider):
        cure = (
            "For more, use LassoClassifier, SlopeClassifier or their paths' family='multinomial'."
        )
        if is_continuous:
            cure = "It looks continuous." + " Proportions lie from 0 to 1." * bool(wider)
        raise ValueError(
            f"Only binary classification is supported. y has {len(classes)} classes ({shown}), "
            f"and exactly two are needed. {cure}"
        )
    if is_continuous or len(classes) > max(n / 2, MANY_CLASSES):
        raise ValueError(
            f"y has {len(classes)} values in {n} rows ({shown}). It looks continuous, or like an "
            "identifier, and a classifier needs classes."
            + " If they are classes, pass y.astype(str)."
            * (len(classes) <= MANY_CLASSES)
        )
    return Response(Multinomial, classes)


def _read_classes(y: Any, n: int) -> np.ndarray:
    labels = read_labels(y, "y", n)
    if labels.dtype.kind in "fc":
        check_vector(labels, "y")
    if labels.dtype == object and len({isinstance(label, str) for label in labels}) > 1:
        raise ValueError("Unknown label type: y mixes text and numbers.")
    if labels.dtype == object and not isinstance(labels[0], str):
        labels = np.array(labels.tolist())
    return labels


def _two_columns(y: Any) -> list[Any] | None:
    """The columns of a table, a record array or a pair of vectors, if there are two."""
    if isinstance(y, tuple) and len(y) == 2 and np.ndim(y[0]) == 1:
        return list(y)
    y = as_pandas(y)
    if isinstance(y, np.ndarray) and len(y.dtype.names or ()) == 2:
        # scikit-survival puts the event first.
        return sorted((y[name] for name in y.dtype.names or ()), key=lambda v: v.dtype == bool)
    if (y.shape if hasattr(y, "shape") else np.asarray(y).shape)[1:] != (2,):
        return None
    return [column for _, column in pd.DataFrame(y).infer_objects().items()]


def _holds_proportions(y: Any) -> bool:
    if _two_columns(y) is not None:
        return True
    values = pd.Series(one_column(y, "y")).infer_objects()
    return values.dtype.kind == "f" and values.between(0, 1).all() and (values % 1).any()


def _read_counts(y: Any, n: int) -> Floats | None:
    if (columns := _two_columns(y)) is None:
        return None
    counts = np.array([check_vector(column, "y", n) for column in columns])
    if counts.min() < 0 or not counts.any():
        raise ValueError("The two columns of y count successes and failures: none may be negative.")
    name = str(getattr(columns[1], "name", "")).lower()
    if name in ("n", "total", "trials") and (counts[1] >= counts[0]).all():
        raise ValueError(
            f"The second column of y counts failures, but {name!r} looks like the number of "
            "trials. Subtract the successes from it, or else rename it."
        )
    return counts


def _read_proportions(y: Any, n: int) -> Floats:
    if (counts := _read_counts(y, n)) is not None:
        return counts[0] / np.where(counts.any(axis=0), counts.sum(axis=0), 1.0)
    values = check_vector(y, "y", n)
    if outside := np.sum((values < 0) | (values > 1)):
        raise ValueError(f"y lies outside 0 to 1 in {outside} row(s), and proportions cannot.")
    return values


def _read_survival(y: Any, n: int) -> Floats:
    if (columns := _two_columns(y)) is None:
        raise ValueError(
            "family='cox' needs y as two columns, the time and then whether it ended in an event, "
            f"or as scikit-survival's record array; got shape {np.shape(y)}."
        )
    if getattr(columns[0], "dtype", np.dtype(float)).kind == "m":
        raise ValueError("The time in y is a duration. Give it as a number, such as time.dt.days.")
    times = check_vector(columns[0], "The time in y", n)
    if negative := np.sum(times < 0):
        raise ValueError(f"The time in y is negative in {negative} row(s).")
    flags = pd.Series(read_labels(columns[1], "The event flag in y", n), dtype=object)
    died = flags.isin([1, "yes", "Yes"])
    if not (died | flags.isin([0, "no", "No"])).all():
        cure = "Compare it with the value that marks an event, as in status == 2."
        if np.isin(times, (0, 1)).all():
            cure = "The columns look swapped: the time comes first."
        raise ValueError(
            "The event flag, in the second column of y, must be yes or no (True or False, 1 or 0), "
            f"but its values include {flags.unique()[:5].tolist()}. {cure}"
        )
    return np.copysign(times, np.where(died, 1.0, -1.0))
