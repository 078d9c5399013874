"""Equivalent calls agree and are optimal, and the checker that says so is able to fail."""

from dataclasses import replace
from warnings import WarningMessage

import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning

from benchmarks.differential.agreement import compare
from benchmarks.differential.audit import Fit, audit
from benchmarks.differential.calls import Point, call
from benchmarks.differential.case import CHOICES, Case
from benchmarks.differential.optimality import Checker
from benchmarks.differential.runner import run_trials
from benchmarks.differential.storage import SPARSE
from benchmarks.differential.tables import draw_tables
from tests.oracles import FAMILIES, simulate


def assert_agreement(keys):
    found = [str(d) for trial in run_trials(keys, jobs=1, seconds=120) for d in trial.disagreements]
    assert not found, "\n".join(found)


def test_random_problems():
    assert_agreement(range(120))


def test_real_tables():
    assert_agreement([table.name for table in draw_tables(4, seed=0)])


MODELS = [(m, f, 1) for m in ("Lasso", "Slope") for f in (*FAMILIES, *CHOICES)]


@pytest.fixture(params=[*MODELS, ("Lasso", "gaussian", 0.5), ("Lasso", "cox", 0)], ids=str)
def fit(request):
    method, family, l1_ratio = request.param
    X, y = simulate(family=family if family in FAMILIES else "poisson")
    y = {"multinomial": y.clip(0, 2), "cox": np.c_[y, np.arange(60) % 3 > 0]}.get(family, y)
    case = Case(X, y, method, family, 0.02, l1_ratio, unpenalized=(7,))
    return Fit(case, call(case))


def kinds(fit, **changes):
    """What the audit finds once the returned point has been tampered with."""
    answer = replace(fit.answer, points=[fit.answer.points[0]._replace(**changes)])
    return {kind for kind, _ in audit(Fit(fit.case, answer))}


def first(fit):
    """Picks the first class's intercept. Cox's model has none."""
    return np.eye(fit.case.width)[0] * (fit.case.family != "cox")


def nudged(fit, column, step):
    """Move one coefficient, and the intercept so that the mean predictor stays."""
    point, x = fit.answer.points[0], fit.case.X[:, column]
    coef = point.coef + step * (np.arange(len(point.coef)) == column)
    return {"coef": coef, "intercept": point.intercept - step * x.mean() * first(fit)}


def test_an_honest_fit_passes(fit):
    assert not kinds(fit)


def test_a_wrong_intercept_or_unpenalised_coefficient_is_found(fit):
    moved = fit.answer.points[0].intercept + 0.01 * np.eye(fit.case.width)[0]
    assert {"intercept or free columns", "should be zero"} & kinds(fit, intercept=moved)
    assert "intercept or free columns" in kinds(fit, **nudged(fit, 7, 0.01))


def test_a_wrong_coefficient_or_alpha_is_found(fit):
    faults = {"not optimal", "intercept or free columns"}
    assert faults & kinds(fit, **nudged(fit, 0, 0.01))
    assert faults & kinds(fit, **nudged(fit, 0, -fit.answer.points[0].coef[0]))
    assert "not optimal" in kinds(fit, alpha=0.021)


def test_an_understated_gap_is_found(fit):
    assert "gap too small" in kinds(fit, gap=0.0, **nudged(fit, 7, 1e-5))


def test_untrue_warnings_are_found(fit):
    for category, kind in [(ConvergenceWarning, "false warning"), (UserWarning, "other warning")]:
        warned = (WarningMessage(category("untrue"), category, "", 0),)
        assert kinds(Fit(fit.case, replace(fit.answer, warned=warned))) == {kind}


def test_fits_that_differ_are_found(fit):
    other = replace(
        fit.case, offset=np.outer(np.linspace(0, 0.1, 60), np.eye(fit.case.width)[0]).squeeze()
    )
    assert not list(compare(fit, fit))
    assert dict(compare(fit, Fit(other, call(other)))).keys() == {"fits differ"}


@pytest.mark.parametrize("family", ["binomial", "poisson"])
def test_the_reference_firth_fit_adds_a_half_to_each_cell(family):
    x, y = np.repeat([0.0, 1.0], [4, 6]), np.repeat([0.0, 1.0], [7, 3])
    checker = Checker(Case(x[:, None], y, family=family, rule=0.0))
    first, second = np.log([0.5 / 4.5, 1] if family == "binomial" else [0.5 / 4, 3.5 / 6])
    verdict = checker.judge(Point(0.0, np.array([second - first]), first, 0.0))
    assert verdict.problem.separated and verdict.upper < 1e-15
    assert not checker.judge(Point(0.0, np.array([30 + second]), -30.0, 0.0)).optimal
    assert not Checker(Case(x[:, None], np.arange(10) % 2.0, family=family)).unpenalised.separated


@pytest.mark.parametrize("storage", SPARSE)
def test_each_sparse_container_holds_the_same_matrix(storage):
    X, _ = simulate(density=0.5)
    assert np.array_equal(SPARSE[storage](X).toarray(), X)


def test_a_trial_that_overruns_is_reported():
    (trial,) = run_trials([0], seconds=1e-4)
    assert [d.kind for d in trial.disagreements] == ["hang or crash"]
