"""Names for the array types that the library passes around."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[Any]  # Always float64, which NumPy's stubs lose track of in arithmetic.
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]
Matrix = Any  # A float64 array, or a scipy sparse array in CSC form.


def inverse(scale: Floats) -> Floats:
    """``1 / scale``, and zero where scale is."""
    return 1.0 / np.where(scale > 0, scale, np.inf)
