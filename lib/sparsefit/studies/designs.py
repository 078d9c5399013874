"""Gaussian designs with unit variances, drawn without forming their covariance."""

import numpy as np
from numpy.typing import NDArray
from scipy.signal import lfilter

from sparsefit.options import check_number

Seed = int | np.random.Generator | np.random.SeedSequence | None


def autoregressive_design(n: int, p: int, rho: float, rng: Seed = 0) -> NDArray[np.float64]:
    """Draw n independent rows whose columns i and j have correlation ``rho ** |i - j|``.

    The array has p columns. `rho` runs from -1 to 1, and zero gives independent columns.
    `rng` is a seed or a NumPy ``Generator``.

    Examples
    --------
    >>> import numpy as np
    >>> from sparsefit.studies.designs import autoregressive_design
    >>> X = autoregressive_design(50_000, 3, rho=0.7)
    >>> np.corrcoef(X.T)[0].round(1)
    array([1. , 0.7, 0.5])
    """
    check_number("rho", rho, -1, 1)
    shocks = np.random.default_rng(rng).standard_normal((n, p))
    if rho == 0:
        return shocks
    shocks[:, 1:] *= np.sqrt(1 - rho**2)
    return lfilter([1.0], [1.0, -rho], shocks, axis=1)


def equicorrelated_design(n: int, p: int, rho: float, rng: Seed = 0) -> NDArray[np.float64]:
    """Draw n independent rows in which every two columns have correlation `rho`.

    `rho`, from 0 to 1, is the share of each column's variance that comes from one common factor.
    The other arguments are those of :func:`autoregressive_design`.

    Examples
    --------
    >>> import numpy as np
    >>> from sparsefit.studies.designs import equicorrelated_design
    >>> X = equicorrelated_design(50_000, 3, rho=0.5)
    >>> np.corrcoef(X.T)[0].round(1)
    array([1. , 0.5, 0.5])
    """
    check_number("rho", rho, 0, 1)
    generator = np.random.default_rng(rng)
    X = generator.standard_normal((n, p))
    X *= np.sqrt(1 - rho)
    X += np.sqrt(rho) * generator.standard_normal((n, 1))
    return X
