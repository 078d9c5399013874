"""TransLasso and TransLassoClassifier."""

from collections.abc import Hashable, Iterable
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass
from functools import partial
from numbers import Integral
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from sparsefit.data.rows import Rows, read_groups
from sparsefit.data.schema import Schema
from sparsefit.data.standardized import Settings, Source
from sparsefit.data.storage import Storage
from sparsefit.data.tables import as_pandas, as_table
from sparsefit.fitting.estimator import TunedModel
from sparsefit.fitting.folds import Split, make_splits
from sparsefit.fitting.prediction import LinearClassifier, LinearRegressor, record_columns
from sparsefit.inference.models import Structure
from sparsefit.inference.sample import Sample
from sparsefit.inference.summary import Summarised
from sparsefit.methods.transfer import default, published, report
from sparsefit.methods.transfer.candidates import Method, Trial, cross_fit_blend, refit_blend
from sparsefit.methods.transfer.pool import Options, Pool
from sparsefit.methods.transfer.sources import (
    Given,
    make_studies,
    name_sources,
    read_sources,
    transform_all,
)
from sparsefit.methods.transfer.study import make_study
from sparsefit.methods.transfer.target_only import completed, predictions, tuned_lasso
from sparsefit.options import check_option
from sparsefit.parallel import run_tasks
from sparsefit.solver.arrays import Floats, Mask

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(eq=False, repr=False)
class _TransferModel(Summarised, TunedModel):
    method: str = "auto"
    informative: Any = None
    transformer: Any = None
    _: KW_ONLY
    unpenalized: Any = None
    missing_columns: str = "error"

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
            Relative weights within a study, unless ``frequency_weights`` is set.
        sources : list or dict, optional
            Each is ``(X, y)``; or ``(X, y, extras)``, where extras is a dict with
            ``"sample_weight"`` or ``"offset"``; or, for the Gaussian family, `Moments`.
            Named columns are matched by name. With no sources the fit uses the target alone.
        groups : array of shape (n_samples,), optional
            Target rows of one group stay in one fold.
        offset : array of shape (n_samples,), optional
            Added to the linear predictor, such as the log of a count's exposure.
        """
        self._check_parameters()
        named, given = name_sources(sources), Given(X, y, sample_weight, offset)
        method, transformer = self._method(list(named)), None
        lacking = check_option("missing_columns", self.missing_columns, ("error", "impute"))
        if self.transformer is not None:
            transformer, given, named = transform_all(
                self.transformer, given, named, lacking == "impute"
            )
        rows, checked = read_sources(named, _named_by(transformer, self._read(*given)))
        groups = read_groups(groups, X, len(rows.y))
        pieces, splits = self._splits(rows, groups, method)
        settings = self._settings(rows.schema.select("unpenalized", self.unpenalized))
        studies, trust = self._fit(pieces, checked, method, splits, settings)
        del method  # It may hold a copy of every source.
        self._sample = Sample.of(rows, settings, groups, X)
        self._sample.structure = Structure(default.sources_alone(studies, trust))
        self.transformer_ = transformer
        self._record(X, rows)
        return self

    def plot_sources(self, ax: "Axes | None" = None) -> "Axes":
        """Draw each source's weight by rank, with the held-out error beside the target-only one."""
        check_is_fitted(self)
        return report.plot_sources(ax, self.sources_, self.cv_results_)

    def _fit(
        self,
        rows: Rows,
        named: dict[Hashable, Source],
        method: Method,
        splits: list[Split],
        settings: Settings,
    ) -> tuple[list[Pool], Floats]:
        """Set the fitted attributes. Return the sources, and the weight that each was given."""
        options = Options(rows.response.family, *settings, self.tol)
        sources = make_studies(named, rows, options, self.missing_columns == "impute")
        folds = [(rows.take(train), rows.take(test)) for train, test in splits]
        alone, counted = tuned_lasso(rows, folds, settings, self.tol)

        def propose(k: int) -> Trial:
            train, test = folds[k]
            proposal = method(make_study(train, options), sources, alone[k])
            eta = predictions(train, test, np.vstack([proposal.coefs, alone[k]]), settings)
            return Trial(proposal, splits[k][1], eta)

        # The whole target comes first: it is the largest, and the folds reuse its memory.
        is_paper = method is published.nested
        whole = None if is_paper else method(make_study(rows, options), sources, alone[-1])
        trials = run_tasks(
            propose,
            np.flatnonzero(counted | is_paper).tolist(),
            n_jobs=self.n_jobs,
            prefer="threads",
            progress=self.progress,
            description="folds",
        )
        full = whole or trials[-1].proposal
        blend = cross_fit_blend(rows, trials) if is_paper else refit_blend(rows, trials, full)
        coefs, intercepts = completed(rows, blend.coef[None], settings)
        self.coef_, self.intercept_ = coefs[0], float(intercepts[0])
        self.alphas_ = full.alphas
        self.sources_ = report.source_table(list(named), sources, blend)
        self.cv_results_ = report.error_table([fit.name for fit in full.candidates], blend)
        return sources, blend.trust

    def _splits(
        self, rows: Rows, groups: np.ndarray | None, method: Method
    ) -> tuple[Rows, list[Split]]:
        if rows.n_obs < 2:
            raise ValueError("The target has 1 sample, and needs more to judge the sources by.")
        if groups is not None and (groups == groups[0]).all():
            raise ValueError("groups has 1 group, and needs more to judge the sources by.")
        cv = 2 if method is published.nested and isinstance(self.cv, Integral) else self.cv
        return make_splits(rows, cv, groups, self.random_state)

    def _method(self, names: list[Hashable]) -> Method:
        check_option("method", self.method, ("auto", "paper"))
        contrast = check_option("contrast", getattr(self, "contrast", "l1"), ("l1", "l0"))
        if contrast == "l0" and (self.informative is None or self._family() != "gaussian"):
            raise ValueError('contrast="l0" needs informative=[...] and the Gaussian family.')
        if self.informative is None:
            is_paper = self.method == "paper"
            return published.nested if is_paper else default.Default()
        mask = _mark(self.informative, names)
        return partial(published.oracle, informative=mask, contrast=contrast)

    def _record(self, X: Any, rows: Rows) -> None:
        table, names = as_table(X)
        record_columns(self, Schema(names, table.shape[1]))
        self._schema, self._response = rows.schema, rows.response

    def _features(self, X: Any) -> Storage:
        if self.transformer_ is None:
            return super()._features(X)
        features = self.transformer_.transform(as_pandas(X))
        return self._schema.read(features, type(self).__name__, warn=False)


