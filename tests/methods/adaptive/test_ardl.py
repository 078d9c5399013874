import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy.signal import lfilter
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import KFold
from statsmodels.stats.diagnostic import acorr_breusch_godfrey
from statsmodels.tsa.api import ARDL

from sparsefit import AdaptiveARDL


def draw(n=160, p=2, seed=0):
    """rate[t] = 0.5 rate[t-1] + infl[t] + 0.8 gap[t-2] + noise."""
    rng = np.random.default_rng(seed)
    dates = pd.period_range("1980Q3", periods=n, freq="Q")
    names = ["infl", "gap", *(f"z{j}" for j in range(p - 2))]
    X = pd.DataFrame(rng.standard_normal((n, p)), dates, names)
    shocks = 1 + X["infl"] + 0.8 * X["gap"].shift(2, fill_value=0) + rng.standard_normal(n)
    return X, pd.Series(lfilter([1], [1, -0.5], shocks), dates, name="rate")


def test_default_fit_finds_the_lags_and_reports_its_sample():
    model = AdaptiveARDL().fit(*draw(400))
    assert model.selected_ == ["rate.L1", "infl.L0", "gap.L2"]
    table = pickle.loads(pickle.dumps(model)).summary()
    assert table.attrs["cov_type"] == "serial-robust" and table.attrs["sample"] == (
        "1981Q3",
        "2080Q2",
    )
    assert table.index.tolist() == [*model.terms_, "intercept"]
    assert_allclose(model.fitted_values_ + model.residuals_, draw(400)[1][4:])
    with pytest.raises(NotFittedError):
        clone(model).summary()


def test_lag_matrix_and_estimates_match_statsmodels():
    X, y = draw()
    X["strike"] = 1.0 * (np.arange(160) % 17 == 0)
    order = {"infl": 2, "gap": [1, 5]}
    model = AdaptiveARDL([1, 3], order, trend="ct", fixed=["strike"]).fit(X, y)
    oracle = ARDL(y, [1, 3], X[list(order)], order, "ct", fixed=X[["strike"]], hold_back=5)
    fit = oracle.fit()
    design = pd.DataFrame(oracle._x, y.index[5:], oracle.exog_names)
    pd.testing.assert_frame_equal(model.lag_matrix(), design[model.terms_], check_column_type=False)
    table = model.summary(cov_type="HC3").rename({"intercept": "const"}).loc[design.columns]
    assert_allclose(table["estimate"], fit.params)
    assert_allclose(table["std_err"], sm.OLS(y[5:], design).fit(cov_type="HC3").bse)


def test_horizon_moves_every_window_back():
    model = AdaptiveARDL(2, {"infl": 1, "gap": [5]}, horizon=3).fit(*draw())
    assert model.terms_ == ["rate.L3", "rate.L4", "infl.L3", "infl.L4", "gap.L5"]


def test_the_target_among_the_regressors_never_explains_itself():
    X, y = draw()
    assert_allclose(AdaptiveARDL().fit(X.assign(rate=y), y).coef_, AdaptiveARDL().fit(X, y).coef_)


@pytest.mark.parametrize("trend", ["c", "n"])
def test_seasons_follow_the_calendar_into_the_forecast(trend):
    X, y = draw()
    y = X["gap"] * 0.01 + 5 * (y.index.quarter == 2)
    model = AdaptiveARDL(0, trend=trend, seasonal=True).fit(None, y)
    assert model.coefficients()["s(2,4)"] == pytest.approx(5, abs=0.02)
    assert_allclose(model.forecast(4)["forecast"], [0, 0, 0, 5], atol=0.02)


def test_forced_terms_and_series_are_kept():
    model = AdaptiveARDL(2, 1, alpha=1e6, unpenalized=["rate.L2", "gap"]).fit(*draw())
    assert model.selected_ == ["rate.L2", "gap.L0", "gap.L1"]


def test_long_run_multipliers_match_the_error_correction_form():
    X, y = draw()
    table = AdaptiveARDL(2, 2).fit(X, y).long_run(cov_type="classical")
    oracle = sm.tsa.UECM(y, 2, X, 2).fit()
    assert_allclose(table["estimate"], -oracle.ci_params[["infl", "gap"]])
    assert_allclose(table["std_err"], oracle.ci_bse[["infl", "gap"]])


def test_an_explosive_series_has_no_long_run():
    X, y = draw()
    y[:] = lfilter([1], [1, -1.05], y)
    assert AdaptiveARDL(1, 0).fit(X, y).long_run().isna().all(axis=None)


