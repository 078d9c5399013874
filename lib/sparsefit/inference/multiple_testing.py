"""Decisions and adjusted p-values for many tests at once."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.stats import false_discovery_control

from sparsefit.options import check_number, check_option

ADJUSTMENTS = ("holm", "bh")


def benjamini_hochberg(pvalues: ArrayLike, q: float) -> NDArray[np.bool_]:
    """Reject hypotheses by the Benjamini-Hochberg step-up rule.

    With the m p-values sorted, reject the k smallest, where k is the *last* rank with
    ``p_(k) <= q k / m``. If the p-values are independent, or positively dependent, the
    false discovery rate is at most `q`.

    Parameters
    ----------
    pvalues : array-like of shape (m,)
        Numbers from 0 to 1.
    q : float
        Target false discovery rate, strictly between 0 and 1.

    Returns
    -------
    ndarray of bool, shape (m,)
        True where the hypothesis is rejected.

    Examples
    --------
    >>> import sparsefit as sf
    >>> sf.benjamini_hochberg([0.06, 0.9, 0.05], q=0.1)
    array([ True, False,  True])
    """
    order, passes = _compare_with_line(pvalues, q)
    return _unsort(np.logical_or.accumulate(passes[::-1])[::-1], order)


def step_down(pvalues: ArrayLike, q: float) -> NDArray[np.bool_]:
    """Reject hypotheses by the step-down rule with Benjamini and Hochberg's thresholds.

    Go up the m sorted p-values, and stop at the *first* rank with ``p_(k) > q k / m``.
    Whatever this rule rejects, `benjamini_hochberg` rejects too. The arguments and the result
    are as there.

    Examples
    --------
    >>> import sparsefit as sf
    >>> sf.step_down([0.08, 0.01, 0.09], q=0.1)
    array([False,  True, False])
    """
    order, passes = _compare_with_line(pvalues, q)
    return _unsort(np.logical_and.accumulate(passes), order)


def adjust_pvalues(pvalues: ArrayLike, method: str) -> NDArray[np.float64]:
    """Give the smallest level at which a multiple test rejects each hypothesis.

    ``"holm"`` bounds the chance of any false rejection, and ``"bh"`` the false discovery rate.
    NaN marks a hypothesis that was not tested: it stays NaN and is not counted.
    """
    check_option("adjust", method, ADJUSTMENTS)
    adjusted = _as_vector(pvalues)
    tested = ~np.isnan(adjusted)
    order, ascending = _sort(adjusted[tested])
    if method == "holm":
        levels = np.maximum.accumulate(ascending * np.arange(len(order), 0, -1)).clip(max=1)
    else:
        levels = false_discovery_control(ascending)
    adjusted[tested] = _unsort(levels, order)
    return adjusted


def _compare_with_line(pvalues: ArrayLike, q: float) -> tuple[NDArray, NDArray]:
    check_number("q", q, 0, 1, strict=True)
    order, ascending = _sort(_as_vector(pvalues))
    m = len(order)
    # A p-value on the line is rejected, whichever way the product q k / m was rounded.
    return order, ascending * m <= q * np.arange(1, m + 1) * (1 + 4 * np.finfo(float).eps)


def _as_vector(pvalues: ArrayLike) -> NDArray[np.float64]:
    try:
        vector = np.array(pvalues, dtype=float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"pvalues must be numbers: {error}") from None
    if vector.ndim != 1:
        raise ValueError(f"pvalues must be one-dimensional, not of shape {vector.shape}.")
    return vector


def _sort(pvalues: NDArray) -> tuple[NDArray, NDArray]:
    wrong = np.flatnonzero(~((pvalues >= 0) & (pvalues <= 1)))
    if wrong.size:
        raise ValueError(
            f"pvalues must lie between 0 and 1, but {wrong.size} of them do not "
            f"(the first is {pvalues[wrong[0]]})."
        )
    order = np.argsort(pvalues)
    return order, pvalues[order]


def _unsort(values: NDArray, order: NDArray) -> NDArray:
    restored = np.empty_like(values)
    restored[order] = values
    return restored
