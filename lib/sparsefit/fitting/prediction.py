"""Predictions from ``coef_`` and ``intercept_``, for any linear estimator."""

from typing import Any

import numpy as np
from scipy.special import expit, log_expit
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.metrics import accuracy_score, r2_score

from sparsefit.data.rows import check_aligned, check_new_rows
from sparsefit.data.tables import check_vector
from sparsefit.solver import FAMILIES
from sparsefit.solver.arrays import Floats


def linear_predictor(estimator: Any, X: Any, offset: Any = None) -> Floats:
    """``intercept_ + X @ coef_ + offset``, for X with the columns seen in ``fit``."""
    eta = check_new_rows(estimator, X) @ estimator.coef_ + estimator.intercept_
    return eta + check_new_offset(offset, X, len(eta), getattr(estimator, "_has_offset", False))


def check_new_offset(offset: Any, X: Any, n: int, required: bool) -> Floats | float:
    """The offset of n rows to predict from: one value for each, or one for all."""
    if offset is None:
        if required:
            raise ValueError(
                "This model was fitted with an offset, so it needs offset= to predict or score. "
                "offset=0 gives the rate for one unit of exposure. In scikit-learn's model "
                "selection, enable metadata routing and call set_score_request(offset=True)."
            )
        return 0.0
    check_aligned(X, offset=offset)
    return check_vector(np.full(n, offset) if np.isscalar(offset) else offset, "offset", n)


class LinearRegressorMixin(RegressorMixin):
    """For estimators that call ``record_columns``, and may have a ``family``."""

    def predict(self, X: Any, offset: Any = None) -> Floats:
        """The expected response: a mean, a probability or an expected count."""
        eta = linear_predictor(self, X, offset)
        return FAMILIES[getattr(self, "family", "gaussian")].mean(eta)

    def score(self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None) -> float:
        """The coefficient of determination, R squared, of `predict`."""
        return r2_score(y, self.predict(X, offset), sample_weight=sample_weight)


class LinearClassifierMixin(ClassifierMixin):
    """For estimators that call ``record_columns``, and have two ``classes_``."""

    def decision_function(self, X: Any, offset: Any = None) -> Floats:
        """The log odds of ``classes_[1]``."""
        return linear_predictor(self, X, offset)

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
        return accuracy_score(y, self.predict(X, offset), sample_weight=sample_weight)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags
