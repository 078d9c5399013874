"""The terms of an ARDL equation: which lags of which series, a trend and seasons."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from sparsefit.methods.adaptive.series.reading.history import History
from sparsefit.methods.adaptive.series.seasons import Seasons
from sparsefit.solver.arrays import Floats, Indices, Mask

#: A forecast may draw on the means of so many of y's latest values.
LONG_MEANS = (6, 9, 12, 24)


@dataclass(frozen=True)
class Terms:
    """The columns of the design: lagged series, then fixed ones, then the trend and seasons."""

    series: Indices  #: the history's column behind each lagged term; column 0 is y
    lags: Indices  #: and how far back it is read
    is_distant: Mask  #: whether it is there only for the long means of y
    fixed: Indices  #: the history's columns that are known in advance
    trend: str
    seasons: Seasons
    span: int = 1  #: the target, and each fixed term, is a sum over so many periods
    scale: float = 1.0  #: times this

    @property
    def depth(self) -> int:
        """The number of rows that the longest lag uses up."""
        return int(self.lags.max(initial=self.span - 1))

    @property
    def n_lagged(self) -> int:
        """The terms after these are never penalised."""
        return len(self.lags)

    @property
    def has_intercept(self) -> bool:
        return self.trend != "n"

    @property
    def places(self) -> list[tuple[int, int]]:
        """Each lag's series and its distance from that series' first, which every step shares."""
        ages = self.lags - self.lags[self.series.searchsorted(self.series)]
        return list(zip(self.series.tolist(), ages.tolist()))

    def names(self, history: History) -> list[str]:
        """Return the names that statsmodels gives the terms."""
        names = [f"{history.names[j]}.L{lag}" for j, lag in zip(self.series, self.lags.tolist())]
        names += [history.names[j] for j in self.fixed] + ["trend"] * (self.trend == "ct")
        names += self.seasons.names
        if len(set(names)) < len(names):
            name = pd.Index(names)[pd.Index(names).duplicated()][0]
            raise ValueError(f"Two terms would both be named {name!r}. Rename that column of X.")
        return names

    def of(self, column: int) -> Indices:
        """Return the positions of the lags of one series."""
        return np.flatnonzero(self.series == column)

    def only(self, kept: Mask | Indices) -> Self:
        """Return these terms with only some of the lags."""
        series, lags, is_distant = self.series[kept], self.lags[kept], self.is_distant[kept]
        return replace(self, series=series, lags=lags, is_distant=is_distant)

    def own(self, lags: Indices) -> Self:
        """Return these terms with some lags of y in place of all the lags."""
        return replace(self, series=0 * lags, lags=lags, is_distant=lags < 0)

    def summed(self, span: int, is_mean: bool) -> Self:
        """Return these terms for the sum or the mean of y over some periods."""
        return replace(self, span=span, scale=1 / span if is_mean else 1.0)

    def rows(self, history: History) -> Indices:
        """Return the history's rows for which y and every term are known."""
        ends = history.ends
        stops = np.r_[ends[0], ends[self.series] + self.lags, ends[self.fixed]]
        return np.arange(self.depth, stops.min())

    def matrix(self, history: History, rows: Indices) -> Floats:
        """Return the design for some rows of a history."""
        blocks = [history.values[rows[:, None] - self.lags, self.series]]
        blocks.append(self._summed(history.values[:, self.fixed], rows))
        if self.trend == "ct":
            blocks.append(rows[:, None] + 1.0)
        return np.hstack([*blocks, self.seasons.matrix(history, rows)])

    def target(self, history: History, rows: Indices) -> Floats:
        """Return what the equation explains in some rows."""
        return self._summed(history.values[:, 0], rows)

    def propagate(self, coef: Floats, inputs: Floats) -> Floats:
        """Add to each period's input what y's own lags carry over from the periods before."""
        from scipy.signal import lfilter  # Slow to import, and few fits need it.

        own = self.of(0)
        return lfilter([1.0], polynomial(self.lags[own], coef[own]), inputs, axis=0)

    def _summed(self, values: Floats, rows: Indices) -> Floats:
        windows = sliding_window_view(values, self.span, axis=0)
        return self.scale * windows[rows - self.span + 1].sum(axis=-1)


def polynomial(lags: Indices, coef: Floats) -> Floats:
    """Return the lag polynomial of an autoregression, from its constant term up."""
    found = np.zeros(lags.max(initial=0) + 2)
    found[0], found[lags] = 1, -coef
    return found
