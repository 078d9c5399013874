"""Turn the options that name series and lags into the terms of each step's equation."""

import re
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd

from sparsefit.methods.adaptive.series.reading.dates import show
from sparsefit.methods.adaptive.series.reading.history import History, spans
from sparsefit.methods.adaptive.series.seasons import Seasons, clear_seasons
from sparsefit.methods.adaptive.series.terms import LONG_MEANS, Terms
from sparsefit.options import check_number, check_option
from sparsefit.solver.arrays import Indices, Mask

#: A series that ends this share of the sample before y, and so many rows, is not merely late.
DISCONTINUED_SHARE, DISCONTINUED_ROWS = 0.1, 6

#: With fewer cycles than this, the test for seasons holds only one lag of y.
MANY_CYCLES = 10


@dataclass(frozen=True)
class Specification:
    """The lags of each series in use, y's first, and the terms that are known in advance."""

    windows: dict[str, list[int]]
    fixed: list[str]
    trend: str
    seasonal: Any
    has_long_means: bool = False

    def __post_init__(self) -> None:
        check_option("trend", self.trend, ("c", "ct", "n"))
        if not isinstance(self.seasonal, bool | np.bool_) and self.seasonal != "auto":
            check_number("seasonal, if not 'auto', True or False,", self.seasonal, 2, integer=True)

    @classmethod
    def read(
        cls, frame: pd.DataFrame, columns: list[str], lags: Any, exog_lags: Any, fixed: Any,
        trend: str, seasonal: Any,
    ) -> Self:  # fmt: skip
        """Read an estimator's options, given the table of y and X, and the names of X's columns."""
        target, fixed = frame.columns[0], known_names(fixed, columns, "fixed")
        if target in fixed:
            raise ValueError(f"fixed names {target!r}, which is y itself.")
        lagged = (
            columns if isinstance(exog_lags, Mapping) else [c for c in columns if c not in fixed]
        )
        own = read_lags(lags, 1, "lags", len(frame))
        windows = cls.windows_of(frame, lagged, own, exog_lags, "exog_lags")
        return cls(windows, fixed, trend, seasonal)

    @staticmethod
    def windows_of(
        frame: pd.DataFrame, columns: list[str], own: list[int], lags: Any, option: str
    ) -> dict[str, list[int]]:
        """Return y's own lags, then those that an option gives each column."""
        lags = lags if isinstance(lags, Mapping) else dict.fromkeys(columns, lags)
        given = dict(zip(known_names(list(lags), columns, option), lags.values()))
        windows = {frame.columns[0]: own}
        for name in columns:
            window = read_lags(given.get(name), 0, option, len(frame))
            if name == frame.columns[0]:  # X holds y itself, whose present must not explain it
                windows[name] = sorted({*own, *window} - {0})
            elif window:
                windows[name] = window
        return windows

    def history(self, frame: pd.DataFrame, columns: list[str]) -> History:
        """Return the series in use."""
        frame = frame[list(dict.fromkeys([*self.windows, *self.fixed]))]
        if recent := _misfits(frame)[0]:
            warnings.warn(f"Half of the sample or more is lost to: {_dated(recent)}.", stacklevel=4)
        return History.of(frame, columns)

    def for_forecasts(self, frame: pd.DataFrame, unpenalized: Any) -> Self:
        """Leave out the regressors that would cost most of the sample, or that ended long ago."""
        recent, ended = _misfits(frame[list(self.windows)])
        needed = {re.sub(r"\.L\d+$", "", str(name)) for name in listed(unpenalized)}
        if gone := {name: when for name, when in (recent | ended).items() if name not in needed}:
            warnings.warn(f"Left out of the forecasts: {_dated(gone)}.", stacklevel=4)
        return replace(self, windows={k: v for k, v in self.windows.items() if k not in gone})

    def terms(
        self, history: History, seasons: Seasons, step: int = 0, delays: Indices | None = None
    ) -> Terms:
        """Return the terms, each series' moved back until it is known so many steps ahead.

        A series' delay is the number of periods by which it ends before y.
        """
        column = {name: j for j, name in enumerate(history.names)}
        series, lags = [], []
        for name, window in self.windows.items():
            first = step + (0 if delays is None else delays[column[name]])
            lags.append([lag + max(first - window[0], 0) for lag in window])
            series.append(column[name])
        recent = own = lags[0]
        if own and self.seasonal == "auto":
            recent = [*own, *_seasonal_lags(seasons.period, own[0], history)]
        counts = [k for k in LONG_MEANS if self.has_long_means and k <= history.origin / 10]
        lags[0] = sorted({*recent, *(own[0] + k for k in range(max(counts, default=0)))})
        is_distant = np.zeros(sum(map(len, lags)), bool)
        is_distant[: len(lags[0])] = ~np.isin(lags[0], recent)
        fixed = np.array([column[name] for name in self.fixed], dtype=int)
        read = np.repeat(series, list(map(len, lags))), np.concatenate(lags).astype(int)
        return Terms(*read, is_distant, fixed, self.trend, seasons)

    def seasons(self, history: History, given_regressors: bool) -> Seasons:
        """Return the seasonal terms that were asked for, or else those that y clearly has."""
        first = int(self.trend != "n")
        if not self.seasonal:
            return Seasons()
        if self.seasonal != "auto":
            is_flag = isinstance(self.seasonal, bool | np.bool_)
            if is_flag and history.calendar.period is None:
                raise ValueError(
                    "This index shows no seasons. Give their number, as in seasonal=4."
                )
            return Seasons((history.calendar.period or 0) if is_flag else self.seasonal, first)
        # Without y's recent past, the test would take any slow movement for a season. But in a
        # few cycles, several lags would pass for a smooth season themselves.
        own, period = {1, 2, *self.windows[history.names[0]]}, history.calendar.period or 0
        is_short = max(own) < period and history.origin < MANY_CYCLES * period
        windows = self.windows | {history.names[0]: [1] if is_short else sorted(own)}
        terms = replace(self, windows=windows, has_long_means=False).terms(history, Seasons())
        if not given_regressors or terms.n_lagged > history.origin / 3:
            terms = terms.only(terms.of(0))
        if len(rows := terms.rows(history)) < 8:
            return Seasons()
        values = np.c_[terms.matrix(history, rows), terms.target(history, rows)]
        values = np.c_[np.ones(len(rows)), values - values[0]]
        return replace(clear_seasons(history, rows, values[:, :-1], values[:, -1]), first=first)