def _named_by(transformer: Any, rows: Rows) -> Rows:
    """The rows, with the names that a transformer gives to the columns of its array."""
    if transformer is not None and rows.schema.names is None:
        # Not every transformer, nor every step of a Pipeline, can name its output.
        with suppress(AttributeError):
            rows.schema = rows.schema._replace(names=transformer.get_feature_names_out())
    return rows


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
class TransLasso(LinearRegressor, _TransferModel):
    """Sparse regression on a small target study, with help from related sources.

    Each study has its own intercept. The fit pools the target with sources that resemble it,
    corrects the result on the target's rows, and lets held-out target rows decide how far to
    trust that over the target-only lasso and the mean. Columns of category type get a term for
    every level that any study has.

    The model keeps a copy of the target's rows for :meth:`summary`, which estimates each
    coefficient from them alone. If they are too few for all the features, the sources' prediction
    of y from the other features serves as a control. That narrows the interval, and does not carry
    the sources' own value of the coefficient into it.

    Parameters
    ----------
    method : {"auto", "paper"}
        "auto" weights each source by how well the current fit explains it, and blends sparse and
        dense fits by cross-validation. "paper" is the algorithm of Li, Cai and Li (2022): nested
        sets by sparsity index, Q-aggregated on two halves of the target.
    informative : list, optional
        The sources to trust, as keys of a dict, positions in a list, or a mask. This selects
        the paper's oracle algorithm, which does not guard against a wrong choice.
    transformer : scikit-learn transformer, optional
        A copy is fitted to the rows of all studies together, and applied to each and in
        ``predict``. It is fitted once, so one that looks at y flatters ``cv_results_``.
    unpenalized : list, optional
        Columns that every study fits for itself and without a penalty, as it does its intercept:
        by name, position or mask. Nothing is borrowed for them. With a transformer, these are
        columns of its output.
    missing_columns : {"error", "impute"}
        "impute" accepts sources that lack some of the target's named columns. Each such column
        is predicted from the source's others, by a ridge regression on the studies that lack
        none. A transformer is given NaN for it instead.
    contrast : {"l1", "l0"}
        For the oracle: whether the sources differ from the target by a small sum (pool, then
        correct) or in a few coefficients (remove each difference, then pool).
    family : {"gaussian", "binomial", "poisson"}
        The distribution of y. A binomial y has two labels.
    cv : int, splitter or list of splits
        Folds of the target's rows. With ``method="paper"`` any integer means two halves.
    standardize : bool
        Penalise columns on the scale of their pooled within-study standard deviation.
    frequency_weights : bool
        The weights of every study count observations: a weight of 2 equals repeating the row.
    tol : float
        The relative duality gap of each lasso.
    fit_intercept, n_jobs, random_state, progress
        As in `Lasso`.

    Attributes
    ----------
    coef_ : array of shape (n_features,)
        In the user's units, for the columns that the transformer returns if there is one.
    intercept_ : float
        The target's.
    sources_ : DataFrame
        By source: its size ``"n"``; its ``"score"``, roughly the share of its deviance that the fit
        leaves unexplained, or for "paper" its sparsity index; its ``"rank"``, least score first;
        and the ``"weight"`` of one of its rows, against a target row, averaged over the blended
        fits.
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

    Counts, with a source that lacks a column and has another level of a category:

    >>> import pandas as pd
    >>> def clinic(n, wards):
    ...     X = pd.DataFrame(rng.normal(size=(n, 3)), columns=["age", "dose", "weight"])
    ...     X["ward"] = pd.Categorical(rng.choice(wards, n))
    ...     return X, rng.poisson(np.exp(X["age"] + (X["ward"] == "C")))
    >>> X, y = clinic(2000, ["B", "C"])
    >>> model = sf.TransLasso(family="poisson", unpenalized=["dose"], missing_columns="impute")
    >>> model = model.fit(*clinic(60, ["A", "B"]), sources=[(X.drop(columns="weight"), y)])
    >>> coef = model.coefficients()
    >>> round(coef["ward[C]"] - coef["ward[B]"])
    1
    """

    _: KW_ONLY
    contrast: str = "l1"
    family: str = "gaussian"


class TransLassoClassifier(LinearClassifier, _TransferModel):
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
