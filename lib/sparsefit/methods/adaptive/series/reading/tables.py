"""Put series, as users hold them, side by side in one table with the oldest row first."""

from typing import Any

import numpy as np
import pandas as pd

from sparsefit.data.tables import as_pandas, check_matrix
from sparsefit.methods.adaptive.series.reading.dates import is_dated, is_years, show
from sparsefit.methods.adaptive.series.reading.labels import date_column, holds_dates, time_index


def join_series(
    inputs: dict[str, Any], wanted: Any = (), must_overlap: bool = True
) -> tuple[pd.DataFrame, list[list[str]]]:
    """Return the inputs that are not None as one table, and the names of each one's columns.

    Dated rows are matched by date. A series that two inputs hold appears once. A column of
    numbers that serves as the dates stays a series too, if its name is ``wanted``.
    """
    given = {owner: as_frame(data, owner) for owner, data in inputs.items() if data is not None}
    first = next(iter(given))
    lender = next((owner for owner, (_, labelled) in given.items() if labelled), first)
    frames = {
        owner: frame if labelled else _relabelled(frame, owner, given[lender][0].index, lender)
        for owner, (frame, labelled) in given.items()
    }
    frames = _dated(frames, wanted)
    for owner in {"y", "shock"} & frames.keys():
        if (width := frames[owner].shape[1]) != 1:
            raise ValueError(f"{owner} must be one series, but it has {width} columns.")
    table = in_time_order(frames[first], first)
    for owner in list(frames)[1:]:
        more = in_time_order(frames[owner], owner)
        if not table.index.equals(more.index):
            _check_match(table.index, more.index, first, owner, must_overlap)
        table, more = table.align(more, join="outer", axis=0)
        table = _beside(table, more, owner)
    return table, [list(frames[owner].columns) if owner in frames else [] for owner in inputs]


def as_frame(data: Any, owner: str) -> tuple[pd.DataFrame, bool]:
    """Return a DataFrame with text column names, and whether its index came with the data."""
    labelled = isinstance(data, pd.DataFrame | pd.Series)
    name, data = getattr(data, "name", None), as_pandas(data)
    if isinstance(data, pd.DataFrame):
        frame = data
    elif np.ndim(data) in (1, 2):
        frame = pd.DataFrame(data)
        default = [owner if owner in ("y", "shock") else f"x{j}" for j in range(frame.shape[1])]
        frame.columns = default if name in (None, "") else [name]
    else:
        raise ValueError(f"{owner} must be a dense table or series, not {type(data).__name__}.")
    frame = frame.set_axis([str(name) for name in frame.columns], axis=1)
    if not len(frame):
        raise ValueError(f"{owner} has no values.")
    if owner not in ("y", "shock"):
        for name in frame.columns[frame.columns.duplicated()]:
            raise ValueError(f"{owner} has two columns named {name!r}.")
    elif not frame.columns.is_unique:
        raise ValueError(f"{owner} must be one series, but it has {frame.shape[1]} columns.")
    return frame, labelled


def _relabelled(frame: pd.DataFrame, owner: str, index: pd.Index, lender: str) -> pd.DataFrame:
    """Lend an index to rows that came with none, unless their own column dates them."""
    if len(frame) == len(index):
        return frame.set_axis(index)
    if frame.shape[1] > 1 and date_column(frame):
        return frame
    sizes = {owner: len(frame), lender: len(index)}
    first, second = sorted(sizes, key=lambda name: name == "y")
    raise ValueError(f"{first} has {sizes[first]} rows but {second} has {sizes[second]}.")


