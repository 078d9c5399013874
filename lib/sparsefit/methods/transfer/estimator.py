"""TransLasso and TransLassoClassifier."""

from collections.abc import Hashable, Iterable
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass
from functools import partial
from numbers import Integral
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from sparsefit.data.rows import (
    Data,
    check_aligned,
    check_data,
    check_same_columns,
    column_labels,
    record_columns,
)
from sparsefit.data.tables import as_pandas
from sparsefit.fitting.folds import make_splits
from sparsefit.fitting.prediction import (
    LinearClassifierMixin,
    LinearRegressorMixin,
    check_new_offset,
    linear_predictor,
)
from sparsefit.methods.transfer import default, published, report
from sparsefit.methods.transfer.candidates import Method, cross_fit_blend, refit_blend
from sparsefit.methods.transfer.folds import Fold, Target
from sparsefit.methods.transfer.pool import Settings
from sparsefit.methods.transfer.sources import (
    Rows,
    Sources,
    check_sources,
    name_sources,
    transform_all,
)
from sparsefit.methods.transfer.study import make_study
from sparsefit.methods.transfer.target_only import tuned_lasso
from sparsefit.options import check_number, check_option
from sparsefit.parallel import run_tasks
from sparsefit.solver import FAMILIES
from sparsefit.solver.arrays import Floats, Mask

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(eq=False, repr=False)
class _TransferModel(BaseEstimator):
    method: str = "auto"
    informative: Any = None
    transformer: Any = None
    _: KW_ONLY
    cv: Any = 5
    fit_intercept: bool = True
    standardize: bool = True
    tol: float = 1e-6
    n_jobs: int | None = None
    random_state: Any = 0
    progress: bool | str = "auto"

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        sources: Any = None,
        groups: Any = None,
        offset: Any = None,
    ) -> Self:
        """Fit the target, with help from the sources.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix of shape (n_samples, n_features)
            The target's rows only.
        y : array of shape (n_samples,)
        sample_weight : array of shape (n_samples,), optional
            Frequencies: a weight of 2 equals repeating the row.
        sources : list or dict, optional
            Each is ``(X, y)``; or ``(X, y, extras)``, where extras is a dict with
            ``"sample_weight"`` or ``"offset"``; or, for the Gaussian family, `Moments`.
            Named columns are matched by name. With no sources the fit uses the target alone.
        groups : array of shape (n_samples,), optional
            Target rows of one group stay in one fold.
        offset : array of shape (n_samples,), optional
            Added to the linear predictor, such as the log of a count's exposure.
        """
        settings, named = self._settings(), name_sources(sources)
        method, rows = self._method(list(named)), Rows(X, y, sample_weight, offset)
        check_aligned(X, groups=groups)
        transformer = None
        if self.transformer is not None:
            transformer, rows, named = transform_all(self.transformer, rows, named)
        data = check_data(*rows, family=settings.family.name)
        self._fit(Target.of(data, settings), named, method, groups)
        self.transformer_ = transformer
        self._record(X, data)
        return self

    def coefficients(self) -> pd.Series:
        """``coef_``, indexed by the names of the features, after any transformer."""
        check_is_fitted(self)
        labels = column_labels(self._terms, len(self.coef_))
        return pd.Series(self.coef_, index=labels, name="coef", copy=True)

    def plot_sources(self, ax: "Axes | None" = None) -> "Axes":
        """Draw each source's weight by rank, with the held-out error beside the target-only one."""
        check_is_fitted(self)
        return report.plot_sources(ax, self.sources_, self.cv_results_)

    def _fit(self, target: Target, named: Sources, method: Method, groups: Any) -> None:
        whole = make_study(target.data, target.settings)
        sources = check_sources(named, target.data, whole, target.settings)
        cross_fitted = method is published.nested
        folds = self._folds(target, groups, cross_fitted)
        alone = tuned_lasso(target, whole, folds)
        studies = [fold.study for fold in folds] + [whole] * (not cross_fitted)
        proposals = run_tasks(
            lambda task: method(task[0], sources, task[1]),
            list(zip(studies, alone))[::-1],  # The largest first: the others reuse its memory.
            n_jobs=self.n_jobs,
            prefer="threads",
            progress=self.progress,
            description="folds",
        )[::-1]
        blend = (cross_fit_blend if cross_fitted else refit_blend)(target, folds, proposals)
        baseline = np.vstack([target.predict(fold, b[None]) for fold, b in zip(folds, alone)])
        names = [candidate.name for candidate in proposals[-1].candidates]
        self.coef_, self.intercept_ = blend.coef, target.intercept(blend.coef)
        self.alphas_ = proposals[-1].alphas
        self.sources_ = report.source_table(list(named), sources, blend)
        self.cv_results_ = report.error_table(names, blend, target.error(folds, baseline)[0])

    def _folds(self, target: Target, groups: Any, halves: bool) -> list[Fold]:
        if len(target.data.y) < 2:
            raise ValueError("The target has 1 sample, and needs more to judge the sources by.")
        if groups is not None and len(pd.unique(np.ravel(groups))) < 2:
            raise ValueError("groups has 1 group, and needs more to judge the sources by.")
        cv = 2 if halves and isinstance(self.cv, Integral) else self.cv
        return [target.fold(s) for s in make_splits(target.data, cv, groups, self.random_state)]

    def _settings(self) -> Settings:
        check_option("method", self.method, ("auto", "paper"))
        check_option("progress", self.progress, ("auto", True, False))
        return Settings(
            FAMILIES[check_option("family", self._family(), FAMILIES)],
            check_option("fit_intercept", self.fit_intercept, (True, False)),
            check_option("standardize", self.standardize, (True, False)),
            check_number("tol", self.tol, 0),
        )

    def _method(self, names: list[Hashable]) -> Method:
        contrast = check_option("contrast", getattr(self, "contrast", "l1"), ("l1", "l0"))
        if contrast == "l0" and (self.informative is None or self._family() != "gaussian"):
            raise ValueError('contrast="l0" needs informative=[...] and the Gaussian family.')
        if self.informative is None:
            is_paper = self.method == "paper"
            return published.nested if is_paper else partial(default.propose, spare=[])
        mask = _mark(self.informative, names)
        return partial(published.oracle, informative=mask, contrast=contrast)

    def _family(self) -> str:
        raise NotImplementedError

    def _record(self, X: Any, data: Data) -> None:
        self._classes, self._terms = data.classes, data.names
        self._has_offset = data.offset is not None
        if self.transformer_ is None:
            record_columns(self, data.names, data.n_features)
            return
        X = as_pandas(X)
        names = X.columns.to_numpy(dtype=object) if isinstance(X, pd.DataFrame) else None
        record_columns(self, names, np.shape(X)[1])
        if data.names is None:
            # Not every transformer, nor every step of a Pipeline, can name its output.
            with suppress(AttributeError):
                self._terms = self.transformer_.get_feature_names_out()

    def _linear_predictor(self, X: Any, offset: Any) -> Floats:
        check_is_fitted(self)
        if self.transformer_ is None:
            return linear_predictor(self, X, offset)
        rows = self.transformer_.transform(as_pandas(X))
        rows = check_same_columns(rows, self._terms, len(self.coef_), type(self).__name__)
        shift = check_new_offset(offset, X, rows.shape[0], self._has_offset)
        return rows @ self.coef_ + self.intercept_ + shift

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def _mark(informative: Any, names: list[Hashable]) -> Mask:
    """A mask of the sources that `informative` lists."""
    is_list = isinstance(informative, Iterable) and not isinstance(informative, str)
    chosen = list(informative) if is_list else [informative]
    if chosen and all(isinstance(item, bool | np.bool_) for item in chosen):
        if len(chosen) != len(names):
            raise ValueError(f"informative marks {len(chosen)} sources, of {len(names)}.")
        return np.array(chosen)
    if unknown := [item for item in chosen if item not in names]:
        raise ValueError(f"informative lists {unknown[0]!r}, but the sources are {names}.")
    return np.array([name in chosen for name in names], dtype=bool)


