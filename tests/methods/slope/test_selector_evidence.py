import itertools

import numpy as np
import pytest
import statsmodels.api as sm

from sparsefit.inference.controls import Controls
from sparsefit.methods.slope.selector_evidence import Evidence, sign_flip_pvalue
from sparsefit.studies.designs import autoregressive_design


def evidence(X, y):
    return Evidence(Controls(X, y, np.zeros(X.shape[1], dtype=bool), True))


@pytest.mark.parametrize("shift", [0.2, 0.6, 1.0])
def test_sign_flip_agrees_with_enumeration(shift):
    terms = np.random.default_rng(0).standard_normal(16) + 0.3 + shift
    sums = np.array(list(itertools.product([-1, 1], repeat=16))) @ terms
    exact = np.mean(np.abs(sums) >= abs(terms.sum()) - 1e-9)
    assert sign_flip_pvalue(terms) == pytest.approx(exact, rel=0.15)


def test_sign_flip_at_its_extremes():
    assert sign_flip_pvalue(np.array([5.0, 1.0, 2.0, 0.0])) == 0.25
    assert sign_flip_pvalue(np.zeros(4)) == 1


def test_statistic_is_that_of_least_squares_on_the_controls():
    rng = np.random.default_rng(0)
    X = autoregressive_design(100, 200, 0.6, rng)
    y = X[:, 10] - X[:, 50] + rng.standard_normal(100)
    found = evidence(X, y)
    others = np.union1d(found.controls.neighbours(10), found.controls.signals_without(10))
    assert {9, 11, 50} <= set(others)
    oracle = sm.OLS(y, sm.add_constant(X[:, [10, *others]])).fit()
    assert found.test(10)[:2] == pytest.approx((oracle.params[1], oracle.tvalues[1]))


def test_pvalues_are_valid_beside_a_signal():
    """The sign that the neighbours suggest must not make a null p-value too small."""
    rng = np.random.default_rng(0)
    pvalues = []
    for _ in range(400):
        X = autoregressive_design(150, 12, 0.7, rng)
        found = evidence(X, 0.6 * X[:, 5] + rng.standard_normal(150))
        pvalues += [found.test(4).p_value, found.test(6).p_value]
    assert 0.06 < np.mean(np.array(pvalues) <= 0.1) < 0.13
