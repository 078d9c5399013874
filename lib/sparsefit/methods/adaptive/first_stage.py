"""The first estimate, whose sizes become the adaptive lasso's weights."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from sparsefit.data.designs import RowDesign
from sparsefit.data.standardized import N_ALPHAS, Standardized
from sparsefit.fitting.criteria import noise_level, size_cap
from sparsefit.fitting.problem import Problem
from sparsefit.inference.likelihood import EVENTS_PER_TERM, count_events
from sparsefit.methods.adaptive.knots import find_knots
from sparsefit.options import require_memory
from sparsefit.solver.arrays import Floats, Indices, inverse
from sparsefit.solver.driver import SizeLimit, Solution
from sparsefit.solver.losses import Loss
from sparsefit.solver.penalties import L1
from sparsefit.solver.rank import spectrum, stable_inverse_root, whitener
from sparsefit.solver.unpenalized import firth, maximum_likelihood

FIRST_STAGES = ("auto", "ols", "ridge", "lasso")

#: Ridge penalties tried on the correlation matrix, from almost none to almost total.
RIDGE_PENALTIES = np.logspace(-8, 3, 111)

#: Past this many columns, trying ridge beside the lasso would take far longer than the fit.
MOST_FOR_RIDGE = 1000

#: Up to this many candidates, the path has about as many knots as a grid has points.
MOST_KNOTS = 150

_WAY_OUT = 'Use first_stage="lasso".'
_STEPS = np.linspace(0, 1, N_ALPHAS)


def is_crowded(n: float, p: int) -> bool:
    """Tell whether least squares on p terms and n rows is too noisy to guide a selection."""
    return p > n / 2 and n - p < 100


class FirstStage(NamedTuple):
    """Coefficients on the solver's scale, the error variance, and the method that gave them."""

    coef: Floats
    variance: float
    method: str
    df: float = 0.0
    is_stable: bool = False  # Whether the candidates are known to be far from dependent.


class AdaptivePenalty(L1):
    """The weights ``1 / |first stage| ** gamma``. A first-stage zero excludes its column."""

    def __init__(self, first: FirstStage, gamma: float) -> None:
        with np.errstate(divide="ignore", over="ignore"):
            super().__init__(np.abs(first.coef) ** -gamma)
        self.first, self.gamma = first, gamma

    def grid(self, design: Standardized, top: float, exact: bool) -> Floats:
        """Decreasing alphas that span the whole path below ``top``.

        The fit at alpha beats the first stage on the objective, so its RSS is larger by at most
        ``2 n alpha * penalty(first stage)``. The grid ends where that is two error variances:
        less than any criterion charges for one more term. If ``exact``, it takes in the knots.
        """
        columns = self.first.coef.nonzero()[0]
        penalty = np.abs(self.first.coef[columns]) @ self.thresholds[columns]
        ratio = min(max(self.first.variance / design.n_obs / (penalty or 1.0) / top, 1e-14), 0.01)
        if not (exact and 0 < len(columns) <= MOST_KNOTS):
            return top * ratio**_STEPS
        gram = design.gram(columns)
        if not self.first.is_stable and stable_inverse_root(gram) is None:
            return top * ratio**_STEPS
        knots = find_knots(np.ascontiguousarray(gram), design.xy[columns], self.thresholds[columns])
        last = float(
            top * max(0.01 * ratio, 1e-14)
        )  # stands for the end of the segment that goes on
        knots = knots[(last < knots) & (knots < top)]
        return -np.sort(-np.concatenate((top * ratio ** _STEPS[:-1:25], knots, [last])))


