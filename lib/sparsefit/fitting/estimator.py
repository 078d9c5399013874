"""The scikit-learn estimator that every penalty shares. A subclass supplies ``_penalty``."""

import math
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from sparsefit.data.moments import Moments, check_moments, check_parts
from sparsefit.data.rows import Rows, read_groups, read_rows
from sparsefit.data.standardized import (
    N_ALPHAS,
    Settings,
    Source,
    Standardized,
    standardized,
    suits_moments,
)
from sparsefit.data.tables import check_vector
from sparsefit.fitting import plots
from sparsefit.fitting.criteria import CRITERIA, NOISE_SHARE, noise_level, size_cap
from sparsefit.fitting.folds import (
    Folds,
    folds_of_moments,
    folds_of_rows,
    make_splits,
    simulated_folds,
)
from sparsefit.fitting.path import Path
from sparsefit.fitting.prediction import LinearModel, LinearRegressor, record_columns
from sparsefit.fitting.problem import Regression
from sparsefit.fitting.search import Search, choose
from sparsefit.options import check_number, check_option
from sparsefit.parallel import count_workers
from sparsefit.solver.arrays import Floats, Mask
from sparsefit.solver.driver import NO_LIMIT, SizeLimit
from sparsefit.solver.penalties import Penalty

if TYPE_CHECKING:
    from matplotlib.axes import Axes

RULES = ("cv", *CRITERIA, "noise")

CHEAP_GRAM = 400  # Columns. Their Gram matrix costs about as much as a path's passes over X.


# A dataclass writes __init__ as scikit-learn wants it, storing each parameter untouched.
@dataclass(eq=False, repr=False)
class TunedModel(LinearModel):
    """The parameters of any linear model that is tuned on folds."""

    _: KW_ONLY
    cv: Any = 5
    fit_intercept: bool = True
    standardize: bool = True
    frequency_weights: bool = False
    tol: float = 1e-6
    n_jobs: int | None = None
    random_state: Any = 0
    progress: bool | str = "auto"

    def _check_parameters(self) -> None:
        check_option("fit_intercept", self.fit_intercept, (True, False))
        check_option("standardize", self.standardize, (True, False))
        check_option("progress", self.progress, ("auto", True, False))
        check_number("tol", self.tol, 0)
        if self.n_jobs is not None:
            count_workers(self.n_jobs)

    def _read(self, X: Any, y: Any, sample_weight: Any, offset: Any) -> Rows:
        family, frequencies = self._family(), self.frequency_weights
        return read_rows(X, y, sample_weight, offset, family, frequencies, wider=self._wider)

    def _settings(self, free: Mask) -> Settings:
        return Settings(bool(self.fit_intercept), bool(self.standardize), free)


