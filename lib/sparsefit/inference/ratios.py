"""Fieller's interval for a ratio whose denominator is positive, but may be too small to tell."""

import numpy as np
from scipy import special

from sparsefit.inference.linear_fit import Errors, Intervals, LinearFit, t_intervals
from sparsefit.solver.arrays import inverse

UNKNOWN = Intervals(*np.full((6, 1), np.nan))


def ratio_interval(fit: LinearFit, level: float, errors: Errors) -> Intervals:
    """Return the m for which a t test accepts ``top - m * bottom = 0``, from a fit of those two.

    The standard error is the delta method's, and the p-value is that of the top alone. If the
    bottom may be zero, one end or both are infinite. If it is not positive, there is no estimate.
    """
    (top, bottom), lengths = fit.coef, np.linalg.norm(fit.influence, axis=0)
    centre, unit = top * inverse(bottom), lengths[0] * inverse(lengths[1]) or 1.0
    # The variance of that difference is a quadratic in m, so three values of m settle it.
    points = np.array([0, centre - unit, centre, centre + unit])
    tests = fit.combined(np.c_[np.ones(4), -points]).intervals(level, errors)
    scale, df, p_value = tests.std_err[2], tests.df[2], tests.p_value[0]
    estimate, std_err = (centre, scale / bottom) if bottom > 0 else (np.nan, np.nan)
    if np.isnan(scale) or not fit.identified.all():
        return UNKNOWN
    if not scale:  # an exact fit
        return t_intervals(np.r_[estimate], np.r_[std_err], np.r_[df], level)
    before, _, after = (tests.std_err[1:] / scale) ** 2
    variance = np.array([max((before + after) / 2 - 1, 0), (after - before) / 2, 1])
    difference = np.array([-bottom * unit, top - centre * bottom]) / scale
    excess = (
        np.convolve(difference, difference) - special.stdtrit(df, (1 + level) / 2) ** 2 * variance
    )
    roots, ends = centre + unit * np.sort(np.roots(excess)), (-np.inf, np.inf)
    if np.isrealobj(roots) and len(roots) == 2:
        if excess[0] > 0 > bottom:
            return UNKNOWN
        if excess[0] > 0:
            ends = tuple(roots)
        elif roots[0] < 0 < roots[1]:  # The sign is clear, and the size is not.
            ends = (roots[1], np.inf) if top > 0 else (-np.inf, roots[0])
    return Intervals(*np.array([estimate, std_err, df, p_value, *ends])[:, None])
