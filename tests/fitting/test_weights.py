"""Rows are the observations, unless the weights are declared to be frequencies."""

import itertools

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
    model = estimator(rule, family=family, tol=1e-9, frequency_weights=True)
    weighted = model.set_params(cv=PredefinedSplit(folds)).fit(store(X), y, counts)
    found = [weighted.alpha_, weighted.intercept_, *weighted.coef_]
    repeated = model.set_params(cv=PredefinedSplit(folds[rows])).fit(store(X[rows]), y[rows])
    assert_allclose(found, [repeated.alpha_, repeated.intercept_, *repeated.coef_], atol=1e-4)


def test_a_row_of_zero_weight_is_ignored_however_wild():
    X, y = simulate()
    expected = sf.Lasso(0.05).fit(X[1:], y[1:]).coef_
    X[0], y[0] = 1e12, -1e12
    assert_allclose(sf.Lasso(0.05).fit(X, y, np.arange(60) > 0).coef_, expected, atol=1e-6)


@pytest.mark.parametrize(
    "model",
    [
        sf.Lasso(),
        sf.Slope("noise", "gaussian"),
        sf.Lasso("ebic", family="poisson"),
        sf.TransLasso(),
    ],
    ids=repr,
)
@pytest.mark.parametrize("unit", [1e-9, 2000])
def test_the_scale_of_weights_changes_no_fit(model, unit):
    (X, y), weights = simulate(200, 12, "poisson"), np.arange(200) % 4
    expected = model.fit(X[weights > 0], y[weights > 0], weights[weights > 0]).coef_
    assert expected.any()
    assert_allclose(model.fit(X, y, unit * weights).coef_, expected, atol=1e-5)


@pytest.mark.parametrize("shape", [(80, 5), (40, 60)])
def test_nor_any_criterion_or_table(shape):
    (X, y), weights = simulate(*shape), 1 + np.arange(shape[0]) % 3
    first, second = (sf.AdaptiveLasso().fit(X, y, unit * weights) for unit in (1 / 7, 1000))
    assert first.criterion_.min() == pytest.approx(second.criterion_.min())
    assert_allclose(first.summary()["p_value"], second.summary()["p_value"], rtol=1e-6)


def test_weighted_chunks_keep_their_relative_weights_and_count_their_rows():
    (X, y), weights = simulate(), np.geomspace(10, 1000, 60)
    pooled = sf.Moments.from_chunks((X[k], y[k], weights[k]) for k in np.split(np.arange(60), 3))
    rows, moments = sf.AdaptiveLasso().fit(X, y, weights), sf.AdaptiveLasso().fit_moments(pooled)
    assert_allclose(moments.coef_, rows.coef_, atol=1e-6)
    assert_allclose(moments.summary()["std_err"], rows.summary(cov_type="classical")["std_err"])


@pytest.mark.parametrize("model", [sf.LassoClassifier, sf.Slope, sf.TransLassoClassifier])
@pytest.mark.parametrize("groups", [None, np.arange(16) % 7])
def test_a_table_of_counts_is_cross_validated_as_its_people_are(model, groups):
    cells = np.array(list(itertools.product([0, 1], repeat=4)))
    X, y = cells[:, :3], cells[:, 3]
    counts = np.random.default_rng(0).poisson(np.where(X[:, 0] == y, 60, 20))
    rows = np.arange(16).repeat(counts)
    counted = model(frequency_weights=True).fit(X, y, counts, groups=groups)
    repeated = model().fit(X[rows], y[rows], groups=None if groups is None else groups[rows])
    assert groups is not None or counted.coef_[0] > 0.3
    assert_allclose(counted.coef_, repeated.coef_, atol=1e-3)


def test_counts_in_the_billions():
    X, y, counts = [[0], [0], [1], [1]], [0, 1, 0, 1], 1e9 * np.array([9, 1, 5, 5])
    model = sf.LassoClassifier(frequency_weights=True).fit(X, y, counts)
    assert model.coef_[0] == pytest.approx(np.log(9), rel=1e-2)
