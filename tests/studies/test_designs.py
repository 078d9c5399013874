import numpy as np
import pytest
from scipy.linalg import toeplitz

from sparsefit.studies.designs import autoregressive_design, equicorrelated_design


@pytest.mark.parametrize("rho", [-0.5, 0.0, 0.8])
def test_autoregressive_covariance(rho):
    X = autoregressive_design(40_000, 5, rho, rng=1)
    np.testing.assert_allclose(np.cov(X.T), toeplitz(rho ** np.arange(5)), atol=0.03)


def test_equicorrelated_covariance():
    X = equicorrelated_design(40_000, 5, 0.3, rng=1)
    np.testing.assert_allclose(np.cov(X.T), 0.3 + 0.7 * np.eye(5), atol=0.03)


@pytest.mark.parametrize("design", [autoregressive_design, equicorrelated_design])
def test_seeded_and_checked(design):
    np.testing.assert_array_equal(design(4, 3, 0.5, 7), design(4, 3, 0.5, np.random.default_rng(7)))
    with pytest.raises(ValueError, match="rho"):
        design(4, 3, 1.5)
