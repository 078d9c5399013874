"""Measure a selector's false discovery rate and power on the user's own design."""

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.stats import rankdata
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.validation import has_fit_parameter

from sparsefit.data.missing import check_values
from sparsefit.data.rows import read_groups
from sparsefit.data.schema import read_table
from sparsefit.fitting.plots import axes, literal, show_any_script
from sparsefit.methods.slope.selector import SlopeSelector
from sparsefit.options import check_number
from sparsefit.studies.monte_carlo import MonteCarloResult, monte_carlo

if TYPE_CHECKING:
    from matplotlib.axes import Axes

LOGISTIC_SCALE = np.sqrt(3) / np.pi  # That of the logistic distribution with variance 1.


@dataclass(frozen=True, repr=False, eq=False)
class PlantedSignalResult(MonteCarloResult):
    """What a selector found in each draw of `planted_signal_check`.

    ``result["fdp"]``, ``result["power"]`` and ``result["n_selected"]`` hold one number per draw,
    for the features selected alone. ``"group_fdp"``, ``"group_power"``, ``"sharp_power"`` and
    ``"n_groups"`` do so for the groups, as `score_groups` defines them. For a selector that makes
    no groups, each of its features is one.

    Attributes
    ----------
    q : float or None
        The selector's own ``q``, if it has one.
    fdr, power, group_fdr, group_power, sharp_power : float
        Means over the draws. Their standard errors are ``std_err("fdp")``, ``std_err("power")``
        and so on. Power is NaN if no signal was planted.

    Examples
    --------
    >>> import numpy as np
    >>> from sparsefit.studies.planted import PlantedSignalResult
    >>> draws = {"fdp": np.array([0.0, 0.2]), "power": np.array([1.0, 0.8])}
    >>> result = PlantedSignalResult(draws, q=0.1)
    >>> result.fdr, result.power
    (0.1, 0.9)
    """

    q: float | None = None

    @property
    def fdr(self) -> float:
        """The mean share of selected features that were not planted."""
        return float(self.mean("fdp"))

    @property
    def power(self) -> float:
        """The mean share of planted features that were selected."""
        return float(self.mean("power"))

    @property
    def group_fdr(self) -> float:
        """The mean share of groups that hold no planted feature."""
        return float(self.mean("group_fdp"))

    @property
    def group_power(self) -> float:
        """The mean number of true groups, over that of planted features."""
        return float(self.mean("group_power"))

    @property
    def sharp_power(self) -> float:
        """The same, with each true group counted as 1 over its size."""
        return float(self.mean("sharp_power"))

    def plot(
        self, ax: "Axes | None" = None, label: str = "mean", *, grouped: bool = False
    ) -> "Axes":
        """Plot each draw's power against its false discovery proportion, and their means.

        A dot's area counts the draws that fell on it. The bars span two standard errors either
        way. Draw several results on one ``ax``, with a ``label`` each, to compare selectors.
        With ``grouped``, the scores are those of the groups.
        """
        ax, (fdp, power) = axes(ax), ("group_fdp", "group_power") if grouped else ("fdp", "power")
        points = np.column_stack([self[fdp], np.nan_to_num(self[power])])
        spots, counts = np.unique(points, axis=0, return_counts=True)
        earlier = len(ax.containers)
        ax.scatter(spots[:, 0], spots[:, 1], 12 * counts, f"C{earlier}", alpha=0.3, linewidths=0)
        errors = 2 * np.nan_to_num([self.std_err(fdp), self.std_err(power)])
        mean = ax.errorbar(
            points[:, 0].mean(),
            points[:, 1].mean(),
            xerr=errors[0],
            yerr=errors[1],
            marker="DsP^v"[earlier % 5],
            markersize=7,
            color=f"C{earlier}",
            markeredgecolor="black",
        )
        mean.set_label(f" {literal(label)}")  # a legend would skip a label that starts with "_"
        target = f" q = {self.q}"
        if self.q is not None and target not in ax.get_legend_handles_labels()[1]:
            ax.axvline(self.q, color="black", linestyle="--", linewidth=1, label=target)
        ax.set(xlim=(-0.05, 1.05), ylim=(-0.05, 1.05))
        ax.set(xlabel="false discovery proportion", ylabel="share of planted signals found")
        show_any_script(ax.legend().get_texts())
        return ax


def planted_signal_check(
    X: Any,
    selector: Any = None,
    *,
    n_signals: int | None = None,
    strength: float = 2.0,
    noise_df: float | None = None,
    background: float = 0.0,
    groups: Any = None,
    cluster_share: float = 0.5,
    case_share: float | None = None,
    n_draws: int = 200,
    random_state: int | np.random.Generator | None = 0,
    n_jobs: int | None = None,
    progress: bool | str = "auto",
) -> PlantedSignalResult:
    """Measure a selector's false discovery rate and power on your own features.

    Each draw picks some columns of `X` at random, builds a response from them and from noise of
    variance 1, runs the selector, and counts its mistakes. The correlations are real and the
    truth is known. The response is additive by construction, so the check says nothing
    about whether yours is. The result is a :class:`PlantedSignalResult`.

    Parameters
    ----------
    X : array-like, DataFrame or sparse matrix of shape (n, p)
        The selector receives it as given.
    selector : estimator or callable, optional
        A scikit-learn selector (with ``get_support``), an estimator with a sparse ``coef_``, a
        Pipeline that keeps the columns in place and ends in either, or a function of ``(X, y)``
        that returns a boolean mask, column positions, or a list of disjoint groups of positions.
        An estimator's ``discoveries_`` are scored as groups, and its ``unpenalized`` columns are
        neither planted nor counted. The default is ``SlopeSelector()``.
    n_signals : int, optional
        Columns planted in each draw; 0 tests the selector on pure noise. The default is 10, or a
        quarter of the columns if that is fewer.
    strength : float, default=2.0
        Each planted column, standardised, has the coefficient ``±strength * sqrt(2 log p / n)``.
        At 1, a signal is about as strong as the largest of p chance correlations.
    noise_df : float, optional
        Draw the noise from Student's t with these degrees of freedom (above 2), not the normal.
    background : float, default=0.0
        The share of the noise that comes from tiny effects of all the columns, so that rows which
        resemble each other, such as relatives, share it. Those effects do not count as signals.
    groups : array of shape (n,), optional
        Labels of clusters of rows. They are passed on if the estimator's ``fit`` takes them.
    cluster_share : float, default=0.5
        With `groups`, the share of the noise that is common to a cluster.
    case_share : float, optional
        Make the outcome 1 in this share of the rows and 0 in the others, by a logistic model. The
        coefficients are log odds, divided by ``sqrt(case_share * (1 - case_share))`` so that a
        weak signal is as easy to find as in a numeric outcome.
    n_draws : int, default=200
        With 200, the false discovery rate has a standard error of about 0.01, and at most 0.035.
    random_state, n_jobs, progress
        As in :func:`monte_carlo`. One seed gives every selector the same responses.

    Examples
    --------
    >>> import numpy as np, sparsefit as sf
    >>> X = np.random.default_rng(0).standard_normal((200, 50))
    >>> result = sf.planted_signal_check(X, sf.SlopeSelector(q=0.1), n_draws=40)
    >>> result.fdr < 0.15, result.power > 0.95
    (True, True)
    """
    selector = SlopeSelector() if selector is None else selector
    if isinstance(selector, type) or not (hasattr(selector, "fit") or callable(selector)):
        raise ValueError(
            "selector must be an estimator, such as SlopeSelector(), or a function of (X, y), "
            f"not {selector!r}."
        )
    last = _last_step(selector)
    stored, schema = read_table(X)
    matrix = check_values(stored, schema.names).columns()
    covariates = getattr(last, "unpenalized", None)
    counted = ~schema.select("unpenalized", covariates)
    spread = matrix.max(axis=0) - matrix.min(axis=0)
    candidates = np.flatnonzero(counted & (_dense(spread).ravel() > 0))
    if n_signals is None:
        n_signals = min(10, -(-len(candidates) // 4))
    if not candidates.size:
        raise ValueError("X has nowhere to plant a signal: each column is constant or unpenalized.")
    check_number("n_signals", n_signals, 0, len(candidates), integer=True)
    check_number("strength", strength, 0, strict=True)
    check_number("n_draws", n_draws, 1, integer=True)
    groups = read_groups(groups, X, n := matrix.shape[0])
    check_number("cluster_share", cluster_share, 0, 1)
    _check_noise(n, noise_df, background, 0 if groups is None else cluster_share, case_share)
    plant = partial(
        plant_signals, matrix, n_signals, strength, noise_df=noise_df, among=candidates,
        background=background, groups=groups, cluster_share=cluster_share, case_share=case_share,
    )  # fmt: skip
    draw = partial(_draw, plant, partial(_selection, selector, X, groups), counted, schema.owners)
    result = monte_carlo(draw, n_draws, random_state=random_state, n_jobs=n_jobs, progress=progress)
    return PlantedSignalResult(result.draws, getattr(last, "q", None))


def plant_signals(
    X: Any,
    n_signals: int,
    strength: float,
    rng: np.random.Generator,
    noise_df: float | None = None,
    among: np.ndarray | None = None,
    *,
    background: float = 0.0,
    groups: Any = None,
    cluster_share: float = 0.5,
    case_share: float | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Return one response of `planted_signal_check`, and the mask of the columns planted in it.

    They are drawn from the positions in ``among``, or from all the columns of the array `X`.
    ``rng`` is a NumPy ``Generator``, and the other arguments are those of that function.

    Examples
    --------
    >>> import numpy as np
    >>> from sparsefit.studies.planted import plant_signals
    >>> rng = np.random.default_rng(0)
    >>> y, planted = plant_signals(rng.standard_normal((30, 8)), 2, 1.5, rng, case_share=0.2)
    >>> y.shape, int(y.sum()), int(planted.sum())
    ((30,), 6, 2)
    """
    n, p = X.shape
    among = np.arange(p) if among is None else among
    planted = rng.choice(among, n_signals, replace=False)
    size = strength * np.sqrt(2 * np.log(max(len(among), 2)) / n)
    columns = _dense(X[:, planted])
    columns = (columns - columns.mean(axis=0)) / columns.std(axis=0)
    signal = columns @ rng.choice([-size, size], n_signals)
    if noise_df is not None:
        noise = rng.standard_t(noise_df, n) * np.sqrt(1 - 2 / noise_df)
    elif case_share is not None:
        noise = rng.logistic(0, LOGISTIC_SCALE, n)
    else:
        noise = rng.standard_normal(n)
    noise *= np.sqrt(1 - background - (0 if groups is None else cluster_share))
    if background:
        effects = np.zeros(p)
        effects[among] = rng.standard_normal(len(among))
        dense = X @ (effects / StandardScaler(with_mean=False).fit(X).scale_)
        noise += np.sqrt(background) * (dense - dense.mean()) / dense.std()
    if groups is not None:
        codes, labels = pd.factorize(np.asarray(groups))
        noise += np.sqrt(cluster_share) * rng.standard_normal(len(labels))[codes]
    mask = np.isin(np.arange(p), planted)
    if case_share is None:
        return signal + noise, mask
    liability = signal * LOGISTIC_SCALE / np.sqrt(case_share * (1 - case_share)) + noise
    return (rankdata(-liability) <= round(case_share * n)).astype(float), mask


def score_selection(selected: np.ndarray, planted: np.ndarray) -> dict[str, float]:
    """Return the false discovery proportion, the power and the size of a selection.

    ``selected`` and ``planted`` are boolean masks of the columns.

    Examples
    --------
    >>> import numpy as np
    >>> from sparsefit.studies.planted import score_selection
    >>> score_selection(np.array([True, True, False]), np.array([True, False, False]))
    {'fdp': 0.5, 'power': 1.0, 'n_selected': 2}
    """
    size, found = int(selected.sum()), int((selected & planted).sum())
    power = found / int(planted.sum()) if planted.any() else np.nan
    return {"fdp": (size - found) / max(size, 1), "power": power, "n_selected": size}


def score_groups(discoveries: list[np.ndarray], planted: np.ndarray) -> dict[str, float]:
    """Score disjoint groups of column positions. A group is true if it holds a planted column.

    ``discoveries`` lists the groups, and ``planted`` is a boolean mask of the columns. Power is the
    number of true groups over that of signals, so a group with two signals finds one. Sharp power
    counts each true group as 1 over its size.

    Examples
    --------
    >>> import numpy as np
    >>> from sparsefit.studies.planted import score_groups
    >>> score_groups([np.array([0, 1]), np.array([2])], np.array([True, False, False]))
    {'group_fdp': 0.5, 'group_power': 1.0, 'sharp_power': 0.5, 'n_groups': 2}
    """
    sizes = [len(group) for group in discoveries if planted[group].any()]
    n_signals = int(planted.sum()) or np.nan
    return {
        "group_fdp": (len(discoveries) - len(sizes)) / max(len(discoveries), 1),
        "group_power": len(sizes) / n_signals,
        "sharp_power": sum(1 / size for size in sizes) / n_signals,
        "n_groups": len(discoveries),
    }


def _draw(
    plant: Any, select: Any, counted: np.ndarray, owners: np.ndarray, rng: np.random.Generator
) -> dict:
    """A signal is planted in a term, such as a level of a category, and is scored by its column."""
    (y, planted), p = plant(rng), owners[-1] + 1
    alone, groups = select(y)
    if np.shape(alone) == owners.shape and np.asarray(alone).dtype == bool:
        alone = np.bincount(owners, alone) > 0
    planted, counted = (np.bincount(owners, terms) > 0 for terms in (planted, counted))
    mask = _as_mask(alone, p) & counted
    if groups is None:
        groups = np.flatnonzero(mask)[:, None]
    elif p < len(owners):  # Several levels may each be a discovery.
        groups = list(map(np.array, {tuple(sorted(group)) for group in groups}))
    else:
        _as_mask([j for group in groups for j in group], p)  # No column may be in two groups.
    return score_selection(mask, planted) | score_groups(list(groups), planted)


def _selection(selector: Any, X: Any, clusters: Any, y: np.ndarray) -> tuple[Any, Any]:
    """The features selected alone, and the groups if the selector makes any."""
    if not hasattr(selector, "fit"):
        chosen = selector(X, y)
        if not (isinstance(chosen, list | tuple) and chosen and np.ndim(chosen[0])):
            return chosen, None
        return [group[0] for group in chosen if len(group) == 1], list(map(np.asarray, chosen))
    options = {}
    if clusters is not None and has_fit_parameter(_last_step(selector), "groups"):
        step = f"{selector.steps[-1][0]}__" if isinstance(selector, Pipeline) else ""
        options[f"{step}groups"] = clusters
    last = _last_step(clone(selector, safe=False).fit(X, y, **options))
    if hasattr(last, "get_support"):
        return last.get_support(), getattr(last, "discoveries_", None)
    if hasattr(last, "coef_"):
        return np.ravel(last.coef_) != 0, None
    raise ValueError(f"{type(last).__name__} selects nothing: it has no get_support and no coef_.")


def _check_noise(
    n: int, noise_df: float | None, background: float, shared: float, case_share: float | None
) -> None:
    if noise_df is not None:
        check_number("noise_df", noise_df, 2, strict=True)
    if check_number("background", background, 0, 1) + shared >= 1:
        raise ValueError(
            f"background={background:g} and a cluster_share of {shared:g} leave the rows no noise "
            "of their own. Their sum must be below 1."
        )
    if case_share is not None:
        cases = round(check_number("case_share", case_share, 0, 1, strict=True) * n)
        if not 0 < cases < n:
            raise ValueError(f"case_share={case_share:g} gives {cases} cases in {n} rows.")


def _last_step(selector: Any) -> Any:
    return selector[-1] if isinstance(selector, Pipeline) else selector


def _as_mask(selection: Any, p: int) -> np.ndarray:
    chosen = np.asarray(selection)
    if chosen.dtype == bool and chosen.shape == (p,):
        return chosen
    if chosen.ndim == 1 and (chosen.dtype.kind in "iu" or not chosen.size):
        mask = np.isin(np.arange(p), chosen)
        if mask.sum() == len(chosen):
            return mask
    raise ValueError(
        f"The selector must return a boolean mask of the {p} columns, or distinct positions below "
        f"{p}, but it returned {chosen.dtype} values of shape {chosen.shape}."
    )


def _dense(X: Any) -> np.ndarray:
    return X.toarray() if sparse.issparse(X) else X
