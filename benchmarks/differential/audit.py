"""Everything that one fit must satisfy on its own. Each check yields (kind, detail) pairs."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from . import descent, families
from .calls import Answer, call, final_point, path_point, predicted_means
from .case import Case
from .optimality import EPS, Checker


@dataclass
class Fit:
    case: Case
    answer: Answer

    @cached_property
    def checker(self):
        return Checker(self.case, getattr(self.answer.model, "weights_", None))

    @cached_property
    def verdicts(self):
        problem = self.checker.intercept_only if self.case.is_transfer else None
        return [self.checker.judge(point, problem) for point in self.answer.points]

    @cached_property
    def refit_verdict(self):
        problem = self.checker.refitted(self.answer.points[0])
        return self.checker.judge(final_point(self.answer.model), problem)

    @property
    def points(self):
        return self.answer.points + ([final_point(self.answer.model)] if self.case.refit else [])

    @property
    def has_no_counts(self):
        return self.case.family == "poisson" and not self.checker.rows.y.any()

    @property
    def is_finite(self):
        return all(np.isfinite(np.hstack(point)).all() for point in self.points)


def excess(verdict):
    return f"{verdict.lower:.3g} above the minimum of an objective of {verdict.value:.3g}"


def blame(fit, point, verdict):
    """Name the fault after the least that has to move to expose it."""
    problem, none = verdict.problem, np.zeros(0)
    if problem.separated:
        return "not Firth's fit"
    if not np.isfinite(verdict.value):
        return "not optimal"
    free = replace(problem, Z=problem.Z[:, :0], lam=none)
    gain, _ = descent.bracket(free, 0, fit.checker.rows.predictor(point), none, verdict.allowed)
    return "intercept or free columns" if gain > verdict.allowed else "not optimal"


def convergence_warnings(fit):
    return [w for w in fit.answer.warned if issubclass(w.category, ConvergenceWarning)]


def check_optimality(fit):
    for point, verdict in zip(fit.answer.points, fit.verdicts):
        admitted = convergence_warnings(fit) and verdict.lower <= verdict.claimed
        where = f"at alpha {point.alpha:.6g}, with a reported gap of {point.gap:.3g}"
        if not verdict.optimal and not admitted:
            yield blame(fit, point, verdict), f"{excess(verdict)}, {where}"
        elif fit.case.is_transfer:
            continue
        elif verdict.lower > verdict.claimed:
            yield "gap too small", f"{excess(verdict)}, {where}"
        elif point.gap > verdict.allowed and not convergence_warnings(fit):
            yield "missing warning", f"tol allows {verdict.allowed:.3g} {where}"


def check_refit(fit):
    if not fit.case.refit:
        return
    selection, final = fit.points
    unused = np.tile(~selection.coef.reshape(fit.case.width, -1).any(axis=0), fit.case.width)
    if final.coef[unused & (fit.checker.weights > 0)].any():
        yield "refit", "it uses a column that was not selected"
    if not fit.refit_verdict.optimal and not convergence_warnings(fit):
        kind = "not Firth's fit" if fit.refit_verdict.problem.separated else "refit"
        yield kind, f"the refit is {excess(fit.refit_verdict)}"


def check_zeros(fit):
    case, checker = fit.case, fit.checker
    constant = (checker.rows.sd == 0) & case.fit_intercept & (not case.sources)
    for point in fit.points:
        if point.coef[constant | np.isinf(checker.weights)].any():
            yield "should be zero", "a constant or excluded column has a coefficient"
        if np.any(point.intercept) and (case.family == "cox" or not case.fit_intercept):
            yield "should be zero", f"an intercept of {point.intercept}"


def check_no_counts(fit):
    rows = fit.checker.rows
    for point in fit.points:
        mean = rows.w @ np.exp(rows.predictor(point))
        if point.coef.any() or not mean < 1e-9:
            yield "no counts", f"{np.count_nonzero(point.coef)} non-zeros, a mean of {mean:.3g}"


def check_predict(fit):
    if fit.case.is_path:
        return
    family, rows, point = fit.case.family, fit.checker.rows, fit.points[-1]
    eta = rows.predictor(point)
    slack = fit.checker.predictor_error(point)
    if family == "multinomial":
        eta, slack = (v.reshape(fit.case.width, -1) for v in (eta, slack))
        mean = np.exp(eta - np.logaddexp.reduce(eta))
        slack = 2 * mean * slack.max(axis=0)
    else:
        family = "gaussian" if family == "cox" else family  # It predicts eta itself.
        mean, slack = families.mean(family, eta), families.variance(family, eta) * slack
    error = np.abs(predicted_means(fit.case, fit.answer.model)[:, rows.keep] - mean)
    # Twice the bound, as a sparse entry may be stored in two parts.
    if not (error <= 2 * slack + 4 * EPS * np.abs(mean) + np.finfo(float).tiny).all():
        yield "predict", f"it differs from the coefficients' prediction by {error.max():.3g}"


def path_misses_tol(checker, path):
    return any(checker.misses_tol(path_point(path, k)) for k in range(len(path.alphas))[::-1])


def fold_misses_tol(fit):
    """Repeat each known fold as a path, since a warning may be about a fit that is not returned."""
    case = fit.case
    if case.rule != "cv" or case.method not in ("Lasso", "Slope"):
        return False
    for train, _ in case.folds() or []:
        weights = case.w * np.isin(np.arange(len(case.y)), train)
        fold = replace(case, weights=weights, method=f"{case.method.lower()}_path", rule=0.0)
        fold = replace(fold, groups=None, storage=case.storage.replace("Moments", "C"))
        if path_misses_tol(Checker(fold), call(fold, alphas=fit.answer.path.alphas).path):
            return True
    return False


def really_misses_tol(fit):
    if fit.has_no_counts or fit.case.is_transfer:
        return False
    if fit.case.refit and not fit.refit_verdict.optimal:
        return True
    return path_misses_tol(fit.checker, fit.answer.path) or fold_misses_tol(fit)


def check_warnings(fit):
    about_tol = convergence_warnings(fit)
    for warning in fit.answer.warned:
        if warning not in about_tol:
            yield "other warning", f"{warning.category.__name__}: {warning.message}"
    if about_tol and not really_misses_tol(fit):
        # These fits lie on folds or studies that the caller cannot rebuild.
        hidden = fit.case.is_transfer or (fit.case.rule == "cv" and not fit.case.folds())
        yield "unconfirmed warning" if hidden else "false warning", str(about_tol[0].message)


def audit(fit):
    if fit.answer.modified:
        yield "data modified", "the caller's arrays changed"
    if not fit.is_finite:
        yield "not finite", "a coefficient, intercept, alpha or gap is NaN or infinite"
        return
    checks = [check_no_counts] if fit.has_no_counts else [check_optimality, check_refit]
    for check in [*checks, check_zeros, check_predict, check_warnings]:
        yield from check(fit)
