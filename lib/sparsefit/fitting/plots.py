"""Figures. matplotlib is imported only when one is drawn."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from sparsefit.solver.arrays import Floats

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.legend import Legend

# Common CJK families on Linux, macOS and Windows. matplotlib's own font has no such glyphs.
CJK_FONTS = (
    "Noto Sans CJK JP",
    "Noto Sans CJK SC",
    "PingFang SC",
    "Hiragino Sans",
    "Microsoft YaHei",
)


def axes(ax: "Axes | None" = None) -> "Axes":
    """The given Axes, or those of a new figure."""
    import matplotlib.pyplot as plt

    return plt.subplots(layout="constrained")[1] if ax is None else ax


def literal(text: Any) -> str:
    """A user's text, escaped so that matplotlib does not read it as mathematics."""
    return str(text).replace("$", r"\$")


def show_any_script(texts: Iterable[Any]) -> None:
    """Let matplotlib Text objects fall back on an installed CJK font."""
    from matplotlib.font_manager import get_font_names

    installed = set(get_font_names())
    for text in texts:
        text.set_fontfamily([*text.get_fontfamily(), *(f for f in CJK_FONTS if f in installed)])


def plot_path(
    ax: "Axes | None", alphas: Floats, coefs: Floats, labels: np.ndarray, scale: str | None
) -> "Axes":
    """One line for each column of coefs. The first few are coloured and labelled."""
    from matplotlib.collections import LineCollection

    ax, order = axes(ax), np.argsort(-alphas)
    alphas, coefs = alphas[order], coefs[order]
    others = [np.column_stack((alphas, line)) for line in coefs[:, len(labels) :].T]
    ax.add_collection(LineCollection(others, colors="0.7", linewidths=0.6, zorder=1))
    named = coefs[:, : len(labels)] if len(labels) else np.zeros(len(alphas))
    lines = ax.plot(alphas, named, marker="o" if len(alphas) == 1 else "")
    _alpha_axis(ax, alphas)
    _label_coefficients(ax, "coefficient", scale)
    if len(labels):
        compact: Any = {"handlelength": 1.0, "handletextpad": 0.5, "labelspacing": 0.2}
        legend = _legend(ax, lines, labels, loc="upper left", **compact)
        _make_room(ax, legend, np.column_stack((alphas, coefs.max(axis=1))))
    return ax


def _make_room(ax: "Axes", legend: "Legend", highest: Floats) -> None:
    """Raise the top of the axes until a legend at the upper left clears the highest points."""
    to_share = ax.transAxes.inverted()
    box = legend.get_window_extent().transformed(to_share)
    x, y = (ax.transData + to_share).transform(highest).T
    peak = max(y[x < box.x1].max(initial=0.0), np.interp(box.x1 + 0.03, x, y, left=0.0))
    if (stretch := peak / max(box.y0 - 0.03, 0.3)) > 1:
        bottom, top = ax.get_ylim()
        ax.set_ylim(bottom, bottom + stretch * (top - bottom))


def plot_cv(ax: "Axes | None", results: dict[str, Floats], chosen: float, label: str) -> "Axes":
    """The held-out error, with a band of one standard error and a line at the chosen alpha."""
    ax = axes(ax)
    alphas, mean, spread = results["alpha"], results["mean_error"], results["std_error"]
    (line,) = ax.plot(alphas, mean, label="mean over folds")
    band: Any = {"color": line.get_color(), "alpha": 0.2, "linewidth": 0}
    ax.fill_between(alphas, mean - spread, mean + spread, label="one standard error", **band)
    # The room for a legend is usually straight above the least error, so the line stops short.
    ax.axvline(chosen, ymax=0.7, color="0.4", linestyle="--", label="chosen alpha")
    _alpha_axis(ax, alphas)
    ax.set_ylabel(label)
    ax.legend(fontsize="small")
    return ax


def plot_clusters(
    ax: "Axes | None",
    beta: Floats,
    clusters: list[np.ndarray],
    labels: np.ndarray,
    scale: str | None,
) -> "Axes":
    """A stem for each selected feature. Neighbouring clusters differ in colour."""
    ax = axes(ax)
    selected = np.flatnonzero(beta)
    named = len(selected) <= 30
    for rank, members in enumerate(clusters):
        positions = np.searchsorted(selected, members) if named else members
        (dots,) = ax.plot(positions, beta[members], "o", markersize=4, color=f"C{rank % 10}")
        ax.vlines(positions, 0, beta[members], color=dots.get_color(), linewidth=1)
    ax.axhline(0, color="0.5", linewidth=0.8)
    if named:
        ax.set_xticks(range(len(selected)), map(literal, labels[selected]), rotation=90)
        show_any_script(ax.get_xticklabels())
    ax.set_xlabel("selected feature" if named else "position of the feature")
    _label_coefficients(ax, "coefficient on the penalty's scale", scale)
    return ax


def plot_survival(ax: "Axes | None", curves: Any, end: float) -> "Axes":
    """A staircase from time zero to the end of follow-up, for each row of a frame."""
    ax, times = axes(ax), np.concatenate(([0.0], curves.columns, [end]))
    levels = np.vstack((np.ones(len(curves)), curves.T, curves.iloc[:, -1]))
    if len(curves) <= 10:
        _legend(ax, ax.step(times, levels, where="post"), curves.index, loc="best")
    else:
        ax.step(times, levels, where="post", color="C0", linewidth=0.6, alpha=0.3)
    ax.set(xlabel="time", ylabel="probability of survival", ylim=(0, 1.02))
    ax.set_xlim(left=0)
    return ax


def _legend(ax: "Axes", lines: Any, labels: Iterable[Any], **style: Any) -> "Legend":
    legend = ax.legend(lines, ["-"] * len(lines), fontsize="small", **style)
    # Set afterwards, because a legend may leave out labels that start with an underscore.
    for text, label in zip(legend.get_texts(), labels):
        text.set_text(literal(label))
    show_any_script(legend.get_texts())
    return legend


def _label_coefficients(ax: "Axes", label: str, scale: str | None) -> None:
    show_any_script([ax.set_ylabel(label if scale is None else f"{label}\n({literal(scale)})")])


def _alpha_axis(ax: "Axes", alphas: Floats) -> None:
    """Logarithmic, and falling to the right, the way the path is followed."""
    if alphas.min() > 0:
        ax.set_xscale("log")
    ax.autoscale_view()
    ax.xaxis.set_inverted(True)
    ax.set_xlabel("alpha")