def _misfits(frame: pd.DataFrame) -> tuple[dict[str, str], dict[str, str]]:
    """Describe the regressors that are far shorter than most, and those that end long before y."""
    starts, ends = spans(frame.notna().to_numpy())
    lengths = (ends[0] - np.maximum(starts, starts[0]))[1:]
    is_recent = np.r_[False, 2 * lengths < np.median(lengths)] if len(lengths) else [False]
    has_ended = ends[0] - ends > max(DISCONTINUED_SHARE * (ends[0] - starts[0]), DISCONTINUED_ROWS)
    names, dates = frame.columns, frame.index
    return (
        {names[j]: f"starts at {show(dates[starts[j]])}" for j in np.flatnonzero(is_recent)},
        {names[j]: f"ends at {show(dates[ends[j] - 1])}" for j in np.flatnonzero(has_ended)},
    )


def _dated(series: dict[str, str]) -> str:
    return "; ".join(f"{name!r}, which {when}" for name, when in series.items())


def forced_terms(history: History, terms: Terms, unpenalized: Any) -> Mask:
    """Return the terms that are never penalised: those named, or of series named, and the rest."""
    names = terms.names(history)
    chosen = set(known_names(unpenalized, names + history.names, "unpenalized"))
    lagged = [name in chosen or history.names[j] in chosen for name, j in zip(names, terms.series)]
    return np.array(lagged + [True] * (len(names) - terms.n_lagged), dtype=bool)


def _seasonal_lags(period: int, latest: int, history: History) -> list[int]:
    """The lags that let a pattern change: y one cycle ago, and its change over the last cycle."""
    if not period:
        return []
    cycles = period * -(-latest // period)
    return [cycles, cycles + latest] if cycles + latest <= history.origin / 3 else []


def read_lags(lags: Any, first: int, option: str, rows: int) -> list[int]:
    """Return the lags that a count or a list stands for."""
    if lags is None:
        return []
    if _is_count(lags, rows):
        raise ValueError(f"Too few rows: {option} goes up to {lags}, and there are {rows} rows.")
    if _is_count(lags, 0):
        return list(range(first, lags + 1))
    if np.ndim(lags) == 1 and all(_is_count(lag, first) for lag in lags):
        return sorted({int(lag) for lag in lags})
    raise ValueError(
        f"{option} must be a whole number or a list of them, from {first} up, not {lags!r}."
    )


def listed(given: Any) -> list[Any]:
    """Return an option that is one name, several or none as a list."""
    return [] if given is None else [given] if np.isscalar(given) else list(given)


def known_names(given: Any, names: list[str], option: str) -> list[str]:
    """Return the names that an option lists, by name or by position, or refuse an unknown one."""
    found, known = [], set(names)
    for name in listed(given):
        if str(name) in known:
            found.append(str(name))
        elif _is_count(name, 0) and name < len(names):
            found.append(names[name])
        else:
            choices = ", ".join(names[:12]) + (", ..." if len(names) > 12 else "")
            raise ValueError(f"{option} names {name!r}, which is not among: {choices or '(none)'}.")
    return found


def _is_count(value: Any, least: int) -> bool:
    """Tell whether the value is a whole number of at least ``least``."""
    return isinstance(value, Integral) and not isinstance(value, bool) and int(value) >= least