@dataclass(eq=False, repr=False)
class PenalizedModel(TunedModel):
    """Minimises ``loss / n + alpha * penalty``, with alpha given or chosen by a rule."""

    alpha: float | str = "cv"
    _: KW_ONLY
    alphas: Any = None
    cv_rule: str = "min"
    unpenalized: Any = None
    refit: bool = False
    max_features: int | None = None

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None, offset: Any = None
    ) -> Self:
        """Choose alpha if it is a rule, and fit.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix of shape (n_samples, n_features)
        y : array of shape (n_samples,)
            `Lasso` and `Slope` also take two columns: time and event, or successes and failures.
        sample_weight : array of shape (n_samples,), optional
            Relative weights: their scale changes nothing, unless ``frequency_weights`` is set.
        groups : array of shape (n_samples,), optional
            Rows of one group stay in one fold.
        offset : array of shape (n_samples,), optional
            Added to the linear predictor, such as the log of a count's exposure. The model
            then needs an offset to predict, too. With over two classes, one column for each.
        """
        self._check_parameters()
        rows = self._read(X, y, sample_weight, offset)
        return self._fit_rows(rows, read_groups(groups, X, len(rows.y)), X)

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
        error = "mean squared error" if self._response.family.is_quadratic else "mean deviance"
        return plots.plot_cv(ax, self.cv_results_, self.alpha_, f"held-out {error}")

    def _penalty(self, design: Standardized) -> Penalty:
        """The penalty on a design: that of the whole data, or of one fold's training rows."""
        raise NotImplementedError

    def _free(self, source: Source) -> Mask:
        """The columns that are never penalised."""
        return source.schema.select("unpenalized", self.unpenalized)

    def _grid(self, problem: Regression) -> tuple[Floats, bool]:
        """The decreasing alphas that a rule searches, and whether it may go on below them."""
        return (problem.grid(), True) if self.alphas is None else (-np.sort(-self._alphas()), False)

    def _alphas(self) -> Floats:
        alphas = check_vector(np.atleast_1d(self.alphas), "alphas")
        if not len(alphas) or alphas.min() < 0:
            raise ValueError("alphas must hold at least one value, and none may be negative.")
        return alphas

    def _check_parameters(self) -> None:
        super()._check_parameters()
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

    def _problem(self, source: Source, free: Mask, *hints: Any) -> Regression:
        design = standardized(source, self._settings(free), *hints)
        return Regression(design, self._penalty(design), self.tol)

    @classmethod
    def _path(cls, X: Any, y: Any, sample_weight: Any, offset: Any, **options: Any) -> Path:
        """What a path function returns, given its arguments. Its X may be Moments."""
        self = cls(**options)
        TunedModel._check_parameters(self)
        if not isinstance(X, Moments):
            source: Source = self._read(X, y, sample_weight, offset)
        elif self._family() == "gaussian" and all(v is None for v in (y, sample_weight, offset)):
            source = check_moments(X)
        else:
            raise ValueError(
                "Moments serve the Gaussian family, without y, sample_weight or offset."
            )
        alphas = None if self.alphas is None else self._alphas()
        if self.max_features is not None:
            check_number("max_features", self.max_features, 0, integer=True)
        problem = self._path_problem(source, alphas)
        alphas, limit = problem.grid() if alphas is None else alphas, NO_LIMIT
        if self.max_features is not None:
            if (alphas[1:] > alphas[:-1]).any():
                raise ValueError("With max_features, alphas must decrease.")
            limit = self._ridge_limit(problem)
        return problem.path(alphas, limit, self.progress)

    def _path_problem(self, source: Source, alphas: Floats | None) -> Regression:
        """On the whole Gram matrix only if the path may come to use a good part of it."""
        free, n_alphas = self._free(source), N_ALPHAS if alphas is None else len(alphas)
        if isinstance(source, Rows) and len(free) > CHEAP_GRAM and suits_moments(source, n_alphas):
            problem = self._problem(source, free, 1)
            reach = len(free) if alphas is None else problem.count_candidates(alphas.min())
            if min(reach, self.max_features or reach) < len(free) / 2:
                return problem
        return self._problem(source, free, n_alphas)

    def _fit_rows(self, rows: Rows, groups: np.ndarray | None, X: Any) -> Self:
        if self.alpha != "cv":
            return self._fit(rows, None)
        pieces, splits = make_splits(rows, self.cv, groups, self.random_state)
        # Fits without a penalty are more accurate from the rows than from their moments.
        folds = folds_of_rows(pieces, splits, pool=not (self.refit or self._free(rows).any()))
        return self._fit(rows, folds)

    def _fit(self, source: Source, folds: Folds | None) -> Self:
        if isinstance(source, Moments) and self.alpha in ("bic", "ebic", "noise"):
            source = source.for_selection()
        n_alphas = N_ALPHAS if self.alpha in ("cv", *CRITERIA) else 1
        problem = self._problem(source, self._free(source), n_alphas, folds and folds.whole)
        if self.refit:
            problem.sharpen()
        for stale in ("cv_results_", "criterion_", "sigma_"):
            self.__dict__.pop(stale, None)
        path, best = self._search(problem, folds)
        self.path_, self._best, self._response = path, best, source.response
        self.coef_, intercept = path.take([best]).coefs[0], path.intercepts[best]
        self.intercept_ = intercept.copy() if intercept.ndim else float(intercept)
        self.alpha_, self.gap_ = float(path.alphas[best]), float(path.gaps[best])
        if self.refit:
            self.coef_, self.intercept_ = problem.refit(self.coef_)
        record_columns(self, source.schema)
        return self

    def _search(self, problem: Regression, folds: Folds | None) -> tuple[Path, int]:
        """A path, and the position on it that the rule chooses."""
        rule, design = self.alpha, problem.design
        limit = (
            self._ridge_limit(problem) if problem.penalty.has_ridge else self._size_limit(design)
        )
        if not isinstance(rule, str):
            above = np.empty(0) if limit == NO_LIMIT else problem.grid()
            path = problem.path(np.append(above[above > rule], rule), limit, self.progress)
            return path, len(path.alphas) - 1
        if rule == "noise":
            fit = problem.scaled(noise_level(design, problem.penalty, NOISE_SHARE), limit)
            self.sigma_ = math.sqrt(2 * fit.losses[0] * design.n_obs / max(design.n_within, 1))
            return problem.to_path(fit), 0
        alphas, extend = self._grid(problem)
        may_be_empty = limit != NO_LIMIT and alphas[0] < problem.alpha_max
        if may_be_empty and not len(problem.path(alphas[:1], limit).alphas):
            raise ValueError("Every value in alphas selects too many features. Add larger ones.")
        search = Search(problem, alphas, limit, self.alphas is None, extend, self.progress)
        if folds is None:
            path, self.criterion_ = search.by_criterion(rule)[:2]
            return path, int(self.criterion_.argmin())

        def fold(k: int) -> tuple[Regression, Source]:
            train, test = folds.split(k)
            own = self._problem(train, design.settings.free)
            return own, own.design.held_out(test)

        path, mean, spread, _ = found = search.by_cv(fold, folds.size, self.n_jobs)
        self.cv_results_ = {"alpha": path.alphas, "mean_error": mean, "std_error": spread}
        return path, choose(found, self.cv_rule)

    def _ridge_limit(self, problem: Regression) -> SizeLimit:
        """A count of features says little of a ridge's size, so criteria apply their own cap."""
        if self.alpha == "noise":
            raise ValueError('alpha="noise" needs l1_ratio=1. Use "cv" or a criterion.')
        if self.max_features is not None and not problem.penalty.selects:
            raise ValueError("max_features needs a positive l1_ratio: a ridge keeps every feature.")
        return NO_LIMIT if self.max_features is None else SizeLimit(self.max_features)

    def _size_limit(self, design: Standardized) -> SizeLimit:
        most = math.inf if self.max_features is None else self.max_features
        # max_features replaces the criteria's cap, but never lets "noise" interpolate.
        if self.alpha == "noise" or (self.alpha in CRITERIA and self.max_features is None):
            return SizeLimit(most, size_cap(design, str(self.alpha)))
        return SizeLimit(most)


class PenalizedRegressor(LinearRegressor, PenalizedModel):
    """Adds ``predict`` and fitting from moments."""

    def fit_moments(self, moments: Moments | list[Moments]) -> Self:
        """Fit a Gaussian model from `Moments`. For ``alpha="cv"``, a list serves as the folds."""
        self._check_parameters()
        if self._family() != "gaussian":
            raise ValueError("Moments hold enough for the Gaussian family only. Fit from the rows.")
        parts = check_parts(moments)
        if self.alpha != "cv":
            return self._fit(sum(parts[1:], parts[0]), None)
        if len(parts) == 1 and parts[0].is_summary:
            return self._fit(parts[0], simulated_folds(parts[0], self.cv, self.random_state))
        if len(parts) < 2:
            raise ValueError(
                'alpha="cv" needs a list of at least two Moments, to serve as folds. '
                'With one, use alpha="bic", alpha="noise" or a number.'
            )
        folds = folds_of_moments(parts)
        return self._fit(folds.whole, folds)
