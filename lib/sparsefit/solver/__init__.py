"""The one solver behind every method. Arrays in, arrays out; callers validate."""

from sparsefit.solver.designs import Design, GramDesign, RowDesign
from sparsefit.solver.driver import Solution, Solver
from sparsefit.solver.families import FAMILIES, Family
from sparsefit.solver.penalties import L1, Penalty, SortedL1

__all__ = [
    "FAMILIES",
    "L1",
    "Design",
    "Family",
    "GramDesign",
    "Penalty",
    "RowDesign",
    "Solution",
    "Solver",
    "SortedL1",
]
