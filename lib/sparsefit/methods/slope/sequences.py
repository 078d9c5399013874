"""The sequences that weight the sorted l1 norm, and its proximal operator."""

from typing import Any

import numpy as np
from scipy.special import ndtri

from sparsefit.data.tables import check_vector
from sparsefit.options import check_number, check_option
from sparsefit.solver.arrays import Floats
from sparsefit.solver.kernels import sorted_l1

KINDS = ("bh", "gaussian", "oscar", "lasso")


def lambda_sequence(
    kind: str, n_features: int, *, q: float = 0.1, n_samples: float | None = None
) -> Floats:
    """A non-increasing sequence of weights for SLOPE.

    Parameters
    ----------
    kind : {"bh", "gaussian", "oscar", "lasso"}
        "bh" is the Benjamini-Hochberg thresholds, the normal quantiles at ``1 - j q / (2 p)``.
        "gaussian" widens those for the noise that shrinkage adds in a Gaussian design, and is
        flat after its minimum. "oscar" is the line ``1 + q (p - j)``. "lasso" is all ones.
    n_features : int
        The length p of the sequence, so that j runs from 1 to p.
    q : float
        Between 0 and 1. For "oscar" it is the slope, and may be any non-negative number.
    n_samples : int, optional
        Needed by "gaussian".

    Examples
    --------
    >>> import sparsefit as sf
    >>> sf.lambda_sequence("bh", 4, q=0.2).round(3)
    array([1.96 , 1.645, 1.44 , 1.282])
    """
    check_option("The kind of sequence", kind, KINDS)
    p = check_number("n_features", n_features, 1, integer=True)
    ranks = np.arange(1.0, p + 1)
    if kind == "oscar":
        return 1 + check_number("q", q, 0) * (p - ranks)
    q = check_number("q", q, 0, 1, strict=True)
    if kind == "lasso":
        return np.ones(p)
    lam = -ndtri(ranks * (q / (2 * p)))
    return (
        lam if kind == "bh" else _widen(lam, check_number("n_samples", n_samples, 0, strict=True))
    )


def _widen(lam: Floats, n: float) -> Floats:
    squares, j = lam[0] ** 2, 1
    while j < min(len(lam), n - 1):
        widened = lam[j] * (1 + squares / (n - j - 1)) ** 0.5
        if widened > lam[j - 1]:
            break
        lam[j], squares, j = widened, squares + widened**2, j + 1
    lam[j:] = lam[j - 1]
    return lam


def check_sequence(lam: Any, length: int) -> Floats:
    """A user's own sequence, as an array."""
    lam = check_vector(lam, "lam", copy=False)
    if len(lam) != length:
        raise ValueError(f"lam has length {len(lam)}, but {length} coefficients are penalised.")
    if (lam[1:] > lam[:-1]).any():
        j = int(np.argmax(lam[1:] > lam[:-1]))
        cause = "non-negative and non-increasing" if lam.min() < 0 else "non-increasing"
        raise ValueError(
            f"lam must be {cause}, but it is increasing from lam[{j}] to lam[{j + 1}]."
        )
    if length and lam[-1] < 0:
        raise ValueError(f"lam must be non-negative, but its last entry is {lam[-1]:g}.")
    return lam


def prox_sorted_l1(v: Any, lam: Any) -> Floats:
    """The x that minimises ``sum((x - v)**2) / 2 + sum(lam * sorted(abs(x), reverse=True))``.

    Parameters
    ----------
    v : array of shape (p,)
    lam : array of shape (p,)
        Non-negative and non-increasing.

    Examples
    --------
    >>> import sparsefit as sf
    >>> sf.prox_sorted_l1([8.0, -7.5, 1.0], [4.0, 2.0, 1.5])
    array([ 4.75, -4.75,  0.  ])
    """
    v = check_vector(v, "v", copy=False)
    lam = check_sequence(lam, len(v))
    return sorted_l1.prox_sorted_l1(v, lam, 1.0) if len(v) else v
