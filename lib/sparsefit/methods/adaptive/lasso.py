"""The adaptive lasso as a scikit-learn estimator."""

import math
from dataclasses import KW_ONLY, dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from sparsefit.data.moments import Moments
from sparsefit.data.rows import Data, column_labels
from sparsefit.fitting.criteria import CRITERIA, noise_level
from sparsefit.fitting.estimator import PenalizedRegressor
from sparsefit.fitting.folds import Folds
from sparsefit.fitting.path import Path
from sparsefit.fitting.problem import Problem, Source
from sparsefit.inference.multiple_testing import ADJUSTMENTS
from sparsefit.methods.adaptive.first_stage import FIRST_STAGES, AdaptivePenalty, first_stage
from sparsefit.methods.adaptive.plots import plot_intervals
from sparsefit.methods.adaptive.sample import FullModel, Sample
from sparsefit.methods.adaptive.summary import METHODS, check_level, from_moments, from_rows
from sparsefit.options import check_number, check_option
from sparsefit.solver import L1, Penalty
from sparsefit.solver.arrays import Floats

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(eq=False, repr=False)
class AdaptiveLasso(PenalizedRegressor):
    """The lasso with weights ``1 / |first stage| ** gamma``, and intervals for every feature.

    Features that a first estimate finds large are hardly shrunk, and small ones are dropped. The
    fitted model keeps a copy of its data, which :meth:`summary` needs.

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
    n_jobs, random_state, progress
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

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None, offset: Any = None
    ) -> Self:
        """Fit the first stage, choose alpha if it is a rule, and fit.

        The arguments are those of :meth:`Lasso.fit`. Here ``groups`` also makes the errors of
        :meth:`summary` cluster-robust.
        """
        super().fit(X, y, sample_weight, groups=groups, offset=offset)
        if isinstance(X, pd.DataFrame):
            self._sample: Any = replace(self._sample, index=X.index)
        return self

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
        Whole-number sample weights count as repeated rows. With any other weights each row is
        one observation, as in weighted least squares.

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
        check_is_fitted(self)
        level, sample, p = check_level(level), self._sample, self.n_features_in_
        check_option("method", method, METHODS)
        check_option("adjust", adjust, (None, *ADJUSTMENTS))
        terms, coef = list(column_labels(self._column_names, p)), self.coef_.copy()
        if self._has_intercept:
            terms.append("(intercept)" if "intercept" in terms else "intercept")
            coef = np.append(coef, self.intercept_)
        if isinstance(sample, Moments):
            found = from_moments(sample, self._has_intercept, method, level, cov_type)
        else:
            full = self._full_model(method)
            found = from_rows(sample, full, coef, method, level, cov_type, groups, hac_lags)
        table = found.table(pd.Index(terms, name="term", tupleize_cols=False), coef, p, adjust)
        table.attrs["level"] = level
        return table

    def plot_intervals(self, ax: "Axes | None" = None, **options: Any) -> "Axes":
        """Draw the intervals beside the sparse estimates. Options go to :meth:`summary`."""
        return plot_intervals(self.summary(**options).iloc[: self.n_features_in_], ax)

    def _full_model(self, method: str) -> FullModel:
        assert isinstance(self._sample, Sample)
        return self._sample.full_model(method)

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_number("gamma", self.gamma, 0.1, 4)
        check_option("first_stage", self.first_stage, FIRST_STAGES)
        if self.max_alpha is not None:
            check_number("max_alpha", self.max_alpha, 0, strict=True)
            if self.alphas is not None:
                raise ValueError("Give max_alpha or alphas, not both.")

    def _penalty(self, problem: Problem) -> AdaptivePenalty:
        gamma = self.gamma if self.alpha != 0 else 0  # with no penalty, nothing is excluded
        return AdaptivePenalty(first_stage(problem, self.first_stage), gamma)

    def _grid(self, problem: Problem, penalty: Penalty) -> tuple[Floats, bool]:
        if self.alphas is not None:
            return super()._grid(problem, penalty)
        assert isinstance(penalty, AdaptivePenalty)
        return penalty.grid(problem, self.max_alpha, exact=self.alpha in CRITERIA), False

    def _search(self, problem: Problem, penalty: Penalty, folds: Folds | None) -> tuple[Path, int]:
        assert isinstance(penalty, AdaptivePenalty)
        self.first_stage_ = penalty.first.method
        self.first_stage_coef_ = penalty.first.coef * problem.inverse_scale
        self.weights_ = np.where(problem.free, 0.0, penalty.weights)
        if self.alpha != "noise":
            return super()._search(problem, penalty, folds)
        self.sigma_ = math.sqrt(penalty.first.variance)
        grid, alpha = self._grid(problem, penalty)[0], self._noise_alpha(problem)
        alphas = np.append(grid[grid > alpha], alpha if alpha else grid[-1:] / 2)
        path = problem.path(penalty, alphas, self._size_limit(problem, penalty))
        return path, len(path.alphas) - 1

    def _noise_alpha(self, problem: Problem) -> float:
        """The alpha that drops the uncorrelated features that the lasso's "noise" rule would."""
        sizes = problem.column_sizes[problem.column_sizes > 0]
        square = np.mean(sizes**2) if len(sizes) else 1.0
        threshold = self.sigma_ * noise_level(problem, L1(np.ones(problem.n_features))) / square
        return square * threshold ** (1 + self.gamma)

    def _fit(self, source: Source, folds: Folds | None) -> Self:
        super()._fit(source, folds)
        self._sample = source
        self._has_intercept = bool(self.fit_intercept)
        return self

    def _fit_data(self, data: Data, groups: Any = None) -> Self:
        super()._fit_data(data, groups)
        self._sample = Sample.copied(data, groups, self._has_intercept, self._free(data))
        return self
