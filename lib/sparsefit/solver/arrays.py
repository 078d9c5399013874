"""Names for the array types that the library passes around, and helpers for them."""

import sys
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[Any]  # Always float64, which NumPy's stubs lose track of in arithmetic.
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]
Matrix = Any  # A float64 array, or a scipy sparse array in CSC form.


def inverse(scale: Floats) -> Floats:
    """``1 / scale``, and zero where scale is."""
    return 1.0 / np.where(scale > 0, scale, np.inf)


def as_array(matrix: Matrix) -> Floats:
    """A matrix as a dense array, which it may be already."""
    return matrix if isinstance(matrix, np.ndarray) else matrix.toarray()


if TYPE_CHECKING or sys.version_info >= (3, 12):
    from functools import cached_property as lazy  # noqa: F401
else:

    class lazy:
        """``cached_property`` without Python 3.11's lock, which all threads and objects share."""

        def __init__(self, compute: Any) -> None:
            self.compute, self.__doc__ = compute, compute.__doc__

        def __get__(self, instance: Any, owner: type) -> Any:
            if instance is None:
                return self
            value = instance.__dict__[self.compute.__name__] = self.compute(instance)
            return value
