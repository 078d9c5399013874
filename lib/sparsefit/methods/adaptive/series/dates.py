"""Read an index as a calendar: its order, its step, its seasons and the dates that follow it."""

from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

#: The longest run of working days that counts as a holiday. Stock exchanges have closed for six
#: (Lunar New Year); a longer silence is missing data.
LONGEST_HOLIDAY = 10

#: Whole-number labels in this range are years, and so can be sorted into time order.
YEARS = (1500, 2200)

DAY = pd.Timedelta(days=1)
COMPACT_MONTH = r"(?:1[5-9]|2[01])\d\d(?:0[1-9]|1[0-2])"


@dataclass(frozen=True)
class Calendar:
    """The spacing of a series: each row is ``step`` units after the one before."""

    unit: Literal["label", "month", "working day", "day"]
    step: float
    offset: Any = None  #: the pandas offset that leads to the next date
    weekmask: tuple[bool, ...] = (True,) * 7  #: the days of the week that have a row

    @classmethod
    def of(cls, index: pd.Index) -> Self:
        """Find the calendar of a sorted index: its frequency, or else what most rows follow."""
        if not is_dated(index):
            return cls("label", _usual_gap(index.to_numpy(dtype=float)))
        freq, dates = _frequency(timestamps(index)), timestamps(index).tz_localize(None)
        days = np.asarray((dates - dates[0]) / DAY)
        gap = _usual_gap(days)
        if gap >= 28 and np.mean(np.diff(days) == gap) <= 0.9:  # months differ in length
            months = round(gap / 30.44)
            return cls("month", months, freq or _month_offset(dates, months))
        if abs(gap - 1) > 0.25:
            step = pd.DateOffset(days=round(gap)) if gap > 1 else pd.Timedelta(days=gap).round("us")
            return cls("day", gap, freq or step)
        counts = np.bincount(dates.day_of_week, minlength=7)
        weekmask = tuple((counts > counts.max() / 4).tolist())
        if all(weekmask):
            return cls("day", 1, freq or pd.DateOffset(days=1))
        offset = freq or pd.offsets.CustomBusinessDay(weekmask=weekmask)
        return cls("working day", 1, offset, weekmask)

    def check(self, index: pd.Index) -> None:
        """Refuse a sorted index that skips or repeats a period, so that no lag jumps one."""
        gaps = np.diff(self._clock(index)) / self.step
        if self.unit == "working day":
            wrong = gaps > LONGEST_HOLIDAY + 1
        else:
            wrong = np.abs(gaps - 1) > (0.45 if self.unit == "day" else 0.05)
        for at in np.flatnonzero(wrong):
            due = self.following(index[: at + 1], 1)[0]
            if due == index[at + 1]:  # an uneven frequency, such as business hours
                continue
            before, after = show(index[at]), show(index[at + 1])
            fault = (
                f"repeats a period: {before} and {after} are too close."
                if gaps[at] < 1
                else f"skips {show(due)}: it goes from {before} to {after}, "
                "and lags would jump the gap."
            )
            raise ValueError(f"The index {fault} {self._advice(index)}")

    def _advice(self, index: pd.Index) -> str:
        if self.unit in ("day", "working day") and self.step >= 1 and index.day.max() <= 12:
            return "Day and month may have been swapped: read the dates with dayfirst=True."
        numbers = "If the labels stand for dates, convert them. " * (self.unit == "label")
        return (
            f"{numbers}Correct the rows, or use those on one side. If they really are "
            "consecutive, pass them with reset_index(drop=True)."
        )

    def following(self, index: pd.Index, count: int) -> pd.Index:
        """Return the labels of the next rows. Future holidays are unknown, and so are listed."""
        if self.unit == "label":
            labels = index[-1] + self.step * np.arange(1, count + 1)
            return pd.Index(labels, name=index.name, dtype=index.dtype)
        last = timestamps(index[-1:])[0]
        dates = pd.DatetimeIndex([last + k * self.offset for k in range(1, count + 1)])
        future = dates.to_period(index.freq) if isinstance(index, pd.PeriodIndex) else dates
        return future.rename(index.name)

    @property
    def period(self) -> int | None:
        """The number of seasons: months or quarters in a year, days in a week, hours in a day."""
        if self.unit == "month":
            return 12 // int(self.step) if self.step in (1, 2, 3, 4, 6) else None
        if self.unit == "label" or self.step > 1:
            return None
        return sum(self.weekmask) if self.step == 1 else round(1 / self.step)

    def seasons(self, index: pd.Index) -> np.ndarray:
        """Return the season of each date, from 0 to ``period - 1``."""
        dates = timestamps(index)
        if self.unit == "month":
            return (dates.month.to_numpy() - 1) // int(self.step)
        if self.step == 1:
            return np.flatnonzero(self.weekmask).searchsorted(dates.day_of_week) % self.period
        wall = dates.tz_localize(None)
        return np.asarray((wall - wall.normalize()) / DAY / self.step + 1e-6, dtype=int)

    def _clock(self, index: pd.Index) -> np.ndarray:
        if self.unit == "label":
            return index.to_numpy(dtype=float)
        dates = timestamps(index)
        if self.unit == "month":
            return dates.tz_localize(None).to_numpy().astype("datetime64[M]").astype(float)
        if self.unit == "day":
            return np.asarray((dates - dates[0]) / DAY)
        days = dates.tz_localize(None).to_numpy().astype("datetime64[D]")
        return np.busday_count(days[0], days, weekmask=self.weekmask)


