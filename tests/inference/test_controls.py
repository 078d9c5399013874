import numpy as np
import pytest
import statsmodels.api as sm

from sparsefit.inference.controls import (
    USES_FOR_GRAM,
    Columns,
    backward_elimination,
    factor_weights,
    find_signals,
)
from sparsefit.studies.designs import autoregressive_design


def centred(X):
    return Columns(X, np.full((len(X), 1), len(X) ** -0.5))


@pytest.mark.parametrize(("n", "p", "k"), [(100, 300, 0), (100, 300, 3), (300, 60, 2)])
def test_factors_are_counted_and_measured(n, p, k):
    rng = np.random.default_rng(0)
    factors = rng.standard_normal((n, k))
    X = factors @ rng.standard_normal((k, p)) + rng.standard_normal((n, p))
    found = X @ factor_weights(centred(X))
    assert found.shape == (n, k)
    assert all(sm.OLS(factor, sm.add_constant(found)).fit().rsquared > 0.9 for factor in factors.T)


@pytest.mark.parametrize("seed", range(4))
def test_backward_elimination_agrees_with_refitting(seed):
    rng = np.random.default_rng(seed)
    X = autoregressive_design(60, 14, 0.7, rng)
    y = X[:, ::3].sum(axis=1) * 0.5 + rng.standard_normal(60)
    kept, threshold = list(range(14)), 0.9 * np.sqrt(2 * np.log(14))
    while (t := np.abs(sm.OLS(y, sm.add_constant(X[:, kept])).fit().tvalues[1:])).min() < threshold:
        kept.pop(t.argmin())
    assert backward_elimination(centred(X), np.arange(14), y - y.mean(), 0.9).tolist() == kept


def test_many_signals_are_found():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((300, 300))
    y = X[:, :45].sum(axis=1) + rng.standard_normal(300)
    found = find_signals(centred(X), y - y.mean(), 0.9)
    assert set(range(45)) <= set(found) and len(found) < 50


def test_neighbours_are_the_same_once_a_gram_matrix_serves():
    columns = centred(autoregressive_design(80, 120, 0.7))
    found = [columns.lasso_support(columns.X[:, 7], 0.6, [7]) for _ in range(USES_FOR_GRAM + 1)]
    assert {6, 8} <= set(found[0])
    np.testing.assert_array_equal(found[-1], found[0])
