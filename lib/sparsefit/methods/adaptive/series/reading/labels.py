"""Find the dates of a table, in its index or in a column, however they are written."""

import re

import numpy as np
import pandas as pd

from sparsefit.methods.adaptive.series.reading.dates import YEARS, is_dated, is_years, show

YEAR = r"(?:1[5-9]|2[01])\d\d"
COMPACT = YEAR + r"(?:0[1-9]|1[0-2])(?:[0-3]\d)?"
DATE_NAME = re.compile(r"date|time|year|quarter|month|period|yyyy|^day$|^ds$", re.IGNORECASE)

#: How statistical offices and databases write periods: the year, then the number within it.
PERIODS = {
    "Q": [rf"({YEAR})\W?Q([1-4])", rf"Q(?P<number>[1-4])\W?({YEAR})"],
    "M": [rf"({YEAR})\W?M(1[0-2]|0?[1-9])", rf"({YEAR})[-/]?(0[1-9]|1[0-2])"],
}


def time_index(index: pd.Index, owner: str) -> pd.Index:
    """Return the index as dates, periods or numbers, with none missing or repeated."""
    if isinstance(index, pd.MultiIndex):
        raise ValueError(f"{owner} has a MultiIndex. Pass one series per column, indexed by date.")
    if index.hasnans:
        row = index.isna().argmax()
        raise ValueError(f"{owner} has no date in row {row} (counting from 0). Drop or date it.")
    if not is_dated(index) and (not pd.api.types.is_numeric_dtype(index) or _is_compact(index)):
        index = _parse(index, owner)
    if not index.is_unique:
        raise ValueError(f"The index of {owner} repeats {show(index[index.duplicated()][0])}.")
    if is_dated(index) or index.is_monotonic_increasing or is_years(index):
        return index
    raise ValueError(
        f"The index of {owner} is neither dates nor increasing, so the order in time is unclear. "
        "Keep the dates, as the index or as a column of X. Or, if the rows are already oldest "
        "first, use reset_index(drop=True)."
    )


def holds_dates(index: pd.Index) -> bool:
    """Tell whether an index is meant as dates, and not as the numbers of the rows."""
    if not pd.api.types.is_numeric_dtype(index):
        return True
    return not isinstance(index, pd.RangeIndex) and (is_years(index) or _is_compact(index))


def date_column(frame: pd.DataFrame) -> tuple[pd.Index, list[str]] | None:
    """Return the dates that a table holds in its columns, and those columns, if there are any."""
    is_number = [dtype.kind in "biuf" for dtype in frame.dtypes]
    for name in frame.columns[np.logical_not(is_number)]:
        if _are_dates(values := pd.Index(frame[name], name=name).infer_objects()):
            return values, [name]
    numbers = frame.loc[:, is_number] if not all(is_number) else frame
    by_name = {name.strip().lower(): name for name in numbers.columns}
    for part, freq in ("month", "M"), ("quarter", "Q"):
        if {"year", part} <= by_name.keys() and "day" not in by_name:
            names = [by_name["year"], by_name[part]]
            if not (fields := frame[names]).isna().any(axis=None) and not fields.duplicated().any():
                return _periods(fields.set_axis([0, "number"], axis=1), freq), names
    for name in numbers.columns[numbers.iloc[0].to_numpy(float, na_value=0) >= YEARS[0]]:
        values = pd.Index(numbers[name], name=name)
        values = values.astype(int) if values.notna().all() and not any(values % 1) else values
        if (known := values.dropna()).is_unique and (is_years(known) or _is_compact(known)):
            gaps = np.diff(np.sort(known))
            is_regular = len(gaps) > 2 and np.ptp(gaps) < 0.05 * gaps[0] <= 0.05
            if DATE_NAME.search(name) or is_regular or (len(gaps) > 11 and _is_compact(known)):
                return values, [name]
    for name in (
        filter(DATE_NAME.fullmatch, numbers.columns) if not holds_dates(frame.index) else []
    ):
        if len(frame) > 2 and numbers[name].is_unique and numbers[name].is_monotonic_decreasing:
            raise ValueError(
                f"Column {name!r} falls in every row, as if the newest came first, and its numbers "
                "cannot be read as dates. Convert it to dates, or put the oldest row first."
            )
    return None


def _are_dates(values: pd.Index) -> bool:
    """Text that is named like dates counts too, so that it is read or refused, and not ignored."""
    if is_dated(values) or values.inferred_type in ("date", "datetime"):
        return True
    text = values.dropna().astype(str).str.strip()
    if not (text.size and text.is_unique and text.str.contains(r"\d").all()):
        return False
    return bool(DATE_NAME.search(values.name) or text.str.match(YEAR + r"[-/ ]?[-/QM]\d").all())


def _is_compact(index: pd.Index) -> bool:
    """Tell whether whole numbers are dates written as 202401 or 20240131, and not row numbers."""
    if index.dtype.kind not in "iu" or not len(index) or index.min() < 100 * YEARS[0]:
        return False
    return not isinstance(index, pd.RangeIndex) and index.astype(str).str.fullmatch(COMPACT).all()


def _parse(index: pd.Index, owner: str) -> pd.Index:
    """Read labels that can mean only one date; 01/02/2024 can mean two."""
    text = index.astype(str).str.strip().str.upper()
    for freq, patterns in PERIODS.items():
        for pattern in patterns:
            if text.str.fullmatch(pattern).all():
                return _periods(text.str.extract(pattern), freq).rename(index.name)
    if text.str.fullmatch(YEAR).all():
        return text.astype(int)
    names_month = (text.str.contains("[A-Z]{3}") & text.str.contains(YEAR)).all()
    dates = pd.to_datetime(text, format="mixed" if names_month else "ISO8601", errors="coerce")
    if dates.hasnans:
        raise ValueError(
            f"The dates of {owner} include {str(index[dates.isna()][0])!r}, which is not a "
            "year-month-day date. Convert them with pd.to_datetime(dates, format=...), or drop "
            "them if the rows are consecutive and oldest first."
        )
    return dates


def _periods(fields: pd.DataFrame, freq: str) -> pd.PeriodIndex:
    """Return months or quarters from two columns: the year, then ``number`` unless it is first."""
    year, number = fields.astype(int).to_numpy().T[:: -1 if fields.columns[0] == "number" else 1]
    part = {"quarter" if freq == "Q" else "month": number}
    return pd.PeriodIndex.from_fields(year=year, freq=freq, **part)
