import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import linalg, signal, stats

from sparsefit.inference.clusters import ClusterSandwich
from sparsefit.inference.least_squares import LeastSquares
from sparsefit.inference.linear_fit import Errors
from sparsefit.inference.multiple_testing import adjust_pvalues
from sparsefit.inference.serial import fit_spectrum


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def coverage(draw, errors, draws=400):
    """How often the first coefficient's interval holds zero, and its median width."""
    found = [LeastSquares(*draw(), True).intervals(0.95, errors) for _ in range(draws)]
    widths = [each.ci_high[0] - each.ci_low[0] for each in found]
    return np.mean([each.p_value[0] > 0.05 for each in found]), np.median(widths)


def satterthwaite(X, groups, j, correlation):
    """Bell and McCaffrey's degrees of freedom, from whole matrices."""
    M = np.eye(len(X)) - X @ np.linalg.pinv(X)
    influence, columns = np.linalg.pinv(X)[j], []
    for rows in (groups == g for g in np.unique(groups)):
        root = linalg.inv(linalg.sqrtm(M[np.ix_(rows, rows)]))
        columns.append(M[:, rows] @ root @ influence[rows])
    values = np.linalg.eigvalsh(np.array(columns) @ correlation @ np.transpose(columns))
    return values.sum() ** 2 / np.sum(values**2)


def test_a_lone_dummy_gets_welchs_standard_error(rng):
    y = np.r_[3 * rng.standard_normal(6), rng.standard_normal(300)]
    fit = LeastSquares(1.0 * (np.arange(306) < 6)[:, None], y, True)
    std_err, df = fit.standard_errors(Errors())
    welch = stats.ttest_ind(y[:6], y[6:], equal_var=False)
    assert fit.coef[0] / std_err[0] == pytest.approx(welch.statistic, rel=2e-3)
    expected = satterthwaite(sm.add_constant(fit.X), np.arange(306), 1, np.eye(306))
    assert df[0] == pytest.approx(expected)


def test_degrees_of_freedom_never_exceed_satterthwaites(rng):
    X = rng.lognormal(size=(40, 8))
    fit = LeastSquares(X, rng.standard_normal(40))
    df = fit.standard_errors(Errors())[1]
    exact = np.array([satterthwaite(X, np.arange(40), j, np.eye(40)) for j in range(8)])
    assert (df <= exact).all() and np.median(df / exact) > 0.6


def test_degrees_of_freedom_of_few_clusters_are_satterthwaites(rng):
    groups = np.repeat(np.arange(7), [3, 5, 8, 8, 10, 20, 30])
    X = np.c_[rng.standard_normal(7)[groups], rng.standard_normal((84, 3)), np.ones(84)]
    fit = LeastSquares(X, rng.standard_normal(7)[groups] + rng.standard_normal(84))
    sandwich = ClusterSandwich(fit.residuals, fit.basis, groups)
    assert 0.1 < sandwich.rho < 0.9
    correlation = sandwich.rho * (groups == groups[:, None]) + (1 - sandwich.rho) * np.eye(84)
    exact = [satterthwaite(X, groups, j, correlation) for j in range(5)]
    assert_allclose(sandwich.variances(fit.influence)[1], exact)


@pytest.mark.parametrize("noise", ["standard_normal", "exponential"])
def test_holm_holds_with_rare_dummies(rng, noise):
    X = 1.0 * np.array([rng.permutation(400) < 2 + j % 8 for j in range(40)]).T
    tables = (LeastSquares(X, getattr(rng, noise)(size=400), True) for _ in range(150))
    p_values = [fit.intervals(0.95, Errors()).p_value[:-1] for fit in tables]
    assert np.mean([adjust_pvalues(p, "holm").min() < 0.05 for p in p_values]) <= 0.06


def test_a_rare_level_whose_outcomes_all_agree_is_no_discovery(rng):
    dummy = 1.0 * (np.arange(300) < 10)[:, None]
    assert coverage(lambda: (dummy, 1.0 * (rng.random(300) < 0.1)), Errors())[0] > 0.93


