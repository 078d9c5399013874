"""A loss's second derivatives in the linear predictor, and the quadratic models built on them."""

from sparsefit.solver.hessians.base import Hessian
from sparsefit.solver.hessians.risk_sets import RiskSetHessian
from sparsefit.solver.hessians.softmax import SoftmaxHessian

__all__ = ["Hessian", "RiskSetHessian", "SoftmaxHessian"]