def first_stage(design: Standardized, method: str, tol: float) -> FirstStage:
    """Fit the penalised columns by the named method, or by the one that suits the design."""
    columns = design.scale.nonzero()[0]
    if not (len(columns) and design.xy.any()):
        method = "ols" if method == "auto" else method
        return FirstStage(np.zeros(len(design.xy)), 2 * design.null_loss, method)
    factors = _factors(design)
    # Without a penalty, a category fits as well with any one of its levels left out.
    distinct = np.setdiff1d(columns, [levels[0] for levels in factors]) if factors else columns
    if not design.source.response.family.is_quadratic:
        first = _likelihood(design, distinct, method, tol)
    elif method == "lasso":
        first = _lasso(design, tol)
    elif method == "auto" and is_crowded(design.n_spare, len(distinct)):
        first = _lasso_or_ridge(design, columns, tol)
    else:
        first = _linear(design, distinct, method)
        if factors and first.method == "ridge":
            first = _linear(design, columns, "ridge")
    if factors and first.method != "lasso":
        first = _from_median_levels(first, factors, design)
    if (copies := design.copies) is None:
        return first
    # Copies of a column split its coefficient, but each deserves the weight of the whole.
    sizes = np.bincount(copies.leaders, np.abs(first.coef))[copies.leaders]
    return first._replace(coef=np.copysign(sizes, first.coef))


def _factors(design: Standardized) -> list[Indices]:
    """The penalised columns of each category whose levels add up to the intercept."""
    factors = []
    for category in design.source.schema.categories * design.settings.fit_intercept:
        levels = category.start + np.flatnonzero(design.scale[category.terms])
        if len(levels) > 1 and not design.settings.free[category.terms].any():
            factors.append(levels)
    return factors


def _from_median_levels(
    first: FirstStage, factors: list[Indices], design: Standardized
) -> FirstStage:
    """Measure levels from their median, so that those which do not stand out are near zero."""
    coef = first.coef.copy()
    for levels in factors:
        effects = coef[levels] / design.scale[levels]
        coef[levels] = (effects - np.median(effects)) * design.scale[levels]
    return first._replace(coef=coef, is_stable=False)


def _linear(design: Standardized, columns: Indices, method: str) -> FirstStage:
    """Least squares or ridge."""
    require_memory(4.0 * len(columns) ** 2, f"A first stage on {len(columns):,} columns", _WAY_OUT)
    gram, coef, n = design.gram(columns), np.zeros(len(design.xy)), design.n_spare
    xy, yy = design.xy[columns], 2 * design.null_loss
    root = None if method == "ridge" else stable_inverse_root(gram)
    if root is None:
        coef[columns], unexplained, df, method = _by_spectrum(gram, xy, yy, n, method)
    else:
        coef[columns] = estimate = root.dot(xy.dot(root))
        unexplained, df, method = yy - xy.dot(estimate), len(xy), "ols"
    variance = max(unexplained, 0) * design.n_obs / max(n - df, 1)
    return FirstStage(coef, variance, method, df, root is not None)


def _likelihood(design: Standardized, columns: Indices, method: str, tol: float) -> FirstStage:
    """Maximum likelihood if the events allow it, or else the lasso."""
    rows = design.as_rows()
    assert isinstance(rows, RowDesign)
    loss, size = rows.loss, len(columns) + len(rows.free)
    is_counted = getattr(design.source, "frequencies", False)
    events = count_events(loss, loss.weights * design.n_obs if is_counted else None)
    if design.n_absorbed:  # Fixed effects use up events too.
        events = min(events, design.n_within / 4)
    if method == "lasso" or (method == "auto" and events < EVENTS_PER_TERM * size):
        problem = Problem(design, L1(np.where(design.settings.free, np.inf, 1.0)), tol)
        variance = loss.expand(rows.null_eta)[2].sum() * _dispersion(design, loss, rows.null_eta, 0)
        alpha = noise_level(design, problem.penalty) * variance**0.5

        def wanted(fit: Solution) -> float:
            return alpha * (fit.losses[0] / design.null_loss) ** 0.5

        limit = SizeLimit(degrees_of_freedom=size_cap(design, "noise"))
        lasso = problem.at_noise(wanted, alpha, 0.01, limit)
        df = int(np.count_nonzero(lasso.values))
        eta = lasso.values[-1] @ rows.block(lasso.columns) + lasso.free[-1] @ rows.free
        dispersion = _dispersion(design, loss, eta + loss.offset, df + len(rows.free))
        return FirstStage(problem.coefficients(lasso), dispersion, "lasso", df)
    require_memory(5.0 * len(loss.y) * size, f"A first stage on {size:,} columns", _WAY_OUT)
    block = rows.block(columns)
    block = np.vstack([block.toarray() if sparse.issparse(block) else block, rows.free])
    T = whitener(block, loss.weights)
    fit = maximum_likelihood(loss, T @ block)
    fit = firth(loss, T @ block, design.n_obs) if fit.is_separated else fit
    coef = np.zeros(len(design.xy))
    coef[columns] = (fit.gamma @ T)[: len(columns)]
    return FirstStage(coef, _dispersion(design, loss, fit.eta, len(T)), "ols", len(T))


