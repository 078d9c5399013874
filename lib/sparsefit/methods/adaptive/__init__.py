"""The adaptive lasso, for regressions and for time series, with intervals that cover."""

from sparsefit.methods.adaptive.ardl import AdaptiveARDL
from sparsefit.methods.adaptive.evaluation import ForecastEvaluation
from sparsefit.methods.adaptive.lasso import AdaptiveLasso

__all__ = ["AdaptiveARDL", "AdaptiveLasso", "ForecastEvaluation"]
