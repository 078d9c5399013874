import numpy as np
import pytest
from scipy import stats
from statsmodels.tsa.ardl import ARDL

from sparsefit.studies.monte_carlo import monte_carlo
from sparsefit.studies.time_series import COUNTEREXAMPLES, PERSISTENT, SETTINGS, Setting

ALL = [*SETTINGS.values(), PERSISTENT]
N = 100_000


def draw(setting, n=N):
    return setting.sample(n, np.random.default_rng(0))


def errors(setting):
    Z, y = draw(setting)
    return y - Z @ setting.coef


@pytest.mark.parametrize("setting", ALL, ids=lambda setting: setting.description)
def test_least_squares_recovers_the_coefficients(setting):
    Z, y = draw(setting)
    np.testing.assert_allclose(np.linalg.solve(Z.T @ Z, Z.T @ y), setting.coef, atol=0.04)


@pytest.mark.parametrize("setting", [SETTINGS[3], SETTINGS[5]], ids=["3", "5"])
def test_statsmodels_builds_the_same_regression_from_the_series(setting):
    X, y = setting.series(200, np.random.default_rng(0))
    fit = ARDL(y, setting.lags, X, setting.exog_lags, trend="n").fit()
    assert list(fit.params.index) == setting.names
    np.testing.assert_allclose(fit.params, np.linalg.lstsq(*draw(setting, 200))[0], atol=1e-10)


@pytest.mark.parametrize(("number", "law"), [(1, stats.norm), (2, stats.t(5)), (4, stats.norm)])
def test_independent_errors_have_their_law(number, law):
    assert stats.kstest(errors(SETTINGS[number]), law.cdf).pvalue > 0.001


@pytest.mark.parametrize("number", [3, 5])
def test_garch_errors_follow_their_recursion(number):
    variance, shocks = 0.75, []
    for error in errors(SETTINGS[number]):
        shocks.append(error / np.sqrt(variance))
        variance = 0.1 + 0.7 * variance + 0.1 * error**2
    assert stats.kstest(shocks, stats.t(5).cdf).pvalue > 0.001
    assert abs(np.corrcoef(np.abs(shocks[1:]), np.abs(shocks[:-1]))[0, 1]) < 0.01


@pytest.mark.parametrize(
    ("setting", "across", "over_time"), [(SETTINGS[5], 0.9, 0), (PERSISTENT, 0, 0.9)]
)
def test_covariates_have_their_dependence(setting, across, over_time):
    W = draw(setting)[0][:, 1:]
    expected = across ** np.abs(np.subtract.outer(range(20), range(20)))
    np.testing.assert_allclose(W.T @ W / N, expected, atol=0.05)
    np.testing.assert_allclose(W[1:].T @ W[:-1] / N, over_time * expected, atol=0.05)


def test_the_first_row_is_already_stationary():
    setting = Setting("AR(1)", rho=(0.9,))
    result = monte_carlo(lambda rng: setting.sample(1, rng)[0][0, 0] ** 2, 3000)
    assert abs(result.mean() - 1 / 0.19) < 4 * result.std_err()


@pytest.mark.parametrize(
    ("name", "coef"),
    [
        ("ten neighbours", [0] + [0.3] * 10),
        ("shrunken null", [0.205]),
        ("small signal", [0.1]),
        ("one neighbour", [1, 0.3]),
    ],
)
def test_counterexamples(name, coef):
    case = COUNTEREXAMPLES[name]
    np.testing.assert_allclose(case.coef_at(100), coef)
    Z, y = draw(case)
    expected = np.eye(len(coef) + 1)
    expected[0, 1:-1] = expected[1:-1, 0] = 0.9 / np.sqrt(max(case.neighbours, 1))
    np.testing.assert_allclose(np.cov(Z.T, y - Z @ case.coef_at(N)), expected, atol=0.02)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rho": (0.5, 0.5)}, "stationary"),
        ({"errors": "cauchy"}, "garch"),
        ({"correlation": 1.0}, "correlation must be.*below 1"),
    ],
)
def test_an_impossible_setting_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        Setting("Bad", **{"rho": (0.5,)} | options)
