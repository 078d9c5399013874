"""The adaptive lasso as a scikit-learn estimator."""

import math
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from sparsefit.data.moments import Moments
from sparsefit.data.rows import Rows
from sparsefit.data.standardized import Standardized
from sparsefit.fitting.criteria import CRITERIA, noise_level
from sparsefit.fitting.estimator import PenalizedRegressor
from sparsefit.fitting.folds import Folds
from sparsefit.fitting.path import Path
from sparsefit.fitting.problem import Regression
from sparsefit.inference.least_squares import LeastSquares
from sparsefit.inference.multiple_testing import ADJUSTMENTS
from sparsefit.inference.sample import FullModel, Sample, classical_intervals
from sparsefit.inference.tables import check_errors, check_level, interval_columns, summary_table
from sparsefit.methods.adaptive.first_stage import FIRST_STAGES, AdaptivePenalty, first_stage
from sparsefit.methods.adaptive.paper import paper_inference
from sparsefit.methods.adaptive.plots import plot_intervals
from sparsefit.options import check_number, check_option
from sparsefit.solver.arrays import Floats, Indices
from sparsefit.solver.penalties import L1

if TYPE_CHECKING:
    from matplotlib.axes import Axes

METHODS = ("auto", "least_squares", "high_dimensional", "paper")


