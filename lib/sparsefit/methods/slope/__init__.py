"""SLOPE: regression with the sorted l1 penalty, and feature selection built on it."""

from sparsefit.methods.slope.estimators import Slope, SlopeClassifier
from sparsefit.methods.slope.path import slope_path
from sparsefit.methods.slope.selector import SlopeSelector
from sparsefit.methods.slope.sequences import lambda_sequence, prox_sorted_l1

__all__ = [
    "Slope",
    "SlopeClassifier",
    "SlopeSelector",
    "lambda_sequence",
    "prox_sorted_l1",
    "slope_path",
]
