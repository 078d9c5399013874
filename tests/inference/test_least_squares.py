import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import signal
from statsmodels.stats.sandwich_covariance import S_hac_simple

from sparsefit.inference.least_squares import LeastSquares
from sparsefit.inference.linear_fit import COV_TYPES, Errors
from sparsefit.inference.sample import CLUSTERED

GROUPS = np.arange(90) % 12


@pytest.fixture
def data():
    rng = np.random.default_rng(0)
    X = rng.normal(2, [1, 5, 0.1, 1], (90, 4))
    return X, X[:, 0] + (1 + np.abs(X[:, 3])) * rng.standard_normal(90)


def with_constant(X):
    return sm.add_constant(X, prepend=False)


@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize(
    "ours, theirs",
    [
        ("classical", "nonrobust"),
        ("HC0", "HC0"),
        ("HC2", "HC2"),
        ("HC3", "HC3"),
        ("CR1", "cluster"),
    ],
)
def test_intervals_match_statsmodels(data, intercept, ours, theirs):
    X, y = data
    options = {"groups": GROUPS} if theirs == "cluster" else None
    model = sm.OLS(y, with_constant(X) if intercept else X)
    oracle = model.fit(cov_type=theirs, cov_kwds=options, use_t=True)
    found = LeastSquares(X, y, intercept).intervals(0.9, Errors(ours, GROUPS))
    assert_allclose(found.estimate, oracle.params)
    assert_allclose(found.std_err, oracle.bse)
    assert_allclose(found.p_value, oracle.pvalues)
    assert_allclose(np.c_[found.ci_low, found.ci_high], oracle.conf_int(0.1))


@pytest.mark.parametrize("lags", [0, 1, 7])
def test_hac_with_given_lags_is_newey_west_on_hc3_residuals(data, lags):
    X, y = data
    design = with_constant(X)
    oracle = sm.OLS(y, design).fit()
    meat = S_hac_simple(design * oracle.get_influence().resid_press[:, None], nlags=lags)
    bread = oracle.normalized_cov_params
    std_err, _ = LeastSquares(X, y, True).standard_errors(Errors("HAC", hac_lags=lags))
    assert_allclose(std_err**2, np.diag(bread @ meat @ bread))


def test_cluster_errors_are_the_jackknife(data):
    X, y = data
    fit = LeastSquares(X, y, True)
    without = [
        sm.OLS(y[g != GROUPS], with_constant(X)[g != GROUPS]).fit().params for g in range(12)
    ]
    std_err, _ = fit.standard_errors(Errors("cluster", GROUPS))
    assert_allclose(std_err, np.linalg.norm(np.array(without) - fit.coef, axis=0))


def test_default_hac_covers_where_hc3_does_not():
    rng = np.random.default_rng(1)
    covered = {"HAC": [], "HC3": []}
    for _ in range(400):
        series = signal.lfilter([1], [1, -0.7], rng.standard_normal((300, 4)), axis=0)
        fit = LeastSquares(series[:, 1:], series[:, 0], True)
        for cov_type, record in covered.items():
            record.append(fit.intervals(0.95, Errors(cov_type)).p_value > 0.05)
    assert 0.92 < np.mean(covered["HAC"]) < 0.97
    assert np.mean(covered["HC3"]) < 0.8


@pytest.mark.parametrize("cov_type", ["classical", "HC3"])
def test_wald_test_matches_statsmodels(data, cov_type):
    X, y = data
    oracle = sm.OLS(y, with_constant(X)).fit(cov_type=cov_type.replace("classical", "nonrobust"))
    expected = oracle.f_test(np.eye(5)[[1, 2]])
    found = LeastSquares(X, y, True).combined(np.eye(5)[[1, 2]]).wald_test(Errors(cov_type))
    assert_allclose(found, [expected.fvalue, 2, expected.df_denom, expected.pvalue])


def test_only_terms_in_the_null_space_are_not_identified(data):
    X, y = data
    found = LeastSquares(np.c_[X, X[:, 0] - 1e6 * X[:, 1]], y, True).intervals(0.95, Errors("HC3"))
    expected = LeastSquares(X, y, True).intervals(0.95, Errors("HC3"))
    assert np.isnan(found.ci_low[[0, 1, 4]]).all()
    assert_allclose(found.ci_low[[2, 3, 5]], expected.ci_low[2:], rtol=1e-6)


def test_a_full_set_of_dummies_leaves_the_intercept_not_identified(data):
    X, y = data
    fit = LeastSquares(np.c_[X, np.eye(3)[GROUPS % 3]], y, True)
    assert fit.identified.tolist() == [True] * 4 + [False] * 4


def test_one_period_dummy_is_the_same_as_dropping_its_row(data):
    X, y = data
    found = LeastSquares(np.c_[X, np.arange(90) == 0], y, True).intervals(0.95, Errors("HC3"))
    expected = LeastSquares(X[1:], y[1:], True).intervals(0.95, Errors("HC3"))
    assert_allclose(np.delete(found.std_err, 4), expected.std_err)
    assert found.std_err[4] > np.std(y - X[:, 0]) * 0.9  # one observation, so one error's worth


@pytest.mark.parametrize("cov_type", [kind for kind in COV_TYPES if kind != "model-based"])
def test_units_and_origin_change_no_p_value(data, cov_type):
    X, y = data
    errors = Errors(cov_type, GROUPS if cov_type in CLUSTERED else None)
    moved = (X + 1e6) * [1e8, 1e-8, 1, -3]
    found = LeastSquares(moved, 1e-8 * y, True).intervals(0.95, errors)
    expected = LeastSquares(X, y, True).intervals(0.95, errors)
    assert_allclose(found.p_value[:-1], expected.p_value[:-1], rtol=1e-6)


@pytest.mark.parametrize("cov_type", ["HAC", "robust", "serial-robust", "cluster-robust"])
def test_a_wald_test_does_not_depend_on_how_the_terms_are_combined(data, cov_type):
    X, y = data
    errors = Errors(cov_type, GROUPS if cov_type in CLUSTERED else None)
    mixed = X @ np.triu(np.ones((4, 4)))
    found, expected = (
        LeastSquares(Z, y, True).combined(np.eye(4, 5)).wald_test(errors) for Z in (mixed, X)
    )
    assert np.isfinite(found).all()
    assert_allclose(found[:3], expected[:3])


def test_cr1_does_not_count_the_clusters_own_effects(data):
    X, y = data
    dummies = np.eye(12)[GROUPS]
    within = np.c_[X, y] - dummies @ np.linalg.lstsq(dummies, np.c_[X, y])[0]
    oracle = sm.OLS(within[:, -1], with_constant(within[:, :-1]))
    expected = oracle.fit(cov_type="cluster", cov_kwds={"groups": GROUPS}).bse
    fit = LeastSquares(np.c_[X, dummies[:, 1:]], y, True)
    assert_allclose(fit.standard_errors(Errors("CR1", GROUPS))[0][:4], expected[:4])
