"""Read an index as a calendar: its order, its step, its seasons and the dates that follow it."""

from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

#: The longest run of working days that counts as a holiday. Stock exchanges have closed for six
#: (Lunar New Year); a longer silence is missing data.
LONGEST_HOLIDAY = 10

#: Numbers in this range can be years.
YEARS = (1500, 2200)

DAY = pd.Timedelta(days=1)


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
            gap = _usual_gap(index.to_numpy(dtype=float))
            return cls("label", 1 / round(1 / gap) if gap < 0.6 and is_years(index) else gap)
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
        if (count := self.count_consecutive(index)) == len(index):
            return
        pair = index[count - 1 : count + 1]
        before, after, due = map(show, [*pair, self.following(index[:count], 1)[0]])
        fault = (
            f"repeats a period: {before} and {after} are too close."
            if np.diff(self._clock(pair))[0] < self.step
            else f"skips {due}: it goes from {before} to {after}, and lags would jump the gap."
        )
        raise ValueError(f"The index {fault} {self._advice(index)}")

    def count_consecutive(self, index: pd.Index) -> int:
        """Return the number of rows before a sorted index first skips or repeats a period."""
        gaps = np.diff(self._clock(index)) / self.step
        if self.unit == "working day":
            wrong = gaps > LONGEST_HOLIDAY + 1
        else:
            wrong = np.abs(gaps - 1) > (0.45 if self.unit == "day" else 0.05)
        for count in np.flatnonzero(wrong) + 1:
            if self.following(index[:count], 1)[0] != index[count]:  # as business hours may
                return int(count)
        return len(index)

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
        if not count:
            return index[:0]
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
        if self.step < 1:  # parts of a day, or of a year written as 2024.25
            return round(1 / self.step)
        return sum(self.weekmask) if self.unit != "label" and self.step == 1 else None

    def seasons(self, index: pd.Index) -> np.ndarray:
        """Return the season of each date, from 0 to ``period - 1``."""
        dates = timestamps(index)
        if self.unit == "label":
            return np.floor(index.to_numpy() / self.step + 0.25).astype(int) % self.period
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
