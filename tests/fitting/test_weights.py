"""An integer weight equals repeating the row."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.model_selection import PredefinedSplit

import sparsefit as sf
from tests.oracles import FAMILIES, simulate

CASES = [(family, rule) for family in FAMILIES for rule in (0.03, "cv", "bic")]


@pytest.mark.parametrize("family, rule", [*CASES, ("gaussian", "noise")])
@pytest.mark.parametrize("estimator", [sf.Lasso, sf.Slope])
@pytest.mark.parametrize("p, store", [(6, np.asarray), (150, sparse.csr_array)])
def test_repeated_rows(estimator, family, rule, p, store):
    X, y = simulate(45, p, family, density=0.7)
    counts, folds = np.random.default_rng(0).integers(0, 4, 45), np.arange(45) % 3
    rows = np.arange(45).repeat(counts)
    model = estimator(rule, family=family, tol=1e-9)
    weighted = model.set_params(cv=PredefinedSplit(folds)).fit(store(X), y, counts)
    found = [weighted.alpha_, weighted.intercept_, *weighted.coef_]
    repeated = model.set_params(cv=PredefinedSplit(folds[rows])).fit(store(X[rows]), y[rows])
    assert_allclose(found, [repeated.alpha_, repeated.intercept_, *repeated.coef_], atol=1e-4)


def test_a_row_of_zero_weight_is_ignored_however_wild():
    X, y = simulate()
    expected = sf.Lasso(0.05).fit(X[1:], y[1:]).coef_
    X[0], y[0] = 1e12, -1e12
    assert_allclose(sf.Lasso(0.05).fit(X, y, np.arange(60) > 0).coef_, expected, atol=1e-6)
