"""What every linear estimator offers once it has ``coef_`` and ``intercept_``."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, log_expit
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import accuracy_score, d2_tweedie_score, r2_score
from sklearn.utils.validation import check_is_fitted

from sparsefit.data.schema import Response, Schema
from sparsefit.data.tables import check_aligned
from sparsefit.solver.arrays import Floats, Matrix
from sparsefit.solver.losses import LOSSES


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
    intercept_: float
    _schema: Schema  # The columns that coef_ is for.
    _response: Response

    def coefficients(self) -> pd.Series:
        """``coef_``, indexed by the names of the features. The index names a class, if need be."""
        check_is_fitted(self)
        table = pd.Series(self.coef_, index=self._schema.labels, name="coef", copy=True)
        table.index.name = self._response.scale
        return table

    def _family(self) -> str:
        return getattr(self, "family", "gaussian")

    def _features(self, X: Any) -> Matrix:
        return self._schema.read(X, type(self).__name__)

    def _linear_predictor(self, X: Any, offset: Any) -> Floats:
        check_is_fitted(self)
        eta = self._features(X) @ self.coef_
        return eta + self.intercept_ + self._response.read_offset(offset, X, len(eta))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.target_tags.positive_only = getattr(LOSSES.get(self._family()), "is_positive", False)
        return tags


class LinearRegressor(RegressorMixin, LinearModel):
    def predict(self, X: Any, offset: Any = None) -> Floats:
        """The expected response: a mean, a probability or an expected count."""
        eta = self._linear_predictor(X, offset)
        return self._response.family.mean(eta)

    def score(self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None) -> float:
        """The R squared of `predict`, or for counts D squared: the share of deviance explained."""
        check_aligned(X, y=y, sample_weight=sample_weight)
        mean = self.predict(X, offset)
        y, power = self._response.read(y, len(mean)), self._response.family.power
        if not power:  # It alone has a value for a constant y.
            return r2_score(y, mean, sample_weight=sample_weight)
        mean = np.maximum(mean, 1e-300)
        return d2_tweedie_score(y, mean, sample_weight=sample_weight, power=power)


class LinearClassifier(ClassifierMixin, LinearModel):
    """Logistic regression on two classes."""

    @property
    def classes_(self) -> np.ndarray:
        """The two labels, sorted. The coefficients raise the odds of the second."""
        return np.asarray(self._response.classes)

    def decision_function(self, X: Any, offset: Any = None) -> Floats:
        """The log odds of ``classes_[1]``."""
        return self._linear_predictor(X, offset)

    def predict_proba(self, X: Any, offset: Any = None) -> Floats:
        """The probability of each class, of shape (n_samples, 2)."""
        return expit(np.outer(self.decision_function(X, offset), [-1.0, 1.0]))

    def predict_log_proba(self, X: Any, offset: Any = None) -> Floats:
        """The logarithm of `predict_proba`."""
        return log_expit(np.outer(self.decision_function(X, offset), [-1.0, 1.0]))

    def predict(self, X: Any, offset: Any = None) -> np.ndarray:
        """The more probable label."""
        second = self.decision_function(X, offset) > 0
        return self.classes_[second.astype(np.intp)]

    def score(self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None) -> float:
        """The share of labels that `predict` gets right."""
        check_aligned(X, y=y, sample_weight=sample_weight)
        return accuracy_score(y, self.predict(X, offset), sample_weight=sample_weight)

    def _family(self) -> str:
        return "binomial"

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags
