"""Pictures of forecasts."""

from typing import TYPE_CHECKING

import pandas as pd

from sparsefit.fitting.plots import axes, literal, show_any_script
from sparsefit.methods.adaptive.series.dates import timestamps

if TYPE_CHECKING:
    from matplotlib.axes import Axes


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
