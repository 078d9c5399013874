"""Each Python solver's call on a problem.

A function here does the set-up, which is not timed, and returns two more: the call to time,
and the conversion of its result to coefficients and intercepts, which is not timed either.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from .problem import Fit, Problem

Call = tuple[Callable[[], Any], Callable[[Any], Fit]]
PATIENCE = 10**7  # iterations: the tolerance, never a count, stops a peer


def path_fit(coefs: Any, intercepts: Any) -> Fit:
    rows = coefs.shape[0]
    return Fit(coefs, np.broadcast_to(np.ravel(intercepts), rows), np.arange(rows))


def tuned(problem: Problem, model: Any) -> Call:
    """The call of an estimator that cross-validates, from a DataFrame."""
    frame = pd.DataFrame(problem.X).add_prefix("x")

    def convert(fitted: Any) -> Fit:
        step = np.abs(problem.alphas - fitted.alpha_).argmin(keepdims=True)
        return Fit(fitted.coef_[None], np.ravel(fitted.intercept_), step)

    return lambda: model.fit(frame, problem.y), convert


def looped(solver: Callable[..., Call], problem: Problem, tol: float, /, **settings: Any) -> Call:
    """Cross-validation for a peer that has none on given folds and alphas."""

    def solve(**changes: Any) -> Fit:
        call, convert = solver(replace(problem, cv=False, **changes), tol, **settings)
        return convert(call())

    def call() -> Fit:
        X, y, errors = problem.X, problem.y, 0
        for train, test in problem.splits:
            fit = solve(X=X.T.take(train, axis=1).T, y=y[train])
            errors += np.sum((fit.coefs @ X[test].T + fit.intercepts[:, None] - y[test]) ** 2, 1)
        return solve(alphas=problem.alphas[: np.argmin(errors) + 1])

    return call, lambda fit: Fit(*(part[-1:] for part in fit))


def centred_path(path: Callable[..., Any], problem: Problem, **options: Any) -> Call:
    """scikit-learn's and celer's paths have no intercept, so they get centred data or offsets."""
    X, y = problem.X, problem.y
    means = np.ravel(X.mean(axis=0))
    if sparse.issparse(X):
        options |= {"X_offset": means, "X_scale": np.ones_like(means)}
    elif problem.intercept:
        X = X - means

    def convert(result: Any) -> Fit:
        return path_fit(result[1].T, problem.intercept * (y.mean() - means @ result[1]))

    centred = y - y.mean()
    return lambda: path(X, centred, alphas=problem.alphas, **options), convert


def sparsefit(problem: Problem, tol: float, n_jobs: int = 1) -> Call:
    import sparsefit as sf

    if problem.cv:
        estimator = sf.Lasso if problem.lam is None else sf.Slope
        options = {"alphas": problem.alphas, "cv": problem.splits, "n_jobs": n_jobs}
        return tuned(problem, estimator(tol=tol, **options))
    path = sf.lasso_path if problem.lam is None else sf.slope_path
    options = {"family": problem.family, "fit_intercept": problem.intercept, "standardize": False}
    return (
        lambda: path(problem.X, problem.y, alphas=problem.alphas, tol=tol, **options),
        lambda result: path_fit(result.coefs, result.intercepts),
    )


def sortedl1(problem: Problem, tol: float, **settings: Any) -> Call:
    from sortedl1 import Slope

    if problem.cv:  # its `cv` replaces the given alphas, and solves one path more than the loop
        return looped(sortedl1, problem, tol, **settings)
    X, y, alphas = problem.X, problem.y, problem.alphas
    lam = np.ones(X.shape[1]) if problem.lam is None else problem.lam
    loss = {"gaussian": "quadratic", "binomial": "logistic"}.get(problem.family, problem.family)
    model = Slope(lam, 1.0, problem.intercept, loss, tol=tol, **{"max_iter": PATIENCE} | settings)
    whole = {"alphas": alphas, "tol_dev_change": 0.0, "tol_dev_ratio": 1.0, "max_clusters": 10**9}
    return (
        lambda: model.path(X, y, **whole),
        lambda result: path_fit(result.coefs[:, 0].T, result.intercepts),
    )


def sklearn(problem: Problem, tol: float, **settings: Any) -> Call:
    from sklearn.linear_model import LassoCV, LogisticRegression, lasso_path

    options = {"tol": tol, "max_iter": PATIENCE, "random_state": 0, **settings}
    if problem.family == "gaussian":
        if problem.cv:
            return tuned(problem, LassoCV(alphas=problem.alphas, cv=problem.splits, **options))
        return centred_path(lasso_path, problem, copy_X=False, **options)

    def call() -> Fit:
        # liblinear penalises the intercept; a large scaling makes that negligible.
        model = LogisticRegression(l1_ratio=1, warm_start=True, intercept_scaling=1e3, **options)
        rows = []
        for alpha in problem.alphas:
            model.set_params(C=1 / (alpha * len(problem.y))).fit(problem.X, problem.y)
            rows.append(np.append(model.coef_, model.intercept_))
        return np.array(rows)

    return call, lambda rows: path_fit(rows[:, :-1], rows[:, -1])


def celer(problem: Problem, tol: float, **settings: Any) -> Call:
    from celer import celer_path

    options = {"tol": tol, "max_iter": 1000, **settings}
    if problem.cv:  # its LassoCV does not run with this scikit-learn
        return looped(celer, problem, tol, **settings)
    return centred_path(celer_path, problem, pb="lasso", **options)


def skglm(problem: Problem, tol: float, solver: str, **settings: Any) -> Call:
    from skglm import datafits, penalties, solvers

    if problem.cv:
        return looped(skglm, problem, tol, solver=solver, **settings)
    X, p, intercept = problem.X, problem.X.shape[1], problem.intercept
    y = 2 * problem.y - 1 if problem.family == "binomial" else problem.y
    name = {"gaussian": "Quadratic", "binomial": "Logistic", "poisson": "Poisson"}[problem.family]
    datafit = None if solver == "GramCD" else getattr(datafits, name)()
    settings |= {"opt_strategy": "fixpoint"} if solver == "FISTA" else {"fit_intercept": intercept}
    engine = getattr(solvers, solver)(tol=tol, max_iter=PATIENCE, **settings)

    def call() -> np.ndarray:
        w, rows = np.zeros(p + intercept), np.zeros((len(problem.alphas), p + 1))
        eta = np.zeros(len(y))  # the solvers keep it up to date in place
        for row, alpha in zip(rows, problem.alphas, strict=True):
            lasso = problem.lam is None
            penalty = penalties.L1(alpha) if lasso else penalties.SLOPE(alpha * problem.lam)
            row[: len(w)] = w = engine.solve(X, y, datafit, penalty, w, eta)[0]
        return rows

    return call, lambda rows: path_fit(rows[:, :-1], rows[:, -1])


def adelie(problem: Problem, tol: float, method: str = "naive", **settings: Any) -> Call:
    import adelie as ad

    if problem.cv:
        return looped(adelie, problem, tol, method=method, **settings)
    X, y = problem.X, problem.y
    options = {"lmda_path": problem.alphas, "tol": tol, "max_iters": PATIENCE, **settings}
    options |= {"early_exit": False, "progress_bar": False}

    def naive() -> tuple[Any, Any]:
        matrix = ad.matrix.sparse(X) if sparse.issparse(X) else X
        glm = getattr(ad.glm, problem.family)(y)
        state = ad.grpnet(matrix, glm, intercept=problem.intercept, irls_tol=tol, **options)
        return state.betas, state.intercepts

    def covariance() -> tuple[Any, Any]:
        means = X.mean(axis=0) if problem.intercept else np.zeros(X.shape[1])
        gram = X.T @ X / len(y) - np.outer(means, means)
        coefs = ad.gaussian_cov(gram.T, y @ X / len(y) - means * y.mean(), **options).betas
        return coefs, problem.intercept * y.mean() - coefs @ means

    return naive if method == "naive" else covariance, lambda result: path_fit(*result)
