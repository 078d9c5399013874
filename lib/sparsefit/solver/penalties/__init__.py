"""The penalties."""

from sparsefit.solver.penalties.base import Penalty
from sparsefit.solver.penalties.elastic_net import ElasticNet
from sparsefit.solver.penalties.l1 import L1
from sparsefit.solver.penalties.sorted_l1 import SortedL1

__all__ = ["L1", "ElasticNet", "Penalty", "SortedL1"]