def _frequency(dates: pd.DatetimeIndex) -> Any:
    """Return the dates' own frequency, or the one that pandas infers, or None."""
    freq = dates.freq or pd.DatetimeIndex(dates, freq="infer").freq  # pd.infer_freq, as an offset
    if freq is None or isinstance(freq, pd.offsets.Day):  # pandas 2 adds 24 hours for a day
        return None
    # The inference is loose: it takes any eight hours a day for those from nine to five.
    fits = dates.freq or pd.date_range(dates[0], dates[-1], freq=freq).equals(dates)
    return freq if fits else None


def _month_offset(dates: pd.DatetimeIndex, months: int) -> Any:
    """Return the offset that keeps most dates' place in the month, despite holidays and gaps."""
    kinds = pd.offsets.MonthBegin, pd.offsets.MonthEnd, pd.offsets.BMonthEnd, pd.offsets.BMonthBegin
    share = {kind: np.mean(list(map(kind().is_on_offset, dates))) for kind in kinds}
    usual = max(share, key=share.__getitem__)
    fits = share[usual] > 0.5 and usual().is_on_offset(dates[-1])
    return usual(months) if fits else pd.DateOffset(months=months)


def _usual_gap(clock: np.ndarray) -> float:
    gaps = np.sort(np.diff(clock))
    return float(gaps[(len(gaps) - 1) // 2]) if len(gaps) else 1.0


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
        "Use sort_index() if the labels count time, or reset_index(drop=True) if the rows are "
        "already oldest first."
    )


def _is_compact(index: pd.Index) -> bool:
    """Tell whether whole numbers are dates written as 202401 or 20240131, and not row numbers."""
    if index.dtype.kind not in "iu" or len(index) < 2 or index.min() < 100 * YEARS[0]:
        return False
    return bool(index.astype(str).str.fullmatch(COMPACT_MONTH + r"(?:[0-3]\d)?").all())


def _parse(index: pd.Index, owner: str) -> pd.Index:
    """Read labels that can mean only one date; 01/02/2024 can mean two."""
    text = index.astype(str).str.strip()
    if text.str.fullmatch(r"\d{4}-?Q[1-4]").all():
        return pd.PeriodIndex(text, freq="Q")
    if text.str.fullmatch(COMPACT_MONTH).all() or text.str.fullmatch(r"\d{4}-\d\d").all():
        return pd.PeriodIndex(text.str[:4] + "-" + text.str[-2:], freq="M")
    if text.str.fullmatch(r"\d{4}").all():
        return text.astype(int)
    dates = pd.to_datetime(text, format="ISO8601", errors="coerce")
    if dates.hasnans:
        raise ValueError(
            f"The index of {owner} holds {text[dates.isna()][0]!r}, which is not a year-month-day "
            "date. Convert it with pd.to_datetime(index, format=...), or use "
            "reset_index(drop=True) if the rows are consecutive and oldest first."
        )
    return dates


def is_dated(index: pd.Index) -> bool:
    """Tell whether the index holds dates or periods."""
    return isinstance(index, pd.DatetimeIndex | pd.PeriodIndex)


def is_years(index: pd.Index) -> bool:
    """Tell whether a numeric index can be read as years."""
    return len(index) > 0 and YEARS[0] <= index.min() and index.max() <= YEARS[1]


def timestamps(index: pd.Index) -> pd.Index:
    """Return periods as the dates on which they start, and any other index as it is."""
    return index.to_timestamp() if isinstance(index, pd.PeriodIndex) else index


def show(label: Any) -> str:
    """Write a date as people do, with no midnight."""
    return str(label).removesuffix(" 00:00:00")
