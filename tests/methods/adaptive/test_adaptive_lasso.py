import pickle

import cvxpy as cp
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.linear_model import lars_path
from sklearn.utils.estimator_checks import parametrize_with_checks

from sparsefit import AdaptiveLasso, AdaptiveLassoClassifier, Moments
from sparsefit.inference.least_squares import LeastSquares
from sparsefit.methods.adaptive.knots import find_knots

RULES = ["bic", "ebic", "aic", "cv", "noise"]


def draw(n=150, p=8, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, p)) + 0.5 * rng.standard_normal((n, 1))
    return X, 1 + X[:, :3] @ [1.5, -1, 0.8] + rng.standard_normal(n)


@parametrize_with_checks(
    [
        AdaptiveLasso(),
        AdaptiveLasso(family="poisson", frequency_weights=True),
        AdaptiveLassoClassifier(frequency_weights=True),
    ],
    expected_failed_checks=lambda _: {"check_supervised_y_2d": "one column is fine, so no warning"},
)
def test_scikit_learn_protocol(estimator, check):
    check(estimator)


@pytest.mark.parametrize("gamma", [0.5, 1, 2])
def test_fit_minimises_the_weighted_objective(gamma):
    X, y = draw()
    first = np.linalg.lstsq(np.c_[X, np.ones(len(y))], y)[0][:-1]
    weights = X.std(axis=0) / np.abs(first * X.std(axis=0)) ** gamma
    b, c = cp.Variable(8), cp.Variable()
    loss = cp.sum_squares(y - X @ b - c) / (2 * len(y))
    cp.Problem(cp.Minimize(loss + 0.01 * weights @ cp.abs(b))).solve(solver="CLARABEL")
    model = AdaptiveLasso(0.01, gamma=gamma).fit(X, y)
    assert_allclose(model.coef_, b.value, atol=1e-5)
    assert_allclose(model.first_stage_coef_, first)


@pytest.mark.parametrize("seed", range(5))
def test_knots_match_lars_where_terms_also_leave(seed):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((30, 12)) @ rng.standard_normal((12, 12))
    y, weights = rng.standard_normal(30), rng.uniform(0.5, 2, 12)
    alphas = find_knots(X.T @ X / 30, X.T @ y / 30, weights)
    assert len(alphas) > 12
    assert_allclose([*alphas, 0], lars_path(X / weights, y, method="lasso")[0], atol=1e-7)


@pytest.mark.parametrize("cap", [None, 2.0])
@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_bic_is_least_over_the_whole_path(seed, intercept, cap):
    X, y = draw(seed=seed)
    options = {"fit_intercept": intercept}
    model = AdaptiveLasso(max_alpha=cap and cap / 300, **options).fit(X, y)
    dense = AdaptiveLasso(alphas=np.geomspace((cap or 900) / 300, 1e-7, 1500), **options).fit(X, y)
    assert dense.criterion_.min() - 0.2 < model.criterion_.min() <= dense.criterion_.min() + 1e-5


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("shape", [(150, 8), (80, 120)])
def test_every_rule_keeps_the_signals_whatever_the_units_and_order(rule, shape):
    X, y = draw(*shape)
    model = AdaptiveLasso(rule).fit(X, y)
    assert model.coef_[:3].all()
    assert np.count_nonzero(model.coef_) < shape[0] / 4
    scale = 10.0 ** np.random.default_rng(1).integers(-8, 9, shape[1])
    other = AdaptiveLasso(rule).fit(((X + 1e6) * scale)[:, ::-1], y * 1e-8)
    assert_array_equal(other.coef_[::-1] != 0, model.coef_ != 0)
    assert_allclose(other.coef_[::-1] * scale * 1e8, model.coef_, atol=1e-4)


def test_a_very_strong_signal_does_not_hide_a_weak_one():
    X, y = draw()
    model = AdaptiveLasso().fit(X, y + 1e4 * X[:, 7])
    assert np.flatnonzero(model.coef_).tolist() == [0, 1, 2, 7]


def test_first_stage_suits_the_design():
    X, y = draw()
    dependent = np.c_[X, X[:, 3] - X[:, 4]]
    assert AdaptiveLasso().fit(X, y).first_stage_ == "ols"
    assert AdaptiveLasso().fit(dependent, y).first_stage_ == "ridge"
    assert AdaptiveLasso().fit(*draw(60, 55)).first_stage_ == "lasso"
    with pytest.raises(ValueError, match="rank 8"):
        AdaptiveLasso(first_stage="ols").fit(dependent, y)


