"""Turn series as users hold them into one complete table, oldest row first."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from sparsefit.data.tables import as_pandas, check_matrix
from sparsefit.methods.adaptive.series.dates import Calendar, is_dated, is_years, show, time_index


@dataclass(frozen=True)
class History:
    """Consecutive, complete rows of the target (column 0) and the regressors."""

    values: np.ndarray
    names: list[str]
    index: pd.Index
    calendar: Calendar
    columns: list[str]  #: all the columns that X had, in its order

    def __len__(self) -> int:
        return len(self.values)

    def between(self, start: int, stop: int) -> Self:
        """Return the rows from ``start`` up to, but without, ``stop``."""
        return replace(self, values=self.values[start:stop], index=self.index[start:stop])

    def count_to(self, label: Any) -> int:
        """Return the number of rows up to and including a date."""
        try:
            return int(self.index.slice_indexer(None, label).stop)
        except (KeyError, TypeError, ValueError):
            raise ValueError(f"{label!r} is not a date like those of the index.") from None


def as_frame(data: Any, owner: str) -> tuple[pd.DataFrame, bool]:
    """Return a DataFrame with text column names, and whether its index came with the data."""
    labelled = isinstance(data, pd.DataFrame | pd.Series)
    name, data = getattr(data, "name", None), as_pandas(data)
    if isinstance(data, pd.DataFrame):
        frame = data
    elif np.ndim(data) in (1, 2):
        frame = pd.DataFrame(data)
        default = ["y" if owner == "y" else f"x{j}" for j in range(frame.shape[1])]
        frame.columns = default if name in (None, "") else [name]
    else:
        raise ValueError(f"{owner} must be a dense table or series, not {type(data).__name__}.")
    frame = frame.set_axis([str(name) for name in frame.columns], axis=1)
    if owner != "X_future" and not len(frame):
        raise ValueError(f"{owner} has no values.")
    if owner == "y" and frame.shape[1] != 1:
        raise ValueError(f"y must be one series, but it has {frame.shape[1]} columns.")
    for name in frame.columns[frame.columns.duplicated()]:
        raise ValueError(f"{owner} has two columns named {name!r}.")
    return frame, labelled


def join_series(X: Any, y: Any) -> tuple[pd.DataFrame, list[str]]:
    """Return y and X side by side, oldest first, and the names of X's columns.

    Dated series are matched by date. If X holds the target itself, it appears once.
    """
    if y is None:
        raise ValueError("y is missing. For an autoregression, call fit(None, y).")
    target, y_labelled = as_frame(y, "y")
    if X is None:
        return _in_time_order(target, "y"), []
    regressors, X_labelled = as_frame(X, "X")
    if not (X_labelled and y_labelled):
        if len(regressors) != len(target):
            raise ValueError(f"X has {len(regressors)} rows but y has {len(target)}.")
        index = regressors.index if X_labelled else target.index
        target, regressors = target.set_axis(index), regressors.set_axis(index)
    target, regressors = _align(_in_time_order(target, "y"), _in_time_order(regressors, "X"))
    name, columns = target.columns[0], list(regressors.columns)
    if name in columns:
        both = target[name].notna() & regressors[name].notna()
        if (target[name][both] != regressors[name][both]).any():
            raise ValueError(f"y and a different column of X are both named {name!r}. Rename one.")
        regressors = regressors.drop(columns=name)
    return pd.concat([target, regressors], axis=1), columns


def _in_time_order(frame: pd.DataFrame, owner: str) -> pd.DataFrame:
    if frame.index.nlevels == 1 and frame.index.hasnans:  # blank lines of a spreadsheet
        frame = frame[~(frame.index.isna() & frame.isna().all(axis=1))]
    return frame.set_axis(time_index(frame.index, owner)).sort_index()


def _align(target: pd.DataFrame, regressors: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    of_y, of_X = target.index, regressors.index
    if of_y.equals(of_X):
        return target, regressors
    if not (_same_kind(of_y, of_X) and of_y.isin(of_X).any()):
        raise ValueError(
            f"The index of y ({_describe(of_y)}) does not match that of X ({_describe(of_X)}). "
            "Give both the same dates."
        )
    return target.align(regressors, join="outer", axis=0)


def _same_kind(first: pd.Index, second: pd.Index) -> bool:
    """Tell whether two indexes can be matched label by label."""
    if isinstance(first, pd.DatetimeIndex) and isinstance(second, pd.DatetimeIndex):
        return first.tz == second.tz
    if is_dated(first) or is_dated(second):
        return first.dtype == second.dtype
    nested = first.isin(second).all() or second.isin(first).all()  # as dropna() leaves them
    return nested or (is_years(first) and is_years(second))


def _describe(index: pd.Index) -> str:
    return f"{index.dtype}, {show(index[0])} to {show(index[-1])}" if len(index) else "empty"


def complete_history(frame: pd.DataFrame, used: list[str], columns: list[str]) -> History:
    """Trim late starts and a ragged end, drop holidays, and refuse any other gap."""
    frame = frame[list(dict.fromkeys(used))]
    for name in [name for name, dtype in frame.dtypes.items() if dtype.kind == "M"]:
        raise ValueError(
            f"Column {name!r} holds dates. Make it the index, with set_index({name!r})."
        )
    present = frame.notna().to_numpy()
    for name in frame.columns[~present.any(axis=0)]:
        raise ValueError(f"Column {name!r} has no values.")
    starts, stops = present.argmax(axis=0), len(frame) - present[::-1].argmax(axis=0)
    if stops.min() - starts.max() < 2:
        late, early = starts.argmax(), stops.argmin()
        raise ValueError(
            f"The series do not overlap: {frame.columns[late]!r} starts at "
            f"{show(frame.index[starts[late]])} and {frame.columns[early]!r} ends at "
            f"{show(frame.index[stops[early] - 1])}."
        )
    span = slice(starts.max(), stops.min())
    frame, present = frame.iloc[span], present[span]
    observed = present.any(axis=1)
    calendar = Calendar.of(frame.index[observed])
    if calendar.unit == "working day":  # a row with nothing in it is a holiday
        frame, present = frame[observed], present[observed]
    for row, column in np.argwhere(~present):
        raise ValueError(
            f"Column {frame.columns[column]!r} has no value at {show(frame.index[row])}, in the "
            f"middle of the sample ({np.sum(~present)} missing in all). Fill the hole, leave the "
            "column out, or use the dates on one side of it."
        )
    calendar.check(frame.index)
    values, _ = check_matrix(frame, "the series")
    return History(values, list(frame.columns), frame.index, calendar, columns)


def read_future(X_future: Any, history: History, steps: int) -> tuple[np.ndarray, pd.Index]:
    """Return the regressors for the next steps, NaN where not given, and the dates of the steps."""
    values = np.full((steps, len(history.names) - 1), np.nan)
    if X_future is None:
        return values, history.calendar.following(history.index, steps)
    X_future = _as_rows(X_future, history.columns)
    frame, labelled = as_frame(X_future, "X_future")
    if not (hasattr(X_future, "columns") or getattr(X_future, "name", None)):
        if frame.shape[1] != len(history.columns):
            raise ValueError(
                f"X_future has {frame.shape[1]} unnamed columns, but X had {len(history.columns)}."
            )
        frame.columns = history.columns
    frame, dates = _rows_after(frame, labelled, history, steps)
    used = [j for j, name in enumerate(history.names[1:]) if name in frame]
    if used and len(frame):
        frame = frame[[history.names[j + 1] for j in used]]
        given = frame.notna().to_numpy()
        filled = frame if given.all() else frame.astype(object).where(given, 0)
        values[: len(frame), used] = np.where(given, check_matrix(filled, "the series")[0], np.nan)
    return values, dates


def _as_rows(X_future: Any, columns: list[str]) -> Any:
    """Turn a dict of columns, or a single row, into a table."""
    if isinstance(X_future, pd.Series) and X_future.index.isin(columns).all():
        X_future = X_future.to_dict()
    if isinstance(X_future, dict):
        scalars = all(np.ndim(value) == 0 for value in X_future.values())
        return pd.DataFrame([X_future] if scalars else X_future)
    one_row = np.ndim(X_future) < 2 and not hasattr(X_future, "name")
    return np.atleast_2d(X_future) if one_row and np.size(X_future) == len(columns) else X_future


def _rows_after(
    frame: pd.DataFrame, labelled: bool, history: History, steps: int
) -> tuple[pd.DataFrame, pd.Index]:
    """Return the frame's rows for the steps after the history: by date, or else from the top."""
    dates = history.calendar.following(history.index, steps)
    if not labelled or pd.api.types.is_numeric_dtype(frame.index):
        counted_on = labelled and not is_dated(dates) and dates[0] in frame.index
        return (frame.sort_index().loc[dates[0] :] if counted_on else frame).iloc[:steps], dates
    frame = _in_time_order(frame, "X_future")
    if not (is_dated(dates) and _same_kind(frame.index, dates)):
        raise ValueError(
            f"The index of X_future ({_describe(frame.index)}) does not match that of the fitted "
            f"data ({_describe(history.index)})."
        )
    frame = frame[frame.index > history.index[-1]]
    if history.calendar.unit == "working day":
        frame = frame.dropna(how="all")
    frame = frame.iloc[:steps]
    known = history.index[-1:].append(frame.index)
    history.calendar.check(known)
    return frame, known[1:].append(history.calendar.following(known, steps - len(frame)))