def test_joint_and_autocorrelation_tests_match_statsmodels():
    X, y = draw()
    model = AdaptiveARDL(2, 2).fit(X, y)
    design = sm.add_constant(model.lag_matrix())
    expected = sm.OLS(y[2:], design).fit(cov_type="HC3").f_test(np.eye(9)[6:])
    assert model.joint_test("gap", "HC3")["p_value"] == pytest.approx(expected.pvalue)
    assert model.joint_test().index.tolist() == ["rate", "infl", "gap"]
    selected = sm.OLS(y[2:], design[["const", *model.selected_]]).fit()
    found = model.autocorrelation_test(3, "classical")[["statistic", "p_value"]]
    assert_allclose(found, tuple(acorr_breusch_godfrey(selected, 3, result_object=False))[2:4])
    assert AdaptiveARDL(0, 0).fit(X, y).autocorrelation_test()["p_value"] < 1e-4


def test_recursive_forecasts_match_statsmodels():
    X, y = draw()
    model = AdaptiveARDL(2, 2, alpha=0, trend="ct").fit(X[:150], y[:150])
    oracle = ARDL(y[:150], 2, X[:150], 2, "ct").fit().get_prediction(150, 155, exog_oos=X[150:156])
    found = model.forecast(6, X[150:])
    assert found.index.equals(y.index[150:156])
    assert_allclose(found["forecast"], oracle.predicted_mean)
    widening = found["std_err"] / oracle.se_mean  # statsmodels leaves out estimation error
    assert ((widening > 1) & (widening < 1.2)).all()
    for future in X, X[::-1], X[150:156].to_numpy(), X[150:][["gap", "infl"]]:
        pd.testing.assert_frame_equal(model.forecast(6, future), found)
    for row in X.iloc[150], X.iloc[150].tolist(), X[150:151].to_dict("list"):
        assert_allclose(model.forecast(1, row), found[:1])


def test_one_step_interval_is_the_textbook_prediction_interval():
    _, y = draw()
    model = AdaptiveARDL(2, alpha=0).fit(y=y)
    fit = sm.OLS(y[2:], sm.add_constant(model.lag_matrix())).fit()
    expected = fit.get_prediction([1, y.iloc[-1], y.iloc[-2]]).conf_int(obs=True, alpha=0.2)
    assert_allclose(model.forecast(level=0.8)[["ci_low", "ci_high"]], expected)


def test_missing_future_regressors_are_named():
    X, y = draw(400)
    model = AdaptiveARDL().fit(X, y)
    with pytest.raises(ValueError, match="future values of 'infl' at 2080Q3"):
        model.forecast()
    with pytest.raises(ValueError, match="'gap' at 2080Q3"):
        model.forecast(3, pd.DataFrame({"infl": [0, 0, 0]}))
    with pytest.raises(ValueError, match="skips 2080Q3"):
        model.forecast(1, pd.DataFrame({"infl": 0}, y.index[-1:] + 2))


def test_forecast_intervals_allow_for_a_search_among_more_terms_than_rows():
    ratios = []
    for seed in range(8):
        X, _ = draw(64, 40, seed)
        model = AdaptiveARDL(horizon=1, alpha="bic").fit(X.iloc[:, 1:], X["infl"])
        ratios.append([model.forecast()["std_err"].item(), model.residuals_.std()])
    reported, in_sample = np.mean(ratios, axis=0)
    assert in_sample < 0.9 < 1 < reported  # y is pure noise of unit variance


def test_cross_validation_rolls_forward():
    X, y = draw()
    model = AdaptiveARDL(horizon=3, alpha="cv").fit(X, y)
    assert all(train.max() + 3 == test.min() for train, test in model.lasso_.cv)
    with pytest.raises(ValueError, match="rows before"):
        AdaptiveARDL(alpha="cv", cv=KFold(4)).fit(X, y)


def test_plots_show_the_fit():
    model = AdaptiveARDL(1, 1, horizon=2, seasonal=True).fit(*draw())
    labels = model.plot_intervals(Figure().subplots()).get_yticklabels()
    assert [label.get_text() for label in labels] == model.terms_[:5]
    ax = model.plot_forecast(ax=Figure().subplots())
    assert_allclose(ax.lines[1].get_ydata(), model.forecast()["forecast"])


@pytest.mark.parametrize(
    "options, message",
    [
        ({"lags": [0, 1]}, "from 1 up"),
        ({"exog_lags": -1}, "exog_lags"),
        ({"exog_lags": {"inflation": 2}}, "'inflation'.*infl, gap"),
        ({"unpenalized": ["rate.L9"]}, "rate.L9"),
        ({"horizon": 0}, "horizon"),
        ({"horizon": 10**9}, "Too few rows"),
        ({"aggregate": "mean"}, "needs a horizon"),
        ({"horizon": 2, "aggregate": "max"}, "aggregate"),
        ({"seasonal": "yes"}, "seasonal"),
        ({"horizon": 1, "alpha": "best"}, "alpha"),
        ({"trend": "linear"}, "'ct'"),
        ({"lags": 158}, "Too few rows"),
        ({"lags": 10**9}, "Too few rows"),
        ({"lags": 0, "exog_lags": None}, "no terms"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        AdaptiveARDL(**options).fit(*draw())
