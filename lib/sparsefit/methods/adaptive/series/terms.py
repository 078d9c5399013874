"""The terms of an ARDL equation: which lags of which series, a trend and seasonal dummies."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from sparsefit.methods.adaptive.series.dates import Calendar
from sparsefit.methods.adaptive.series.history import History
from sparsefit.options import check_number


@dataclass(frozen=True)
class Terms:
    """The columns of the design: lagged series, then fixed ones, then the trend and seasons."""

    names: list[str]
    series: np.ndarray  #: the history's column behind each term that is read from it
    lags: np.ndarray  #: and how far back it is read
    n_lagged: int  #: the terms after these are never penalised
    trend: bool
    seasons: np.ndarray  #: the seasons that have a dummy
    period: int

    @property
    def depth(self) -> int:
        """The number of rows that the longest lag uses up."""
        return int(self.lags.max(initial=0))

    def of(self, column: int) -> np.ndarray:
        """Return the positions of the lags of one series; column 0 is the target."""
        return np.flatnonzero(self.series[: self.n_lagged] == column)

    def matrix(self, history: History, start: int) -> np.ndarray:
        """Return the design for the history's rows from ``start`` on."""
        rows = np.arange(start, len(history))[:, None]
        blocks = [history.values[rows - self.lags, self.series]]
        if self.trend:
            blocks.append(rows + 1.0)
        if self.seasons.size:
            dated = self.period == history.calendar.period
            season = (
                history.calendar.seasons(history.index[start:]) if dated else rows % self.period
            )
            blocks.append(season.reshape(-1, 1) == self.seasons)
        return np.hstack(blocks)


def build_terms(
    history: History, windows: dict[str, list[int]], fixed: list[str], trend: str, seasonal: Any
) -> Terms:
    """Lay out the terms, named as statsmodels names them."""
    lagged = [(name, lag) for name, window in windows.items() for lag in window]
    read = lagged + [(name, 0) for name in fixed]
    period = _period(seasonal, history.calendar)
    seasons = np.arange(trend != "n", period) if seasonal else np.arange(0)
    names = [f"{name}.L{lag}" for name, lag in lagged] + fixed + ["trend"] * (trend == "ct")
    names += [f"s({season + 1},{period})" for season in seasons]
    if not names:
        raise ValueError("The model has no terms. Give it lags of y, or regressors.")
    for name in pd.Index(names)[pd.Index(names).duplicated()]:
        raise ValueError(f"Two terms would both be named {name!r}. Rename that column of X.")
    column = {name: j for j, name in enumerate(history.names)}
    series = np.array([column[name] for name, _ in read], dtype=int)
    lags = np.array([lag for _, lag in read], dtype=int)
    return Terms(names, series, lags, len(lagged), trend == "ct", seasons, period)


def _period(seasonal: Any, calendar: Calendar) -> int:
    if not isinstance(seasonal, bool | np.bool_):
        if not is_count(seasonal, 2):
            raise ValueError(
                f"seasonal must be True, False or a period of 2 or more: {seasonal!r}."
            )
        return int(seasonal)
    if seasonal and calendar.period is None:
        raise ValueError("This index shows no seasons. Give their number, as in seasonal=4.")
    return calendar.period or 1


def lag_windows(
    frame: pd.DataFrame,
    columns: list[str],
    lags: Any,
    exog_lags: Any,
    horizon: int | None,
    fixed: list[str],
) -> dict[str, list[int]]:
    """Return the lags of the target, then those of each column that has any."""
    if isinstance(exog_lags, Mapping):
        by_column = dict(
            zip(known_names(list(exog_lags), columns, "exog_lags"), exog_lags.values())
        )
    else:
        by_column = {name: exog_lags for name in columns if name not in fixed}
    target = frame.columns[0]
    windows = {target: _delay(_window(lags, 1, "lags", len(frame)), horizon)}
    for name in columns:
        window = _window(by_column.get(name), 0, "exog_lags", len(frame))
        if name == target:  # X holds y itself, whose present must not explain it
            own = _delay([lag for lag in window if lag], horizon)
            windows[name] = sorted({*windows[name], *own})
        elif window:
            windows[name] = _delay(window, horizon)
    return windows


def _window(lags: Any, first: int, option: str, rows: int) -> list[int]:
    if lags is None:
        return []
    if is_count(lags, rows):
        raise ValueError(f"Too few rows: {option} asks for {lags} lags of {rows} rows.")
    if is_count(lags, 0):
        return list(range(first, lags + 1))
    if np.ndim(lags) == 1 and all(is_count(lag, first) for lag in lags):
        return sorted({int(lag) for lag in lags})
    raise ValueError(
        f"{option} must be a whole number or a list of lags from {first} up, not {lags!r}."
    )


def _delay(window: list[int], horizon: int | None) -> list[int]:
    """Move the window back, if need be, until it is known ``horizon`` periods ahead."""
    shift = max(horizon - window[0], 0) if horizon and window else 0
    return [lag + shift for lag in window]


def known_names(given: Any, names: list[str], option: str) -> list[str]:
    """Return the names that an option lists, by name or by position, or refuse an unknown one."""
    found = []
    for name in [] if given is None else [given] if np.ndim(given) == 0 else given:
        if str(name) in names:
            found.append(str(name))
        elif is_count(name, 0) and name < len(names):
            found.append(names[name])
        else:
            choices = ", ".join(names[:12]) + (", ..." if len(names) > 12 else "")
            raise ValueError(f"{option} names {name!r}, which is not among: {choices or '(none)'}.")
    return found


def check_count(option: str, value: Any, least: int = 1) -> int:
    """Return a whole-number option, or refuse it."""
    return check_number(option, value, least, integer=True)


def is_count(value: Any, least: int) -> bool:
    """Tell whether the value is a whole number of at least ``least``."""
    return isinstance(value, Integral) and not isinstance(value, bool) and int(value) >= least
