"""Consecutive rows of several series, and what is known of them at the origin of a forecast."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from sparsefit.methods.adaptive.series.reading.dates import Calendar, is_dated, show
from sparsefit.methods.adaptive.series.reading.tables import numbers
from sparsefit.solver.arrays import Indices, Mask, lazy


@dataclass(frozen=True)
class History:
    """The target (column 0) and the regressors. Each may end in NaN, and has no other gap."""

    values: np.ndarray
    names: list[str]
    index: pd.Index
    calendar: Calendar
    columns: list[str]  #: all the columns that X had, in its order

    @classmethod
    def of(cls, frame: pd.DataFrame, columns: list[str], calendar: Calendar | None = None) -> Self:
        """Trim late starts, drop holidays, and refuse any other gap before y's last date."""
        present = frame.notna().to_numpy()
        for name in frame.columns[~present.any(axis=0)]:
            raise ValueError(f"Column {name!r} has no values.")
        starts, stops = spans(present)
        if stops.min() < starts.max() + 2:
            late, early = starts.argmax(), stops.argmin()
            raise ValueError(
                f"The series do not overlap: {frame.columns[late]!r} starts at "
                f"{show(frame.index[starts[late]])} and {frame.columns[early]!r} ends at "
                f"{show(frame.index[stops[early] - 1])}."
            )
        rows = np.arange(starts.max(), stops.max())
        observed = rows[present[rows].any(axis=1)]
        calendar = calendar or Calendar.of(_take(frame, observed[observed < stops[0]]).index)
        if calendar.unit == "working day":  # a row with nothing in it is a holiday
            rows = observed
        holes = ~present[rows] & (rows[:, None] < np.minimum(stops, stops[0]))
        for row, column in np.argwhere(holes):
            raise ValueError(
                f"Column {frame.columns[column]!r} has no value at {show(frame.index[rows[row]])}, "
                f"in the middle of the sample ({holes.sum()} missing in all). Fill the hole, leave "
                "the column out, or use the dates on one side of it."
            )
        frame = _take(frame, rows)
        calendar.check(frame.index[: np.sum(rows < stops[0])])
        frame = frame.iloc[: calendar.count_consecutive(frame.index)]
        return cls(numbers(frame), list(frame.columns), frame.index, calendar, columns)

    @lazy
    def ends(self) -> Indices:
        """The number of rows for which each series is known."""
        return np.logical_and.accumulate(~np.isnan(self.values)).sum(axis=0)

    @property
    def origin(self) -> int:
        """The number of rows for which y is known."""
        return int(self.ends[0])

    @property
    def observed(self) -> pd.Series:
        """The known values of y."""
        return pd.Series(self.values[:, 0], self.index, name=self.names[0]).dropna()

    def frame(self) -> pd.DataFrame:
        """Return all the series by date."""
        return pd.DataFrame(self.values, self.index, self.names)

    def between(self, start: int, stop: int) -> Self:
        """Return the rows from ``start`` up to, but without, ``stop``."""
        return replace(self, values=self.values[start:stop], index=self.index[start:stop])

    def latest(self, count: int) -> Self:
        """Return the rows from so many before the origin on."""
        return self.between(max(self.origin - count, 0), len(self.values))

    def known_to(self, ends: np.ndarray) -> Self:
        """Return these rows with each series forgotten from its end on."""
        is_known = np.arange(len(self.values))[:, None] < ends
        return replace(self, values=np.where(is_known, self.values, np.nan))

    def count_to(self, label: Any) -> int:
        """Return the number of rows up to and including a date."""
        label = str(label) if isinstance(label, int) and is_dated(self.index) else label  # a year
        try:
            return int(self.index.slice_indexer(None, label).stop)
        except (KeyError, TypeError, ValueError):
            raise ValueError(f"{label!r} is not a date like those of the index.") from None


def spans(present: Mask) -> tuple[Indices, Indices]:
    """Return each column's first row with a value, and the row after its last."""
    return present.argmax(axis=0), len(present) - present[::-1].argmax(axis=0)


def _take(frame: pd.DataFrame, rows: Indices) -> pd.DataFrame:
    """Only a slice keeps the frequency that an index states."""
    return frame.iloc[slice(rows[0], rows[-1] + 1) if np.ptp(rows) < len(rows) else rows]
