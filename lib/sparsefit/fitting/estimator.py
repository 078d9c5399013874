"""The scikit-learn estimator that every penalty shares. A subclass supplies ``_penalty``."""

import math
from dataclasses import KW_ONLY, dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from sparsefit.data.moments import Moments
from sparsefit.data.rows import (
    Data,
    check_aligned,
    check_data,
    column_labels,
    record_columns,
    select_columns,
)
from sparsefit.fitting import plots
from sparsefit.fitting.criteria import CRITERIA, noise_fit, size_cap
from sparsefit.fitting.folds import Folds, folds_of_moments, folds_of_rows, make_splits
from sparsefit.fitting.path import Path
from sparsefit.fitting.prediction import LinearClassifierMixin, LinearRegressorMixin
from sparsefit.fitting.problem import N_ALPHAS, Problem, SizeLimit, Source, check_alphas
from sparsefit.fitting.search import Search, choose_from_cv, size_limit
from sparsefit.options import check_number, check_option
from sparsefit.parallel import count_workers
from sparsefit.solver import Penalty
from sparsefit.solver.arrays import Floats, Mask

if TYPE_CHECKING:
    from matplotlib.axes import Axes

RULES = ("cv", *CRITERIA, "noise")


# A dataclass writes __init__ as scikit-learn wants it, storing each parameter untouched.
@dataclass(eq=False, repr=False)
class PenalizedModel(BaseEstimator):
    """Minimises ``loss / n + alpha * penalty``, with alpha given or chosen by a rule."""

    alpha: float | str = "cv"
    _: KW_ONLY
    alphas: Any = None
    cv: Any = 5
    cv_rule: str = "min"
    unpenalized: Any = None
    refit: bool = False
    max_features: int | None = None
    fit_intercept: bool = True
    standardize: bool = True
    tol: float = 1e-6
    n_jobs: int | None = None
    random_state: Any = 0
    progress: bool | str = "auto"

    _has_offset = False

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None, offset: Any = None
    ) -> Self:
        """Choose alpha if it is a rule, and fit.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix of shape (n_samples, n_features)
        y : array of shape (n_samples,)
        sample_weight : array of shape (n_samples,), optional
            Frequencies: a weight of 2 equals repeating the row.
        groups : array of shape (n_samples,), optional
            Rows of one group stay in one fold.
        offset : array of shape (n_samples,), optional
            Added to the linear predictor, such as the log of a count's exposure. The model
            then needs an offset to predict, too.
        """
        self._check_parameters()
        data = check_data(X, y, sample_weight, offset, self._family())
        check_aligned(X, groups=groups)
        return self._fit_data(data, groups)

    def coefficients(self) -> pd.Series:
        """``coef_``, indexed by the names of the features."""
        check_is_fitted(self)
        labels = column_labels(self._column_names, self.n_features_in_)
        return pd.Series(self.coef_, index=labels, name="coef", copy=True)

    def plot_path(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the coefficients against alpha, and mark ``alpha_``."""
        check_is_fitted(self)
        ax = self.path_.plot(ax)
        ax.axvline(self.alpha_, color="0.4", linestyle="--")
        return ax

    def plot_cv(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the cross-validated error against alpha."""
        check_is_fitted(self)
        if not hasattr(self, "cv_results_"):
            raise ValueError('There is no cross-validation to plot: fit with alpha="cv".')
        error = "mean squared error" if self.path_.family == "gaussian" else "mean deviance"
        return plots.plot_cv(ax, self.cv_results_, self.alpha_, f"held-out {error}")

    def _penalty(self, problem: Problem) -> Penalty:
        """The penalty for a problem: the whole data, or one fold's training rows."""
        raise NotImplementedError

    def _family(self) -> str:
        raise NotImplementedError

    def _free(self, source: Source) -> Mask:
        """The columns that are never penalised."""
        return select_columns("unpenalized", self.unpenalized, source.names, source.n_features)

    def _grid(self, problem: Problem, penalty: Penalty) -> tuple[Floats, bool]:
        """The decreasing alphas that a rule searches, and whether it may go on below them."""
        alphas = check_alphas(self.alphas)
        return (problem.grid(penalty), True) if alphas is None else (-np.sort(-alphas), False)

    def _check_parameters(self) -> None:
        if isinstance(self.alpha, str):
            check_option("alpha, if not a number,", self.alpha, RULES)
        else:
            check_number("alpha", self.alpha, 0)
        if self.alpha == "noise" and self._family() != "gaussian":
            raise ValueError('alpha="noise" needs the Gaussian family. Use "cv" or a criterion.')
        if self.max_features is not None:
            check_number("max_features", self.max_features, 0, integer=True)
        check_option("cv_rule", self.cv_rule, ("min", "1se"))
        check_option("refit", self.refit, (True, False))
        check_option("progress", self.progress, ("auto", True, False))
        if self.n_jobs is not None:
            count_workers(self.n_jobs)

    def _fit_data(self, data: Data, groups: Any = None) -> Self:
        self._has_offset = data.offset is not None
        if data.classes is not None:
            self._classes = data.classes
        if self.alpha != "cv":
            return self._fit(data, None)
        splits = make_splits(data, self.cv, groups, self.random_state)
        # Fits without a penalty are more accurate from the rows than from their moments.
        folds = folds_of_rows(data, splits, pool=not (self.refit or self._free(data).any()))
        return self._fit(folds.whole, folds)

    def _fit(self, source: Source, folds: Folds | None) -> Self:
        problem = Problem(
            source,
            fit_intercept=self.fit_intercept,
            standardize=self.standardize,
            free=self._free(source),
            tol=self.tol,
            n_alphas=N_ALPHAS if self.alpha in ("cv", *CRITERIA) else 1,
        )
        penalty = self._penalty(problem)
        for stale in ("cv_results_", "criterion_", "sigma_"):
            self.__dict__.pop(stale, None)
        path, best = self._search(problem, penalty, folds)
        self.path_ = replace(path, has_offset=True) if self._has_offset else path
        self.coef_ = np.zeros(source.n_features)
        self.coef_[self.path_.columns] = self.path_.values[best]
        self.intercept_ = float(self.path_.intercepts[best])
        self.alpha_, self.gap_ = float(self.path_.alphas[best]), float(self.path_.gaps[best])
        self._best = best
        if self.refit:
            self.coef_, self.intercept_ = problem.refit(penalty, self.coef_)
        record_columns(self, source.names, source.n_features)
        return self

    def _search(self, problem: Problem, penalty: Penalty, folds: Folds | None) -> tuple[Path, int]:
        """A path, and the position on it that the rule chooses."""
        rule, limit = self.alpha, self._size_limit(problem, penalty)
        if not isinstance(rule, str):
            above = problem.grid(penalty) if limit else np.empty(0)
            path = problem.path(penalty, np.append(above[above > rule], rule), limit, self.progress)
            return path, len(path.alphas) - 1
        if rule == "noise":
            path = noise_fit(problem, penalty, limit)
            self.sigma_ = math.sqrt(path.deviances[0] / problem.n)
            return path, 0
        alphas, extend = self._grid(problem, penalty)
        if limit and not extend and not len(problem.path(penalty, alphas[:1], limit).alphas):
            raise ValueError("Every value in alphas selects too many features. Add larger ones.")
        search = Search(problem, penalty, limit, alphas, self.alphas is None, extend)
        if folds is None:
            path, self.criterion_ = search.by_criterion(rule, self.progress)
            return path, int(self.criterion_.argmin())
        parallel = {"n_jobs": self.n_jobs, "progress": self.progress}
        path, self.cv_results_ = search.by_cv(folds, self._penalty, **parallel)
        return path, choose_from_cv(self.cv_results_, self.cv_rule)

    def _size_limit(self, problem: Problem, penalty: Penalty) -> SizeLimit:
        most = math.inf if self.max_features is None else self.max_features
        # max_features replaces the criteria's cap, but never lets "noise" interpolate.
        if self.alpha == "noise" or (self.alpha in CRITERIA and self.max_features is None):
            return size_limit(penalty, most, size_cap(problem, str(self.alpha)))
        return size_limit(penalty, most)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


class PenalizedRegressor(LinearRegressorMixin, PenalizedModel):
    """Adds ``predict`` and fitting from moments. The family is ``self.family``, if there is one."""

    def fit_moments(self, moments: Moments | list[Moments]) -> Self:
        """Fit a Gaussian model without the rows. For ``alpha="cv"``, a list serves as the folds."""
        self._check_parameters()
        if self._family() != "gaussian":
            raise ValueError("Moments hold enough for the Gaussian family only. Fit from the rows.")
        parts: Any = list(moments) if isinstance(moments, list | tuple) else [moments]
        if not parts or not all(isinstance(part, Moments) for part in parts):
            raise ValueError("fit_moments takes a Moments object, or a list of them.")
        self._has_offset = False
        if self.alpha != "cv":
            return self._fit(sum(parts[1:], parts[0]), None)
        if len(parts) < 2:
            raise ValueError(
                'alpha="cv" needs a list of at least two Moments, to serve as folds. '
                'With one, use alpha="bic", alpha="noise" or a number.'
            )
        folds = folds_of_moments(parts)
        return self._fit(folds.whole, folds)

    def _family(self) -> str:
        return getattr(self, "family", "gaussian")


class PenalizedClassifier(LinearClassifierMixin, PenalizedModel):
    """Logistic regression on two classes."""

    @property
    def classes_(self) -> np.ndarray:
        """The two labels, sorted. The coefficients raise the odds of the second."""
        return self._classes

    def _family(self) -> str:
        return "binomial"
