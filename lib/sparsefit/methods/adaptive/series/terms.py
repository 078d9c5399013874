"""The terms of an ARDL equation: which lags of which series, a trend and seasonal dummies."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from sparsefit.methods.adaptive.series.history import History, complete_history, join_series
from sparsefit.options import check_number, check_option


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


def read_terms(
    X: Any, y: Any, lags: Any, exog_lags: Any, horizon: Any, fixed: Any, trend: str, seasonal: Any
) -> tuple[History, Terms]:
    """Return the history of the series in use, and its terms, named as statsmodels names them."""
    check_option("trend", trend, ("c", "ct", "n"))
    horizon = 0 if horizon is None else check_number("horizon", horizon, 1, integer=True)
    frame, columns = join_series(X, y)
    target, fixed = frame.columns[0], known_names(fixed, columns, "fixed")
    if target in fixed:
        raise ValueError(f"fixed names {target!r}, which is y itself.")
    if not isinstance(exog_lags, Mapping):
        exog_lags = {name: exog_lags for name in columns if name not in fixed}
    windows = _lag_windows(frame, columns, lags, exog_lags, horizon)
    history = complete_history(frame, [*windows, *fixed], columns)

    lagged = [(name, lag) for name, window in windows.items() for lag in window]
    read = lagged + [(name, 0) for name in fixed]
    period = _period(seasonal, history.calendar.period)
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
    return history, Terms(names, series, lags, len(lagged), trend == "ct", seasons, period)


def _period(seasonal: Any, of_calendar: int | None) -> int:
    if not isinstance(seasonal, bool | np.bool_):
        return check_number("seasonal, if not True or False,", seasonal, 2, integer=True)
    if seasonal and of_calendar is None:
        raise ValueError("This index shows no seasons. Give their number, as in seasonal=4.")
    return of_calendar or 1


def _lag_windows(
    frame: pd.DataFrame, columns: list[str], lags: Any, exog_lags: Mapping, horizon: int
) -> dict[str, list[int]]:
    """Return the lags of the target, then those of each column that has any."""
    by_column = dict(zip(known_names(list(exog_lags), columns, "exog_lags"), exog_lags.values()))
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
    if _is_count(lags, rows):
        raise ValueError(f"Too few rows: {option} asks for {lags} lags of {rows} rows.")
    if _is_count(lags, 0):
        return list(range(first, lags + 1))
    if np.ndim(lags) == 1 and all(_is_count(lag, first) for lag in lags):
        return sorted({int(lag) for lag in lags})
    raise ValueError(
        f"{option} must be a whole number or a list of lags from {first} up, not {lags!r}."
    )


def _delay(window: list[int], horizon: int) -> list[int]:
    """Move the window back, if need be, until it is known ``horizon`` periods ahead."""
    return [lag + max(horizon - window[0], 0) for lag in window]


def known_names(given: Any, names: list[str], option: str) -> list[str]:
    """Return the names that an option lists, by name or by position, or refuse an unknown one."""
    found, known = [], set(names)
    for name in [] if given is None else [given] if np.ndim(given) == 0 else given:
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
