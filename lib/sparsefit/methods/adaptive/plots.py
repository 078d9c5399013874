"""Pictures of intervals and of forecasts."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from sparsefit.fitting.plots import axes, literal, show_any_script
from sparsefit.methods.adaptive.series.dates import timestamps

if TYPE_CHECKING:
    from matplotlib.axes import Axes

#: More labelled rows than this cannot be read on one page.
MAX_ROWS = 40


def plot_intervals(table: pd.DataFrame, ax: "Axes | None") -> "Axes":
    """Draw a summary's intervals beside the sparse estimates, one row for each term."""
    total, level = len(table), table.attrs["level"]
    if total > MAX_ROWS:
        order = np.lexsort([table["p_value"].fillna(2), ~table["selected"]])
        table = table.iloc[np.sort(order[:MAX_ROWS])]
    if ax is None:
        ax = axes(None)
        ax.figure.set(figheight=max(3, 1.2 + 0.2 * len(table)))
    rows = np.arange(len(table))
    ax.axvline(0, color="grey", linewidth=0.8)
    ax.hlines(
        rows, table["ci_low"], table["ci_high"], color="C0", label=f"{100 * level:g}% interval"
    )
    ax.plot(table["estimate"], rows, "|", color="C0")
    kept = table["selected"].to_numpy()
    ax.plot(table["coef"][kept], rows[kept], "o", color="C1", label="selected")
    ax.plot(table["coef"][~kept], rows[~kept], "o", color="grey", fillstyle="none", label="dropped")
    missing = np.where(table["method"] == "not identified", " (not identified)", "")
    ax.set_yticks(rows, [literal(term) + note for term, note in zip(table.index, missing)])
    shown = "term" if total <= MAX_ROWS else f"the {MAX_ROWS} strongest of {total} terms"
    ax.set(xlabel="coefficient", ylabel=shown, ylim=(len(table) - 0.5, -0.5))
    show_any_script(ax.get_yticklabels())
    ax.legend()
    return ax


def plot_forecasts(actual: pd.Series, forecasts: pd.DataFrame, ax: "Axes | None") -> "Axes":
    """Draw forecasts with their band, any benchmark, and the observed series."""
    ax, dates = axes(ax), timestamps(forecasts.index)
    low, high = forecasts["ci_low"], forecasts["ci_high"]
    label = f"{100 * forecasts.attrs['level']:g}% interval"
    ax.plot(timestamps(actual.index), actual, color="grey", label="observed")
    if len(forecasts) > 1:
        ax.fill_between(dates, low, high, color="C0", alpha=0.2, linewidth=0, label=label)
    else:
        ax.vlines(dates, low, high, color="C0", alpha=0.4, label=label)
    ax.plot(dates, forecasts["forecast"], ".-", color="C0", markersize=4, label="forecast")
    if "benchmark" in forecasts:
        ax.plot(dates, forecasts["benchmark"], "--", color="C1", label="autoregression")
    ax.set(xlabel="date", ylabel=literal(actual.name))
    show_any_script([ax.yaxis.label])
    ax.legend()
    return ax
