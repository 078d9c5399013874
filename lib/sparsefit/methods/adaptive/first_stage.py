"""The first estimate, whose sizes become the adaptive lasso's weights."""

import math
from typing import NamedTuple

import numpy as np
from scipy import sparse

from sparsefit.fitting.criteria import noise_level, size_cap
from sparsefit.fitting.problem import N_ALPHAS, Problem
from sparsefit.fitting.search import size_limit
from sparsefit.inference.least_squares import stable_inverse_root
from sparsefit.methods.adaptive.knots import find_knots
from sparsefit.options import require_memory
from sparsefit.solver import L1, GramDesign, Solver
from sparsefit.solver.arrays import Floats
from sparsefit.solver.projection import whitener

FIRST_STAGES = ("auto", "ols", "ridge", "lasso")

#: Least squares is trusted while it keeps half of the rows, or this many, as residual degrees of
#: freedom. Past that its variance, which grows as n / (n - p), swamps the estimates.
SPARE_ROWS = 100

#: Ridge penalties tried on the correlation matrix, from almost none to almost total.
RIDGE_PENALTIES = np.logspace(-8, 3, 111)

#: Past this many columns, trying ridge beside the lasso would take far longer than the fit.
MOST_FOR_RIDGE = 1000

#: Smaller shares of a variance are rounding error in a Gram matrix.
ROUNDING = 1e-13

#: Up to this many candidates, the path has about as many knots as a grid has points.
MOST_KNOTS = 150

_STEPS = np.linspace(0, 1, N_ALPHAS)


class FirstStage(NamedTuple):
    """Coefficients on the solver's scale, the error variance, and the method that gave them."""

    coef: Floats
    variance: float
    method: str
    df: float = 0.0


class AdaptivePenalty(L1):
    """The weights ``1 / |first stage| ** gamma``. A first-stage zero excludes its column."""

    def __init__(self, first: FirstStage, gamma: float) -> None:
        with np.errstate(divide="ignore", over="ignore"):
            super().__init__(np.abs(first.coef) ** -gamma)
        self.first, self.gamma = first, gamma

    def grid(self, problem: Problem, max_alpha: float | None, exact: bool) -> Floats:
        """Decreasing alphas that span the whole path, or its part below ``max_alpha``.

        The fit at alpha beats the first stage on the objective, so its RSS is larger by at most
        ``2 n alpha * penalty(first stage)``. The grid ends where that is two error variances:
        less than any criterion charges for one more term. If ``exact``, it takes in the knots.
        """
        top = self.dual_norm(problem.design.xy) or 1.0
        top = top if max_alpha is None else min(top, max_alpha)
        sizes = np.abs(self.first.coef[self.first.coef != 0])
        bottom = self.first.variance / problem.n / (np.sum(sizes ** (1 - self.gamma)) or 1.0)
        ratio = min(max(bottom / top, 1e-14), 0.01)
        if not exact or len(sizes) > MOST_KNOTS or (knots := self._knots(problem)) is None:
            return top * ratio**_STEPS
        last = top * max(0.01 * ratio, 1e-14)  # stands for the end of the segment that goes on
        knots = knots[(last < knots) & (knots < top)]
        return -np.sort(-np.concatenate((top * ratio ** _STEPS[:-1:9], knots, [last])))

    def _knots(self, problem: Problem) -> Floats | None:
        """The alphas at which the path bends, unless the candidates are nearly dependent."""
        design, columns = problem.design, np.flatnonzero(self.first.coef)
        gram = _projected_gram(problem, columns) if len(columns) else None
        if gram is None or stable_inverse_root(gram) is None:
            return None
        moments = np.ascontiguousarray(gram), design.xy[columns], 2 * design.null_loss
        return find_knots(*moments, self.weights[columns])[0]


def is_crowded(n: float, p: int) -> bool:
    """Tell whether p terms are too many for least squares on n rows."""
    return p > n / 2 and n - p < SPARE_ROWS


def first_stage(problem: Problem, method: str) -> FirstStage:
    """Fit the penalised columns by the named method, or by the one that suits the design."""
    columns = np.flatnonzero(problem.inverse_scale)
    n = problem.n - problem.fit_intercept - np.count_nonzero(problem.free)
    if not len(columns) or not problem.design.null_loss:
        coef = np.zeros(problem.n_features)
        return FirstStage(coef, 2 * problem.design.null_loss, "ols" if method == "auto" else method)
    if method == "lasso":
        first = _lasso(problem)
    elif method == "auto" and is_crowded(n, len(columns)):
        first = _lasso_or_ridge(problem, columns, n)
    else:
        first = _linear(problem, columns, n, method)
    if (copies := problem.design.duplicates) is None:
        return first
    # Copies of a column split its coefficient, but each deserves the weight of the whole.
    sizes = np.bincount(copies.leaders, np.abs(first.coef))[copies.leaders]
    return first._replace(coef=np.copysign(sizes, first.coef))


