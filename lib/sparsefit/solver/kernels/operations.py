"""The operations that the kernels ask of a penalty J, which is a named tuple of arrays.

A penalty registers its own with `implement`. Those with a default here are optional.
"""

from collections import defaultdict
from typing import Any

import numpy as np

from sparsefit.solver.arrays import Floats, Indices
from sparsefit.solver.kernels.compiler import by_type, kernel

Norm = Any

NO_PATTERN = 10_000  # More than a Cholesky factor holds, so first-order steps do all the work.

_VERSIONS: dict[str, dict[type, Any]] = defaultdict(dict)


def implement(penalty: type, **operations: Any) -> None:
    """Name the kernels that carry out operations for one type of penalty."""
    for name, version in operations.items():
        _VERSIONS[name][penalty] = version


@kernel
def _support_of_prox(J: Norm, g: Floats, alpha: float) -> Indices:
    return np.flatnonzero(prox(J, g, alpha))


@kernel
def _into_dual_ball(J: Norm, g: Floats, alpha: float, beta: Floats) -> tuple[float, float]:
    return alpha / max(alpha, dual_norm(J, g)), 0.0


# (J, beta) and (J, g): the value of the penalty and, if it is a norm, of its dual.
norm, dual_norm = by_type(_VERSIONS["norm"]), by_type(_VERSIONS["dual_norm"])
# (J, g, alpha, beta): s that makes s * residual a dual point, and alpha J's conjugate at s * g.
dual_scale = by_type(_VERSIONS["dual_scale"], _into_dual_ball)
# (J, v, scale): the minimiser of |x - v|^2 / 2 + scale * J(x).
prox = by_type(_VERSIONS["prox"])
# (J, G, xy, alpha, beta, image, L): one cheap step downhill, which returns the next curvature L.
first_order_step = by_type(_VERSIONS["first_order_step"])
# (J, g, alpha): the features whose correlations break the optimality conditions.
violators = by_type(_VERSIONS["violators"], _support_of_prox)
# (J, beta): the number of free values in beta's pattern, on which a Newton step is exact.
pattern_size = by_type(_VERSIONS["pattern_size"], kernel(lambda J, beta: NO_PATTERN))
# The exact step, an iterative one for large patterns, and a choice of minimiser: see `minimize`.
newton_step, split, break_ties = (
    by_type(_VERSIONS[name], kernel(lambda *arguments: 0))
    for name in ("newton_step", "split", "break_ties")
)