@dataclass(eq=False, repr=False)
class TransLasso(LinearRegressorMixin, _TransferModel):
    """Sparse regression on a small target study, with help from related sources.

    Each study has its own intercept. The fit pools the target with sources that resemble it,
    corrects the result on the target's rows, and lets held-out target rows decide how far to
    trust that over the target-only lasso.

    Parameters
    ----------
    method : {"auto", "paper"}
        "auto" weights each source by how well the current fit explains it, undoes the lasso's
        shrinkage, and blends by cross-validation. "paper" is the algorithm of Li, Cai and Li
        (2022): nested sets by sparsity index, Q-aggregated on two halves of the target.
    informative : list, optional
        The sources to trust, as keys of a dict, positions in a list, or a mask. This selects
        the paper's oracle algorithm, which does not guard against a wrong choice.
    transformer : scikit-learn transformer, optional
        A copy is fitted to the rows of all studies together, and applied to each and in
        ``predict``. It is fitted once, so one that looks at y flatters ``cv_results_``.
    contrast : {"l1", "l0"}
        For the oracle: whether the sources differ from the target by a small sum (pool, then
        correct) or in a few coefficients (remove each difference, then pool).
    family : {"gaussian", "binomial", "poisson"}
    cv : int, splitter or list of splits
        Folds of the target's rows. With ``method="paper"`` any integer means two halves.
    fit_intercept : bool
    standardize : bool
        Penalise columns on the scale of their pooled within-study standard deviation.
    tol : float
        The relative duality gap of each lasso.
    n_jobs : int, optional
        How many folds to fit at once.
    random_state : int
        Seeds the shuffling of the folds.
    progress : bool or "auto"

    Attributes
    ----------
    coef_ : array of shape (n_features,)
        In the user's units, for the columns that the transformer returns if there is one.
    intercept_ : float
        The target's.
    sources_ : DataFrame
        By source: its size ``n``; the ``score`` and ``rank`` (least first); and the ``weight``
        of one of its rows, against a target row, averaged over the blended fits.
    cv_results_ : DataFrame
        The ``cv_error`` (mean deviance) and blending ``weight`` of each candidate, from
        "target only" to "final". The same folds choose the target-only penalty and the
        blend, so both errors are slightly optimistic.
    alphas_ : tuple of float
        For the oracle: the penalty of each step.
    transformer_ : transformer or None

    Examples
    --------
    >>> import numpy as np
    >>> import sparsefit as sf
    >>> rng = np.random.default_rng(0)
    >>> def study(n, columns):
    ...     X = rng.normal(size=(n, 100))
    ...     return X, X[:, columns].sum(axis=1) + rng.normal(size=n)
    >>> sources = {"unlike": study(200, range(50, 60)), "alike": study(200, range(10))}
    >>> model = sf.TransLasso().fit(*study(50, range(10)), sources=sources)
    >>> model.sources_["rank"].to_dict()
    {'unlike': 2, 'alike': 1}
    >>> error = model.cv_results_["cv_error"]
    >>> bool(error["final"] < error["target only"] / 2)
    True
    """

    _: KW_ONLY
    contrast: str = "l1"
    family: str = "gaussian"

    def predict(self, X: Any, offset: Any = None) -> Floats:
        """The expected response in the target: a mean, a probability or an expected count."""
        return FAMILIES[self.family].mean(self._linear_predictor(X, offset))

    def _family(self) -> str:
        return self.family


class TransLassoClassifier(LinearClassifierMixin, _TransferModel):
    """Logistic regression on two classes, with help from related sources.

    It has the parameters and attributes of `TransLasso`, except ``family`` and ``contrast``.
    Sources use the target's labels, and may differ from it in prevalence. Folds are stratified.

    Examples
    --------
    >>> import numpy as np
    >>> import sparsefit as sf
    >>> rng = np.random.default_rng(0)
    >>> def study(n):
    ...     X = rng.normal(size=(n, 20))
    ...     return X, np.where(2 * X[:, 0] > rng.logistic(size=n), "yes", "no")
    >>> model = sf.TransLassoClassifier().fit(*study(40), sources=[study(300)])
    >>> model.predict(2 * np.eye(20)[:1]).tolist()
    ['yes']
    """

    @property
    def classes_(self) -> np.ndarray:
        """The two labels, sorted. The coefficients raise the odds of the second."""
        return np.asarray(self._classes)

    def decision_function(self, X: Any, offset: Any = None) -> Floats:
        """The log odds of ``classes_[1]`` in the target."""
        return self._linear_predictor(X, offset)

    def _family(self) -> str:
        return "binomial"
