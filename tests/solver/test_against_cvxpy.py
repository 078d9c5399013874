"""The solutions equal those of a general-purpose convex solver."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import sparsefit as sf
from tests.oracles import FAMILIES, PATHS, Reference, sequence, simulate


def design(kind, family):
    X, y = simulate(*((25, 40) if kind == "wide" else (70, 10)), family)
    if kind == "duplicated":
        X = np.column_stack((X, X[:, 0], -2 * X[:, 1]))
    return X + 50.0 * np.arange(X.shape[1]) if kind == "uncentred" else X, y


def assert_solves(reference, alpha, coef, intercept):
    """Fitted values are unique even where coefficients are not."""
    expected, level = reference.solve(alpha)
    least = reference.objective(alpha, expected, level)
    assert reference.objective(alpha, coef, intercept) == pytest.approx(least, rel=1e-6)
    assert_allclose(reference.X @ coef + intercept, reference.X @ expected + level, atol=3e-3)
    return expected


@pytest.mark.parametrize("kind", ["tall", "wide", "duplicated", "uncentred"])
@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("penalty", PATHS)
def test_designs(penalty, family, kind):
    X, y = design(kind, family)
    reference = Reference(X, y, sequence(penalty, X.shape[1]), family)
    alphas = reference.dual_norm(y - y.mean()) * np.array([0.4, 0.05])
    path = PATHS[penalty](X, y, alphas=alphas, family=family, tol=1e-9)
    for alpha, coef, intercept in zip(alphas, path.coefs, path.intercepts):
        expected = assert_solves(reference, alpha, coef, intercept)
        if kind != "duplicated":
            assert_allclose(coef, expected, atol=2e-3)


@pytest.mark.parametrize("fit_intercept, standardize", [(1, 0), (0, 1), (0, 0)])
@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("penalty", PATHS)
def test_weights_offset_and_switches(penalty, family, fit_intercept, standardize):
    X, y = simulate(50, 6, family)
    rng = np.random.default_rng(1)
    options = {
        "family": family,
        "sample_weight": rng.uniform(0.2, 3, 50),
        "offset": 0.3 * rng.normal(size=50),
        "fit_intercept": bool(fit_intercept),
        "standardize": bool(standardize),
    }
    path = PATHS[penalty](X + 1, y, alphas=[0.03], tol=1e-9, **options)
    reference = Reference(X + 1, y, sequence(penalty, 6), **options)
    assert_solves(reference, 0.03, path.coefs[0], path.intercepts[0])


def test_slope_with_many_active_features():
    X, y = simulate(130, 90, signals=80, rho=0.1)
    model = sf.Slope(0.01).fit(X, y)
    assert np.count_nonzero(model.coef_) > 70 and len(model.clusters_) > 60
    assert_solves(Reference(X, y, sequence("slope", 90)), 0.01, model.coef_, model.intercept_)


def test_slope_with_one_giant_cluster():
    X, noise = simulate(30, 100, rho=0.95, signals=0)
    y = 3 * (X / X.std(axis=0)).mean(axis=1) + noise
    reference = Reference(X, y, sequence("slope", 100))
    alpha = 0.3 * reference.dual_norm(y - y.mean())
    model = sf.Slope(alpha).fit(X, y)
    assert max(map(len, model.clusters_)) > 80
    assert_solves(reference, alpha, model.coef_, model.intercept_)


def test_penalty_weights_rescale_columns_and_infinity_excludes():
    X, y = simulate(50, 5)
    weights = np.array([0.5, 2.0, np.inf, 1.0, 0.1])
    model = sf.Lasso(0.1, penalty_weights=weights, standardize=False).fit(X, y)
    expected, _ = Reference(X / weights, y, np.ones(5), standardize=False).solve(0.1)
    assert_allclose(model.coef_, expected / weights, atol=1e-5)


@pytest.mark.parametrize("penalty", PATHS)
def test_unpenalized_columns_are_projected_out(penalty):
    X, y = simulate(50, 7)
    free, rest = np.column_stack((np.ones(50), X[:, :2])), X[:, 2:] / X[:, 2:].std(axis=0)
    left = np.eye(50) - free @ np.linalg.pinv(free)
    reference = Reference(left @ rest, left @ y, sequence(penalty, 5), standardize=False)
    expected = reference.solve(0.05)[0]
    path = PATHS[penalty](X, y, alphas=[0.05], unpenalized=[0, 1])
    assert_allclose(path.coefs[0, 2:] * X[:, 2:].std(axis=0), expected, atol=1e-5)
    unshrunk = np.linalg.lstsq(free, y - rest @ expected)[0]
    assert_allclose([path.intercepts[0], *path.coefs[0, :2]], unshrunk, atol=1e-5)
