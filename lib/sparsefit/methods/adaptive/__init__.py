"""The adaptive lasso, for regressions and for time series, with intervals that cover."""

from sparsefit.methods.adaptive.lasso import AdaptiveLasso, AdaptiveLassoClassifier
from sparsefit.methods.adaptive.series.ardl import AdaptiveARDL
from sparsefit.methods.adaptive.series.forecasts.evaluation import ForecastEvaluation
from sparsefit.methods.adaptive.series.responses.projections import (
    ImpulseResponse,
    local_projection,
)

__all__ = [
    "AdaptiveARDL",
    "AdaptiveLasso",
    "AdaptiveLassoClassifier",
    "ForecastEvaluation",
    "ImpulseResponse",
    "local_projection",
]