def _dispersion(design: Standardized, loss: Loss, eta: Floats, df: int) -> float:
    """Pearson's estimate of how much more counts vary than Poisson's law says."""
    _, residual, curvature = loss.expand(eta)
    pearson = float(residual**2 @ inverse(curvature)) * design.n_obs
    return 1.0 if loss.has_classes else pearson / max(design.n_within - df, 1)


def _lasso_or_ridge(design: Standardized, columns: Indices, tol: float) -> FirstStage:
    """The lasso, unless ridge predicts with under half its error.

    That happens on spectra, where the signal lies in small contrasts between similar columns.
    """
    lasso, n = _lasso(design, tol), design.n_spare
    if len(columns) > MOST_FOR_RIDGE:
        return lasso
    ridge = _linear(design, columns, "ridge")
    if n - ridge.df < min(n / 2, 30):  # too few residual degrees of freedom to tell
        return lasso
    # Generalised cross-validation. Only the ridge variance is corrected for its df already.
    lasso_error = lasso.variance * (n / max(n - lasso.df, 1)) ** 2
    return ridge if ridge.variance * n / (n - ridge.df) < lasso_error / 2 else lasso


def _lasso(design: Standardized, tol: float) -> FirstStage:
    """The square-root lasso, which needs neither folds nor a known noise level."""
    problem = Problem(design, L1(np.where(design.settings.free, np.inf, 1.0)), tol)
    limit = SizeLimit(degrees_of_freedom=size_cap(design, "noise"))
    fit = problem.scaled(noise_level(design, problem.penalty), limit)
    df = int(np.count_nonzero(fit.values))
    return FirstStage(problem.coefficients(fit), 2 * fit.losses[0], "lasso", df)


def _by_spectrum(
    gram: Floats, xy: Floats, yy: float, n: float, method: str
) -> tuple[Floats, float, float, str]:
    """Return coefficients, the mean squared residual, the degrees of freedom and the method."""
    values, directions = spectrum(gram)
    if method == "ols" and len(values) < len(xy):
        raise ValueError(
            f'first_stage="ols" needs independent columns, but these {len(xy)} have rank '
            f'{len(values)}. Use first_stage="auto".'
        )
    method = "ols" if len(values) == len(xy) and method != "ridge" else "ridge"
    coordinates = xy @ directions
    # Each row is one ridge penalty: the share of each principal direction that it keeps.
    penalties = RIDGE_PENALTIES if method == "ridge" else np.zeros(1)
    shares = values / (values + penalties[:, None])
    unexplained = yy - (shares * (2 - shares)) @ (coordinates**2 / values)
    df = shares.sum(axis=1)
    # Generalised cross-validation, which must leave some degrees of freedom to be trusted.
    gcv = np.where(df < n - 1, unexplained / np.maximum(n - df, 1) ** 2, np.inf)
    best = gcv.argmin()
    coef = directions @ (shares[best] * coordinates / values)
    return coef, unexplained[best], df[best], method
