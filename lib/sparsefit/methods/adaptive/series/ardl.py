"""The adaptive lasso on lags of time series."""

from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.model_selection import TimeSeriesSplit, check_cv
from sklearn.utils.validation import check_is_fitted

from sparsefit.inference.plots import plot_intervals
from sparsefit.inference.sample import Sample
from sparsefit.inference.tables import check_level
from sparsefit.methods.adaptive.lasso import AdaptiveLasso
from sparsefit.methods.adaptive.plots import plot_forecasts
from sparsefit.methods.adaptive.series import diagnostics
from sparsefit.methods.adaptive.series.bias import Dynamics
from sparsefit.methods.adaptive.series.dates import show
from sparsefit.methods.adaptive.series.evaluation import ForecastEvaluation, forecast_from_origin
from sparsefit.methods.adaptive.series.forecast import Equation
from sparsefit.methods.adaptive.series.history import History, read_future
from sparsefit.methods.adaptive.series.terms import Terms, known_names, read_terms
from sparsefit.options import check_number, check_option
from sparsefit.parallel import run_tasks

if TYPE_CHECKING:
    from matplotlib.axes import Axes

LASSO_OPTIONS = set(AdaptiveLasso().get_params()) - {"cv", "unpenalized"}  # passed on as they are


@dataclass(eq=False, repr=False)
class AdaptiveARDL(BaseEstimator):
    """Autoregressive distributed lag model whose lags are chosen by the adaptive lasso.

    It explains y by its own past and by the present and past of the regressors. Series may be
    indexed by dates, by periods or not at all, and dated rows may come in any order. Late starts
    and a ragged end are trimmed to the span that all series share. Within that span a missing
    value, or a skipped or repeated date, is an error; holidays in business-day data are not.

    Parameters
    ----------
    lags : int or list of int, default=4
        Lags of y: k means 1 to k.
    exog_lags : int, list of int or dict, default=4
        Lags of the columns of X, counted back from y's date: k means 0 to k. A dict gives them by
        column, and leaves out the columns that it does not name.
    horizon : int, optional
        Fit the direct forecasting equation for so many periods ahead. Each list of lags is moved
        back, if it starts sooner, to start at ``horizon``. None fits the explanatory model.
    trend : {"c", "ct", "n"}, default="c"
        An intercept; an intercept and a linear trend; or neither. They are not penalised.
    seasonal : bool or int, default=False
        Add unpenalised seasonal dummies. True reads the seasons from the dates (months, quarters,
        weekdays or hours); a number gives the length of the cycle.
    fixed : list of str, optional
        Columns of X that enter unlagged and unpenalised, such as event dummies. They count as
        known in advance, so forecasts need their future values.
    unpenalized : list of str, optional
        Terms (``"rate.L1"``) or whole series (``"rate"``) that are always kept.
    alpha : float or {"bic", "ebic", "aic", "cv", "noise"}, default="bic"
        The penalty level, or the rule that chooses it.
    cv : int, splitter or list of splits, default=5
        The folds of ``alpha="cv"``. A number gives expanding windows, each tested on the block
        that follows it. Folds that train on later rows than they test are refused.
    gamma, first_stage, max_features, refit, cv_rule, tol, n_jobs, progress
        As in :class:`AdaptiveLasso`.

    Attributes
    ----------
    terms_ : list of str
        The candidate terms, such as ``"rate.L1"``, ``"trend"`` and ``"s(2,4)"``.
    selected_ : list of str
        Those with a non-zero coefficient.
    coef_ : ndarray of shape (n_terms,)
    intercept_, alpha_ : float
    sample_ : Index
        The dates explained, after trimming and lagging. The last is the origin of forecasts.
    fitted_values_, residuals_ : Series
    lasso_ : AdaptiveLasso
        The fit to the lag matrix, with its path, weights and tuning results.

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

    lags: Any = 4
    exog_lags: Any = 4
    horizon: int | None = None
    _: KW_ONLY
    trend: str = "c"
    seasonal: bool | int = False
    fixed: Any = None
    unpenalized: Any = None
    alpha: float | str = "bic"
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
        history, terms = self._read(X, y)
        self._equation = self._select(history, terms)
        self.lasso_ = self._equation.lasso
        self.terms_, self.sample_ = terms.names, history.index[terms.depth :]
        self.coef_, self.intercept_ = self.lasso_.coef_, self.lasso_.intercept_
        self.alpha_ = self.lasso_.alpha_
        self.selected_ = [name for name, coef in zip(self.terms_, self.coef_) if coef]
        return self

    @property
    def residuals_(self) -> pd.Series:
        """The residuals of the sparse fit, by date."""
        return pd.Series(self._fitted().residuals(), self.sample_, name="residual")

    @property
    def fitted_values_(self) -> pd.Series:
        """The fitted values of the sparse fit, by date."""
        return (self._fitted().target - self.residuals_).rename("fitted")

    def coefficients(self) -> pd.Series:
        """Return the sparse coefficients by term."""
        return pd.Series(self._fitted().coef, pd.Index(self.terms_, name="term"), name="coef")

    def lag_matrix(self) -> pd.DataFrame:
        """Return the candidate terms, one row for each date in ``sample_``."""
        return pd.DataFrame(self._fitted().design(), self.sample_, self.terms_)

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
        options = {"exponentiate": exponentiate, "controls": controls, "hac_lags": hac_lags}
        table = self._fitted().lasso.summary(
            level, cov_type, adjust, method, terms=self._expanded(terms), **options
        )
        first, last = show(self.sample_[0]), show(self.sample_[-1])
        table.attrs["sample"] = first, last
        table.columns.name = f"{first} to {last}"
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
        return self._fitted().lasso.wald_test(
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
        they do sum to 1 or more there is no estimate. ``terms`` names the series wanted.
        """
        equation = self._fitted()
        if self.horizon is not None:
            raise ValueError(
                f"A forecasting equation (horizon={self.horizon}) leaves out the latest lags, and "
                "so has no long run. Fit with horizon=None."
            )
        return diagnostics.long_run_table(equation, terms, check_level(level), cov_type, hac_lags)

    def joint_test(
        self, variable: Any = None, cov_type: str | None = None, *, hac_lags: int | None = None
    ) -> pd.DataFrame | pd.Series:
        """Test that all lags of a series are zero, in the model behind :meth:`summary`.

        Returns the F ``statistic``, ``df_num``, ``df_denom`` and ``p_value``: a row for every
        series, or one test of all the series that ``variable`` names. With no lag 0 this is a test
        of Granger causality. See also :meth:`wald_test`.
        """
        return diagnostics.joint_test(self._fitted(), variable, cov_type, hac_lags)

    def autocorrelation_test(self, lags: int = 4, cov_type: str | None = None) -> pd.Series:
        """Test the residuals of the selected model for autocorrelation (Breusch-Godfrey).

        Returns the F ``statistic``, ``df_num``, ``df_denom`` and ``p_value``. A small p-value says
        that dynamics are missing. The default errors are HC3. With a horizon h above 1 they are
        HAC, and the test starts at lag h, since shorter lags overlap by construction.
        """
        return diagnostics.breusch_godfrey(self._fitted(), lags, cov_type)

    def forecast(
        self, steps: int | None = None, X_future: Any = None, level: float = 0.95
    ) -> pd.DataFrame:
        """Forecast the periods that follow the last date of ``sample_``.

        Returns a DataFrame of ``forecast``, ``std_err``, ``ci_low`` and ``ci_high``, by date.

        Parameters
        ----------
        steps : int, optional
            How many periods; by default the horizon, or 1. Later steps are built recursively on
            earlier ones. A direct equation serves every step up to its horizon, and no further
            unless that is 1.
        X_future : DataFrame, dict of columns or array, optional
            Regressors after the origin, needed only for selected terms that reach past it. Dated
            rows are matched by date. They are taken as certain.
        level : float, default=0.95
            The coverage of the intervals, which allow for future errors, taken as normal, and for
            estimation error. With about as many terms as rows, the size of future errors is
            judged by redoing the selection without each tenth of the sample.
        """
        equation = self._fitted()
        steps = _check_steps(steps, equation.horizon)
        future, dates = read_future(X_future, equation.history, steps)
        path = equation.forecast(future, dates, check_level(level))
        columns = {"forecast": path.estimate, "std_err": path.std_err}
        table = pd.DataFrame(columns | {"ci_low": path.ci_low, "ci_high": path.ci_high}, dates)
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
        """Refit at each successive origin, and compare the forecasts with an autoregression's.

        Selection, tuning and estimation are all redone on the rows up to each origin. The
        benchmark is least squares on y's own lags, with the same trend and seasons. The
        estimator itself is left unchanged.

        Parameters
        ----------
        X, y, steps, level
            As in :meth:`fit` and :meth:`forecast`.
        start : date or label, optional
            The first origin. By default, half way through the sample.
        window : int, optional
            Fit to only so many of the latest rows. By default the window expands.
        """
        history, terms = self._read(X, y)
        steps, level = _check_steps(steps, self.horizon or 1), check_level(level)
        lagged = slice(terms.n_lagged)
        for j in np.flatnonzero((terms.series[lagged] > 0) & (terms.lags[lagged] < steps)):
            raise ValueError(
                f"The term {terms.names[j]!r} is not known {steps} period(s) ahead, so its "
                f"forecasts would see the future. Evaluate a model with horizon={steps}."
            )
        window = len(history) if window is None else check_number("window", window, 1, integer=True)
        first = (len(history) + terms.depth) // 2 if start is None else history.count_to(start)
        stops = range(first, len(history) - steps + 1)
        if not stops:
            raise ValueError(f"No origin is left with {steps} later rows. Start earlier.")

        def forecast_at(stop: int) -> tuple[float, ...]:
            known = history.between(max(0, stop - window - terms.depth), stop)
            ahead = history.between(stop, stop + steps)
            return forecast_from_origin(self._select(known, terms), ahead, level)

        found = run_tasks(
            forecast_at, stops, n_jobs=self.n_jobs, progress=self.progress, description="Origins"
        )
        return ForecastEvaluation.collect(history, np.array(stops) - 1, steps, found, level)

    def plot_intervals(self, ax: "Axes | None" = None, **options: Any) -> "Axes":
        """Draw each lag's interval beside its sparse estimate. Options go to :meth:`summary`."""
        terms = self._fitted().terms
        options.setdefault("terms", terms.names[: len(terms.lags)] or None)
        return plot_intervals(self.summary(**options), ax)

    def plot_forecast(
        self,
        steps: int | None = None,
        X_future: Any = None,
        level: float = 0.95,
        ax: "Axes | None" = None,
    ) -> "Axes":
        """Draw :meth:`forecast` and its intervals after the latest observations."""
        table, history = self.forecast(steps, X_future, level), self._equation.history
        observed = pd.Series(history.values[:, 0], history.index, name=history.names[0])
        return plot_forecasts(observed.iloc[-max(40, 4 * len(table)) :], table, ax)

    def _fitted(self) -> Equation:
        check_is_fitted(self, "lasso_")
        return self._equation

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

    def _read(self, X: Any, y: Any) -> tuple[History, Terms]:
        return read_terms(
            X, y, self.lags, self.exog_lags, self.horizon, self.fixed, self.trend, self.seasonal
        )

    def _select(self, history: History, terms: Terms) -> Equation:
        chosen = set(known_names(self.unpenalized, terms.names + history.names, "unpenalized"))
        forced = [
            j
            for j, name in enumerate(terms.names)
            if j >= terms.n_lagged or name in chosen or history.names[terms.series[j]] in chosen
        ]
        n = len(history) - terms.depth
        if n < len(forced) + 3:
            raise ValueError(
                f"Too few rows: the series share {len(history)}, the longest lag uses "
                f"{terms.depth} of them, and the fit needs at least {len(forced) + 3} more."
            )
        lasso = AdaptiveLasso(
            fit_intercept=self.trend != "n",
            unpenalized=forced or None,
            cv=self._rolling_splits(n) if self.alpha == "cv" else 5,
            **{name: value for name, value in vars(self).items() if name in LASSO_OPTIONS},
        )
        design = pd.DataFrame(terms.matrix(history, terms.depth), columns=terms.names, copy=False)
        lasso.fit(design, history.values[terms.depth :, 0])
        assert isinstance(lasso._sample, Sample)
        lasso._sample.structure = Dynamics(history=history, terms=terms, horizon=self.horizon or 1)
        intercept = lasso.intercept_ if lasso.fit_intercept else None
        return Equation(history, terms, lasso.coef_, intercept, self.horizon or 1, lasso)

    def _rolling_splits(self, n: int) -> list[tuple[np.ndarray, np.ndarray]]:
        if isinstance(self.cv, int | np.integer):
            gap = (self.horizon or 1) - 1  # the last h - 1 targets are not yet known at an origin
            folds = max(min(check_number("cv", self.cv, 2, integer=True), (n - gap) // 2 - 1), 2)
            splitter = TimeSeriesSplit(folds, test_size=max((n - gap) // (folds + 1), 1), gap=gap)
        else:
            splitter = check_cv(self.cv)
        splits = list(splitter.split(np.empty((n, 1))))
        if any(np.max(train) >= np.min(test) for train, test in splits):
            raise ValueError(
                "cv must train only on rows before those it tests. Use a number or TimeSeriesSplit."
            )
        return splits


def _check_steps(steps: int | None, horizon: int) -> int:
    steps = horizon if steps is None else check_number("steps", steps, 1, integer=True)
    if 1 < horizon < steps:
        raise ValueError(
            f"A direct equation with horizon={horizon} cannot forecast {steps} steps. "
            f"Fit with horizon={steps}."
        )
    return steps
