"""The adaptive lasso on lags of time series."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from sparsefit.inference.linear_fit import t_intervals
from sparsefit.inference.plots import plot_intervals
from sparsefit.inference.tables import check_level
from sparsefit.methods.adaptive.lasso import AdaptiveLasso
from sparsefit.methods.adaptive.plots import plot_forecasts, plot_response
from sparsefit.methods.adaptive.series import diagnostics
from sparsefit.methods.adaptive.series.equation import Equation
from sparsefit.methods.adaptive.series.forecasts.evaluation import ForecastEvaluation
from sparsefit.methods.adaptive.series.procedure import Procedure
from sparsefit.methods.adaptive.series.reading.dates import show
from sparsefit.methods.adaptive.series.reading.history import History
from sparsefit.methods.adaptive.series.reading.later import updated, with_future
from sparsefit.methods.adaptive.series.reading.tables import join_series
from sparsefit.methods.adaptive.series.responses.multipliers import multiplier_table
from sparsefit.methods.adaptive.series.seasons import Seasons
from sparsefit.methods.adaptive.series.specification import Specification, listed
from sparsefit.options import check_number, check_option
from sparsefit.parallel import run_tasks

if TYPE_CHECKING:
    from matplotlib.axes import Axes

#: The options that only the adaptive lasso has, and then those that it shares.
LASSO_OPTIONS = ("gamma", "first_stage", "max_features", "refit", "cv_rule")
SHARED_OPTIONS = ("cv", "tol", "n_jobs", "progress")

USUAL_LAGS = 4

#: Each step of the multipliers has its own search, so the work grows with their square.
MOST_MULTIPLIERS = 1000


@dataclass(eq=False, repr=False)
class AdaptiveARDL(BaseEstimator):
    """Autoregressive distributed lag model, to explain a series or to forecast it.

    With no ``horizon`` it explains y by its own past and by the present and past of the regressors,
    and the adaptive lasso chooses the lags. With one, it fits an equation for each step ahead, from
    only what is known at the origin, which is y's last date.

    The dates may be the index or a column, or be absent, and dated rows may come in any order. The
    sample starts once every series has begun. From there to each one's end, a missing value or a
    skipped or repeated date is an error; holidays in business-day data are not.

    Parameters
    ----------
    lags : int, list of int or "auto", default="auto"
        Lags of y: k means 1 to k. "auto" is 4. The default forecasting equations add y's means over
        its latest 6, 9, 12 and 24 periods, shrunken, as far as a tenth of the sample reaches.
    exog_lags : int, list of int or dict, default=4
        Lags of the columns of X, counted back from y's date: k means 0 to k. A dict gives them by
        column, and leaves out the columns that it does not name.
    horizon : int, optional
        Forecast directly, up to so many periods ahead. For step s, each list of lags is moved back,
        if it starts sooner, to start at s; and further for a series that ends before y does. One
        that ended a tenth of the sample ago, or is under half as long as most, is left out with a
        warning, unless it is ``unpenalized``.
    aggregate : {"mean", "sum"}, optional
        With a horizon, forecast the mean or the sum of y over steps 1 to s, in place of step s.
    nowcast : bool, default=False
        With a horizon, also use the regressors that are already known past y's last date. The
        explanatory model always does. The equations suit the dates known at ``fit``, so fit again
        to use a new release.
    trend : {"c", "ct", "n"}, default="c"
        An intercept; an intercept and a linear trend; or neither. They are not penalised.
    seasonal : "auto", bool or int, default="auto"
        True adds unpenalised dummies for the seasons of the dates (months, quarters, weekdays or
        hours), and a number adds them for a cycle of that length. "auto" adds them if an F test has
        a p-value below 0.0001, along with y's lags from a cycle before. It tries 4, 7, 12 and 24
        for undated rows, and sines and cosines for the longer cycles of weekly or finer data.
    fixed : list of str, optional
        Columns of X that enter unlagged and unpenalised, such as event dummies. They count as
        known in advance, so forecasts need their future values.
    unpenalized : list of str, optional
        Terms (``"rate.L1"``) or whole series (``"rate"``) that are always kept. With a horizon,
        name a term as the last step's equation does.
    alpha : float or {"auto", "bic", "ebic", "aic", "cv", "noise"}, default="auto"
        The adaptive lasso's penalty level, or the rule that chooses it. With no horizon "auto" is
        "bic". With one it aims at forecasting: own lags are free, calm and recent periods weigh
        more, regressors are held near their past range, and lassos and ridges are averaged by their
        errors on held-out blocks of time. That equation need not be sparse.
    cv : int, splitter or list of splits, default=5
        The number of those blocks. For ``alpha="cv"`` it is that of expanding windows, each tested
        on the block that follows it. A splitter that trains on later rows than it tests is refused.
    gamma, first_stage, max_features, refit, cv_rule
        As in :class:`AdaptiveLasso`. Setting any of them makes ``alpha="auto"`` mean "bic".
    tol, n_jobs, progress
        As in :class:`AdaptiveLasso`.

    Attributes
    ----------
    terms_ : list of str
        The candidate terms, such as ``"rate.L1"``, ``"trend"`` and ``"s(2,4)"``. With a horizon,
        this and what follows describe the last step's equation.
    selected_ : list of str
        Those with a non-zero coefficient.
    coef_ : ndarray of shape (n_terms,)
    intercept_, alpha_ : float
        For an average, ``alpha_`` is that of its best lasso.
    seasonal_ : str or None
        The seasonality that is allowed for, in words. It heads the table of :meth:`summary` too.
    sample_ : Index
        The dates explained, after trimming and lagging.
    origin_ : date or label
        y's last date, from which forecasts start.
    fitted_values_, residuals_ : Series
    lasso_ : `AdaptiveLasso`
        The fit to the lag matrix, with its path, weights and tuning results. Where the equation is
        an average, this is the fit that BIC would give.

    Examples
    --------
    >>> import numpy as np
    >>> import pandas as pd
    >>> import sparsefit as sf
    >>> rng = np.random.default_rng(0)
    >>> dates = pd.period_range("1975Q1", periods=200, freq="Q")
    >>> X = pd.DataFrame(rng.standard_normal((200, 2)), dates, ["orders", "weather"])
    >>> y = (X["orders"].shift(2) + rng.normal(0, 0.5, 200)).rename("output")
    >>> model = sf.AdaptiveARDL().fit(X, y)
    >>> model.selected_
    ['orders.L2']
    >>> model.forecast(2).index.astype(str).tolist()
    ['2025Q1', '2025Q2']
    """

    lags: Any = "auto"
    exog_lags: Any = 4
    horizon: int | None = None
    _: KW_ONLY
    aggregate: str | None = None
    nowcast: bool = False
    trend: str = "c"
    seasonal: bool | int | str = "auto"
    fixed: Any = None
    unpenalized: Any = None
    alpha: float | str = "auto"
    gamma: float = 1.0
    first_stage: str = "auto"
    max_features: int | None = None
    refit: bool = False
    cv: Any = 5
    cv_rule: str = "min"
    tol: float = 1e-6
    n_jobs: int | None = None
    progress: bool | str = "auto"

    def fit(self, X: Any = None, y: Any = None) -> Self:
        """Select and estimate the lags.

        ``y``, a Series or array, is the series to explain. ``X``, a DataFrame, Series or array,
        holds the unlagged regressors; None fits an autoregression. Dated rows are matched by date.
        """
        history, procedure = self._read(X, y)
        seasons = procedure.seasons(history)
        self._equations = run_tasks(
            partial(procedure.fit, history, seasons),
            range(1, procedure.horizon + 1) or [0],
            n_jobs=self.n_jobs if procedure.horizon > 1 else None,
            prefer="threads",
            progress=self.progress if procedure.horizon > 1 else False,
            description="steps",
        )
        equation = self._equations[-1]
        self._procedure, self._history, self._latest = procedure, history, history
        self._lasso, self.seasonal_ = equation.lasso, seasons.description
        self.terms_, self.sample_ = equation.terms.names(history), history.index[equation.rows]
        self.coef_, self.intercept_, self.alpha_ = equation.coef, equation.intercept, equation.alpha
        self.selected_ = [name for name, coef in zip(self.terms_, self.coef_) if coef]
        return self

    def update(self, X: Any = None, y: Any = None) -> Self:
        """Move the origin of forecasts on to newer data, and keep the coefficients.

        Give the new rows alone, or all the rows. Dated rows are matched by date, and may revise
        earlier values. Undated ones follow the origin, unless they repeat all the earlier rows.
        """
        check_is_fitted(self, "coef_")
        self._latest = updated(self._latest, X, y)
        return self

    @property
    def origin_(self) -> Any:
        """y's last date."""
        check_is_fitted(self, "coef_")
        return self._latest.index[self._latest.origin - 1]

    @property
    def lasso_(self) -> AdaptiveLasso:
        """The adaptive lasso on the lag matrix."""
        equation = self._fitted()
        if self._lasso is None:
            self._lasso = self._procedure.fit_lasso(self._history, equation.terms, equation.horizon)
        return self._lasso

    @property
    def residuals_(self) -> pd.Series:
        """The residuals of the sparse fit, by date."""
        return pd.Series(self._fitted().residuals(), self.sample_, name="residual")

    @property
    def fitted_values_(self) -> pd.Series:
        """The fitted values of the sparse fit, by date."""
        return (self._fitted().target - self.residuals_).rename("fitted")

    def coefficients(self, step: int | None = None) -> pd.Series:
        """Return the coefficients by term: with a horizon, of ``step``, by default the last."""
        equation = self._fitted()
        if step is not None:
            equation = self._equations[
                check_number("step", step, 1, equation.horizon, integer=True) - 1
            ]
        names = pd.Index(equation.terms.names(self._history), name="term")
        return pd.Series(equation.coef, names, name="coef")

    def lag_matrix(self) -> pd.DataFrame:
        """Return the candidate terms, one row for each date in ``sample_``."""
        equation = self._fitted()
        design = equation.terms.matrix(self._history, equation.rows)
        return pd.DataFrame(design, self.sample_, self.terms_)

    def summary(
        self,
        level: float = 0.95,
        cov_type: str | None = None,
        adjust: str | None = None,
        method: str = "auto",
        *,
        terms: Any = None,
        exponentiate: bool = False,
        controls: bool = False,
        hac_lags: int | None = None,
    ) -> pd.DataFrame:
        """Return the sparse estimate beside an interval and a p-value for every candidate term.

        This is :meth:`AdaptiveLasso.summary` with "serial-robust" errors by default, and with the
        estimates cleared of the bias that persistent series and unit roots give least squares.
        In ``terms``, a series stands for all of its lags. The first and last dates of the sample
        head the table, and are in ``attrs["sample"]``.
        """
        check_option("cov_type", cov_type, (None, *diagnostics.COV_TYPES))
        options: Any = {"exponentiate": exponentiate, "controls": controls, "hac_lags": hac_lags}
        table = self.lasso_.summary(
            level, cov_type, adjust, method, terms=self._expanded(terms), **options
        )
        if self._procedure.averages and method != "paper":
            coef = self.coefficients().reindex(table.index, fill_value=self.intercept_)
            table["coef"], table["selected"] = np.exp(coef) if exponentiate else coef, coef != 0
        first, last = show(self.sample_[0]), show(self.sample_[-1])
        table.attrs["sample"] = first, last
        table.columns.name = ", ".join(filter(None, [f"{first} to {last}", self.seasonal_]))
        return table

    def wald_test(
        self,
        hypothesis: Any,
        value: Any = 0.0,
        *,
        level: float = 0.95,
        cov_type: str | None = None,
        hac_lags: int | None = None,
    ) -> pd.Series:
        """Test a contrast or a block of terms, as :meth:`AdaptiveLasso.wald_test` does."""
        check_option("cov_type", cov_type, (None, *diagnostics.COV_TYPES))
        return self.lasso_.wald_test(
            self._expanded(hypothesis), value, level=level, cov_type=cov_type, hac_lags=hac_lags
        )

    def long_run(
        self,
        level: float = 0.95,
        cov_type: str | None = None,
        *,
        terms: Any = None,
        hac_lags: int | None = None,
    ) -> pd.DataFrame:
        """Return the lasting effect on y of a permanent unit rise in each regressor.

        It is the sum of the regressor's coefficients over one minus the sum of y's own. ``coef``
        comes from the sparse fit; the other columns come from the model behind :meth:`summary`.
        The interval is Fieller's, which has an infinite end if y's own lags may sum to 1. Where
        they do sum to 1 or more there is no estimate. ``terms`` names the series wanted, and the
        other arguments are those of :meth:`summary`.
        """
        questions = self._causal_questions("long run", cov_type, hac_lags)
        return diagnostics.long_run_table(questions, terms, check_level(level))

    def multipliers(
        self,
        steps: int = 12,
        level: float = 0.95,
        cov_type: str | None = None,
        *,
        terms: Any = None,
        hac_lags: int | None = None,
    ) -> pd.DataFrame:
        """Return the response of y to a unit pulse in each regressor, and its running sum.

        The running sum is also the response to a lasting rise, and tends to :meth:`long_run`. The
        other regressors are held fixed, and so is the later path of this one; if they respond too,
        see :func:`local_projection`. ``terms`` names the series wanted, and ``level``, ``cov_type``
        and ``hac_lags`` are those of :meth:`summary`.

        Returns
        -------
        DataFrame
            A row for each ``variable`` and each ``step`` from 0 to ``steps``. ``coef`` comes from
            the sparse fit, and ``estimate``, ``std_err``, ``ci_low`` and ``ci_high`` from the model
            behind :meth:`summary`. The running sum has the same five, prefixed ``cumulative_``.
            ``std_err`` is the delta method's, and the band is the multiplier's range over plausible
            coefficients, which need not be symmetric.
        """
        questions = self._causal_questions("multipliers", cov_type, hac_lags)
        steps = check_number("steps", steps, 0, MOST_MULTIPLIERS, integer=True)
        return multiplier_table(questions, steps, terms, check_level(level))

    def joint_test(
        self, variable: Any = None, cov_type: str | None = None, *, hac_lags: int | None = None
    ) -> pd.DataFrame | pd.Series:
        """Test that all lags of a series are zero, in the model behind :meth:`summary`.

        Returns the F ``statistic``, ``df_num``, ``df_denom`` and ``p_value``: a row for every
        series, or one test of all the series that ``variable`` names. With no lag 0 this is a test
        of Granger causality. The other arguments are those of :meth:`wald_test`.
        """
        return diagnostics.joint_test(self._questions(cov_type, hac_lags), variable)

    def autocorrelation_test(self, lags: int = 4, cov_type: str | None = None) -> pd.Series:
        """Test the residuals of the terms that ``lasso_`` selects (Breusch-Godfrey).

        Returns the F ``statistic``, ``df_num``, ``df_denom`` and ``p_value``. A small p-value says
        that dynamics are missing. ``lags`` is the number of past residuals tested. The default
        ``cov_type`` is "HC3". With a horizon h above 1 it is "HAC", and the test starts at lag h,
        since shorter lags overlap by construction.
        """
        equation, lasso = self._fitted(), self.lasso_
        fit = lasso.coef_, lasso.intercept_, equation.horizon
        selected = Equation(self._history, equation.terms, *fit)
        return diagnostics.breusch_godfrey(selected, lags, cov_type)

    def forecast(
        self, steps: int | None = None, X_future: Any = None, level: float = 0.95
    ) -> pd.DataFrame:
        """Forecast the periods that follow ``origin_``.

        Returns a DataFrame of ``forecast``, ``std_err``, ``ci_low`` and ``ci_high``, by date.

        Parameters
        ----------
        steps : int, optional
            How many periods; by default the horizon, or 1. With a horizon each step has its own
            equation. With none, or a horizon of 1, later steps are built on earlier ones.
        X_future : DataFrame, dict of columns or array, optional
            Regressors that selected terms need and that ``fit`` or ``update`` was not given. They
            are taken as certain. Dated rows are matched by date, and undated ones must number
            ``steps``.
        level : float, default=0.95
            The coverage of the intervals, which are Student's and allow for estimation error. The
            default forecasting equations take their width from held-out errors, at their latest
            volatility. Recursive steps allow for the bias of estimates near a unit root.
        """
        horizon = self._fitted().horizon
        steps, level = self._procedure.check_steps(steps), check_level(level)
        ahead = with_future(self._latest, X_future, steps)
        if self._procedure.nowcast:
            self._procedure.warn_of_unused(ahead)
        if horizon == 1:
            mean, std_err, df = self._equations[0].forecast(ahead)
        else:
            parts = [ahead.between(0, ahead.origin + step + 1) for step in range(steps)]
            found = [
                equation.forecast(part).last() for equation, part in zip(self._equations, parts)
            ]
            mean, std_err, df = np.transpose(found)
        path = t_intervals(mean, std_err, df, level)
        columns = {"forecast": mean, "std_err": std_err, "ci_low": path.ci_low}
        table = pd.DataFrame(columns | {"ci_high": path.ci_high}, ahead.index[-steps:])
        table.attrs["level"] = level
        return table

    def evaluate(
        self,
        X: Any = None,
        y: Any = None,
        *,
        steps: int | None = None,
        start: Any = None,
        window: int | None = None,
        level: float = 0.95,
    ) -> ForecastEvaluation:
        """Refit at each successive origin, and compare the forecasts with three benchmarks.

        Everything is redone on the rows up to each origin, and a series that ends before y lags it
        by as much at every origin. The benchmarks have the same rows, trend, seasons and fixed
        terms. They are least squares on y's own lags; a random walk; and those lags with up to
        eight principal components of the regressors, chosen by BIC. The estimator itself is left
        unchanged, and the result is a `ForecastEvaluation`.

        Parameters
        ----------
        X, y, steps, level
            As in :meth:`fit` and :meth:`forecast`.
        start : date or label, optional
            The first origin. By default, half way through the sample.
        window : int, optional
            Fit to only so many of the latest rows. By default the window expands.
        """
        history, procedure = self._read(X, y)
        steps, level, end = procedure.check_steps(steps), check_level(level), history.ends[0]
        terms = procedure.terms(history, Seasons(), min(steps, procedure.horizon))
        is_unknown = terms.lags < steps + procedure.delays[terms.series]
        for j in np.flatnonzero((terms.series > 0) & is_unknown):
            raise ValueError(
                f"The term {terms.names(history)[j]!r} is not known {steps} period(s) ahead, so "
                f"its forecasts would see the future. Evaluate a model with horizon={steps}."
            )
        window = end if window is None else check_number("window", window, 1, integer=True)
        first = (end + terms.depth) // 2 if start is None else history.count_to(start)
        origins = np.arange(first, terms.rows(history).max(initial=0) + 2 - steps)
        if not len(origins):
            raise ValueError(f"No origin is left with {steps} later rows. Start earlier.")
        found = run_tasks(
            partial(procedure.forecasts_from, history, steps=steps, window=window),
            origins,
            n_jobs=self.n_jobs,
            progress=self.progress,
            description="origins",
        )
        rows = origins + steps - 1
        name = f"{steps}-period {self.aggregate} of " * bool(self.aggregate) + history.names[0]
        actual = pd.Series(terms.target(history, rows), history.index[rows], name=name)
        return ForecastEvaluation.collect(
            actual, history.index[origins - 1], np.array(found), level
        )

    def plot_intervals(self, ax: "Axes | None" = None, **options: Any) -> "Axes":
        """Draw each lag's interval beside its sparse estimate. Options go to :meth:`summary`."""
        terms = self._fitted().terms
        options.setdefault("terms", self.terms_[: terms.n_lagged + len(terms.fixed)] or None)
        return plot_intervals(self.summary(**options), ax)

    def plot_forecast(
        self,
        steps: int | None = None,
        X_future: Any = None,
        level: float = 0.95,
        ax: "Axes | None" = None,
    ) -> "Axes":
        """Draw :meth:`forecast`, with the same arguments, after the latest observations."""
        table, observed = self.forecast(steps, X_future, level), self._latest.observed
        if how := self._procedure.aggregate:  # Sums over growing spans continue no series.
            return plot_forecasts(
                observed.iloc[:0].rename(f"{how} of {observed.name} from the origin"), table, ax
            )
        return plot_forecasts(observed.iloc[-max(40, 4 * len(table)) :], table, ax)

    def plot_multipliers(
        self,
        variable: Any,
        steps: int = 12,
        cumulative: bool = False,
        ax: "Axes | None" = None,
        **options: Any,
    ) -> "Axes":
        """Draw the :meth:`multipliers` of ``variable``, or with ``cumulative`` their running sum.

        ``steps`` and the options go to that method.
        """
        table = self.multipliers(steps, terms=[variable], **options)
        if cumulative:
            table = table.filter(like="cumulative_").rename(columns=lambda c: c.split("_", 1)[1])
        names = self._history.names[0], table.index[0][0]
        return plot_response(table.droplevel("variable"), *names, cumulative, ax)

    def _fitted(self) -> Equation:
        check_is_fitted(self, "coef_")
        return self._equations[-1]

    def _questions(self, cov_type: str | None, hac_lags: int | None) -> diagnostics.Questions:
        return diagnostics.Questions(self._fitted(), self.lasso_, cov_type, hac_lags)

    def _causal_questions(
        self, what: str, cov_type: str | None, hac_lags: int | None
    ) -> diagnostics.Questions:
        check_is_fitted(self, "coef_")
        if horizon := self._procedure.horizon:
            raise ValueError(
                f"A forecasting equation (horizon={horizon}) leaves out the latest lags, and "
                f"so has no {what}. Fit with horizon=None."
            )
        return self._questions(cov_type, hac_lags)

    def _expanded(self, names: Any) -> Any:
        """Replace the name of a series by those of its lags."""
        equation, items = self._fitted(), [names] if isinstance(names, str) else names
        if not (isinstance(items, list | tuple) and all(isinstance(item, str) for item in items)):
            return names
        lags = {
            name: [self.terms_[j] for j in equation.terms.of(column)]
            for column, name in enumerate(equation.history.names)
            if name not in self.terms_
        }
        return [term for item in items for term in lags.get(item) or [item]]

    def _read(self, X: Any, y: Any) -> tuple[History, Procedure]:
        if y is None:
            raise ValueError("y is missing. For an autoregression, call fit(None, y).")
        check_option("aggregate", self.aggregate, (None, "mean", "sum"))
        check_option("nowcast", self.nowcast, (True, False))
        if self.aggregate and self.horizon is None:
            raise ValueError("aggregate needs a horizon to aggregate over.")
        horizon = self.horizon is not None and check_number(
            "horizon", self.horizon, 1, integer=True
        )
        options = {name: getattr(self, name) for name in LASSO_OPTIONS + SHARED_OPTIONS}
        lasso, usual = AdaptiveLasso(self.alpha, **options), AdaptiveLasso().get_params()
        averages = self.alpha == "auto" and all(options[k] == usual[k] for k in LASSO_OPTIONS)
        averages &= horizon > 0
        if self.alpha == "auto":
            lasso.alpha = "bic"
        lasso._check_parameters()

        named = listed(self.exog_lags) if isinstance(self.exog_lags, Mapping) else []
        frame, (_, columns) = join_series({"y": y, "X": X}, named + listed(self.fixed))
        is_auto = isinstance(self.lags, str) and self.lags == "auto"
        lags = USUAL_LAGS if is_auto else self.lags, self.exog_lags
        specification = Specification.read(
            frame, columns, *lags, self.fixed, self.trend, self.seasonal
        )
        if horizon:
            specification = specification.for_forecasts(frame, self.unpenalized)
        specification = replace(specification, has_long_means=is_auto and averages)
        history = specification.history(frame, columns)
        if horizon >= history.origin:
            raise ValueError(f"Too few rows: horizon is {horizon}, and y has {history.origin}.")
        delays = (history.origin - history.ends) * (horizon > 0)
        delays = delays if self.nowcast else delays.clip(0)
        settings = (
            self.aggregate,
            self.nowcast and horizon > 0,
            delays,
            self.unpenalized,
            lasso,
            averages,
        )
        return history, Procedure(specification, int(horizon), *settings)
