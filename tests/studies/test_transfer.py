import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sparsefit.studies.transfer import pooled_lasso, simulate_transfer

LARGE = {"n_features": 20, "n_signals": 4, "n_sources": 3, "n_source": 20_000}


def test_the_default_is_the_published_design():
    problem = simulate_transfer(h=6, n_informative=4)
    contrasts = problem.coef - problem.source_coefs
    assert (problem.X.shape, contrasts.shape) == ((150, 500), (20, 500))
    assert_allclose(contrasts[:, 0], 0.6)
    assert set(np.isclose(contrasts[:4, 1:], 0.3).sum(axis=1)) <= {5, 6}
    assert set(np.isclose(contrasts[4:, 1:], 0.5).sum(axis=1)) <= {31, 32}
    assert_array_equal(problem.y, simulate_transfer(h=6, n_informative=4).y)


@pytest.mark.parametrize("others", ["distant", "unrelated", "noise", "wrong units"])
def test_least_squares_recovers_the_stated_coefficients(others):
    problem = simulate_transfer(5, 1, others=others, contrast="dense", **LARGE)
    for (X, y), coef in zip(problem.sources, problem.source_coefs):
        assert_allclose(np.linalg.lstsq(X, y)[0], coef, atol=0.03 * y.std())


def test_heterogeneous_sources_have_banded_covariances():
    X, _ = simulate_transfer(2, 3, heterogeneous=True, **LARGE).sources[2]
    assert_allclose(np.cov(X.T)[0, :8], [1, *[1 / 4] * 5, 0, 0], atol=0.03)


def test_impossible_settings_are_refused():
    with pytest.raises(ValueError, match="n_informative.*at most 3"):
        simulate_transfer(n_informative=4, n_sources=3)
    with pytest.raises(ValueError, match="twice n_signals"):
        simulate_transfer(n_features=20)


def test_pooling_is_not_confounded_by_study_means():
    rng = np.random.default_rng(0)
    X, X1 = rng.normal(size=(200, 2)), rng.normal(5, size=(200, 2))
    coef, intercept = pooled_lasso(X, X[:, 0] + 3, [(X1, X1[:, 0] - 50)])
    assert_allclose([*coef, intercept], [1, 0, 3], atol=1e-3)
