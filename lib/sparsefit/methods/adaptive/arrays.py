"""The adaptive lasso of Audrino and Camponovo (2013) on bare arrays, for simulations.

These functions skip validation and tables, and use the paper's units: they minimise
``RSS + lam * sum(abs(coef) / abs(least squares))``, so that ``lam = 2 n alpha``.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from sparsefit.inference.least_squares import LeastSquares
from sparsefit.methods.adaptive.knots import best_knot
from sparsefit.solver import L1, GramDesign, Solver
from sparsefit.solver.arrays import Floats


class AdaptiveFit(NamedTuple):
    """The sparse coefficients, without any intercept, and the penalty level that gave them."""

    coef: Floats
    lam: float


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


def adaptive_fit(
    full: LeastSquares, *, lam: float | None = None, max_lambda: float | None = None
) -> AdaptiveFit:
    """Fit the adaptive lasso, with weights from a full-rank least-squares fit.

    Parameters
    ----------
    full : LeastSquares
        The first stage, which also holds the data. Its intercept, if any, is not penalised.
    lam : float, optional
        The penalty level. By default BIC chooses it, as in :class:`AdaptiveLasso`.
    max_lambda : float, optional
        The most that BIC may choose. By default it searches the whole path.

    Examples
    --------
    >>> import numpy as np
    >>> from sparsefit.methods.adaptive.arrays import LeastSquares, adaptive_fit, paper_inference
    >>> rng = np.random.default_rng(0)
    >>> X = rng.standard_normal((200, 3))
    >>> full = LeastSquares(X, X[:, 0] + rng.standard_normal(200))
    >>> np.flatnonzero(adaptive_fit(full).coef)
    array([0])
    """
    n, p = full.X.shape
    gram, first, rss = full.gram, full.coef[:p], full.residuals @ full.residuals
    if lam is None:
        cap = math.inf if max_lambda is None else float(max_lambda)
        return AdaptiveFit(*best_knot(gram, first, rss, n, cap))
    if lam == 0:
        return AdaptiveFit(first.copy(), 0.0)
    xy = gram[:p, :p] @ first
    design = GramDesign(gram[:p, :p] / n, xy / n, (rss + first @ xy) / n)
    fit = Solver(design, L1(1 / np.abs(first))).solve(np.array([lam / (2 * n)]))
    return AdaptiveFit(fit.coefs[0], lam)


def paper_inference(
    full: LeastSquares,
    coef: Floats,
    level: float = 0.95,
    cov_type: str = "HC0",
    groups: np.ndarray | None = None,
    hac_lags: int | None = None,
) -> PaperInference:
    """Return the paper's intervals and test, which take the selection to be correct.

    They hold for fixed coefficients as n grows, and can fail badly with correlated regressors.

    Parameters
    ----------
    full : LeastSquares
        The fit of all terms.
    coef : array
        The sparse estimate, ending with the intercept if ``full`` has one.
    level : float
        The nominal coverage. Quantiles are normal.
    cov_type, groups, hac_lags
        The kind of standard error.

    Examples
    --------
    >>> import numpy as np
    >>> from sparsefit.methods.adaptive.arrays import LeastSquares, adaptive_fit, paper_inference
    >>> rng = np.random.default_rng(0)
    >>> X = rng.standard_normal((200, 3))
    >>> full = LeastSquares(X, X[:, 0] + rng.standard_normal(200))
    >>> np.isnan(paper_inference(full, adaptive_fit(full).coef).ci_low)
    array([False,  True,  True])
    """
    kept = coef != 0
    p = full.X.shape[1]
    kept[p:] = True
    selected = LeastSquares(full.X[:, kept[:p]], full.y, full.intercept)
    estimate, std_err = np.full((2, len(coef)), np.nan)
    std_err[kept], _ = selected.standard_errors(cov_type, groups, hac_lags)
    estimate[kept] = np.where(selected.identified, selected.coef, np.nan)
    full_std_err, _ = full.standard_errors(cov_type, groups, hac_lags)
    with np.errstate(divide="ignore", invalid="ignore"):
        p_value = 2 * special.ndtr(-np.abs(coef) / full_std_err)
    margin = special.ndtri((1 + level) / 2) * std_err
    bounds = estimate - margin, estimate + margin, coef - margin, coef + margin
    return PaperInference(estimate, std_err, p_value, *bounds, full_std_err)
