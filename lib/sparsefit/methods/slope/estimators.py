"""SLOPE as scikit-learn estimators."""

from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from sparsefit.data.rows import column_labels
from sparsefit.fitting import plots
from sparsefit.fitting.estimator import PenalizedClassifier, PenalizedModel, PenalizedRegressor
from sparsefit.fitting.problem import Problem, Source
from sparsefit.methods.slope.path import free_under, slope_penalty
from sparsefit.solver import SortedL1
from sparsefit.solver.arrays import Mask

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(eq=False, repr=False)
class _SlopeModel(PenalizedModel):
    lam: Any = "bh"
    q: float = 0.1

    @property
    def clusters_(self) -> list[np.ndarray]:
        """The groups of features whose standardised coefficients tie in magnitude, largest first.

        Features are given by name if X had names, and by position otherwise.
        """
        check_is_fitted(self)
        return self.path_.clusters(self._best)

    def plot_clusters(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the selected coefficients on the penalty's scale, coloured by cluster."""
        check_is_fitted(self)
        beta = self.coef_ * self.path_.scale
        labels = column_labels(self.path_.names, len(beta))
        return plots.plot_clusters(ax, beta, self.path_.penalty.clusters(beta), labels)

    def _free(self, source: Source) -> Mask:
        return free_under(self.lam, source, super()._free(source))

    def _penalty(self, problem: Problem) -> SortedL1:
        return slope_penalty(self.lam, self.q, problem)


@dataclass(eq=False, repr=False)
class Slope(_SlopeModel, PenalizedRegressor):
    """SLOPE, with alpha given or chosen by a rule.

    Larger coefficients are penalised more, which ties correlated features into clusters of
    equal magnitude. The other parameters and attributes are those of `Lasso`. The criteria
    count a cluster as one degree of freedom, and ``refit`` keeps its features tied.

    Parameters
    ----------
    alpha : float or {"cv", "bic", "ebic", "aic", "noise"}
    lam : {"bh", "gaussian", "oscar", "lasso"} or array
        A kind of `lambda_sequence`, or a non-increasing entry for each penalised feature.
    q : float
        Only shapes the penalty. The share of false discoveries among the non-zero coefficients
        can be far above q: to control it, use `SlopeSelector`.

    Examples
    --------
    >>> import numpy as np, pandas as pd, sparsefit as sf
    >>> rng = np.random.default_rng(0)
    >>> X = pd.DataFrame(rng.normal(size=(100, 4)), columns=list("abcd"))
    >>> X["b"] = X["a"] + 0.01 * X["b"]
    >>> model = sf.Slope(alpha="ebic").fit(X, X["a"] + X["b"] + rng.normal(size=100))
    >>> model.clusters_[0].tolist()
    ['a', 'b']
    """

    _: KW_ONLY
    family: str = "gaussian"


class SlopeClassifier(_SlopeModel, PenalizedClassifier):
    """Logistic regression on two classes with the SLOPE penalty.

    It has the parameters and attributes of `Slope`, except ``family`` and the "noise" rule.
    Folds are stratified, and scored by their deviance.

    Examples
    --------
    >>> import numpy as np, sparsefit as sf
    >>> X = np.random.default_rng(0).normal(size=(100, 5))
    >>> model = sf.SlopeClassifier().fit(X, X[:, 0] > 0)
    >>> model.predict_proba([[2.0, 0, 0, 0, 0]]).round(2)
    array([[0., 1.]])
    """
