"""Sparse regression: select, infer, transfer."""

import importlib
from typing import Any

__version__ = "0.1.0"

_HOMES = {
    "core.lasso": "Lasso LassoClassifier lasso_path",
    "core.moments": "Moments",
    "core.path": "Path",
    "core.inference.multiple_testing": "benjamini_hochberg step_down",
    "methods.slope": "Slope SlopeClassifier slope_path lambda_sequence prox_sorted_l1",
    "methods.slope.selector": "SlopeSelector",
    "methods.adaptive": "AdaptiveLasso AdaptiveARDL",
    "methods.transfer": "TransLasso TransLassoClassifier",
    "studies.monte_carlo": "monte_carlo",
    "studies.planted": "planted_signal_check",
}


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names.split():
            return getattr(importlib.import_module(f"sparsefit.{home}"), name)
    raise AttributeError(name)
