"""The adaptive lasso as a scikit-learn estimator."""

import math
import warnings
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np

from sparsefit.data.moments import Moments
from sparsefit.data.rows import Rows
from sparsefit.data.standardized import Source, Standardized
from sparsefit.fitting.criteria import CRITERIA, noise_level
from sparsefit.fitting.estimator import PenalizedModel, PenalizedRegressor
from sparsefit.fitting.folds import Folds
from sparsefit.fitting.path import Path
from sparsefit.fitting.prediction import LinearClassifier
from sparsefit.fitting.problem import Regression
from sparsefit.inference.layout import Layout
from sparsefit.inference.linear_fit import Errors
from sparsefit.inference.models import FullModel
from sparsefit.inference.sample import MomentSample, Sample
from sparsefit.inference.summary import Summarised
from sparsefit.methods.adaptive.first_stage import FIRST_STAGES, AdaptivePenalty, first_stage
from sparsefit.methods.adaptive.paper import paper_inference
from sparsefit.options import check_number, check_option
from sparsefit.solver.arrays import Floats, Indices, Mask
from sparsefit.solver.penalties import L1


@dataclass(eq=False, repr=False)
class _AdaptiveModel(Summarised, PenalizedModel):
    alpha: float | str = "bic"
    _: KW_ONLY
    gamma: float = 1.0
    first_stage: str = "auto"
    max_alpha: float | None = None

    def _methods(self) -> tuple[str, ...]:
        return super()._methods() + ("paper",) * self._response.family.is_quadratic

    def _intervals(
        self,
        model: FullModel,
        layout: Layout,
        method: str,
        asked: Indices,
        level: float,
        errors: Errors,
    ) -> tuple[dict[str, Floats], list[Indices]]:
        if method != "paper":
            return super()._intervals(model, layout, method, asked, level, errors)
        coef = np.append(self.coef_, self.intercept_)[layout.terms]
        columns = paper_inference(model.whole, coef, level, errors)._asdict()
        held = coef[: model.X.shape[1]].nonzero()[0]
        return {name: v[asked] for name, v in columns.items()}, [held] * len(asked)

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_number("gamma", self.gamma, 0.1, 4)
        check_option("first_stage", self.first_stage, FIRST_STAGES)
        if self.first_stage == "ridge" and self._family() != "gaussian":
            raise ValueError('first_stage="ridge" needs the Gaussian family. Use "auto".')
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
        exact = self.alpha in CRITERIA and self._family() == "gaussian"
        return problem.penalty.grid(problem.design, top, exact), False

    def _search(self, problem: Regression, folds: Folds | None) -> tuple[Path, int]:
        design, penalty = problem.design, problem.penalty
        assert isinstance(penalty, AdaptivePenalty)
        design.dispersion = penalty.first.variance
        self.first_stage_ = penalty.first.method
        self.first_stage_coef_ = penalty.first.coef * design.inverse_scale
        self.weights_ = np.where(design.settings.free, 0.0, penalty.thresholds)
        self._settings_used = design.settings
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

    def _fit(self, source: Source, folds: Folds | None) -> Self:
        super()._fit(source, folds)
        if isinstance(source, Moments):
            self._sample = MomentSample(source, self._settings_used)
        return self

    def _fit_rows(self, rows: Rows, groups: np.ndarray | None, X: Any) -> Self:
        super()._fit_rows(rows, groups, X)
        self._sample = Sample.of(rows, self._settings_used, groups, X)
        if groups is not None and groups.dtype.kind in "iuf":
            _warn_of_numbered_clusters(rows, self._settings_used.free, groups)
        return self


def _warn_of_numbered_clusters(rows: Rows, free: Mask, groups: np.ndarray) -> None:
    """Whoever leaves the clusters' own numbers unpenalised surely meant their fixed effects."""
    for j in np.flatnonzero(free & ~rows.schema.terms_of(rows.schema.categories)):
        if np.array_equal(rows.X.dense(j + np.arange(1))[:, 0], groups):
            warnings.warn(
                f"Column {rows.schema.name(j)} holds the numbers of the groups, and is fitted as a "
                "straight line in them. For fixed effects, give it the type 'category'.",
                stacklevel=4,
            )


@dataclass(eq=False, repr=False)
class AdaptiveLasso(_AdaptiveModel, PenalizedRegressor):
    """The lasso with weights ``1 / |first stage| ** gamma``, and intervals for every feature.

    Features that a first estimate finds large are hardly shrunk, and small ones are dropped. The
    fitted model keeps a copy of its data, which :meth:`summary` needs. ``groups`` in ``fit``
    also makes its errors cluster-robust.

    Parameters
    ----------
    alpha : float or {"bic", "ebic", "aic", "cv", "noise"}, default="bic"
        The penalty level, or the rule that chooses it over the whole path. "cv" redoes the first
        stage in each fold. "noise" drops the features whose first estimate is below
        ``0.7 sigma sqrt(2 log p / n)``, exactly so if they are uncorrelated. For counts, a
        criterion divides the deviance by the first stage's dispersion.
    gamma : float, default=1
        The power in the weights, from 0.1 to 4.
    first_stage : {"auto", "ols", "ridge", "lasso"}, default="auto"
        "auto" is least squares; or ridge, tuned by generalised cross-validation, if some columns
        are dependent; or the square-root lasso if p > n / 2 and n - p < 100, where least squares
        is too noisy, unless ridge predicts there with under half the lasso's error. A feature
        whose first estimate is zero stays out. For a likelihood, "ols" maximises it, and "auto"
        does so if there are two events for each term, and is otherwise the lasso.
    max_alpha : float, optional
        The most that a criterion or "cv" may choose. A cap on the lambda of
        ``RSS + lambda * penalty`` is ``max_alpha = cap / (2 n)``, and depends on y's units.
    family : {"gaussian", "binomial", "poisson"}, default="gaussian"
        The distribution of y. A binomial y has two labels.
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

    _: KW_ONLY
    family: str = "gaussian"


class AdaptiveLassoClassifier(LinearClassifier, _AdaptiveModel):
    """Logistic regression on two classes by the adaptive lasso, with intervals for every feature.

    It has the parameters and attributes of `AdaptiveLasso`, except ``family`` and the "noise" rule.

    Examples
    --------
    >>> import numpy as np, pandas as pd, sparsefit as sf
    >>> rng = np.random.default_rng(0)
    >>> X = pd.DataFrame({"smokes": rng.random(900) < 0.3, "noise": rng.normal(size=900)})
    >>> y = np.where(X["smokes"] - 1 > rng.logistic(size=900), "sick", "healthy")
    >>> table = sf.AdaptiveLassoClassifier().fit(X, y).summary(exponentiate=True)
    >>> table.loc["smokes", ["ci_low", "estimate", "ci_high"]].astype(float).round(1).tolist()
    [1.8, 2.4, 3.3]
    """
