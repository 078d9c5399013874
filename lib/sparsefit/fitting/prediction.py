"""What every linear estimator offers once it has ``coef_`` and ``intercept_``."""

from typing import Any, ClassVar

import numpy as np
import pandas as pd
from scipy.special import expit, log_expit, log_softmax, softmax
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import accuracy_score, d2_tweedie_score, r2_score
from sklearn.utils.validation import check_is_fitted

from sparsefit.data.responses import Response
from sparsefit.data.rows import read_weights
from sparsefit.data.schema import Schema
from sparsefit.data.storage import Storage
from sparsefit.data.tables import check_aligned
from sparsefit.solver.arrays import Floats
from sparsefit.solver.losses import LOSSES, Cox, Loss


def record_columns(estimator: Any, schema: Schema) -> None:
    """Remember the columns seen by ``fit``, in scikit-learn's attributes too."""
    table = schema.table
    estimator._schema, estimator.n_features_in_ = schema, table.n_features
    if table.has_text_names:
        estimator.feature_names_in_ = table.names
    else:
        vars(estimator).pop("feature_names_in_", None)


class LinearModel(BaseEstimator):
    """A subclass calls `record_columns`, and sets ``_response``. It may have a ``family``."""

    coef_: Floats
    intercept_: Any  # A number, or one for each row of coef_.
    _wider: ClassVar[type[Loss] | None] = None  # See `read_rows`.
    _schema: Schema  # The columns that coef_ is for.
    _response: Response

    def coefficients(self) -> pd.Series | pd.DataFrame:
        """``coef_``, indexed by the names of the features.

        With two classes the index names the one modelled. With more, each has a column.
        """
        check_is_fitted(self)
        if (classes := self._response.predicted) is not None:
            columns = pd.Index(classes, name="class")
            return pd.DataFrame(self.coef_.T, self._schema.labels, columns, copy=True)
        table = pd.Series(self.coef_, index=self._schema.labels, name="coef", copy=True)
        table.index.name = self._response.scale
        return table

    def _family(self) -> str:
        return getattr(self, "family", "gaussian")

    def _features(self, X: Any) -> Storage:
        return self._schema.read(X, type(self).__name__)

    def _linear_predictor(self, X: Any, offset: Any) -> Floats:
        check_is_fitted(self)
        sums = self._features(X).dot(np.atleast_2d(self.coef_))
        eta = (sums.T if self.coef_.ndim == 2 else sums[0]) + self.intercept_
        return (eta.T + self._response.read_offset(offset, X, len(eta))).T

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.target_tags.positive_only = getattr(LOSSES.get(self._family()), "is_positive", False)
        return tags


class LinearRegressor(RegressorMixin, LinearModel):
    def predict(self, X: Any, offset: Any = None) -> Floats:
        """The expected response: a mean, probability or count.

        `Lasso` and `Slope` give the log relative hazard for survival times.
        """
        eta = self._linear_predictor(X, offset)
        return self._response.family.mean(eta.T).T

    def score(self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None) -> float:
        """The R squared of `predict`, or for counts D squared: the share of deviance explained.

        For survival times, in `Lasso` and `Slope`, it is Harrell's concordance: a half for a guess.
        """
        check_aligned(X, y=y, sample_weight=sample_weight)
        mean, response = self.predict(X, offset), self._response
        n, power = len(mean), response.family.power
        w = read_weights(1.0 if sample_weight is None else sample_weight, n)
        trials, y = response.trials(y, n), response.read(y, n)
        if response.family is Cox:
            return Cox(y, w, np.zeros(n)).concordance(mean)
        if trials is not None:
            sample_weight = w * trials
        if response.predicted is not None:
            y = y[:, None] == np.arange(response.width)
        if not power:  # It alone has a value for a constant y.
            return r2_score(y, mean, sample_weight=sample_weight)
        mean = np.maximum(mean, 1e-300)
        return d2_tweedie_score(y, mean, sample_weight=sample_weight, power=power)


class LinearClassifier(ClassifierMixin, LinearModel):
    """Logistic regression."""

    @property
    def classes_(self) -> np.ndarray:
        """The labels, sorted. If there are two, the coefficients raise the odds of the second."""
        return np.asarray(self._response.classes)

    def decision_function(self, X: Any, offset: Any = None) -> Floats:
        """The log odds of ``classes_[1]``, or with more classes a column of scores for each."""
        return self._linear_predictor(X, offset)

    def predict_proba(self, X: Any, offset: Any = None) -> Floats:
        """The probability of each class, of shape (n_samples, n_classes)."""
        eta = self.decision_function(X, offset)
        return softmax(eta, axis=1) if eta.ndim == 2 else expit(np.outer(eta, [-1.0, 1.0]))

    def predict_log_proba(self, X: Any, offset: Any = None) -> Floats:
        """The logarithm of `predict_proba`."""
        eta = self.decision_function(X, offset)
        return log_softmax(eta, axis=1) if eta.ndim == 2 else log_expit(np.outer(eta, [-1.0, 1.0]))

    def predict(self, X: Any, offset: Any = None) -> np.ndarray:
        """The most probable label."""
        eta = self.decision_function(X, offset)
        return self.classes_[eta.argmax(axis=1) if eta.ndim == 2 else (eta > 0).astype(np.intp)]

    def score(self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None) -> float:
        """The share of labels that `predict` gets right."""
        check_aligned(X, y=y, sample_weight=sample_weight)
        return accuracy_score(y, self.predict(X, offset), sample_weight=sample_weight)

    def _family(self) -> str:
        return "binomial"

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = self._wider is not None
        return tags
