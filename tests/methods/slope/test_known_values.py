"""Solutions known in closed form, and the theorems for an orthogonal design."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import norm

import sparsefit as sf

PLAIN = {"fit_intercept": False, "standardize": False}


def selections(z, q):
    """Step-down's rejections, SLOPE's coefficients and step-up's rejections."""
    pvalues = 2 * norm.sf(np.abs(z))
    beta = sf.prox_sorted_l1(z, sf.lambda_sequence("bh", len(z), q=q))
    return sf.step_down(pvalues, q), beta, sf.benjamini_hochberg(pvalues, q)


@pytest.mark.parametrize("z, size", [((1.9, 1.8), 0.04759), ((1.7, 1.7), 0.0)])
def test_slope_can_side_with_either_procedure(z, size):
    down, beta, up = selections(np.array(z), 0.1)
    assert (down.sum(), up.sum()) == (0, 2)
    assert_allclose(beta, size, rtol=1e-4)
    assert_allclose(sf.Slope(1 / 2, **PLAIN).fit(np.eye(2), z).coef_, size, rtol=1e-4)


def test_the_support_lies_between_step_down_and_step_up():
    rng = np.random.default_rng(0)
    for _ in range(300):
        p, q = rng.integers(1, 40), rng.uniform(0.05, 0.5)
        z = rng.normal(size=p) + 2 * (rng.random(p) < 0.4)
        down, beta, up = selections(z, q)
        assert (down <= (beta != 0)).all() and ((beta != 0) <= up).all()
        excess = np.sort(np.abs(z))[::-1] - sf.lambda_sequence("bh", p, q=q)
        assert np.count_nonzero(beta) == np.append(0, excess.cumsum()).argmax()


def test_false_discovery_rate_is_just_under_its_bound():
    rng, lam = np.random.default_rng(0), sf.lambda_sequence("bh", 1000, q=0.1)
    draws = rng.normal(size=(2000, 1000)) + 3 * (np.arange(1000) < 50)
    selected = np.array([sf.prox_sorted_l1(z, lam) != 0 for z in draws])
    shares = selected[:, 50:].sum(axis=1) / np.maximum(selected.sum(axis=1), 1)
    assert 0.085 < shares.mean() <= 0.095 + 3 * shares.std() / np.sqrt(len(shares))


def test_identity_design():
    model = sf.Slope(0.25, lam=[4, 3, 2, 1], **PLAIN).fit(np.eye(4), [8, 6, 4, 2])
    assert_allclose(model.coef_, [4, 3, 2, 1], atol=1e-10)


def test_example_of_dupuis_and_tardivel():
    X, y = [[2, 1, 0], [1, 2, 1]], [15, 5]
    path = sf.slope_path(X, y, lam=[6, 4, 2], alphas=[2, 1.5, 0.1], **PLAIN)
    assert_allclose(path.coefs, [[19 / 9, 1 / 9, 0], [3.4, 0, 0], [7.28, -0.52, -0.52]], atol=1e-9)
    assert [cluster.tolist() for cluster in path.clusters(2)] == [[0], [1, 2]]
    assert path.degrees_of_freedom.tolist() == [2, 1, 2]


def test_orthogonal_design_reduces_to_the_prox():
    rng = np.random.default_rng(0)
    X = np.linalg.qr(rng.normal(size=(80, 30)))[0]
    y = X[:, :8].sum(axis=1) * 3 + rng.normal(size=80)
    expected = sf.prox_sorted_l1(X.T @ y, sf.lambda_sequence("bh", 30))
    assert_allclose(sf.Slope(1 / 80, **PLAIN).fit(X, y).coef_, expected, atol=1e-9)
