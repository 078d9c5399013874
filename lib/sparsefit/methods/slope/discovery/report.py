"""The selector's table and its figure."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from sparsefit.fitting.plots import axes, literal, show_any_script
from sparsefit.methods.slope.discovery.evidence import Discovery, Evidence
from sparsefit.solver.arrays import Floats, Mask

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_RIVALS = 10  # A longer list would not fit in a table,
MOST_NAMES = 12  # and more names would hide the figure.


def tabulate(
    evidence: Evidence, found: list[Discovery], proposed: Mask, support: Mask, labels: np.ndarray
) -> pd.DataFrame:
    """A row for each proposed feature: the leads, the other members, and then the rest."""
    number = {j: i for i, (group, _) in enumerate(found) for j in group.tolist()}
    leads = {int(group[0]): (labels[group].tolist(), chance) for group, chance in found}
    rest = sorted(set(np.flatnonzero(proposed).tolist()) - number.keys(), key=evidence.rank)
    rows = [*leads, *(j for j in number if j not in leads), *rest]
    rivals = {}
    for locus in evidence.loci:
        features = evidence.features(locus.columns)
        features = features[proposed[features]]
        for j in features[~support[features]].tolist():
            rivals[j] = labels[features[features != j][:MOST_RIVALS]].tolist()
    members, chances = ([leads.get(j, ([], np.nan))[part] for j in rows] for part in (0, 1))
    columns = {
        "discovery": pd.array([number.get(j) for j in rows], dtype="Int64"),
        "lead": np.arange(len(rows)) < len(leads),
        "members": np.fromiter(members, dtype=object),
        "probability": np.array(chances, float),
        "inclusion": evidence.inclusion[rows],
        "estimate": evidence.estimates[rows],
        "statistic": evidence.statistics[rows],
        "p_value": evidence.pvalues[rows],
        "confirmed": support[rows],
        "rivals": np.fromiter((rivals.get(j, []) for j in rows), dtype=object),
    }
    return pd.DataFrame(columns, index=pd.Index(labels[rows], name="feature"))


def plot_discoveries(
    ax: "Axes | None",
    positions: Floats,
    inclusion: Floats,
    found: list[Discovery],
    labels: np.ndarray,
) -> "Axes":
    """A dot for each feature. A discovery is a bar over its members, at its own probability."""
    ax = axes(ax)
    ax.plot(positions, inclusion, ".", color="0.6", markersize=3)
    names, turns = [], np.argsort(np.argsort([positions[group[0]] for group, _ in found]))
    for rank, (group, chance) in enumerate(found):
        x, height, color = positions[group], np.nan_to_num(chance, nan=1.0), f"C{turns[rank] % 6}"
        ax.plot(x, np.nan_to_num(inclusion[group], nan=1.0), "o", color=color, markersize=4)
        ax.plot([x.min(), x.max()], [height] * 2, color=color, marker="_", markersize=9)
        ax.vlines(x[0], 0, height, color=color, linewidth=0.6)
        if rank < MOST_NAMES:
            more = f" +{len(group) - 1}" * (len(group) > 1)
            names.append((x[0], literal(labels[group[0]]) + more, color))
    _name_leads(ax, sorted(names))
    ax.set(ylim=(-0.03, 1.05), ylabel="probability of an effect")
    return ax


def _name_leads(ax: "Axes", names: list[tuple[float, str, str]]) -> None:
    """Write the names above the axes, pushed apart where leads are close, with a line to each."""
    low, high = ax.get_xlim()
    gaps = np.arange(len(names)) / (2.5 * MOST_NAMES)
    wanted = (np.array([name[0] for name in names]) - low) / (high - low)
    places = np.minimum(np.maximum.accumulate(wanted - gaps), 1 - gaps.max(initial=0)) + gaps
    for place, (x, name, color) in zip(places, names):
        line = {"arrowstyle": "-", "color": color, "linewidth": 0.6, "relpos": (0.5, 0.0)}
        text = ax.annotate(
            name, (x, 1.0), (place, 1.06), ("data", "axes fraction"), "axes fraction", line,
            color=color, rotation=90, ha="center", va="bottom", fontsize="small",
        )  # fmt: skip
        show_any_script([text])
