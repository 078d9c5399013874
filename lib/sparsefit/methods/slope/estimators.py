"""SLOPE as scikit-learn estimators."""

from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from sparsefit.data.standardized import Source, Standardized
from sparsefit.fitting import plots
from sparsefit.fitting.estimator import PenalizedModel
from sparsefit.fitting.prediction import LinearClassifier
from sparsefit.fitting.survival import SurvivalRegressor
from sparsefit.methods.slope.sequences import check_sequence, lambda_sequence
from sparsefit.solver.arrays import Mask
from sparsefit.solver.losses import Multinomial, Proportions
from sparsefit.solver.penalties import SortedL1

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(eq=False, repr=False)
class _SlopeModel(PenalizedModel):
    lam: Any = "bh"
    q: float = 0.1

    @property
    def clusters_(self) -> list[np.ndarray]:
        """The groups of features whose standardised coefficients tie in magnitude, largest first.

        Features are given by name if X had names, and by position otherwise. With more than two
        classes, each member is a pair of a class and a feature.
        """
        check_is_fitted(self)
        return self.path_.clusters(self._best)

    def plot_clusters(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the selected coefficients on the penalty's scale, coloured by cluster."""
        check_is_fitted(self)
        beta = (self.coef_ * self.path_.scale).ravel()
        labels = self.path_.labels(np.arange(len(beta)))
        clusters = self.path_.penalty.clusters(beta)
        return plots.plot_clusters(ax, beta, clusters, labels, self._response.scale)

    def _free(self, source: Source) -> Mask:
        free = super()._free(source)
        size = int(np.sum(~free)) * source.response.width
        if isinstance(self.lam, str) or check_sequence(self.lam, size).any():
            return free
        return np.ones_like(free)  # A sequence of zeros penalises nothing.

    def _penalty(self, design: Standardized) -> SortedL1:
        p = design.n_penalized * design.n_classes
        if isinstance(self.lam, str):
            lam = lambda_sequence(self.lam, max(p, 1), q=self.q, n_samples=design.n_obs)
        else:
            # A fold that lacks a class has fewer coefficients.
            lam = check_sequence(self.lam, len(self.lam))[:p] if p else np.ones(1)
        # The free columns are zero in the design, so the ranks added for them are never used.
        return SortedL1(np.concatenate((lam, np.full(len(design.xy) - len(lam), lam[-1]))))


@dataclass(eq=False, repr=False)
class Slope(_SlopeModel, SurvivalRegressor):
    """SLOPE, with alpha given or chosen by a rule.

    Larger coefficients are penalised more, which ties correlated features into clusters of
    equal magnitude. The other parameters and attributes are those of `Lasso`. The criteria
    count a cluster as one degree of freedom, though never less in all than three quarters of the
    independent columns in use, and ``refit`` keeps its features tied.

    Parameters
    ----------
    alpha : float or {"cv", "bic", "ebic", "aic", "noise"}
        The strength of the penalty in `slope_path`, or a rule that chooses it, as in `Lasso`.
    lam : {"bh", "gaussian", "oscar", "lasso"} or array
        A kind of `lambda_sequence`, or a non-increasing entry for each penalised coefficient.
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

    _wider = Proportions


class SlopeClassifier(LinearClassifier, _SlopeModel):
    """Logistic regression on any number of classes with the SLOPE penalty.

    It has the parameters and attributes of `Slope`, except ``family`` and the "noise" rule.
    Folds are stratified, and scored by their deviance. More than two classes are handled as in
    `LassoClassifier`, and all their coefficients are ranked together.

    Examples
    --------
    >>> import numpy as np, sparsefit as sf
    >>> X = np.random.default_rng(0).normal(size=(100, 5))
    >>> model = sf.SlopeClassifier().fit(X, X[:, 0] > 0)
    >>> model.predict_proba([[2.0, 0, 0, 0, 0]]).round(2)
    array([[0., 1.]])
    """

    _wider = Multinomial
