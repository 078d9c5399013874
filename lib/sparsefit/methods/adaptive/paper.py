"""The intervals and the test of Audrino and Camponovo (2013)."""

from typing import NamedTuple

import numpy as np
from scipy import special

from sparsefit.inference.least_squares import LeastSquares
from sparsefit.inference.linear_fit import Errors
from sparsefit.solver.arrays import Floats


class PaperInference(NamedTuple):
    """Theorem 3.1's intervals, NaN for dropped terms, and Corollary 4.1's test of zero."""

    estimate: Floats  #: corrected for bias, which gives least squares on the selected terms
    std_err: Floats
    p_value: Floats
    ci_low: Floats
    ci_high: Floats
    uncorrected_low: Floats
    uncorrected_high: Floats
    full_std_err: Floats  #: from the full model: the scale of the test


def paper_inference(
    full: LeastSquares, coef: Floats, level: float, errors: Errors
) -> PaperInference:
    """Return the paper's intervals and test, which take the selection to be correct.

    ``full`` is the fit of all terms, ``coef`` the sparse estimate with any intercept last, and
    ``errors`` the kind of standard error. Quantiles are normal.
    """
    kept = coef != 0
    p = full.X.shape[1]
    kept[p:] = True
    selected = LeastSquares(
        full.X[:, kept[:p]], full.y, full.intercept, full.weights, full.absorbed
    )
    estimate, std_err = np.full((2, len(coef)), np.nan)
    std_err[kept], _ = selected.standard_errors(errors)
    estimate[kept] = np.where(selected.identified, selected.coef, np.nan)
    full_std_err, _ = full.standard_errors(errors)
    with np.errstate(divide="ignore", invalid="ignore"):
        p_value = 2 * special.ndtr(-np.abs(coef) / full_std_err)
    margin = special.ndtri((1 + level) / 2) * std_err
    bounds = estimate - margin, estimate + margin, coef - margin, coef + margin
    return PaperInference(estimate, std_err, p_value, *bounds, full_std_err)
