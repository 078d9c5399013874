"""Compare two fits of one problem, within what tol allows.

If two points are within e1 and e2 of the minimum, their midpoint is no lower than the minimum. So
``sum(w * variance * (eta1 - eta2)**2) / 4 <= e1 + e2``, with each row's lesser variance.
"""

import numpy as np

from .calls import moments_of, pooled_moments
from .case import TOL
from .objective import DEPENDENT, Rows
from .optimality import EPS

# An objective within tol fixes a fit, and so any alpha computed from one, to about its square root.
SAME_ALPHA = np.sqrt(TOL)
# Transfer chains and blends many lassos, and has no objective. This factor on the distance that
# one lasso may move is a judgement, not a bound.
TRANSFER_STAGES = 10


def predictor(fit, point):
    case = fit.case
    coef, level = point.coef.reshape(case.width, -1), np.reshape(point.intercept, (-1, 1))
    eta = coef @ case.X.T.astype(np.longdouble) + level + case.shift
    return case.sign * eta[np.ix_(case.original_classes, case.original_rows)].ravel()


def standardized_coef(fit, point):
    case = fit.case
    coef = (point.coef * fit.checker.rows.sd).reshape(case.width, -1)
    return case.sign * coef[np.ix_(case.original_classes, case.original_columns)].ravel()


def coefficient_distance(fits, points, root):
    """The least that the coefficients' difference can cost, or 0 if they are not unique."""
    rows = fits[0].checker.rows
    if not rows.sd.all() or len(rows.y) <= len(rows.sd) or fits[0].case.width > 1:
        return 0.0
    Z, ones = root(rows.Z * rows.scale / rows.sd), root(rows.ones)
    if fits[0].case.fit_intercept and rows.choices is None:
        Z = Z - ones @ (ones.T @ Z) / (ones**2).sum()
    least = np.linalg.svd(Z.astype(float), compute_uv=False)[-1] * (len(Z) >= Z.shape[1])
    first, second = map(standardized_coef, fits, points)
    return least**2 * ((first - second) ** 2).sum() / 4 if least**2 > DEPENDENT else 0.0


def distance(fits, points, problem):
    first, second = map(predictor, fits, points)

    def root(A):
        return problem.root(A, first, second)

    between = (root((first - second)[:, None]) ** 2).sum() / 4
    return max(between, coefficient_distance(fits, points, root)) if between else 0.0


def leeway(fit, point, verdict):
    if fit.case.is_transfer:
        return TRANSFER_STAGES**2 * max(TOL * fit.checker.null, verdict.allowed)
    return max(verdict.allowed, verdict.claimed)


def alpha_leeway(points, verdicts):
    """What the midpoint argument gains when the two alphas are not quite equal."""
    sizes = [v.problem.penalty(v.problem.coordinates(p.coef)) for p, v in zip(points, verdicts)]
    return abs((points[0].alpha - points[1].alpha) * (sizes[0] - sizes[1])) / 2


def score_at(fit, alpha):
    """The rule's score at this alpha, or NaN if that is not on the grid."""
    model, alphas = fit.answer.model, fit.answer.path.alphas
    scores = model.cv_results_["mean_error"] if fit.case.rule == "cv" else model.criterion_
    k = np.argmin(np.abs(alphas - alpha))
    return scores[k] if abs(alphas[k] - alpha) <= SAME_ALPHA * alpha else np.nan


def score_leeway(fit, point, verdict):
    """A fit within e of the minimum has a loss L within ``2 sqrt(L e) + e`` of the optimum's."""
    e, rows = leeway(fit, point, verdict), fit.checker.rows
    cv = fit.case.rule == "cv"
    loss = score_at(fit, point.alpha) / 2 if cv else verdict.problem.loss(rows.predictor(point))
    change = 2 * np.sqrt(loss * e) + e
    if cv:
        return 2 * change
    has_scale = fit.case.family == "gaussian" or (
        fit.case.is_share and not fit.case.frequency_weights
    )
    return rows.n * (np.log1p(change / loss) if has_scale else 2 * change)


def scores_tie(fits, points, verdicts):
    if fits[0].case.rule not in ("cv", "aic", "bic", "ebic"):
        return False
    scores = [score_at(fit, point.alpha) for fit in fits for point in points]
    return np.nanmax(scores) - np.nanmin(scores) <= sum(map(score_leeway, fits, points, verdicts))


def compare_refits(fits):
    points, verdicts = [fit.points[-1] for fit in fits], [fit.refit_verdict for fit in fits]
    apart, allowed = distance(fits, points, verdicts[0].problem), sum(v.allowed for v in verdicts)
    if not apart <= allowed:
        sizes = [int(np.count_nonzero(point.coef)) for point in points]
        yield "refits differ", f"{apart:.3g} apart, {allowed:.3g} allowed, with {sizes} non-zeros"


def compare_points(fits, points, verdicts):
    apart = distance(fits, points, verdicts[0].problem)
    same_alpha = np.isclose(points[0].alpha, points[1].alpha, rtol=SAME_ALPHA, atol=0)
    allowed = sum(map(leeway, fits, points, verdicts)) + same_alpha * alpha_leeway(points, verdicts)
    detail = f"{apart:.3g} apart, {allowed:.3g} allowed"
    if apart <= allowed:
        yield from compare_refits(fits) if fits[0].case.refit and same_alpha else ()
    elif same_alpha:
        yield "transfer differs" if fits[0].case.is_transfer else "fits differ", detail
    elif not scores_tie(fits, points, verdicts):
        yield "alphas differ", f"{points[0].alpha:.6g} and {points[1].alpha:.6g}: {detail}"


def compare(original, variant):
    fits = original, variant
    if original.has_no_counts or not (original.is_finite and variant.is_finite):
        return
    pairs = zip(original.answer.points, variant.answer.points)
    for points, verdicts in zip(pairs, zip(original.verdicts, variant.verdicts)):
        yield from compare_points(fits, points, verdicts)


def compare_moments(case):
    """Pooled chunks against all rows at once, within the error bound of an n-term sum."""
    whole, pooled, rows = moments_of(case, slice(None)), pooled_moments(case), Rows(case)
    values = np.c_[rows.X, rows.y]
    error, spread = len(values) * EPS * np.abs(values).max(axis=0), np.ptp(values, axis=0)
    products = max(whole.n, case.w.sum()) * np.outer(error, 2 * spread + error)
    products = products + products.T
    limits = {"n": len(values) * EPS * whole.n, "x_mean": error[:-1], "y_mean": error[-1]}
    limits |= {"xx": products[:-1, :-1], "xy": products[-1, :-1], "yy": products[-1, -1]}
    for name, limit in limits.items():
        if not np.all(np.abs(getattr(whole, name) - getattr(pooled, name)) <= limit):
            yield "moments differ", f"{name} of pooled chunks is not that of all rows"
