"""The elastic net, down to ridge regression."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.linear_model import ElasticNet, Ridge

import sparsefit as sf
from tests.oracles import FAMILIES, MEANS, simulate


@pytest.mark.parametrize("shape", [(70, 10), (30, 300)])
@pytest.mark.parametrize("l1_ratio", [0.0, 0.05, 0.5, 1 - 1e-9])
@pytest.mark.parametrize("family", FAMILIES)
def test_optimality_conditions(family, l1_ratio, shape):
    X, y = simulate(*shape, family, density=0.6)
    rng = np.random.default_rng(0)
    w, weights = rng.uniform(0.5, 2, len(y)), rng.uniform(0.5, 2, shape[1])
    w /= w.sum()
    scale = np.sqrt(w @ (X - w @ X) ** 2)
    options = {"family": family, "sample_weight": w, "penalty_weights": weights, "tol": 1e-11}
    for stored in X, sparse.csr_array(X):
        path = sf.lasso_path(stored, y, l1_ratio=l1_ratio, alphas=[0.5, 0.1, 0.02], **options)
        g = (y - MEANS[family](path.coefs @ X.T + path.intercepts[:, None])) * w @ X / scale
        b, g = path.coefs * scale, g / (path.alphas[:, None] * weights)
        slope = g - (1 - l1_ratio) * b
        assert_allclose(slope[b != 0], l1_ratio * np.sign(b[b != 0]), atol=2e-3)
        assert (np.abs(slope) <= l1_ratio + 2e-3).all()


def test_it_is_scikit_learns_and_the_gap_bounds_the_error():
    X, y = simulate(40, 400, rho=0.8)
    theirs = ElasticNet(0.3, l1_ratio=0.1, tol=1e-13, max_iter=10**5).fit(X, y)
    options = {"l1_ratio": 0.1, "standardize": False}
    assert_allclose(sf.Lasso(0.3, tol=1e-12, **options).fit(X, y).coef_, theirs.coef_, atol=1e-5)

    def objective(model):
        b = model.coef_
        return np.mean((y - model.predict(X)) ** 2) / 2 + 0.03 * np.abs(b).sum() + 0.135 * b @ b

    rough = sf.Lasso(0.3, tol=1e-2, **options).fit(X, y)
    assert -1e-12 < objective(rough) - objective(theirs) <= rough.gap_ + 1e-12


@pytest.mark.parametrize("shape", [(80, 6), (30, 200)])
def test_ridge_and_its_degrees_of_freedom(shape):
    X, y = simulate(*shape)
    n = len(y)
    model = sf.Lasso("aic", l1_ratio=0, standardize=False, tol=1e-12).fit(X, y)
    assert_allclose(model.coef_, Ridge(n * model.alpha_).fit(X, y).coef_, atol=1e-6)
    squares = np.linalg.svd(X - X.mean(axis=0), compute_uv=False) ** 2
    df = np.sum(squares / (squares + n * model.alpha_))
    aic = n * np.log(np.mean((y - model.predict(X)) ** 2)) + 2 * df
    assert model.criterion_.min() == pytest.approx(aic, abs=1e-5)


@pytest.mark.parametrize("l1_ratio", [0, 0.5])
@pytest.mark.parametrize("unit", [1e-30, 1.0, 1e6, 1e30])
@pytest.mark.parametrize("shape", [(100, 8), (60, 90)])
def test_the_default_grid_finds_the_signal_in_any_units(shape, unit, l1_ratio):
    X, y = simulate(*shape)
    assert sf.Lasso(l1_ratio=l1_ratio).fit(X, y * unit).score(X, y * unit) > 0.75


def test_copies_share_and_infinite_weights_exclude():
    X, y = simulate(50, 3)
    X = np.c_[X, -2 * X[:, 0]]
    coef = sf.Lasso(0.1, l1_ratio=0, penalty_weights=[1, np.inf, 0, 1]).fit(X, y).coef_
    assert coef[1] == 0 and coef[0] == pytest.approx(-2 * coef[3]) and coef[0] > 0


@pytest.mark.parametrize(
    "options, cause",
    [
        ({"l1_ratio": 1.5}, "l1_ratio must be"),
        ({"l1_ratio": 0, "max_features": 2}, "keeps every feature"),
        ({"l1_ratio": 0.5, "alpha": "noise"}, "needs l1_ratio=1"),
    ],
)
def test_errors(options, cause):
    with pytest.raises(ValueError, match=cause):
        sf.Lasso(**options).fit(*simulate())
