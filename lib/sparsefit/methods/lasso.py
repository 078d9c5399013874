"""The lasso and the elastic net."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from sparsefit.data.schema import Schema
from sparsefit.data.standardized import Source, Standardized
from sparsefit.data.tables import check_vector
from sparsefit.fitting.estimator import PenalizedModel
from sparsefit.fitting.path import Path
from sparsefit.fitting.prediction import LinearClassifier
from sparsefit.fitting.survival import SurvivalRegressor
from sparsefit.options import check_number
from sparsefit.solver.arrays import Floats, Mask
from sparsefit.solver.losses import Multinomial, Proportions
from sparsefit.solver.penalties import L1, ElasticNet, Penalty


def lasso_path(
    X: Any,
    y: Any = None,
    *,
    l1_ratio: float = 1.0,
    penalty_weights: Any = None,
    alphas: Any = None,
    max_features: int | None = None,
    unpenalized: Any = None,
    family: str = "gaussian",
    sample_weight: Any = None,
    frequency_weights: bool = False,
    offset: Any = None,
    fit_intercept: bool = True,
    standardize: bool = True,
    tol: float = 1e-6,
    progress: bool | str = "auto",
) -> Path:
    """Minimise ``loss / n + alpha * sum(penalty_weights * abs(coef))`` at each alpha.

    The loss is half the deviance: RSS / 2 for Gaussian data.

    Parameters
    ----------
    X : DataFrame, array, Dask array or sparse matrix of shape (n_samples, n_features), or Moments
        A column of category type has a feature for each level. A level met only later adds zero.
    y : array of shape (n_samples,) or (n_samples, 2)
        See ``family``. Left out if X is `Moments`.
    l1_ratio : float
        Below 1, the elastic net, as scikit-learn defines it: ``abs(coef)`` becomes
        ``l1_ratio * abs(coef) + (1 - l1_ratio) * coef**2 / 2``. Zero is ridge regression.
        In between, the two parts' balance depends on the units of a Gaussian y.
    penalty_weights : array of shape (n_features,), or Series or dict by name, optional
        Used as given. Zero leaves a feature unpenalised, and infinity excludes it.
    alphas : array, optional
        All are solved, and come back in the order given. By default, 100 values from the
        smallest that selects nothing down to 1e-4 of it (1e-2 unless rows outnumber columns).
        With a ridge they span the fits from the faintest to those that it hardly shrinks.
    max_features : int, optional
        The path ends before its first fit with more penalised features than this.
    unpenalized : names, positions or mask, optional
        Features that are always in the model, unshrunk. A category becomes fixed effects, and a
        level that is met only later gets their average.
    family : {"gaussian", "binomial", "poisson", "multinomial", "cox"}
        A binomial y has two labels, and the model is for the one that sorts last. It may instead
        hold proportions, weighted by their trials, or two columns: successes and failures.
        A multinomial y has any number of labels, and each has its own penalised coefficients.
        For Cox's model y has two columns, the time and whether it ended in an event, or is
        scikit-survival's record array. Ties are Breslow's, and there is no intercept.
    sample_weight : array of shape (n_samples,), optional
        Relative weights. Each row is one observation, so their scale changes nothing.
    frequency_weights : bool
        The weights count observations instead: a weight of 2 equals repeating the row.
    offset : array of shape (n_samples,), optional
        Added to the linear predictor, such as the log of a count's exposure. For the multinomial
        family, it has a column for each class.
    fit_intercept : bool
        The intercept is never penalised.
    standardize : bool
        Penalise the coefficients of columns scaled to unit standard deviation. They come
        back in the original units either way.
    tol : float
        A fit has converged when its duality gap is at most ``tol`` times its objective.
        Otherwise a ConvergenceWarning gives the gap.
    progress : bool or "auto"
        "auto" shows a bar for long work in a terminal or a notebook.

    Returns
    -------
    `Path`

    Examples
    --------
    >>> import numpy as np, sparsefit as sf
    >>> X, y = np.eye(3), [9.0, -6.0, 1.0]
    >>> sf.lasso_path(X, y, alphas=[1.0], fit_intercept=False, standardize=False).coefs.round(6)
    array([[ 6., -3.,  0.]])
    """
    return Lasso._path(**locals())


@dataclass(eq=False, repr=False)
class _LassoModel(PenalizedModel):
    _: KW_ONLY
    l1_ratio: float = 1.0
    penalty_weights: Any = None

    def _free(self, source: Source) -> Mask:
        return super()._free(source) | (self._weights(source.schema) == 0)

    def _penalty(self, design: Standardized) -> Penalty:
        weights = np.where(design.settings.free, np.inf, self._weights(design.source.schema))
        weights = np.tile(weights, design.n_classes)
        l1_ratio = check_number("l1_ratio", self.l1_ratio, 0, 1)
        return L1(weights) if l1_ratio == 1 else ElasticNet(weights, l1_ratio)

    def _weights(self, schema: Schema) -> Floats | float:
        if self.penalty_weights is None:
            return 1.0
        weights = schema.by_column("penalty_weights", self.penalty_weights)
        weights = check_vector(weights, "penalty_weights", schema.n_features, allow_inf=True)
        if weights.min() < 0:
            raise ValueError(
                f"penalty_weights is negative for column {schema.name(weights.argmin())}."
            )
        return weights


@dataclass(eq=False, repr=False)
class Lasso(_LassoModel, SurvivalRegressor):
    """The lasso or the elastic net, with alpha given or chosen by a rule.

    Parameters
    ----------
    alpha : float or {"cv", "bic", "ebic", "aic", "noise"}
        The strength of the penalty, or the rule that chooses it: cross-validation, an
        information criterion, or a multiple of the noise level estimated with the fit.
    alphas : array, optional
        The values that "cv" and the criteria choose from. By default the grid of `lasso_path`,
        continued downwards for as long as the fits at its end keep improving.
    cv : int, splitter or list of splits
        An integer shuffles the rows into that many folds, in a way that does not depend on their
        order. Each fold is standardised anew.
    cv_rule : {"min", "1se"}
        The least held-out error, or the largest alpha within one standard error of it.
    refit : bool
        After choosing alpha, re-estimate the selected coefficients without the penalty: by
        maximum likelihood, or by Firth's method if they separate the data.
    max_features : int, optional
        Raise alpha if need be, so that at most this many penalised features are selected.
    n_jobs : int, optional
        How many folds to fit at once; -1 is one for each core.
    random_state : int
        Seeds the shuffling of the folds.
    l1_ratio : float
        Below 1, the elastic net of `lasso_path`, down to ridge regression at 0. The criteria then
        count the degrees of freedom that the ridge leaves, and "noise" does not apply.
    family : str
        As for `lasso_path`. With "cox", `predict` gives the log relative hazard, `score` the
        concordance, and `predict_survival_function` the curves.
    penalty_weights, unpenalized, frequency_weights, fit_intercept, standardize, tol, progress
        As for `lasso_path`.

    Attributes
    ----------
    coef_ : array of shape (n_features,)
    intercept_, alpha_ : float
    gap_ : float
        The duality gap of the penalised fit.
    path_ : `Path`
        The fits that alpha was chosen from. On nearly collinear columns, a default grid ends
        where rounding error keeps the gap above ``tol``, if nothing clearly better lies beyond.
    cv_results_ : dict of arrays
        For "cv": ``alpha``, ``mean_error`` and ``std_error`` along the path.
    criterion_ : array
        For a criterion: its value along the path.
    sigma_ : float
        For "noise": the estimated standard deviation of the noise. It comes out too large when
        there are more signals than about ``n / (2.5 log p)``.

    Examples
    --------
    >>> import numpy as np, sparsefit as sf
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(100, 20))
    >>> y = 3 * X[:, 4] + rng.normal(size=100)
    >>> np.flatnonzero(sf.Lasso(alpha="ebic").fit(X, y).coef_)
    array([4])
    """

    _: KW_ONLY
    family: str = "gaussian"

    _wider = Proportions


class LassoClassifier(LinearClassifier, _LassoModel):
    """Logistic regression on any number of classes, with the lasso or the elastic net.

    It has the parameters and attributes of `Lasso`, except ``family`` and the "noise" rule.
    Folds are stratified, and scored by their deviance.

    Two classes share one vector of coefficients. With more, the model is `lasso_path`'s
    multinomial one: ``coef_`` has a row for each class, ``max_features`` counts the features that
    any class uses, and ``refit`` fits each of those for every class. A class of one row is
    fitted, but has no say in the choice of alpha.

    Examples
    --------
    >>> import numpy as np, sparsefit as sf
    >>> X = np.random.default_rng(0).normal(size=(100, 5))
    >>> model = sf.LassoClassifier().fit(X, np.where(X[:, 0] > 0, "case", "control"))
    >>> model.predict([[2.0, 0, 0, 0, 0]]).tolist()
    ['case']
    >>> model.fit(X, X[:, :3].argmax(axis=1)).coef_.shape
    (3, 5)
    """

    _wider = Multinomial
