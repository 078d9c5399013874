"""Seasonal terms, and the test that decides whether a series clearly needs them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import special

from sparsefit.inference.controls import extended, new_directions, unexplained
from sparsefit.methods.adaptive.series.reading.dates import DAY, is_years, timestamps
from sparsefit.methods.adaptive.series.reading.history import History
from sparsefit.solver.arrays import Floats

#: Seasons are added only at this p-value, so that they almost never enter a model by chance.
CLEAR = 1e-4

#: And only for a cycle that the sample goes through so many times.
FEWEST_CYCLES = 2.5

#: Tried when the rows have no dates: quarters, weekdays, months and hours.
USUAL_PERIODS = (4, 7, 12, 24)

#: A cycle of more rows than this gets waves in place of dummies, with at most so many harmonics.
MOST_DUMMIES, MOST_HARMONICS = 96, 10

DAYS_IN = {"day": 1.0, "week": 7.0, "year": 365.2425}


@dataclass(frozen=True)
class Seasons:
    """A dummy for each season of one cycle, and sines and cosines for longer cycles."""

    period: int = 0  #: 0 for no dummies
    first: int = 1  #: the first season with a dummy: an intercept stands for season 0
    waves: tuple[tuple[str, int], ...] = ()  #: the cycle and the harmonic of each pair

    @property
    def names(self) -> list[str]:
        names = [f"s({season + 1},{self.period})" for season in range(self.first, self.period)]
        return names + [f"{f}({k},{cycle})" for cycle, k in self.waves for f in ("sin", "cos")]

    @property
    def description(self) -> str | None:
        """The seasonality in words, if there is any."""
        parts = [f"{self.period} seasons"] * bool(self.period)
        parts += [f"waves over the {cycle}" for cycle in dict(self.waves)]
        return " and ".join(parts) or None

    def matrix(self, history: History, rows: np.ndarray) -> Floats:
        """Return the terms for some rows of a history."""
        blocks, calendar = [np.empty((len(rows), 0))], history.calendar
        if self.period:
            is_dated = self.period == calendar.period
            seasons = calendar.seasons(history.index[rows]) if is_dated else rows % self.period
            blocks.append(seasons[:, None] == np.arange(self.first, self.period))
        if self.waves:
            dates = timestamps(history.index[rows]).tz_localize(None)
            days = np.asarray((dates - pd.Timestamp(2001, 1, 1)) / DAY)  # a Monday
            angles = [2 * np.pi * k * days / DAYS_IN[cycle] for cycle, k in self.waves]
            blocks += [np.c_[np.sin(angle), np.cos(angle)] for angle in angles]
        return np.hstack(blocks)


def clear_seasons(history: History, rows: np.ndarray, design: Floats, y: Floats) -> Seasons:
    """Return the seasonal terms that clearly add to a regression of y on a design."""
    known = new_directions(np.empty((len(y), 0)), design)

    def p_value(basis: Floats, seasons: Seasons) -> float:
        added, left = new_directions(basis, seasons.matrix(history, rows)), unexplained(basis, y)
        (n, q), explained = added.shape, np.sum((left @ added) ** 2)
        if not (q and left.any() and (df := n - basis.shape[1] - q) > 2):
            return 1.0
        return special.betainc(df / 2, q / 2, max(1 - explained / (left @ left), 0))

    def best(basis: Floats, options: list[Seasons], default: Seasons) -> Seasons:
        p_values = [p_value(basis, option) for option in options]
        return options[np.argmin(p_values)] if min(p_values, default=1) < CLEAR else default

    found = best(known, [Seasons(period) for period in _periods(history)], Seasons())
    for cycle, length in _long_cycles(history):
        while True:  # Harmonics are added for as long as some further ones are clear.
            have = sum(name == cycle for name, _ in found.waves)
            more = [(cycle, k + 1) for k in range(have, min(MOST_HARMONICS, int(length / 2)))]
            options = [
                replace(found, waves=(*found.waves, *more[: k + 1])) for k in range(len(more))
            ]
            last, found = found, best(extended(known, found.matrix(history, rows)), options, found)
            if found is last:
                break
    return found


def _periods(history: History) -> list[int]:
    calendar = history.calendar
    is_undated = calendar.unit == "label" and not is_years(history.index)
    periods = USUAL_PERIODS if is_undated else [calendar.period or 0]
    return [m for m in periods if 1 < m <= min(history.origin / FEWEST_CYCLES, MOST_DUMMIES)]


def _long_cycles(history: History) -> Iterator[tuple[str, float]]:
    """Yield the cycles that are longer than the dummies', with their lengths in rows."""
    calendar = history.calendar
    for cycle, days in DAYS_IN.items() if calendar.unit in ("day", "working day") else []:
        length = days / calendar.step * np.mean(calendar.weekmask)
        has_dummies = round(length) == calendar.period and length <= MOST_DUMMIES
        if 2 < length <= history.origin / FEWEST_CYCLES and not has_dummies:
            yield cycle, length
