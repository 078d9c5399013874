import numpy as np
import pytest
import statsmodels.api as sm

from sparsefit.inference import controls as high_dimensional_controls
from sparsefit.inference.controls import Controls, backward_elimination
from sparsefit.studies.designs import autoregressive_design


def controls(X, y):
    return Controls(X, y, np.zeros(X.shape[1], dtype=bool), True)


@pytest.mark.parametrize(("n", "p", "k"), [(100, 300, 0), (100, 300, 3), (300, 60, 2)])
def test_factors_are_counted_and_measured_without_the_column(n, p, k):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n, k)) @ rng.standard_normal((k, p)) + rng.standard_normal((n, p))
    found = controls(X, rng.standard_normal(n))
    factors = found.factors_without(0)
    assert factors.shape == (n, k)
    if p < n:
        others = sm.add_constant(X[:, 1:])
        np.testing.assert_allclose(others @ np.linalg.lstsq(others, factors)[0], factors, atol=1e-9)


@pytest.mark.parametrize("seed", range(4))
def test_backward_elimination_agrees_with_refitting(seed):
    rng = np.random.default_rng(seed)
    X = autoregressive_design(60, 14, 0.7, rng)
    y = X[:, ::3].sum(axis=1) * 0.5 + rng.standard_normal(60)
    found, kept = controls(X, y), list(range(14))
    threshold = high_dimensional_controls.PRUNING_LEVEL * np.sqrt(2 * np.log(14))
    while (t := np.abs(sm.OLS(y, sm.add_constant(X[:, kept])).fit().tvalues[1:])).min() < threshold:
        kept.pop(t.argmin())
    assert backward_elimination(found.columns, np.arange(14), found.y).tolist() == kept


def test_signals_without_a_column_do_not_depend_on_it():
    rng = np.random.default_rng(0)
    X = autoregressive_design(100, 200, 0.6, rng)
    y = X[:, 10] - X[:, 50] + rng.standard_normal(100)
    expected = controls(X, y).signals_without(10)
    X[:, 10] = rng.standard_normal(100)
    np.testing.assert_array_equal(controls(X, y).signals_without(10), expected)


def test_many_signals_are_found():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((300, 300))
    found = controls(X, X[:, :45].sum(axis=1) + rng.standard_normal(300))
    assert set(range(45)) <= set(found.signals)
    assert found.noise_level() == pytest.approx(1, abs=0.15)


def test_wide_designs_need_no_gram_matrix(monkeypatch):
    X = autoregressive_design(80, 120, 0.7)
    expected = controls(X, X[:, 0]).neighbours(7)
    monkeypatch.setattr(high_dimensional_controls, "MAX_GRAM_COLUMNS", 10)
    assert {6, 8} <= set(expected)
    np.testing.assert_array_equal(controls(X, X[:, 0]).neighbours(7), expected)
