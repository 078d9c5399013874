"""Pictures of forecasts and impulse responses."""

from typing import TYPE_CHECKING

import pandas as pd

from sparsefit.fitting.plots import axes, literal, show_any_script
from sparsefit.methods.adaptive.series.reading.dates import is_dated, timestamps

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def plot_forecasts(actual: pd.Series, forecasts: pd.DataFrame, ax: "Axes | None") -> "Axes":
    """Draw forecasts with their band, any benchmark, and the observed series."""
    ax, dates = axes(ax), timestamps(forecasts.index)
    low, high = forecasts["ci_low"], forecasts["ci_high"]
    label = f"{100 * forecasts.attrs['level']:g}% interval"
    if len(actual):
        ax.plot(timestamps(actual.index), actual, color="grey", label="observed")
    if len(forecasts) > 1:
        ax.fill_between(dates, low, high, color="C0", alpha=0.2, linewidth=0, label=label)
    else:
        ax.vlines(dates, low, high, color="C0", alpha=0.4, label=label)
    ax.plot(dates, forecasts["forecast"], ".-", color="C0", markersize=4, label="forecast")
    if "benchmark" in forecasts:
        ax.plot(dates, forecasts["benchmark"], "--", color="C1", label="autoregression")
    if is_dated(dates):
        from matplotlib.dates import ConciseDateFormatter

        ax.xaxis.set_major_formatter(ConciseDateFormatter(ax.xaxis.get_major_locator(), dates.tz))
    ax.set(xlabel="date", ylabel=literal(actual.name))
    show_any_script([ax.yaxis.label])
    ax.legend()
    return ax


def plot_response(
    table: pd.DataFrame, target: str, shock: str, cumulative: bool, ax: "Axes | None"
) -> "Axes":
    """Draw an impulse response with its band, against the periods since the impulse."""
    ax, label = axes(ax), f"{100 * table.attrs['level']:g}% band"
    ax.axhline(0, color="grey", linewidth=0.8)
    low, high = table["ci_low"], table["ci_high"]
    ax.fill_between(table.index, low, high, color="C0", alpha=0.2, linewidth=0, label=label)
    ax.plot(table.index, table["estimate"], ".-", color="C0", label="estimate")
    ax.locator_params(axis="x", integer=True)
    kind = "cumulative response" if cumulative else "response"
    ax.set(
        xlabel=f"periods after a unit of {literal(shock)}", ylabel=f"{kind} of {literal(target)}"
    )
    show_any_script([ax.xaxis.label, ax.yaxis.label])
    ax.legend()
    return ax
