import numpy as np
import pytest
import statsmodels.api as sm

from sparsefit.inference.high_dimensional import high_dimensional_fit
from sparsefit.studies.designs import autoregressive_design


def sample(seed, n=80, p=100):
    rng = np.random.default_rng(seed)
    X, beta = autoregressive_design(n, p, 0.6, rng), np.zeros(p)
    beta[[5, 6, 30]] = 1.0, 0.2, -1.0
    return X, 2 + X @ beta + rng.standard_normal(n), np.append(beta, 2)


def test_intervals_cover_every_kind_of_term():
    covered = []
    for seed in range(40):
        X, y, truth = sample(seed)
        found = high_dimensional_fit(X, y, forced=np.arange(100) == 4).intervals()
        covered.append((found.ci_low <= truth) & (truth <= found.ci_high))
    covered = np.array(covered)
    assert 0.93 < covered.mean() < 0.98
    assert covered[:, [4, 5, 6, 30, 100]].mean(axis=0).min() >= 0.85


@pytest.mark.parametrize("cov_type", ["classical", "HC3"])
def test_with_every_column_forced_it_is_least_squares(cov_type):
    X, y, _ = sample(0, p=35)
    found = high_dimensional_fit(X, y, forced=np.ones(35, dtype=bool)).intervals(0.9, cov_type)
    oracle = sm.OLS(y, sm.add_constant(X, prepend=False)).fit(
        cov_type="nonrobust" if cov_type == "classical" else cov_type
    )
    np.testing.assert_allclose(found.estimate, oracle.params)
    np.testing.assert_allclose(found.std_err, oracle.bse)


@pytest.mark.parametrize("fit_intercept", [True, False])
def test_noiseless_coefficients_are_recovered(fit_intercept):
    X, _, truth = sample(1)
    y = (X + 3) @ truth[:-1] + 2 * fit_intercept
    fit = high_dimensional_fit(X + 3, y, fit_intercept=fit_intercept)
    np.testing.assert_allclose(fit.coef, truth[: 100 + fit_intercept], atol=1e-8)


def test_duplicates_and_constants_are_not_identified():
    X, y, _ = sample(2)
    X[:, 70], X[:, 71], X[:, 72] = 1 - 3 * X[:, 5], 0.0, X[:, 0]
    found = high_dimensional_fit(X, y, forced=np.arange(100) == 0).intervals()
    assert np.flatnonzero(np.isnan(found.p_value[:100])).tolist() == [0, 5, 70, 71, 72]
    assert found.ci_low[30] < -1 < found.ci_high[30] < 0


def test_a_constant_column_hides_the_intercept():
    X, y, _ = sample(2)
    X[:, 71] = 0.1
    assert np.flatnonzero(~high_dimensional_fit(X, y).identified).tolist() == [71, 100]


def test_below_n_columns_the_whole_null_space_is_found():
    X, y, _ = sample(3, p=70)
    X[:, 69] = X[:, 10:50].sum(axis=1)
    unknown = np.flatnonzero(~high_dimensional_fit(X, y).identified)
    assert unknown.tolist() == [*range(10, 50), 69]


def test_a_one_period_dummy_spoils_nothing():
    X, y, _ = sample(4)
    clean = high_dimensional_fit(X, y).intervals()
    X[:, 99] = np.arange(80) == 7
    found = high_dimensional_fit(X, y + 50 * X[:, 99]).intervals()
    assert found.ci_low[99] < 50 < found.ci_high[99] < 56
    assert np.median(found.std_err / clean.std_err) == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("cov_type", ["classical", "HC3", "HAC", "cluster"])
def test_units_and_order_change_no_pvalue(cov_type):
    X, y, _ = sample(5)
    X += y[::-1, None]  # a common factor
    forced, order = np.arange(100) < 2, np.random.default_rng(0).permutation(100)
    options = {"cov_type": cov_type, "groups": np.arange(80) // 4}
    expected = high_dimensional_fit(X, y, forced=forced).intervals(**options).p_value
    changed = ((X + 1e4) * np.geomspace(1e-8, 1e8, 100))[:, order]
    found = high_dimensional_fit(changed, y * 1e8, forced=forced[order]).intervals(**options)
    np.testing.assert_allclose(found.p_value[:100], expected[order], rtol=1e-5)
