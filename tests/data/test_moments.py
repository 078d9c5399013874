"""A fit from moments equals the fit from the rows."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.model_selection import KFold

import sparsefit as sf
from tests.oracles import simulate


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("shift", [0.0, 1e6])
def test_chunks_pool_to_the_centred_products(store, shift):
    X, y = simulate(90, 5)
    weights = np.random.default_rng(0).uniform(0.1, 2, 90)
    parts = np.split(np.arange(90), [1, 40])
    pooled = sf.Moments.from_chunks((store(X[k] + shift), y[k] + shift, weights[k]) for k in parts)
    products = np.cov(X.T, y, aweights=weights, ddof=0) * weights.sum()
    assert_allclose(pooled.xx, products[:5, :5], rtol=1e-8)
    assert_allclose([*pooled.xy, pooled.yy], products[5], rtol=1e-8)
    assert_allclose(pooled.x_mean - shift, np.average(X, 0, weights), atol=1e-8)


@pytest.mark.parametrize("options", [{}, {"unpenalized": [4], "refit": True}], ids=str)
@pytest.mark.parametrize("rule", [0, 0.05, "cv", "bic", "noise"])
@pytest.mark.parametrize("estimator", [sf.Lasso, sf.Slope])
def test_estimators(estimator, rule, options):
    X, y = simulate(90, 10)
    parts = [sf.Moments.from_data(X[k], y[k]) for _, k in KFold(3).split(X)]
    # Sparse rows are never turned into moments, so the two fits take different routes.
    rows = estimator(rule, cv=KFold(3), **options).fit(sparse.csc_array(X), y)
    moments = estimator(rule, **options).fit_moments(parts)
    assert moments.alpha_ == pytest.approx(rows.alpha_, rel=1e-5)
    assert_allclose(moments.predict(X), rows.predict(X), atol=1e-4)


def test_named_columns_are_pooled_by_name():
    values, y = simulate(40, 3)
    X = pd.DataFrame(values, columns=list("abc"))
    first = sf.Moments.from_data(X[:20], y[:20])
    pooled = first + sf.Moments.from_data(X[20:][list("cab")], y[20:])
    assert_allclose(pooled.xx, sf.Moments.from_data(X, y).xx)
    with pytest.raises(ValueError, match="Missing: 'c'"):
        first + sf.Moments.from_data(X[["a", "b"]], y)


def test_what_moments_cannot_do():
    moments = sf.Moments.from_data(*simulate())
    with pytest.raises(ValueError, match="at least two"):
        sf.Lasso().fit_moments(moments)
    with pytest.raises(ValueError, match="Gaussian"):
        sf.Lasso(0.1, family="poisson").fit_moments(moments)


def test_chunks_with_nothing_in_them_are_passed_over():
    X, y = simulate()
    chunks = [(X[:0], y[:0]), (X, y), (pd.DataFrame(X)[:0], []), (X[:3], y[:3], np.zeros(3))]
    assert_allclose(sf.Moments.from_chunks(chunks).xx, sf.Moments.from_data(X, y).xx)


def from_correlations(R, n):
    return sf.Moments(n, np.zeros(len(R) - 1), 0.0, n * R[:-1, :-1], n * R[-1, :-1], n)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("decimals", [2, 4])
@pytest.mark.parametrize("model", [sf.Lasso("bic"), sf.Slope("aic"), sf.AdaptiveLasso()], ids=repr)
def test_rounded_correlations_are_repaired(model, decimals):
    X, y = simulate(300, 10)
    X = X.repeat(3, axis=1) + 0.05 * 0.25 ** (decimals - 2) * np.random.default_rng(0).normal(
        size=(300, 30)
    )
    X, y = (X - X.mean(axis=0)) / X.std(axis=0), (y - y.mean()) / y.std()
    R = np.corrcoef(X.T, y).round(decimals)
    assert np.linalg.eigvalsh(R)[0] < -1e-6
    exact = model.fit(X, y).score(X, y)
    assert model.fit_moments(from_correlations(R, 300)).score(X, y) > exact - 0.03


def test_impossible_moments_are_refused_everywhere():
    moments = from_correlations(np.array([[1, 0.9, 0.9], [0.9, 1, -0.9], [0.9, -0.9, 1]]), 50)
    for fit in (
        sf.lasso_path,
        sf.Slope(0.1).fit_moments,
        lambda source: sf.TransLasso().fit(*simulate(20, 2), sources=[source]),
    ):
        with pytest.raises(ValueError, match="negative variance"):
            fit(moments)
