"""Inputs at the edge of what a regression can be, each with an obvious answer."""

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import sparse

import sparsefit as sf
from tests.oracles import FAMILIES, simulate

RULES = [0.05, "cv", "bic", "ebic", "aic", "noise"]
STORES = [np.asarray, sparse.csc_array]
either = pytest.mark.parametrize("estimator", [sf.Lasso, sf.Slope])


@pytest.mark.parametrize("store", STORES)
@pytest.mark.parametrize("family", FAMILIES)
def test_constant_columns_get_zero(family, store):
    X, y = simulate(family=family)
    padded = store(np.column_stack((X, np.full((60, 3), [0.0, 0.1, 1e9 / 3]))))
    expected = sf.Lasso(0.02, family=family).fit(X, y).coef_
    coef = sf.Lasso(0.02, family=family).fit(padded, y).coef_
    assert_allclose(coef, [*expected, 0, 0, 0], rtol=1e-3)
    assert not sf.Slope(0.001, family=family).fit(padded, y).coef_[8:].any()


@either
@pytest.mark.parametrize("store", STORES)
@pytest.mark.parametrize("family", FAMILIES)
def test_duplicated_columns_share_equally(estimator, family, store):
    X, y = simulate(family=family)
    copies = store(np.column_stack((X, X[:, 0], 5 - 2 * X[:, 0])))
    coef = estimator(0.01, family=family).fit(copies, y).coef_
    assert coef[0] > 0
    assert_allclose([coef[8], -2 * coef[9]], coef[0], rtol=1e-6)


@either
@pytest.mark.parametrize("rule", [0, *RULES])
@pytest.mark.parametrize("p", [5, 200])
def test_constant_y_or_constant_X_leaves_the_mean(estimator, rule, p):
    X, y = simulate(30, p)
    for rows, response in ((X, np.full(30, 0.1)), (X, np.zeros(30)), (np.full_like(X, 0.3), y)):
        model = estimator(rule).fit(rows, response)
        assert_allclose(model.coef_, 0, atol=1e-14 if rule == 0 else 0)
        assert model.intercept_ == pytest.approx(response.mean())


@either
@pytest.mark.parametrize("rule", RULES)
def test_one_feature_is_soft_thresholded(estimator, rule):
    X, y = simulate(50, 1)
    model, x = estimator(rule).fit(X, y), X[:, 0]
    threshold = model.alpha_ * (1 if estimator is sf.Lasso else 1.6448536)
    assert model.coef_[0] * x.std() == pytest.approx(np.corrcoef(x, y)[0, 1] * y.std() - threshold)


@pytest.mark.parametrize("store", STORES)
@pytest.mark.parametrize("family", FAMILIES)
def test_no_penalty_is_maximum_likelihood(family, store):
    X, y = simulate(100, 4, family)
    expected = sm.GLM(y, sm.add_constant(X), getattr(sm.families, family.title())()).fit().params
    for model in (sf.Lasso(0), sf.Slope(0), sf.Lasso(penalty_weights=np.zeros(4))):
        model.set_params(family=family).fit(store(X), y)
        assert_allclose([model.intercept_, *model.coef_], expected, atol=1e-6)


@either
def test_no_penalty_on_wide_data_interpolates(estimator):
    X, y = simulate(10, 30)
    assert_allclose(estimator(0).fit(X, y).predict(X), y)


@either
@pytest.mark.parametrize("family", FAMILIES)
def test_the_default_grid_starts_where_the_first_feature_enters(estimator, family):
    X, y = simulate(family=family)
    largest = estimator("bic", family=family).fit(X, y).path_.alphas[0]
    for alpha in (largest, 1e6 * largest):
        model = estimator(alpha, family=family).fit(X, y)
        assert not model.coef_.any()
        assert_allclose(model.predict(X), y.mean())
    assert (
        estimator((0.999 if family == "gaussian" else 0.99) * largest, family=family)
        .fit(X, y)
        .coef_.any()
    )


@either
@pytest.mark.parametrize("n", [2, 3, 4])
def test_few_rows(estimator, n):
    X, y = simulate(n, 3)
    few, leave_one_out = estimator(cv=10).fit(X, y), estimator(cv=n).fit(X, y)
    assert_allclose(few.cv_results_["mean_error"], leave_one_out.cv_results_["mean_error"])
    for rule in RULES[2:]:
        assert np.abs(estimator(rule).fit(X, y).predict(X) - y).max() > 0
    with pytest.raises(ValueError, match="1 sample"):
        estimator().fit(X[:1], y[:1])


@either
def test_counts_that_are_all_zero(estimator):
    X, _ = simulate()
    model = estimator(family="poisson").fit(X, np.zeros(60))
    assert not model.coef_.any() and model.predict(X).max() < 1e-6


@either
def test_a_column_of_ones_stands_in_for_the_intercept(estimator):
    X, y = simulate()
    X = sm.add_constant(X - X.mean(axis=0))
    assert estimator(fit_intercept=False).fit(X, y + 50).score(X, y + 50) > 0.7


def test_a_column_exactly_at_its_threshold_stays_zero():
    options = {"alphas": [0.25], "fit_intercept": False, "standardize": False}
    coef = sf.lasso_path(np.eye(4), [3.0, 1.0, -1.0, 0.5], **options).coefs[0]
    assert_allclose(coef[0], 2)
    assert not coef[1:].any()


@pytest.mark.parametrize("path", [sf.lasso_path, sf.slope_path])
def test_large_counts_converge_without_an_intercept(path):
    for seed in range(10):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(30, 60))
        fit = path(X, rng.poisson(np.exp(4 + X[:, 0])), family="poisson", fit_intercept=False)
        penalties = [fit.penalty.thresholds @ np.sort(abs(b))[::-1] for b in fit.coefs * fit.scale]
        assert (fit.gaps <= 1.001e-6 * (fit.deviances / 60 + fit.alphas * penalties)).all()