def _dated(frames: dict[str, pd.DataFrame], wanted: Any) -> dict[str, pd.DataFrame]:
    """Index each table by its column of dates, or by that of a table with the same row labels."""
    dated, lenders = {}, []
    for owner, frame in frames.items():
        is_series = owner in ("y", "shock") and frame.shape[1] == 1
        if not is_series and (found := by_date_column(frame, wanted)) is not frame:
            dated[owner] = found
            lenders.append(pd.Series(found.index, frame.index))
    for owner, frame in frames.items():
        for dates in lenders if owner not in dated else []:
            if frame.index.equals(dates.index):
                dated[owner] = frame.set_axis(pd.Index(dates))
            elif dates.index.is_unique and frame.index.isin(dates.index).all():
                dated[owner] = frame.set_axis(pd.Index(dates[frame.index]))
    return frames | dated


def by_date_column(frame: pd.DataFrame, wanted: Any = ()) -> pd.DataFrame:
    """Return the table indexed by its column of dates, or the table itself if it has none."""
    if not frame.size or (found := date_column(frame)) is None:
        return frame
    dates, names = found
    frame = frame.drop(columns=[name for name in names if name not in wanted])
    return frame if holds_dates(frame.index) else frame.set_axis(dates)


def in_time_order(frame: pd.DataFrame, owner: str) -> pd.DataFrame:
    """Return the rows oldest first, labelled by dates, periods or numbers."""
    if frame.index.nlevels == 1 and frame.index.hasnans:  # blank lines of a spreadsheet
        frame = frame[~(frame.index.isna() & frame.isna().all(axis=1))]
    return frame.set_axis(time_index(frame.index, owner)).sort_index()


def _check_match(ours: pd.Index, theirs: pd.Index, first: str, owner: str, overlap: bool) -> None:
    nested = ours.isin(theirs).all() or theirs.isin(ours).all()  # as dropna() leaves them
    is_time = is_dated(ours) or (is_years(ours) and is_years(theirs))
    meet = ours.isin(theirs).any() or not overlap
    if not (same_kind(ours, theirs) and meet and (nested or is_time)):
        raise ValueError(
            f"The index of {first} ({describe(ours)}) does not match that of {owner} "
            f"({describe(theirs)}). Give both the same dates."
        )


def _beside(table: pd.DataFrame, more: pd.DataFrame, owner: str) -> pd.DataFrame:
    shared = table.columns.intersection(more.columns)
    for name in shared:
        both = table[name].notna() & more[name].notna()
        if (table[name][both] != more[name][both]).any():
            raise ValueError(
                f"A different column of {owner} and an earlier series are both named {name!r}. "
                "Rename one."
            )
    return pd.concat([table, more.drop(columns=shared)], axis=1)


def same_kind(first: pd.Index, second: pd.Index) -> bool:
    """Tell whether two indexes can be matched label by label."""
    if isinstance(first, pd.DatetimeIndex) and isinstance(second, pd.DatetimeIndex):
        return first.tz == second.tz
    return first.dtype == second.dtype or not (is_dated(first) or is_dated(second))


def describe(index: pd.Index) -> str:
    """Name an index's type and span, for a message."""
    return f"{index.dtype}, {show(index[0])} to {show(index[-1])}" if len(index) else "empty"


def numbers(frame: pd.DataFrame) -> np.ndarray:
    """Return a table's values, in which only NaN may be other than finite."""
    for name in [name for name, dtype in frame.dtypes.items() if dtype.kind == "M"]:
        raise ValueError(f"Column {name!r} holds dates too. Keep only those of the rows.")
    for name in frame.select_dtypes("category"):
        raise ValueError(
            f"Column {name!r} is a category, and has no lags. Make each level a series, with "
            f"pd.get_dummies(X, columns=[{name!r}], drop_first=True)."
        )
    if not frame.size:
        return np.empty(frame.shape)
    if (given := frame.notna().to_numpy()).all():
        return np.array(check_matrix(frame, "the series")[0])
    is_plain = all(dtype.kind == "f" for dtype in frame.dtypes)
    filled = frame.fillna(0) if is_plain else frame.astype(object).where(given, 0)
    return np.where(given, check_matrix(filled, "the series")[0], np.nan)