def test_many_columns_and_unequal_variances_cover_and_are_narrower_than_hc3(rng):
    def draw():
        X = rng.standard_normal((160, 80))
        return X, X[:, 0] * rng.standard_normal(160)

    covered, width = coverage(draw, Errors())
    assert covered > 0.92 and width < 0.92 * coverage(draw, Errors("HC3"), 100)[1]


@pytest.mark.parametrize("treated", [1, 2, 10])
def test_few_treated_clusters_are_covered(rng, treated):
    groups = np.repeat(np.arange(20), 10)

    def draw():
        X = np.c_[groups < treated, rng.standard_normal((200, 2))]
        return X, rng.standard_normal(20)[groups] + rng.standard_normal(200)

    assert coverage(draw, Errors("cluster-robust", groups), 200)[0] > 0.92


def test_one_treated_unit_of_a_panel_borrows_the_others_serial_correlation(rng):
    unit, period = np.divmod(np.arange(200), 10)
    X = np.c_[(unit == 0) & (period > 4), np.eye(20)[unit, 1:], np.eye(10)[period, 1:]]

    def draw():
        return X, rng.standard_normal((20, 10)).cumsum(axis=1).ravel()

    assert coverage(draw, Errors("cluster-robust", unit), 100)[0] > 0.9


@pytest.mark.parametrize(
    "ma, ar", [([1], [1, -0.9]), ([1], [1, -1]), ([1, 0, 0, 0, 0.9], [1]), (np.ones(6), [1])]
)
def test_serial_errors_cover_beside_persistent_regressors(rng, ma, ar):
    def draw():
        X = signal.lfilter([1], [1, -0.9], rng.standard_normal((250, 4)), axis=0)
        return X[50:], signal.lfilter(ma, ar, rng.standard_normal(250))[50:]

    assert 0.91 < coverage(draw, Errors("serial-robust"), 300)[0] < 0.99


def test_a_spectrum_of_its_own_form_is_recovered():
    angles = np.arange(2000) * np.pi / 2000
    truth = np.exp(0.8 * np.cos(3 * angles)) / np.abs(1 - 0.7 * np.exp(1j * angles)) ** 2
    left = np.linspace(0.2, 1, 2000)
    assert_allclose(fit_spectrum(5 * left * truth, left)[0], truth, rtol=0.01)


@pytest.mark.parametrize("cov_type", ["robust", "cluster-robust", "serial-robust"])
def test_joint_tests_hold_their_level(rng, cov_type):
    groups = np.arange(150) % 25 if cov_type == "cluster-robust" else None
    rejected = []
    for _ in range(300):
        X = rng.standard_normal((150, 10))
        fit = LeastSquares(X, np.abs(X[:, 0]) * rng.standard_normal(150), True)
        rejected.append(fit.combined(np.eye(6, 11)).wald_test(Errors(cov_type, groups)).p_value)
    assert 0.015 < np.mean(np.array(rejected) < 0.05) < 0.08


def test_a_clusters_own_effect_is_unbounded_and_the_slopes_are_not(rng):
    unit = np.arange(120) // 6
    X = np.c_[rng.standard_normal(120), np.eye(20)[unit, 1:]]
    fit = LeastSquares(X, rng.standard_normal(120), True)
    found = fit.intervals(0.95, Errors("cluster-robust", unit))
    assert np.isfinite(found.ci_high).tolist() == [True] + [False] * 20
    assert np.isnan(found.p_value[1:]).all() and np.isfinite(found.estimate).all()


def test_more_restrictions_than_clusters_fall_back_on_bonferroni(rng):
    X, errors = rng.standard_normal((300, 10)), Errors("cluster-robust", np.arange(300) % 8)
    fit = LeastSquares(X, X[:, 0] + rng.standard_normal(300))
    test = fit.wald_test(errors)
    assert np.isnan(test.statistic)
    assert test.p_value == pytest.approx(10 * fit.intervals(0.95, errors).p_value.min())