@pytest.mark.parametrize("rule", RULES)
def test_an_all_zero_first_stage_gives_the_null_model(rule):
    X, y = draw(40, 30)
    y = LeastSquares(X, y, True).residuals + 5
    model = AdaptiveLasso(rule).fit(X, y)
    assert not model.first_stage_coef_.any() and not model.coef_.any()
    assert model.intercept_ == pytest.approx(5)


def test_forced_features_stay_in_unshrunk():
    X, y = draw()
    model = AdaptiveLasso(unpenalized=[6]).fit(X, y)
    assert model.coef_[6] != 0 and model.weights_[6] == 0
    assert X[:, 6] @ (y - model.predict(X)) == pytest.approx(0, abs=1e-8)
    assert_allclose(model.first_stage_coef_[:6], LeastSquares(X, y, True).coef[:6])


@pytest.mark.parametrize("forced", [None, [5]])
@pytest.mark.parametrize("shape", [(150, 8), (60, 90)])
def test_moments_and_sparse_rows_give_the_dense_fit(shape, forced):
    X, y = draw(*shape)
    model = AdaptiveLasso(unpenalized=forced)
    expected = model.fit(X, y).coef_
    assert_allclose(model.fit(sparse.csr_array(X), y).coef_, expected, atol=1e-5)
    chunks = [Moments.from_data(X[k::3], y[k::3]) for k in range(3)]
    assert_allclose(model.fit_moments(chunks).coef_, expected, atol=1e-5)
    assert model.set_params(alpha="cv").fit_moments(chunks).coef_[:3].all()


def test_constant_and_duplicated_columns():
    X, y = draw()
    expected = AdaptiveLasso().fit(X, y).coef_
    assert_allclose(AdaptiveLasso().fit(np.c_[X, np.full(150, 0.1)], y).coef_, [*expected, 0])
    doubled = AdaptiveLasso().fit(np.c_[X, X[:, 0]], y).coef_
    assert doubled[0] == pytest.approx(doubled[-1])
    assert 2 * doubled[0] == pytest.approx(expected[0], rel=0.01)


def test_degenerate_responses_and_alphas():
    X, y = draw()
    assert not AdaptiveLasso().fit(X, np.full(150, 0.3)).coef_.any()
    assert not AdaptiveLasso(1e9).fit(X, y).coef_.any()
    for rows in slice(None), slice(12):
        expected = LeastSquares(X[rows], y[rows], True).coef[:-1]
        assert_allclose(AdaptiveLasso(0).fit(X[rows], y[rows]).coef_, expected)
    assert_allclose(AdaptiveLasso().fit(X, 2 * X[:, 1]).coef_, 2 * np.eye(8)[1], atol=1e-6)
    assert np.count_nonzero(AdaptiveLasso().fit(X, 2 * X[:, 1]).coef_) == 1
    assert np.count_nonzero(AdaptiveLasso(max_features=2).fit(X, y).coef_) == 2


@pytest.mark.parametrize(
    "convert",
    [
        lambda X: X.astype(int).tolist(),
        lambda X: X.astype(np.float32),
        lambda X: np.repeat(X, 2, axis=1)[:, ::2],
        lambda X: pd.DataFrame(X).astype("Int64"),
        lambda X: pd.DataFrame(X).astype("float64[pyarrow]"),
        pl.DataFrame,
    ],
)
def test_the_container_changes_nothing(convert):
    X, y = draw()
    X = np.round(10 * X)
    found = pickle.loads(pickle.dumps(AdaptiveLasso().fit(convert(X), y[:, None]))).summary()
    columns = ["coef", "p_value"]
    assert_allclose(found[columns], AdaptiveLasso().fit(X, y).summary()[columns], atol=1e-9)


@pytest.mark.parametrize(
    "option, message",
    [
        ({"gamma": 0}, "gamma"),
        ({"first_stage": "OLS"}, "'ridge'"),
        ({"max_alpha": -1}, "max_alpha"),
        ({"alpha": "sic"}, "'bic'"),
    ],
)
def test_bad_options_are_named(option, message):
    with pytest.raises(ValueError, match=message):
        AdaptiveLasso(**option).fit(*draw())


def test_a_first_estimate_of_almost_zero_does_not_stall_the_path():
    X, y = draw()
    full = LeastSquares(X, y, True)
    model = AdaptiveLasso().fit(X, y - (full.coef[7] - 1e-8) * X[:, 7])
    assert model.first_stage_coef_[7] == pytest.approx(1e-8)
    assert model.path_.gaps.max() < 1e-5
