"""The rules that need no held-out data."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import sparsefit as sf
from tests.oracles import FAMILIES, deviances, simulate

either = pytest.mark.parametrize("estimator", [sf.Lasso, sf.Slope])
PRICES = {"aic": 2, "bic": np.log(80), "ebic": np.log(80) + np.log(12)}


def planted(n, p, signals, size, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p))
    return X, size * X[:, :signals].sum(axis=1) + rng.normal(size=n)


@either
@pytest.mark.parametrize("rule", PRICES)
@pytest.mark.parametrize("family", FAMILIES)
def test_formulas(estimator, rule, family):
    X, y = simulate(80, 12, family, rho=0.8)
    model = estimator(rule, family=family).fit(X, y)
    path = model.path_
    fit = deviances(family, y, path.coefs @ X.T + path.intercepts[:, None]).sum(axis=1)
    sizes = [row[row > 0] for row in np.abs(path.coefs * X.std(axis=0))]
    df = [len(row if estimator is sf.Lasso else set(np.log(row).round(8))) for row in sizes]
    expected = 80 * np.log(fit / 80) if family == "gaussian" else fit
    assert_allclose(model.criterion_, expected + PRICES[rule] * np.array(df), atol=1e-6)
    assert model.alpha_ == path.alphas[model.criterion_.argmin()]


@either
@pytest.mark.parametrize("rule", PRICES)
def test_wide_data_are_not_interpolated(estimator, rule):
    model = estimator(rule).fit(*planted(80, 400, 3, 2.0, 0))
    assert model.coef_[:3].all()
    assert model.path_.degrees_of_freedom.max() <= 1.5 * 80 / np.log(400)


@either
@pytest.mark.parametrize("rule", [0.001, "cv", "aic", "noise"])
def test_max_features(estimator, rule):
    X, y = planted(80, 20, 8, 0.8 ** np.arange(80) + 1, 0)
    assert 0 < np.count_nonzero(estimator(rule, max_features=6).fit(X, y).coef_) <= 6


@either
def test_noise_is_the_fixed_point_of_the_square_root_formulation(estimator):
    X, y = planted(100, 300, 3, 1.0, 0)
    model = estimator("noise").fit(X, y)
    assert model.sigma_ == pytest.approx(np.std(y - model.predict(X)))
    assert_allclose(model.coef_, estimator(model.alpha_).fit(X, y).coef_, atol=1e-4)
    other = estimator("noise").fit(X, 5 * y + X[:, 9])
    assert other.alpha_ / other.sigma_ == pytest.approx(model.alpha_ / model.sigma_, rel=1e-5)


@pytest.mark.parametrize("size", [0.6, 1.0, 10.0])
def test_sigma_is_within_a_fifth_of_the_truth(size):
    samples = (planted(200, 2000, 10, size, seed) for seed in range(21))
    sigmas = [[E("noise").fit(*data).sigma_ for E in (sf.Lasso, sf.Slope)] for data in samples]
    assert_allclose(np.median(sigmas, axis=0), 1, atol=0.2)


@either
@pytest.mark.parametrize("n, p", [(50, 500), (10, 1000), (20, 19)])
def test_noise_never_interpolates(estimator, n, p):
    for seed in range(12):
        model = estimator("noise").fit(*planted(n, p, seed % 6, 1.0, seed))
        assert model.path_.degrees_of_freedom[0] <= n / 2 and model.sigma_ > 0.1
