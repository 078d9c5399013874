"""The adaptive lasso, for regressions and for time series, with intervals that cover."""

from sparsefit.methods.adaptive.lasso import AdaptiveLasso, AdaptiveLassoClassifier
from sparsefit.methods.adaptive.series.ardl import AdaptiveARDL
from sparsefit.methods.adaptive.series.evaluation import ForecastEvaluation

__all__ = ["AdaptiveARDL", "AdaptiveLasso", "AdaptiveLassoClassifier", "ForecastEvaluation"]
