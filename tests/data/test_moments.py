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
