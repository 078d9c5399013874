"""The sequences of weights, and the proximal operator."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import norm
from sklearn.isotonic import isotonic_regression

import sparsefit as sf
from tests.oracles import simulate


@pytest.mark.parametrize("p", [1, 2, 30, 3000])
def test_prox_is_isotonic_regression(p):
    rng = np.random.default_rng(p)
    vectors = rng.normal(size=p), 10 * rng.standard_cauchy(p), rng.integers(-4, 5, p) * 1.0
    steps = np.sort(rng.integers(0, 3, p))[::-1] * 1.0
    for v in vectors:
        for lam in (sf.lambda_sequence("bh", p, q=0.9), steps, np.ones(p), np.zeros(p)):
            order, expected = np.argsort(-np.abs(v)), np.empty(p)
            expected[order] = isotonic_regression(np.abs(v[order]) - lam, y_min=0, increasing=False)
            assert_allclose(sf.prox_sorted_l1(v, lam), np.sign(v) * expected, 1e-10, 1e-12)


def test_formulas():
    ranks = np.arange(1, 7)
    assert_allclose(sf.lambda_sequence("bh", 6, q=0.2), norm.ppf(1 - ranks * 0.2 / 12))
    assert_allclose(sf.lambda_sequence("oscar", 6, q=2), [11, 9, 7, 5, 3, 1])
    assert_allclose(sf.lambda_sequence("lasso", 6), 1)


@pytest.mark.parametrize("n, p", [(5000, 200), (500, 200), (30, 200), (2, 5)])
def test_gaussian_sequence_is_flat_after_its_minimum(n, p):
    bh = sf.lambda_sequence("bh", p)
    widened = [bh[0]]
    for j in range(2, min(p, n - 1) + 1):
        widened.append(bh[j - 1] * np.sqrt(1 + np.sum(np.square(widened)) / (n - j)))
    expected = np.array(widened)[np.minimum(np.arange(p), np.argmin(widened))]
    assert_allclose(sf.lambda_sequence("gaussian", p, n_samples=n), expected)


@pytest.mark.parametrize(
    "lam, cause",
    [
        ([1, 2, 3], "increasing"),
        ([2, 1, -1], "negative"),
        ([2, 1], "length 2"),
        ([2, np.nan, 1], "NaN"),
        ([np.inf, 2, 1], "infinity"),
    ],
)
def test_bad_sequences(lam, cause):
    X, y = simulate(20, 3)
    with pytest.raises(ValueError, match=cause):
        sf.prox_sorted_l1(X[0], lam)
    with pytest.raises(ValueError, match=cause):
        sf.slope_path(X, y, lam=lam)
    with pytest.raises(ValueError, match=cause):
        sf.Slope(lam=lam).fit(X, y)


def test_a_flat_sequence_is_the_lasso_and_zeros_are_least_squares():
    X, y = simulate(40, 60)
    assert_allclose(sf.slope_path(X, y, lam="lasso").coefs, sf.lasso_path(X, y).coefs, atol=1e-4)
    X = X[:, :4]
    expected = np.linalg.lstsq(X - X.mean(axis=0), y)[0]
    assert_allclose(sf.Slope(lam=np.zeros(4)).fit(X, y).coef_, expected)