def _linear(problem: Problem, columns: np.ndarray, n: float, method: str) -> FirstStage:
    """Least squares or ridge."""
    gram, coef = _projected_gram(problem, columns), np.zeros(problem.n_features)
    kept = gram.diagonal() > ROUNDING * problem.column_sizes[columns] ** 2
    if not kept.all():  # the unpenalised columns determine the others
        columns, gram = columns[kept], gram[np.ix_(kept, kept)]
    moments = gram, problem.design.xy[columns], 2 * problem.design.null_loss
    coef[columns], unexplained, df, method = _from_gram(*moments, n, method)
    return FirstStage(coef, max(unexplained, 0) * problem.n / max(n - df, 1), method, df)


def _lasso_or_ridge(problem: Problem, columns: np.ndarray, n: float) -> FirstStage:
    """The lasso, unless ridge predicts with under half its error.

    That happens on spectra, where the signal lies in small contrasts between similar columns.
    """
    lasso = _lasso(problem)
    if len(columns) > MOST_FOR_RIDGE:
        return lasso
    ridge = _linear(problem, columns, n, "ridge")
    if n - ridge.df < min(n / 2, 30):  # too few residual degrees of freedom to tell
        return lasso
    # Generalised cross-validation. Only the ridge variance is corrected for its df already.
    lasso_error = lasso.variance * (n / max(n - lasso.df, 1)) ** 2
    return ridge if ridge.variance * n / (n - ridge.df) < lasso_error / 2 else lasso


def _lasso(problem: Problem) -> FirstStage:
    """The square-root lasso, which needs neither folds nor a known noise level."""
    penalty = L1(np.where(problem.free, np.inf, 1.0))
    limit = size_limit(penalty, math.inf, size_cap(problem, "noise"))
    solver = Solver(problem.design, penalty, problem.tol)
    fit = solver.solve_scaled(noise_level(problem, penalty), limit)
    return FirstStage(fit.coefs[0], 2 * fit.losses[0], "lasso", int(np.count_nonzero(fit.values)))


def _projected_gram(problem: Problem, columns: np.ndarray) -> Floats:
    """The Gram matrix of some columns, once the unpenalised ones are projected out."""
    design = problem.design
    if isinstance(design, GramDesign):
        return design.gram[columns][:, columns]
    way_out = 'Use first_stage="lasso".'
    require_memory(4.0 * len(columns) ** 2, f"A first stage on {len(columns):,} columns", way_out)
    block = design.block(columns)
    basis = whitener(design.free, design.weights) @ design.free
    loadings = block @ (basis * design.weights).T
    if sparse.issparse(block):
        return (block.multiply(design.weights) @ block.T).toarray() - loadings @ loadings.T
    block -= loadings @ basis
    block *= np.sqrt(design.weights)
    return block @ block.T


def _from_gram(
    gram: Floats, xy: Floats, yy: float, n: float, method: str
) -> tuple[Floats, float, float, str]:
    """Return coefficients, the mean squared residual, the degrees of freedom and the method."""
    if method != "ridge" and (root := stable_inverse_root(gram)) is not None:
        coordinates = xy @ root
        return root @ coordinates, yy - coordinates @ coordinates, len(xy), "ols"
    lengths = np.sqrt(gram.diagonal())
    values, vectors = np.linalg.eigh(gram / np.outer(lengths, lengths))
    kept = values > ROUNDING * values.max(initial=0)
    if method == "ols" and not kept.all():
        raise ValueError(
            f'first_stage="ols" needs independent columns, but these {len(xy)} have rank '
            f'{kept.sum()}. Use first_stage="auto".'
        )
    method = "ols" if kept.all() and method != "ridge" else "ridge"
    values, vectors = values[kept], vectors[:, kept]
    coordinates = (xy / lengths) @ vectors
    # Each row is one ridge penalty: the share of each principal direction that it keeps.
    penalties = RIDGE_PENALTIES if method == "ridge" else np.zeros(1)
    shares = values / (values + penalties[:, None])
    unexplained = yy - (shares * (2 - shares)) @ (coordinates**2 / values)
    df = shares.sum(axis=1)
    # Generalised cross-validation, which must leave some degrees of freedom to be trusted.
    gcv = np.where(df < n - 1, unexplained / np.maximum(n - df, 1) ** 2, np.inf)
    best = gcv.argmin()
    coef = vectors @ (shares[best] * coordinates / values) / lengths
    return coef, unexplained[best], df[best], method
