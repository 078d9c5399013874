"""Tables as people have them, on which the defaults must be right and silent."""

import itertools

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.base import clone
from sklearn.model_selection import ShuffleSplit

import sparsefit as sf
from tests.oracles import MEANS, simulate

pytestmark = pytest.mark.filterwarnings("error")
REGRESSORS = [sf.Lasso(), sf.Slope(), sf.AdaptiveLasso(), sf.TransLasso()]
OTHERS = [sf.LassoClassifier(), sf.Slope(family="poisson"), sf.Lasso("bic")]


def each(models):
    return pytest.mark.parametrize("model", models, ids=repr)


def outcome(model, eta, rng):
    if hasattr(model, "predict_proba"):
        return eta > rng.logistic(size=len(eta))
    if getattr(model, "family", None) == "poisson":
        return rng.poisson(np.exp(1 + eta / 3))
    return eta + 0.5 * rng.normal(size=len(eta))


def eta_of(model, X):
    return X @ model.coef_ + model.intercept_


@each(
    REGRESSORS + OTHERS + [sf.Lasso(cv=ShuffleSplit(2, random_state=0)), sf.Lasso(unpenalized=[2])]
)
def test_a_year_and_every_dummy_of_two_factors_in_sparse_storage(model):
    rng = np.random.default_rng(1)
    year, smoker, ward = rng.integers(1990, 2020, 240), *rng.integers([[2], [3]], size=(2, 240))
    X = np.c_[np.eye(2)[smoker], np.eye(3)[ward], year]
    y = outcome(model, 2 * smoker - (ward == 1) + (year - 2005) / 10, rng)
    weights = rng.uniform(1, 3, 240)
    dense, thin = (clone(model).fit(Z, y, weights) for Z in (X, sparse.csr_array(X)))
    assert_allclose(eta_of(thin, X), eta_of(dense, X), atol=5e-3)
    if not hasattr(model, "predict_proba"):
        assert weights @ thin.predict(X) == pytest.approx(weights @ y, rel=1e-3)


@each(REGRESSORS + OTHERS)
@pytest.mark.parametrize("longest", [60, 3600])
def test_the_signal_is_the_difference_of_two_timestamps(model, longest):
    rng = np.random.default_rng(longest)
    opened, share = 1.6e9 + 2e7 * rng.random(150), rng.random(150)
    X, eta = np.c_[opened, rng.normal(size=150), opened + longest * share], 8 * (share - 0.5)
    fitted = clone(model).fit(X, outcome(model, eta, rng))
    assert np.corrcoef(eta_of(fitted, X), eta)[0, 1] > 0.98


@each([sf.Lasso(), sf.Slope(), sf.AdaptiveLasso("cv"), sf.TransLasso(), sf.LassoClassifier()])
@pytest.mark.parametrize("code", [-99, 99_999])
def test_a_code_for_missing_spoils_only_its_own_column(model, code):
    rng = np.random.default_rng(2)
    X = rng.normal(size=(300, 5))
    y = outcome(model, 2 * X[:, 0] + 1.5 * X[:, 1], rng)
    X[np.argmax(y), 0] = -abs(code)
    assert clone(model).fit(X, y).coef_[1] > 0.5


def test_a_skewed_column_does_not_hide_a_signal_in_counts():
    for rng in np.random.default_rng(3).spawn(10):
        X = rng.normal(size=(250, 4))
        y = rng.poisson(np.exp(0.4 * X[:, 0] + 0.5 * X[:, 1]))
        X[:, 1] = np.exp(1.5 * X[:, 1])
        assert sf.Lasso(family="poisson").fit(X, y).coef_[0] > 0.1


@each([sf.Lasso("bic"), sf.Slope("bic"), sf.AdaptiveLasso()])
@pytest.mark.parametrize("jitter", [0, 0.01])
def test_ties_in_a_designed_experiment_are_not_free(model, jitter):
    runs, rng = np.array(list(itertools.product([-1, 1], repeat=6))), np.random.default_rng(4)
    X = np.column_stack([runs, *(a * b for a, b in itertools.combinations(runs.T, 2))])
    responses = rng.integers(2, size=(30, 64)) + jitter * rng.normal(size=(30, 64))
    assert np.mean([np.count_nonzero(clone(model).fit(X, y).coef_) for y in responses]) < 1.5


