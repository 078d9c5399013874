"""Predictions from ``coef_`` and ``intercept_``, for any linear estimator."""

from typing import Any

import numpy as np
from scipy.special import expit, log_expit
from sklearn.base import ClassifierMixin, RegressorMixin

from sparsefit.core.numeric import check_vector
from sparsefit.core.validation import check_aligned, check_new_rows
from sparsefit.solver import FAMILIES
from sparsefit.solver.arrays import Floats


def linear_predictor(estimator: Any, X: Any, offset: Any = None) -> Floats:
    """``intercept_ + X @ coef_ + offset``, for X with the columns seen in ``fit``."""
    eta = check_new_rows(estimator, X) @ estimator.coef_ + estimator.intercept_
    if offset is None:
        return eta
    check_aligned(X, offset=offset)
    return eta + check_vector(offset, "offset", len(eta))


class LinearRegressorMixin(RegressorMixin):
    """For estimators that call ``record_columns``, and may have a ``family``."""

    def predict(self, X: Any, offset: Any = None) -> Floats:
        """The expected response: a mean, a probability or an expected count."""
        eta = linear_predictor(self, X, offset)
        return FAMILIES[getattr(self, "family", "gaussian")].mean(eta)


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

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags
