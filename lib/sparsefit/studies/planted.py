"""Measure a selector's false discovery rate and power on the user's own design."""

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from sparsefit.data.schema import Schema
from sparsefit.data.tables import check_matrix
from sparsefit.fitting.plots import axes, literal, show_any_script
from sparsefit.methods.slope.selector import SlopeSelector
from sparsefit.options import check_number
from sparsefit.studies.monte_carlo import MonteCarloResult, monte_carlo

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, repr=False, eq=False)
class PlantedSignalResult(MonteCarloResult):
    """What a selector found in each draw of `planted_signal_check`.

    ``result["fdp"]``, ``result["power"]`` and ``result["n_selected"]`` hold one number per draw.

    Attributes
    ----------
    q : float or None
        The selector's own ``q``, if it has one.
    fdr, power : float
        Means over the draws. Their standard errors are ``std_err("fdp")`` and
        ``std_err("power")``. Power is NaN if no signal was planted.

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

    def plot(self, ax: "Axes | None" = None, label: str = "mean") -> "Axes":
        """Plot each draw's power against its false discovery proportion, and their means.

        A dot's area counts the draws that fell on it. The bars span two standard errors either
        way. Draw several results on one ``ax``, with a ``label`` each, to compare selectors.
        """
        ax = axes(ax)
        points = np.column_stack([self["fdp"], np.nan_to_num(self["power"])])
        spots, counts = np.unique(points, axis=0, return_counts=True)
        earlier = len(ax.containers)
        ax.scatter(spots[:, 0], spots[:, 1], 12 * counts, f"C{earlier}", alpha=0.3, linewidths=0)
        errors = 2 * np.nan_to_num([self.std_err("fdp"), self.std_err("power")])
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
    n_draws: int = 200,
    random_state: int | np.random.Generator | None = 0,
    n_jobs: int | None = None,
    progress: bool | str = "auto",
) -> PlantedSignalResult:
    """Measure a selector's false discovery rate and power on your own features.

    Each draw picks some columns of `X` at random, builds a response from them and from noise of
    variance 1, runs the selector, and counts its mistakes. The correlations are real and the
    truth is known. The response is linear and sparse by construction, so the check says nothing
    about whether yours is. The result is a :class:`PlantedSignalResult`.

    Parameters
    ----------
    X : array-like, DataFrame or sparse matrix of shape (n, p)
        The selector receives it as given.
    selector : estimator or callable, default=SlopeSelector()
        A scikit-learn selector (with ``get_support``), an estimator with a sparse ``coef_``, a
        Pipeline that keeps the columns in place and ends in either, or a function of ``(X, y)``
        that returns a boolean mask or column positions. An estimator's ``unpenalized`` columns
        are neither planted nor counted.
    n_signals : int, optional
        Columns planted in each draw; 0 tests the selector on pure noise. The default is 10, or a
        quarter of the columns if that is fewer.
    strength : float, default=2.0
        Each planted column, standardised, has the coefficient ``±strength * sqrt(2 log p / n)``.
        At 1, a signal is about as strong as the largest of p chance correlations.
    noise_df : float, optional
        Draw the noise from Student's t with these degrees of freedom (above 2), not the normal.
    n_draws : int, default=200
        The false discovery rate then has a standard error of about 0.01, and at most 0.035.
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
    matrix, names = check_matrix(X)
    covariates = getattr(last, "unpenalized", None)
    counted = ~Schema(names, matrix.shape[1]).select("unpenalized", covariates)
    spread = matrix.max(axis=0) - matrix.min(axis=0)
    candidates = np.flatnonzero(counted & (_dense(spread).ravel() > 0))
    if n_signals is None:
        n_signals = min(10, -(-len(candidates) // 4))
    if not candidates.size:
        raise ValueError("X has nowhere to plant a signal: each column is constant or unpenalized.")
    check_number("n_signals", n_signals, 0, len(candidates), integer=True)
    check_number("strength", strength, 0, strict=True)
    check_number("n_draws", n_draws, 1, integer=True)
    if noise_df is not None:
        check_number("noise_df", noise_df, 2, strict=True)
    plant = partial(plant_signals, matrix, n_signals, strength, noise_df=noise_df, among=candidates)
    draw = partial(_draw, plant, partial(_selection, selector, X), counted)
    result = monte_carlo(draw, n_draws, random_state=random_state, n_jobs=n_jobs, progress=progress)
    return PlantedSignalResult(result.draws, getattr(last, "q", None))


def plant_signals(
    X: Any,
    n_signals: int,
    strength: float,
    rng: np.random.Generator,
    noise_df: float | None = None,
    among: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Return one response of `planted_signal_check`, and the mask of the columns planted in it.

    They are drawn from the positions in ``among``, or from all the columns of the array `X`.

    Examples
    --------
    >>> import numpy as np
    >>> from sparsefit.studies.planted import plant_signals
    >>> rng = np.random.default_rng(0)
    >>> y, planted = plant_signals(rng.standard_normal((30, 8)), 2, 1.5, rng)
    >>> y.shape, int(planted.sum())
    ((30,), 2)
    """
    n, p = X.shape
    among = np.arange(p) if among is None else among
    planted = rng.choice(among, n_signals, replace=False)
    size = strength * np.sqrt(2 * np.log(max(len(among), 2)) / n)
    columns = _dense(X[:, planted])
    columns = (columns - columns.mean(axis=0)) / columns.std(axis=0)
    signal = columns @ rng.choice([-size, size], n_signals)
    if noise_df is None:
        noise = rng.standard_normal(n)
    else:
        noise = rng.standard_t(noise_df, n) * np.sqrt(1 - 2 / noise_df)
    return signal + noise, np.isin(np.arange(p), planted)


def score_selection(selected: np.ndarray, planted: np.ndarray) -> dict[str, float]:
    """Return the false discovery proportion, the power and the size of a selection.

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


def _draw(plant: Any, select: Any, counted: np.ndarray, rng: np.random.Generator) -> dict:
    y, planted = plant(rng)
    return score_selection(_as_mask(select(y), len(planted)) & counted, planted)


def _selection(selector: Any, X: Any, y: np.ndarray) -> Any:
    if not hasattr(selector, "fit"):
        return selector(X, y)
    last = _last_step(clone(selector, safe=False).fit(X, y))
    if hasattr(last, "get_support"):
        return last.get_support()
    if hasattr(last, "coef_"):
        return np.ravel(last.coef_) != 0
    raise ValueError(f"{type(last).__name__} selects nothing: it has no get_support and no coef_.")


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
