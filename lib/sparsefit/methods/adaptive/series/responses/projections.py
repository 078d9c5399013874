"""Impulse responses by local projection: one regression for each horizon."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from sparsefit.data.rows import read_rows
from sparsefit.data.standardized import Settings
from sparsefit.inference.linear_fit import t_intervals
from sparsefit.inference.sample import Sample
from sparsefit.inference.tables import LABELS, UNKNOWN, check_level, interval_columns
from sparsefit.inference.variances import NAMED
from sparsefit.methods.adaptive.plots import plot_response
from sparsefit.methods.adaptive.series.bias import Lags, diagonal_sums
from sparsefit.methods.adaptive.series.diagnostics import COV_TYPES
from sparsefit.methods.adaptive.series.reading.history import History
from sparsefit.methods.adaptive.series.reading.tables import join_series
from sparsefit.methods.adaptive.series.specification import (
    Specification,
    forced_terms,
    known_names,
    listed,
    read_lags,
)
from sparsefit.methods.adaptive.series.terms import Terms
from sparsefit.options import check_number, check_option
from sparsefit.parallel import run_tasks
from sparsefit.solver.arrays import Floats

if TYPE_CHECKING:
    from matplotlib.axes import Axes

#: Least squares keeps every control up to this share of the rows. Selection is then more precise.
MOST_FOR_LEAST_SQUARES = 0.3

#: This share of a correction joins the standard error. A sample that understates the persistence
#: gives too small a response, correction and standard error all at once.
DOUBT = 0.3


@dataclass(frozen=True, repr=False)
class ImpulseResponse:
    """The result of :func:`~sparsefit.local_projection`.

    Attributes
    ----------
    target, shock : str
        The names of the two series.
    cumulative : bool
        Whether each response is summed from horizon 0.
    controls : Series
        For each horizon, the list of the other terms in its regression.
    n_obs : Series
        For each horizon, the number of rows.

    Examples
    --------
    >>> import numpy as np, sparsefit as sf
    >>> shock, noise = np.random.default_rng(0).standard_normal((2, 500))
    >>> response = sf.local_projection(shock + noise, shock, horizons=[0, 1], lags=1)
    >>> response.controls[1]
    ['y.L1', 'shock.L1']
    """

    target: str
    shock: str
    cumulative: bool
    _fits: pd.DataFrame

    @property
    def controls(self) -> pd.Series:
        return self._fits["controls"]

    @property
    def n_obs(self) -> pd.Series:
        return self._fits["n_obs"]

    def summary(self, level: float = 0.95) -> pd.DataFrame:
        """Return the response at each horizon, with the columns of :meth:`AdaptiveLasso.summary`.

        ``coef`` is least squares beside the controls kept, and ``estimate`` has its bias removed.
        Each interval has the coverage ``level`` at its own horizon, not for the whole curve at
        once.
        """
        fits, level = self._fits, check_level(level)
        estimate, std_err, df = fits[["estimate", "std_err", "df"]].to_numpy().T
        found = t_intervals(estimate, std_err, df, level)
        method = fits["method"].where(fits["std_err"].notna(), UNKNOWN)
        table = fits[["coef"]].assign(selected=True, **interval_columns(found), method=method)
        table.attrs["level"] = level
        return table

    def plot(self, ax: "Axes | None" = None, level: float = 0.95) -> "Axes":
        """Draw the response, and the intervals of :meth:`summary` as a band."""
        return plot_response(self.summary(level), self.target, self.shock, self.cumulative, ax)

    def __repr__(self) -> str:
        table = self.summary()[["estimate", "std_err", "ci_low", "ci_high"]]
        title = "Cumulative response" if self.cumulative else "Response"
        numbers = table.to_string(float_format="{:.3g}".format)
        return f"{title} of {self.target} to {self.shock}\n{numbers}"


def local_projection(
    y: Any,
    shock: Any,
    controls: Any = None,
    horizons: Any = range(13),
    *,
    lags: Any = 4,
    control_lags: Any = 4,
    cumulative: bool = False,
    trend: str = "c",
    seasonal: bool | int | str = "auto",
    unpenalized: Any = None,
    method: str = "auto",
    cov_type: str | None = None,
    hac_lags: int | None = None,
    n_jobs: int | None = None,
    progress: bool | str = "auto",
) -> ImpulseResponse:
    """Estimate how y responds, h periods later, to a unit of shock.

    For each h, y at t + h is regressed on the shock at t, on lags of both and on controls. Among
    many controls, those that predict y or the shock are selected. The response is causal if, given
    the controls, the shock is unrelated to whatever else moves y.

    Parameters
    ----------
    y, shock : Series or array
        Dated rows are matched by date, as in :class:`AdaptiveARDL`. y may go on after the shock
        ends. ``shock`` may also be the name of a column of ``controls``.
    controls : DataFrame, Series or array, optional
        Other series, unlagged.
    horizons : list of int or int, default=range(13)
        0 is the period of the shock. A number k means 0 to k.
    lags : int or list of int, default=4
        Lags of y and of the shock, which are always kept: k means 1 to k. For persistent series,
        give one more than their dynamics need.
    control_lags : int, list of int or dict, default=4
        Lags of the controls, counted back from the shock: k means 0 to k. Lag 0 assumes that a
        control does not respond within the period. If it may, give ``[1, 2, 3, 4]``.
    cumulative : bool, default=False
        Explain the sum of y from t to t + h: for a growth rate, that is the response of the level.
    trend, seasonal
        As in :class:`AdaptiveARDL`.
    unpenalized : list of str, optional
        Controls, or lags of them such as ``"oil.L1"``, that are always kept.
    method : {"auto", "least_squares", "high_dimensional"}, default="auto"
        "auto" keeps every control while the terms number at most 30% of the rows, and is
        otherwise double selection, which assumes that few of them matter.
    cov_type, hac_lags
        As in :meth:`AdaptiveARDL.summary`. Naming a textbook variance gives the textbook estimate.
    n_jobs, progress
        As in :class:`Lasso`, with horizons in place of folds.

    Returns
    -------
    `ImpulseResponse`

    Examples
    --------
    >>> import numpy as np, sparsefit as sf
    >>> shock, noise = np.random.default_rng(0).standard_normal((2, 2000))
    >>> y = np.convolve(shock, [1, 0.5])[:2000] + 0.3 * noise
    >>> sf.local_projection(y, shock, horizons=2).summary()["estimate"].round(1).abs().tolist()
    [1.0, 0.5, 0.0]
    """
    check_option("cumulative", cumulative, (True, False))
    check_option("method", method, ("auto", "least_squares", "high_dimensional"))
    check_option("cov_type", cov_type, (None, *COV_TYPES))
    history, terms, at = _read(y, shock, controls, lags, control_lags, trend, seasonal)
    names, rows = terms.names(history), terms.rows(history)
    forced = forced_terms(history, terms, unpenalized)
    forced[: terms.n_lagged] |= np.isin(terms.series, [0, terms.series[at]])
    horizons = read_lags(horizons, 0, "horizons", len(rows) + 1)
    last = check_number("The last of the horizons", max(horizons, default=None), integer=True)
    if (count := np.sum(rows + last < history.origin)) < forced.sum() + 4:
        raise ValueError(
            f"Too few rows: horizon {last} leaves {count}, and needs {forced.sum() + 4}."
        )
    design, y = terms.matrix(history, rows), history.values[:, 0]
    settings, structure = Settings(terms.has_intercept, True, forced), Lags(terms=terms)
    contrast = np.eye(1, len(names) + terms.has_intercept, at)
    is_plain = cov_type in NAMED or hac_lags is not None
    if method == "auto" and len(names) > MOST_FOR_LEAST_SQUARES * len(rows) and not forced.all():
        method = "high_dimensional"

    def project(h: int) -> dict[str, Any]:
        dates = rows[rows + h < history.origin]
        target = sum(y[dates + k] for k in range(0 if cumulative else h, h + 1))
        data = read_rows(design[: len(dates)], target, None, None, "gaussian", False)
        sample = Sample(data, settings, None, None, structure)
        model, errors = sample.model(method, cov_type), sample.errors(cov_type, None, hac_lags)
        fit, held = model.estimate(contrast)
        (std_err,), (df,) = fit.standard_errors(errors)
        if not (fit.residuals.any() or fit.coef[0]) and np.ptp(target):
            raise ValueError("The controls determine y exactly. Is y among them, by another name?")
        return {
            "coef": fit.coef[0] if fit.identified[0] else np.nan,
            "std_err": std_err,
            "df": df,
            "method": LABELS[model.name].format(errors.cov_type),
            "controls": [names[j] for j in held if j != at],
            "n_obs": len(dates),
            "leaks": diagonal_sums(fit.basis, fit.basis)[1 : h + 1] / max(fit.df_resid, 1),
        }

    needed = horizons if is_plain else range(last + 1)
    found = run_tasks(
        project, needed, n_jobs=n_jobs, prefer="threads", progress=progress, description="horizons"
    )
    fits = pd.DataFrame(found, pd.Index(list(needed), name="horizon"))
    leaks, fits["estimate"] = fits.pop("leaks").tolist(), fits["coef"]
    if not is_plain:
        fits["estimate"], fits["std_err"] = _without_bias(fits["coef"], fits["std_err"], leaks)
    shock = history.names[terms.series[at]]
    return ImpulseResponse(history.names[0], shock, bool(cumulative), fits.loc[horizons])


def _without_bias(coef: Any, std_err: Any, leaks: list[Floats]) -> tuple[Floats, Floats]:
    """Remove the bias that comes from later shocks, which the error at horizon h contains.

    The shock j periods on enters that error with the response at h - j, and the regression mixes
    it with today's by the j-th subdiagonal of its projection. The errors of neighbouring horizons
    move together, so they add up as the estimates do.
    """
    estimate, std_err = np.array(coef), np.array(std_err)
    for h, leak in enumerate(leaks):
        estimate[h] += leak @ estimate[:h][::-1][: len(leak)]
        std_err[h] += np.abs(leak) @ std_err[:h][::-1][: len(leak)]
    return estimate, std_err + DOUBT * np.abs(estimate - coef)


def _read(
    y: Any, shock: Any, controls: Any, lags: Any, control_lags: Any, trend: str, seasonal: Any
) -> tuple[History, Terms, int]:
    """Return the series, the terms as they stand at the shock's date, and the shock's position."""
    if y is None or shock is None:
        raise ValueError("A local projection needs both y and shock.")
    is_name = isinstance(shock, str)
    inputs = {"y": y, "shock": None if is_name else shock, "controls": controls}
    wanted = listed(control_lags) if isinstance(control_lags, dict) else []
    frame, ((target,), of_shock, columns) = join_series(inputs, wanted)
    (shock,) = known_names(shock, [*columns, target], "shock") if is_name else of_shock
    columns = [name for name in columns if name not in (target, shock)]
    own = read_lags(lags, 1, "lags", len(frame))
    windows = Specification.windows_of(frame, columns, own, control_lags, "control_lags")
    specification = Specification(windows | {shock: [0, *own]}, [], trend, seasonal)
    history = specification.history(frame, columns)
    terms = specification.terms(history, specification.seasons(history, False))
    return history, terms, int(terms.of(history.names.index(shock))[0])
