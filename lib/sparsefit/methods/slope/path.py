"""SLOPE along a sequence of alphas."""

from typing import Any

from sparsefit.fitting.path import Path
from sparsefit.methods.slope.estimators import Slope


def slope_path(
    X: Any,
    y: Any = None,
    *,
    lam: Any = "bh",
    q: float = 0.1,
    alphas: Any = None,
    max_features: int | None = None,
    unpenalized: Any = None,
    family: str = "gaussian",
    sample_weight: Any = None,
    frequency_weights: bool = False,
    offset: Any = None,
    fit_intercept: bool = True,
    standardize: bool = True,
    tol: float = 1e-6,
    progress: bool | str = "auto",
) -> Path:
    """Minimise ``loss / n + alpha * sum(lam * sorted(abs(coef), reverse=True))`` at each alpha.

    Parameters
    ----------
    lam : {"bh", "gaussian", "oscar", "lasso"} or array
        A kind of `lambda_sequence`, or a non-increasing entry for each penalised coefficient.
    q : float
        Shapes the sequence. It is not a false discovery rate: for that, see `SlopeSelector`.
    X, y, alphas, unpenalized, family, sample_weight, offset, fit_intercept, standardize, tol
        As for `lasso_path`, as are ``max_features``, ``frequency_weights`` and ``progress``.

    Returns
    -------
    `Path`

    Examples
    --------
    >>> import numpy as np, sparsefit as sf
    >>> X, y, lam = np.eye(4), [8.0, 6.0, 4.0, 2.0], [4.0, 3.0, 2.0, 1.0]
    >>> path = sf.slope_path(X, y, lam=lam, alphas=[0.25], fit_intercept=False, standardize=False)
    >>> path.coefs.round(6)
    array([[4., 3., 2., 1.]])
    """
    return Slope._path(**locals())
