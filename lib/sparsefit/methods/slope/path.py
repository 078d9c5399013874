"""SLOPE along a sequence of alphas."""

from dataclasses import replace
from typing import Any

import numpy as np

from sparsefit.data.rows import select_columns
from sparsefit.fitting.path import Path
from sparsefit.fitting.problem import N_ALPHAS, Problem, Source, check_alphas, check_source
from sparsefit.methods.slope.sequences import check_sequence, lambda_sequence
from sparsefit.solver import SortedL1
from sparsefit.solver.arrays import Mask


def slope_path(
    X: Any,
    y: Any = None,
    *,
    lam: Any = "bh",
    q: float = 0.1,
    alphas: Any = None,
    unpenalized: Any = None,
    family: str = "gaussian",
    sample_weight: Any = None,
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
        A kind of `lambda_sequence`, or a non-increasing entry for each penalised feature.
    q : float
        Shapes the sequence. It is not a false discovery rate: for that, see `SlopeSelector`.
    X, y, alphas, unpenalized, family, sample_weight, offset, fit_intercept, standardize, tol
        As for `lasso_path`, as is ``progress``.

    Returns
    -------
    Path

    Examples
    --------
    >>> import numpy as np, sparsefit as sf
    >>> X, y, lam = np.eye(4), [8.0, 6.0, 4.0, 2.0], [4.0, 3.0, 2.0, 1.0]
    >>> path = sf.slope_path(X, y, lam=lam, alphas=[0.25], fit_intercept=False, standardize=False)
    >>> path.coefs.round(6)
    array([[4., 3., 2., 1.]])
    """
    source, alphas = check_source(X, y, sample_weight, offset, family), check_alphas(alphas)
    free = select_columns("unpenalized", unpenalized, source.names, source.n_features)
    problem = Problem(
        source,
        fit_intercept=fit_intercept,
        standardize=standardize,
        free=free_under(lam, source, free),
        tol=tol,
        n_alphas=N_ALPHAS if alphas is None else len(alphas),
    )
    path = problem.path(slope_penalty(lam, q, problem), alphas, progress=progress)
    return path if offset is None else replace(path, has_offset=True)


def free_under(lam: Any, source: Source, free: Mask) -> Mask:
    """The unpenalised columns: every column, if the user's sequence is all zeros."""
    if isinstance(lam, str) or check_sequence(lam, source.n_features - free.sum()).any():
        return free
    return np.ones_like(free)


def slope_penalty(lam: Any, q: float, problem: Problem) -> SortedL1:
    """The penalty on a problem's penalised columns."""
    if isinstance(lam, str):
        lam = lambda_sequence(lam, max(problem.n_penalized, 1), q=q, n_samples=problem.n)
    else:
        lam = check_sequence(lam, problem.n_penalized) if problem.n_penalized else np.ones(1)
    # The free columns are zero in the design, so the ranks added for them are never used.
    return SortedL1(np.concatenate((lam, np.full(problem.n_features - len(lam), lam[-1]))))