@dataclass(eq=False, repr=False)
class AdaptiveLasso(PenalizedRegressor):
    """The lasso with weights ``1 / |first stage| ** gamma``, and intervals for every feature.

    Features that a first estimate finds large are hardly shrunk, and small ones are dropped. The
    fitted model keeps a copy of its data, which :meth:`summary` needs. ``groups`` in ``fit``
    also makes its errors cluster-robust.

    Parameters
    ----------
    alpha : float or {"bic", "ebic", "aic", "cv", "noise"}, default="bic"
        The penalty level, or the rule that chooses it over the whole path. "cv" redoes the first
        stage in each fold. "noise" drops the features whose first estimate is below
        ``0.7 sigma sqrt(2 log p / n)``, exactly so if they are uncorrelated.
    gamma : float, default=1
        The power in the weights, from 0.1 to 4.
    first_stage : {"auto", "ols", "ridge", "lasso"}, default="auto"
        "auto" is least squares; or ridge, tuned by generalised cross-validation, if some columns
        are dependent; or the square-root lasso if p > n / 2 and n - p < 100, where least squares
        is too noisy, unless ridge predicts there with under half the lasso's error. A feature
        whose first estimate is zero stays out.
    max_alpha : float, optional
        The most that a criterion or "cv" may choose. A cap on the lambda of
        ``RSS + lambda * penalty`` is ``max_alpha = cap / (2 n)``, and depends on y's units.
    alphas, cv, cv_rule, unpenalized, refit, max_features, fit_intercept, standardize, tol
        As in :class:`Lasso`.
    frequency_weights, n_jobs, random_state, progress
        As in :class:`Lasso`.

    Attributes
    ----------
    coef_, intercept_, alpha_, gap_, path_, criterion_, cv_results_, sigma_
        As in :class:`Lasso`.
    first_stage_ : str
        The method of the first stage.
    first_stage_coef_ : ndarray of shape (n_features,)
        Its estimates in the user's units, and zero for unpenalised features.
    weights_ : ndarray of shape (n_features,)
        The penalty weights: zero for unpenalised features, and infinite for excluded ones.

    Examples
    --------
    >>> import numpy as np
    >>> import pandas as pd
    >>> import sparsefit as sf
    >>> rng = np.random.default_rng(0)
    >>> X = pd.DataFrame(rng.standard_normal((200, 3)), columns=["price", "income", "noise"])
    >>> y = 2 - X["price"] + 0.5 * X["income"] + rng.standard_normal(200)
    >>> table = sf.AdaptiveLasso().fit(X, y).summary()
    >>> table[["coef", "selected", "ci_low", "ci_high"]].round(1)
               coef  selected  ci_low  ci_high
    term
    price      -1.1      True    -1.2     -1.0
    income      0.4      True     0.2      0.6
    noise       0.0     False    -0.1      0.2
    intercept   2.0      True     1.8      2.1
    """

    alpha: float | str = "bic"
    _: KW_ONLY
    gamma: float = 1.0
    first_stage: str = "auto"
    max_alpha: float | None = None

    def summary(
        self,
        level: float = 0.95,
        cov_type: str | None = None,
        adjust: str | None = None,
        method: str = "auto",
        *,
        groups: Any = None,
        hac_lags: int | None = None,
    ) -> pd.DataFrame:
        """Return the sparse estimate beside an interval and a p-value for every candidate.

        The default intervals do not depend on the selection, and so stay valid when it errs.
        Each weighted row is one observation, as in weighted least squares, unless
        ``frequency_weights`` is set and the weights are whole numbers.

        Parameters
        ----------
        level : float, default=0.95
            The coverage of the intervals.
        cov_type : {"classical", "HC0", "HC2", "HC3", "HAC", "cluster", "CR1"}, optional
            By default "HC3", or "cluster" if there are groups; after ``fit_moments`` only
            "classical" is possible. "cluster" leaves out each group in turn, and "CR1" is the
            narrower estimate of Stata and statsmodels. "HAC" takes the rows to be in time order:
            it prewhitens the HC3 scores by an AR(1), applies a Bartlett window of
            ``0.75 sqrt(n)``, keeps at least 3/4 of the HC3 variance, and lowers the degrees of
            freedom to allow for its own noise. HC3 and HAC intervals are too wide by about
            ``1 / sqrt(1 - p / n)``. "HC2" is not, but is less safe when a few rows dominate.
        adjust : {"holm", "bh"}, optional
            Add ``p_adjusted``, which controls the family-wise error rate or the false discovery
            rate over the features.
        method : {"auto", "least_squares", "high_dimensional", "paper"}, default="auto"
            "auto" is least squares on all features, or double selection, which assumes sparsity,
            if least squares is impossible, or if p > max(n / 2, 20) and n - p < 100. "paper" gives
            the intervals and the test of Audrino and Camponovo (2013), with HC0 errors by default.
            They can fail badly with small coefficients or correlated features.
        groups : array of shape (n_samples,), optional
            Cluster labels, if they were not given to ``fit``.
        hac_lags : int, optional
            Use the Newey-West estimate with so many lags, on HC3 residuals, without prewhitening.

        Returns
        -------
        DataFrame
            One row for each feature, then the intercept. ``coef`` and ``selected`` describe the
            sparse fit. ``estimate`` is the centre of the interval from ``ci_low`` to ``ci_high``,
            and has ``std_err`` and ``p_value``. ``method`` says how the row was obtained, or that
            the term is "not identified", in which case these are NaN. "paper" adds
            ``uncorrected_low`` and ``uncorrected_high``, which omit the bias term, and the test's
            ``full_std_err``; it has no interval for a dropped feature.
        """
        check_is_fitted(self, "path_")
        level, intercept = check_level(level), self._fitted_settings.fit_intercept
        check_option("method", method, METHODS)
        check_option("adjust", adjust, (None, *ADJUSTMENTS))
        coef = np.append(self.coef_, self.intercept_) if intercept else self.coef_
        if isinstance(self._sample, Moments):
            if (
                method not in METHODS[:2]
                or cov_type not in (None, "classical")
                or groups is not None
            ):
                raise ValueError(
                    "Moments give least squares with classical errors only. Fit from the rows."
                )
            method, cov_type = "least_squares", "classical"
            columns = interval_columns(classical_intervals(self._sample, intercept, level))
        else:
            errors = self._errors(cov_type, "HC0" if method == "paper" else "HC3", groups, hac_lags)
            fit, used = self._full_model(method)
            if method == "paper":
                assert isinstance(fit, LeastSquares)
                columns = paper_inference(fit, coef, level, *errors)._asdict()
            else:
                method, columns = used, interval_columns(fit.intervals(level, *errors))
            cov_type = errors[0]
        attrs = {"method": method, "cov_type": cov_type, "level": level}
        return summary_table(self._schema, coef, columns, adjust, **attrs)

    def plot_intervals(self, ax: "Axes | None" = None, **options: Any) -> "Axes":
        """Draw the intervals beside the sparse estimates. Options go to :meth:`summary`."""
        return plot_intervals(self.summary(**options).iloc[: self.n_features_in_], ax)

    def _full_model(self, method: str) -> FullModel:
        return self._sample.full_model(method)

    def _errors(
        self, cov_type: str | None, usual: str, groups: Any, hac_lags: int | None
    ) -> tuple[str, Indices | None, int | None]:
        """The kind of standard error, with the clusters and lags that it needs."""
        if cov_type is None:
            grouped = groups is not None or self._sample.groups is not None
            cov_type = "HAC" if hac_lags is not None else "cluster" if grouped else usual
        check_errors(cov_type, hac_lags, len(self._sample.observations))
        clustered = cov_type in ("cluster", "CR1")
        if groups is not None and not clustered:
            raise ValueError(f'groups applies to cov_type="cluster" or "CR1", not to {cov_type!r}.')
        return cov_type, self._sample.clusters(groups) if clustered else None, hac_lags

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_number("gamma", self.gamma, 0.1, 4)
        check_option("first_stage", self.first_stage, FIRST_STAGES)
        if self.max_alpha is not None:
            check_number("max_alpha", self.max_alpha, 0, strict=True)
            if self.alphas is not None:
                raise ValueError("Give max_alpha or alphas, not both.")

    def _penalty(self, design: Standardized) -> AdaptivePenalty:
        gamma = self.gamma if self.alpha != 0 else 0  # with no penalty, nothing is excluded
        return AdaptivePenalty(first_stage(design, self.first_stage, self.tol), gamma)

    def _grid(self, problem: Regression) -> tuple[Floats, bool]:
        if self.alphas is not None:
            return super()._grid(problem)
        assert isinstance(problem.penalty, AdaptivePenalty)
        top = min(problem.alpha_max or 1.0, self.max_alpha or math.inf)
        return problem.penalty.grid(problem.design, top, exact=self.alpha in CRITERIA), False

    def _search(self, problem: Regression, folds: Folds | None) -> tuple[Path, int]:
        design, penalty = problem.design, problem.penalty
        assert isinstance(penalty, AdaptivePenalty)
        self.first_stage_ = penalty.first.method
        self.first_stage_coef_ = penalty.first.coef * design.inverse_scale
        self.weights_ = np.where(design.settings.free, 0.0, penalty.thresholds)
        self._sample: Any = design.source
        self._fitted_settings = design.settings
        if self.alpha != "noise":
            return super()._search(problem, folds)
        self.sigma_ = math.sqrt(penalty.first.variance)
        grid, alpha = self._grid(problem)[0], self._noise_alpha(design)
        alphas = np.append(grid[grid > alpha], alpha if alpha else grid[-1:] / 2)
        path = problem.path(alphas, self._size_limit(design))
        return path, len(path.alphas) - 1

    def _noise_alpha(self, design: Standardized) -> float:
        """The alpha that drops the uncorrelated features that the lasso's "noise" rule would."""
        sizes = design.sizes[design.sizes > 0]
        square = np.mean(sizes**2) if len(sizes) else 1.0
        threshold = self.sigma_ * noise_level(design, L1(np.ones(len(design.xy)))) / square
        return square * threshold ** (1 + self.gamma)

    def _fit_rows(self, rows: Rows, groups: np.ndarray | None, X: Any) -> Self:
        super()._fit_rows(rows, groups, X)
        index = X.index if isinstance(X, pd.DataFrame) else None
        self._sample = Sample(rows.copy(), self._fitted_settings, groups, index)
        return self
