"""Tables and figures of what a transfer fit did."""

from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from sparsefit.fitting.plots import axes, literal, show_any_script
from sparsefit.methods.transfer.candidates import TARGET_ONLY, Blend
from sparsefit.methods.transfer.pool import Pool

if TYPE_CHECKING:
    from matplotlib.axes import Axes

FINAL = "final"


def source_table(names: Sequence[Hashable], sources: Sequence[Pool], blend: Blend) -> pd.DataFrame:
    """Each source's size, score, rank and weight, in the order given."""
    scores = blend.scores
    columns = {
        "n": np.array([source.n[0] for source in sources]).round(6),
        "score": scores,
        "rank": 1 + np.searchsorted(np.sort(scores), scores * (1 - 1e-9)),
        "weight": blend.trust,
    }
    return pd.DataFrame(columns, pd.Index(names, name="source", tupleize_cols=False))


def error_table(names: Sequence[str], blend: Blend) -> pd.DataFrame:
    """The held-out error and weight of the target-only lasso, each candidate and the final fit."""
    rows = {TARGET_ONLY: (blend.errors[-1], 0.0)}
    rows |= dict(zip([*names, FINAL], zip(blend.errors, [*blend.theta, 1.0])))
    index = pd.Index(list(rows), name="fit")
    return pd.DataFrame(list(rows.values()), index, ["cv_error", "weight"])


def plot_sources(ax: "Axes | None", sources: pd.DataFrame, errors: pd.DataFrame) -> "Axes":
    """A bar for each source's weight, best first, under the two held-out errors."""
    ax, ranked = axes(ax), sources.sort_values("rank", kind="stable")
    positions = np.arange(len(ranked))
    ax.barh(positions, ranked["weight"])
    labels = [f"{literal(name)} ({rank})" for name, rank in ranked["rank"].items()]
    ax.set_yticks(positions, labels)
    show_any_script(ax.get_yticklabels())
    ax.yaxis.set_inverted(True)
    ax.set(xlim=(0, 1), xlabel="weight of a row, against a target row", ylabel="source (rank)")
    final, alone = errors.loc[[FINAL, TARGET_ONLY], "cv_error"]
    ax.set_title(f"cross-validated error {final:.3g}; target only {alone:.3g}")
    return ax
