"""The picture of a table of intervals."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from sparsefit.fitting.plots import axes, literal, show_any_script
from sparsefit.inference.tables import UNKNOWN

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
    rows, is_ratio = np.arange(len(table)), table.attrs.get("exponentiated", False)
    ax.set_xscale("log" if is_ratio else "linear")
    ax.axvline(int(is_ratio), color="grey", linewidth=0.8)
    # An open end is drawn as far as anything reaches, with an arrowhead.
    values = table[["ci_low", "ci_high", "coef"]].to_numpy()
    is_open = np.isinf(values) | (is_ratio & (values == 0))
    reach = np.append(values[~is_open & ~np.isnan(values)], int(is_ratio))
    low, high = values[:, :2].clip(reach.min(), reach.max()).T
    ax.hlines(rows, low, high, color="C0", label=f"{100 * level:g}% interval")
    for ends, marked, arrow in zip((low, high), is_open.T, "<>"):
        ax.plot(ends[marked], rows[marked], arrow, color="C0")
    ax.plot(table["estimate"], rows, "|", color="C0")
    kept = table["selected"].to_numpy()
    ax.plot(table["coef"][kept], rows[kept], "o", color="C1", label="selected")
    ax.plot(table["coef"][~kept], rows[~kept], "o", color="grey", fillstyle="none", label="dropped")
    missing = np.where(table["method"] == UNKNOWN, f" ({UNKNOWN})", "")
    ax.set_yticks(rows, [literal(term) + note for term, note in zip(table.index, missing)])
    shown = "term" if total <= MAX_ROWS else f"the {MAX_ROWS} strongest of {total} terms"
    scale = literal(table.attrs.get("scale", "coefficient"))
    ax.set(xlabel=scale, ylabel=shown, ylim=(len(table) - 0.5, -0.5))
    show_any_script([*ax.get_yticklabels(), ax.xaxis.label])
    ax.legend()
    return ax