@each(REGRESSORS + OTHERS + [sf.TransLassoClassifier()])
@pytest.mark.parametrize("grouped", [False, True])
def test_the_order_of_rows_does_not_move_the_folds(model, grouped):
    rng = np.random.default_rng(5)
    X, order = rng.integers(3, size=(90, 6)) * 1.0, rng.permutation(90)
    y, groups = outcome(model, X[:, 0] - X[:, 1], rng).round(), np.arange(90) // 6
    first = clone(model).fit(X, y, groups=groups if grouped else None)
    second = clone(model).fit(X[order], y[order], groups=groups[order] if grouped else None)
    assert first.coef_.any()
    assert_allclose(second.coef_, first.coef_, atol=1e-4)


@each([sf.Lasso(), sf.Slope("bic"), sf.LassoClassifier(), sf.Lasso(family="poisson")])
def test_a_perfectly_balanced_table_gives_the_empty_model(model):
    X, y = np.tile([[0.1, 7], [0.2, 3], [0.7, 4]], (8, 1)), np.arange(24) // 12
    fitted = clone(model).fit(X, y)
    assert not fitted.coef_.any() and fitted.alpha_ > 1e-6


@pytest.mark.parametrize("count", [3.0, 1e7])
def test_constant_counts(count):
    model = sf.Lasso(family="poisson").fit(simulate()[0], np.full(60, count))
    assert not model.coef_.any() and MEANS["poisson"](model.intercept_) == pytest.approx(count)


@each(REGRESSORS + [sf.Slope("noise"), sf.Lasso("bic")])
@pytest.mark.parametrize("unit", [1e-150, 1e100])
def test_extreme_units_of_y(model, unit):
    X, y = simulate()
    expected = clone(model).fit(X, y).coef_
    assert_allclose(clone(model).fit(X, unit * y).coef_ / unit, expected, atol=1e-4)


@pytest.mark.parametrize("shape", [(60, 8), (40, 60)])
def test_p_values_in_extreme_units(shape):
    X, y = simulate(*shape)
    usual, tiny = (sf.AdaptiveLasso().fit(X, k * y).summary()["p_value"] for k in (1, 1e-150))
    assert_allclose(tiny, usual, rtol=1e-6)
    usual, tiny = (sf.SlopeSelector().fit(X, k * y).pvalues_ for k in (1, 1e-150))
    assert_allclose(tiny, usual, rtol=1e-6)


def test_units_too_small_to_square_are_refused():
    X, y = simulate()
    with pytest.raises(ValueError, match="y .*too small"):
        sf.Lasso().fit(X, 1e-170 * y)
    with pytest.raises(ValueError, match="'b' .*too small"):
        sf.Lasso().fit(pd.DataFrame({"a": X[:, 0], "b": 1e-170 * X[:, 1]}), y)


def test_transfer_on_an_exact_total():
    for rng in np.random.default_rng(6).spawn(25):
        X = rng.integers(50, size=(200, 6)) * 1.0
        y = X[:, 1] + X[:, 4]
        model = sf.TransLasso().fit(X[:25], y[:25], sources=[(X[k::2], y[k::2]) for k in (26, 27)])
        assert model.score(X, y) > 0.9999


def test_codes_for_missing_in_several_columns_beside_weak_signals():
    for rng in np.random.default_rng(7).spawn(12):
        X = rng.normal(size=(900, 5)) * [10, 10, 10, 1, 1]
        y = rng.poisson(np.exp(0.5 + X @ [0.03, 0.02, 0.02, 0.15, 0]))
        X[[0, 1, 2], [0, 1, 2]] = -999
        assert sf.Lasso(family="poisson").fit(X, y).coef_[3] > 0.05


@pytest.mark.parametrize("seed", range(10))
def test_column_order_and_spelling_do_not_move_the_folds_of_an_experiment(seed):
    X = np.array(list(itertools.product([-1.0, 1.0], repeat=5)))
    y = X[:, 0] + np.random.default_rng(seed).normal(size=32) > 0
    first, second = sf.LassoClassifier().fit(X, y), sf.LassoClassifier().fit(-X[:, ::-1], ~y)
    assert_allclose(second.coef_[::-1], first.coef_, atol=1e-3)
