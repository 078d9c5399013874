"""Join later data to a history: the future of the regressors, or newer rows of every series."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from sparsefit.methods.adaptive.series.reading.dates import is_dated, is_years, show
from sparsefit.methods.adaptive.series.reading.history import History
from sparsefit.methods.adaptive.series.reading.labels import holds_dates
from sparsefit.methods.adaptive.series.reading.tables import (
    as_frame,
    by_date_column,
    describe,
    in_time_order,
    join_series,
    numbers,
    same_kind,
)


def with_future(history: History, X_future: Any, steps: int) -> History:
    """Return the history up to so many steps past its origin, with any regressors given there."""
    origin, calendar, frame = history.origin, history.calendar, history.frame()
    if X_future is not None:
        given = _future_rows(X_future, history, steps)
        given = given[[name for name in history.names[1:] if name in given]]
        given = pd.DataFrame(numbers(given), given.index, given.columns)
        later = given.index > frame.index[origin - 1]
        if calendar.unit == "working day":  # The rows given show the holidays.
            later &= given.notna().any(axis=1)
        dates = frame.index.union(given.index[later])[: origin + steps]
        calendar.check(dates[origin - 1 :])
        frame, given = frame.reindex(dates), given.reindex(dates, columns=frame.columns)
        is_future = np.arange(len(dates))[:, None] >= origin
        frame = frame.mask(frame.isna() | (is_future & given.notna().to_numpy()), given)
    frame = frame.iloc[: origin + steps]
    dates = frame.index.append(calendar.following(frame.index, origin + steps - len(frame)))
    values = np.pad(
        frame.to_numpy(), ((0, len(dates) - len(frame)), (0, 0)), constant_values=np.nan
    )
    return replace(history, values=values, index=dates.rename(history.index.name))


def _future_rows(X_future: Any, history: History, steps: int) -> pd.DataFrame:
    """Return X_future with the history's labels and names."""
    X_future = _as_rows(X_future, history.columns)
    frame, labelled = as_frame(X_future, "X_future")
    if not (hasattr(X_future, "columns") or getattr(X_future, "name", None)):
        if frame.shape[1] != len(history.columns):
            raise ValueError(
                f"X_future has {frame.shape[1]} unnamed columns, but X had {len(history.columns)}."
            )
        frame.columns = history.columns
    known = history.index[: history.origin]
    dates = history.calendar.following(known, steps)
    if is_dated(known) or is_years(known):
        frame = by_date_column(frame, history.names)
    is_counted = frame.index.equals(pd.RangeIndex(steps))
    goes_on = labelled and not is_dated(known) and not is_counted and dates[0] in frame.index
    if holds_dates(frame.index) or goes_on:
        return _on_calendar(in_time_order(frame, "X_future"), history, "X_future")
    if len(frame) != steps:
        raise ValueError(
            f"X_future has {len(frame)} rows and no dates, for {steps} step(s). Give one row for "
            f"each step, or label the rows, with {show(dates[0])} for the first step."
        )
    return frame.set_axis(dates)


def _as_rows(X_future: Any, columns: list[str]) -> Any:
    """Turn a dict of columns, or a single row, into a table."""
    if isinstance(X_future, pd.Series) and X_future.index.isin(columns).all():
        X_future = X_future.to_dict()
    if isinstance(X_future, dict):
        scalars = all(np.ndim(value) == 0 for value in X_future.values())
        return pd.DataFrame([X_future] if scalars else X_future)
    one_row = np.ndim(X_future) < 2 and not hasattr(X_future, "name")
    return np.atleast_2d(X_future) if one_row and np.size(X_future) == len(columns) else X_future


def _on_calendar(frame: pd.DataFrame, history: History, owner: str) -> pd.DataFrame:
    """Refuse labels of another kind. Years with a fraction lose any difference in rounding."""
    index, step = frame.index, history.calendar.step
    if not same_kind(index, history.index):
        raise ValueError(
            f"The index of {owner} ({describe(index)}) does not match that of the fitted "
            f"data ({describe(history.index)})."
        )
    if history.index.dtype.kind != "f":
        return frame
    count = max(round((index[-1] - history.index[-1]) / step), 0)
    labels = history.index.append(history.calendar.following(history.index, count))
    nearest = labels.get_indexer(index, "nearest", tolerance=step / 20)
    return frame.set_axis(np.where(nearest < 0, index, labels[nearest]))


def updated(history: History, X: Any, y: Any) -> History:
    """Return the history with newer rows, and with any values that they revise."""
    if X is None and y is None:
        raise ValueError("update needs X, y or both.")
    target = history.names[0]
    if y is not None and np.ndim(y) < 2:  # whatever its name, it is the target
        y = y.rename(target) if isinstance(y, pd.Series) else np.atleast_1d(y)
    frame, (of_y, of_X) = join_series({"y": y, "X": X}, history.names, must_overlap=False)
    frame = frame.rename(columns=dict(zip(of_y, [target])))
    if X is not None and not (hasattr(X, "columns") or getattr(X, "name", None)):
        if len(of_X) != len(history.columns):
            raise ValueError(f"X has {len(of_X)} columns, but at fit had {len(history.columns)}.")
        frame = frame.rename(columns=dict(zip(of_X, history.columns)))
    frame = frame.loc[:, ~frame.columns.duplicated()]
    if frame.columns.intersection(history.names).empty:
        raise ValueError(f"X has none of the model's series, such as {history.names[-1]!r}.")
    frame = pd.DataFrame(numbers(frame.reindex(columns=history.names)), frame.index, history.names)
    if frame.index.equals(pd.RangeIndex(len(frame))):
        frame = _placed(frame, history)
    frame = _on_calendar(frame, history, "the new data").combine_first(history.frame())
    frame = frame.loc[history.index[0] :, history.names].rename_axis(history.index.name)
    return History.of(frame, history.columns, history.calendar)


def _placed(frame: pd.DataFrame, history: History) -> pd.DataFrame:
    """Label undated rows: they repeat the old ones and go on, or else come right after them."""
    old = history.observed
    if len(frame) < len(old):
        return frame.set_axis(history.calendar.following(old.index, len(frame)))
    if not is_dated(old.index) and old.equals(frame.iloc[:, 0].reindex(old.index)):
        return frame
    raise ValueError(
        f"The {len(frame)} new rows have no dates, and do not repeat the {len(old)} old ones. "
        "Date them, or pass only the rows that follow."
    )
