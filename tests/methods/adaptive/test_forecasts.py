import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy import stats
from scipy.signal import lfilter
from statsmodels.tsa.api import AutoReg

from sparsefit import AdaptiveARDL

from .test_ardl import draw


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def ar(shocks, rho):
    return lfilter([1], [1, -rho], shocks, axis=0)


def next_value(model, *steps):
    return model.forecast(*steps)["forecast"].iloc[-1]


@pytest.mark.parametrize("aggregate", [None, "mean", "sum"])
def test_each_step_is_its_own_regression(aggregate):
    X, y = draw()
    model = AdaptiveARDL(1, 0, horizon=3, alpha=0, aggregate=aggregate).fit(X, y)
    design = sm.add_constant(X.assign(rate=y))
    for step, found in enumerate(model.forecast()["forecast"], 1):
        target = y.rolling(step).agg(aggregate) if aggregate else y
        oracle = sm.OLS(target.shift(-step), design, missing="drop").fit()
        assert found == pytest.approx(oracle.predict(design).iloc[-1])
        assert model.coefficients(step)[f"gap.L{step}"] == pytest.approx(oracle.params["gap"])
    with pytest.raises(ValueError, match="horizon=4"):
        model.forecast(4)


def test_the_default_nears_the_best_forecast_at_every_step(rng):
    x = ar(rng.standard_normal((3000, 6)), 0.5)
    y = ar(np.r_[0, x[:-1, 0]] + rng.standard_normal(3000), 0.8)
    x[-1, 0], y[-1] = 2, 4
    state, transition = np.array([4, 2]), np.array([[0.8, 1], [0, 0.5]])
    best = [(np.linalg.matrix_power(transition, step) @ state)[0] for step in (1, 2, 3)]
    assert_allclose(AdaptiveARDL(horizon=3).fit(x, y).forecast()["forecast"], best, atol=0.4)


def test_units_and_order_change_no_forecast():
    X, y = draw(120, 8)
    changed = ((X + 1e3) * np.geomspace(1e-6, 1e6, 8)).iloc[::-1, ::-1]
    expected = AdaptiveARDL(horizon=2).fit(X, y).forecast()
    found = AdaptiveARDL(horizon=2).fit(changed, 1e-9 * (y - 50)).forecast()
    assert_allclose(1e9 * found[["ci_low", "ci_high"]] + 50, expected.iloc[:, 2:], atol=2e-3)


def test_a_wild_regressor_is_held_back(rng):
    x = rng.standard_normal(200)
    y = 0.4 * np.r_[0, x[:-1]] + rng.standard_normal(200)
    x[-1] = 300
    assert 0.5 < next_value(AdaptiveARDL(horizon=1).fit(x, y)) < 2


def test_a_clear_line_is_extended_through_heavy_tails(rng):
    x = rng.standard_t(2, 300)
    x[-1] = 1.5 * np.abs(x).max()
    y = np.r_[0, x[:-1]] + 0.1 * rng.standard_normal(300)
    assert next_value(AdaptiveARDL(horizon=1).fit(x, y)) == pytest.approx(x[-1], rel=0.02)


def test_fences_follow_a_trending_regressor(rng):
    x = (1 + rng.standard_normal(400)).cumsum()
    y = np.r_[0, x[:-1]] + 2 * rng.standard_normal(400)
    model = AdaptiveARDL(1, 0, horizon=1).fit(x[:200], y[:200]).update(x, y)
    assert next_value(model) == pytest.approx(model.intercept_ + model.coef_ @ [y[-1], x[-1]])


def test_a_rare_dummy_keeps_its_effect(rng):
    event = np.isin(np.arange(400), [50, 170, 290, 399]).astype(float)
    y = 10 * np.r_[0, event[:-1]] + rng.standard_normal(400)
    assert next_value(AdaptiveARDL(horizon=1).fit(event, y)) > 7


@pytest.mark.parametrize("last", [0.3, 3.0])
def test_intervals_follow_the_latest_volatility(rng, last):
    y = rng.standard_normal(500) * np.repeat([1, 3, 0.3, 1, last], 100)
    std_err = AdaptiveARDL(horizon=1).fit(None, y).forecast()["std_err"].item()
    assert abs(np.log(std_err / last)) < abs(np.log(y.std() / last)) * 0.6


@pytest.mark.parametrize(
    "rho, walks, options",
    [(1, 0, {}), (0.95, 0, {"trend": "ct"}), (1, 12, {}), (1, 3, {"horizon": 6})],
)
def test_distant_intervals_cover_near_a_unit_root(rng, rho, walks, options):
    steps, coverage = options.get("horizon", 12), []
    for _ in range(20 if options.get("horizon") else 60):
        X, y = (
            rng.standard_normal((100 + steps, walks)).cumsum(0),
            ar(rng.standard_normal(100), rho),
        )
        model = AdaptiveARDL(**options).fit(X[:100] if walks else None, y)
        last = model.forecast(steps, X[100:] if walks else None).iloc[-1]
        future = stats.norm(rho**steps * y[-1], np.sum(rho ** (2 * np.arange(steps))) ** 0.5)
        coverage.append(future.cdf(last["ci_high"]) - future.cdf(last["ci_low"]))
    assert 0.9 < np.mean(coverage) < 0.99


@pytest.mark.parametrize("options", [{}, {"trend": "ct"}, {"horizon": 3}])
@pytest.mark.parametrize("slope", [0, 2])
def test_an_exact_line_is_continued(options, slope):
    found = AdaptiveARDL(**options).fit(None, 5.0 + slope * np.arange(60)).forecast(3)
    for column in "forecast", "ci_low", "ci_high":
        assert_allclose(found[column], 5 + slope * np.arange(60, 63), atol=0.05)


def test_each_series_enters_with_the_lags_known_at_the_origin():
    X, y = draw()
    late = X.assign(gap=X["gap"][:-2])
    model = AdaptiveARDL(1, 1, horizon=1).fit(late, y)
    assert model.terms_ == ["rate.L1", "infl.L1", "infl.L2", "gap.L3", "gap.L4"]
    shifted = AdaptiveARDL(1, {"infl": 1, "gap": [3, 4]}, horizon=1, alpha=0).fit(X, y)
    pd.testing.assert_frame_equal(
        model.set_params(alpha=0).fit(late, y).forecast(), shifted.forecast()
    )
    with pytest.warns(UserWarning, match="'gap', which ends at 2005Q2"):
        model.fit(X.assign(gap=X["gap"][:100]), y)
    assert model.terms_ == ["rate.L1", "infl.L1", "infl.L2"]


def test_regressors_past_the_origin_serve_a_nowcast():
    X, y = draw(300)
    expected = AdaptiveARDL().fit(X[:-2], y[:-2]).forecast(2, X)
    pd.testing.assert_frame_equal(AdaptiveARDL().fit(X, y[:-2]).forecast(2), expected)
    model = AdaptiveARDL(1, 0, horizon=2, nowcast=True).fit(X, y[:-1])
    assert [model.coefficients(step).index[1] for step in (1, 2)] == ["infl.L0", "infl.L1"]
    assert model.coefficients(1)["infl.L0"] == pytest.approx(1, abs=0.2)


@pytest.mark.parametrize("options", [{}, {"horizon": 2}])
def test_update_moves_the_origin_and_keeps_the_coefficients(options):
    X, y = draw()
    X, fitted = X.clip(-1.5, 1.5), []
    for old, new in [
        ((X[:150], y[:150]), (X[150:], y[150:])),
        ((X[:150], y[:150]), (X[::-1], y)),
        ((X[:150].to_numpy(), y[:150].to_numpy()), (X.to_numpy(), y.to_numpy())),
        ((X[:150].to_numpy(), y[:150].to_numpy()), (X[150:].to_numpy(), y[150:].tolist())),
    ]:
        model = AdaptiveARDL(1, [2], trend="ct", **options).fit(*old)
        coef = model.coef_.copy()
        fitted.append(pickle.loads(pickle.dumps(model.update(*new))).forecast(2))
        assert_allclose(fitted[-1], fitted[0])
        assert model.origin_ in (y.index[-1], 159) and (model.coef_ == coef).all()
    own = y.iloc[-1] if options else fitted[0]["forecast"].iloc[0]
    assert next_value(model, 2) == pytest.approx(model.intercept_ + coef @ [own, *X.iloc[-1], 162])


def test_update_refuses_what_it_cannot_place():
    X, y = draw()
    model = AdaptiveARDL(1, [1]).fit(X[:100], y[:100])
    with pytest.raises(ValueError, match="skips 2005Q3"):
        model.update(X[101:], y[101:])
    with pytest.raises(ValueError, match="no dates"):
        model.update(X.to_numpy(), y.to_numpy())
    assert model.origin_ == y.index[99]


@pytest.mark.parametrize("options", [{}, {"horizon": 6}])
@pytest.mark.parametrize("is_dated", [True, False])
def test_clear_seasons_are_found_and_reported(rng, options, is_dated):
    pattern = np.tile(3 * rng.standard_normal(12), 11)
    y = pd.Series(pattern + ar(rng.standard_normal(132), 0.5))
    y.index = pd.period_range("2000-03", periods=132, freq="M") if is_dated else y.index
    model = AdaptiveARDL(**options).fit(None, y[:-6])
    assert model.seasonal_ == "12 seasons" and model.summary().columns.name.endswith("12 seasons")
    assert np.std(model.forecast(6)["forecast"] - pattern[-6:]) < 0.9
    assert AdaptiveARDL(seasonal=False, **options).fit(None, y).seasonal_ is None


def test_daily_data_get_weekdays_and_waves(rng):
    dates = pd.date_range("2020-01-01", periods=1200)
    pattern = 2.0 * (dates.day_of_week == 5) + 3 * np.cos(2 * np.pi * dates.day_of_year / 365.25)
    y = pd.Series(pattern + rng.standard_normal(1200), dates)
    model = AdaptiveARDL().fit(None, y[:-100])
    assert model.seasonal_ == "7 seasons and waves over the year"
    assert_allclose(model.forecast(100)["forecast"], pattern[-100:], atol=0.5)


def test_persistence_is_not_taken_for_seasons(rng):
    dates = pd.date_range("2010-01-03", periods=300, freq="W")
    for walk in rng.standard_normal((15, 300)).cumsum(axis=1):
        for y in walk, pd.Series(walk, dates):
            assert AdaptiveARDL(1).fit(None, y).seasonal_ is None


@pytest.mark.parametrize("options", [{"horizon": 1}, {"horizon": 3}, {"horizon": 2, "alpha": "cv"}])
def test_data_after_the_origin_change_nothing(options):
    X, y = draw(66)
    model, later = AdaptiveARDL(**options), X.index > X.index[59]
    changed_X, changed_y = X.copy(), y.copy()
    changed_X[later], changed_y[later] = 50.0, -30 * y[later]
    before = model.evaluate(X, y, start=X.index[56]).forecasts.drop(columns="actual")
    after = model.evaluate(changed_X, changed_y, start=X.index[56]).forecasts.drop(columns="actual")
    pd.testing.assert_frame_equal(before[:4], after[:4], check_exact=True)
    assert len(before) == 4 or not np.allclose(before["forecast"][4:], after["forecast"][4:])
    for regressors in X[~later], changed_X:
        alone = model.fit(regressors, y[~later]).forecast(X_future=changed_X).iloc[-1]
        columns = ["forecast", "ci_low", "ci_high"]
        assert alone[columns].tolist() == before[columns].iloc[3].tolist()


def test_evaluation_against_its_benchmarks():
    X, y = draw()
    result = AdaptiveARDL(2, [2], horizon=1).evaluate(X, y, start="2005Q4", window=90)
    first = result.forecasts.iloc[0]
    assert (str(first["origin"]), str(first.name)) == ("2005Q4", "2006Q1")
    oracle = AutoReg(y[:"2005Q4"][-92:], 2).fit().forecast(1)
    assert first["benchmark"] == pytest.approx(oracle.iloc[0])
    assert_allclose(result.forecasts["random_walk"], y.shift()["2006Q1":])
    squares = result.forecasts[["forecast", "random_walk"]].sub(y["2006Q1":], axis=0) ** 2
    table = result.summary()
    assert_allclose(table["rmse"].iloc[[0, 2]], squares.mean() ** 0.5)
    assert table.loc["model", "relative_rmse"] < 0.95
    naive = stats.ttest_rel(*squares.to_numpy().T).pvalue
    assert naive / 5 < table.loc["random walk", "p_against_model"] < 5 * naive
    assert_allclose(result.plot(Figure().subplots()).lines[0].get_ydata(), y["2006Q1":])
    with pytest.raises(ValueError, match="'infl.L0' is not known"):
        AdaptiveARDL().evaluate(X, y)


def test_every_benchmark_has_the_fixed_terms_and_seasons(rng):
    X = pd.DataFrame({"strike": rng.random(120) < 0.2, "other": rng.standard_normal(120)})
    y = 20 * X["strike"].to_numpy() + np.tile([0, 9, -7, 3], 30) + ar(rng.standard_normal(120), 0.7)
    table = AdaptiveARDL(horizon=1, fixed=["strike"]).evaluate(X, y, start=99).summary()
    assert (table["rmse"] < 2).all()


def test_a_dense_signal_is_found_by_the_factor_model_and_by_the_default(rng):
    factor = rng.standard_normal(180)
    X = factor[:, None] + 2 * rng.standard_normal((180, 60))
    y = np.r_[0, factor[:-1]] + 0.5 * rng.standard_normal(180)
    table = AdaptiveARDL(1, 0, horizon=1).evaluate(X, y, start=149).summary()
    assert (table.loc[["model", "factor model"], "relative_rmse"] < 0.65).all()


def test_one_short_series_does_not_cost_the_sample():
    X, y = draw(p=4)
    short = X.assign(z1=X["z1"][-20:])
    with pytest.warns(UserWarning, match="Left out.*'z1', which starts at 2015Q3"):
        model = AdaptiveARDL(horizon=1).fit(short, y)
    assert_allclose(model.coef_, AdaptiveARDL(horizon=1).fit(X.drop(columns="z1"), y).coef_)
    with pytest.warns(UserWarning, match="lost to: 'z1'"):
        AdaptiveARDL().fit(short, y)


@pytest.mark.parametrize("width", [3, 30])
def test_changes_in_trending_regressors_are_used(rng, width):
    X = (1 + rng.standard_normal((150, width))).cumsum(axis=0)
    y = X[:, :3].sum(axis=1) + (0.5 * rng.standard_normal(150)).cumsum()
    y[-1] = np.nan
    model = AdaptiveARDL(horizon=1, nowcast=True).fit(X, y)
    assert model.forecast()["std_err"].item() < 0.9  # against 1.8 without them


def test_one_freak_is_forgotten(rng):
    y = ar(rng.standard_normal(400), 0.3)
    y[360] += 60
    assert AdaptiveARDL(horizon=1).fit(None, y).forecast()["std_err"].item() < 1.5


def test_a_smooth_season_is_found_in_five_years(rng):
    dates = pd.period_range("2000-01", periods=60, freq="M")
    for noise in rng.standard_normal((5, 60)):
        y = pd.Series(3 * np.cos(2 * np.pi * dates.month / 12) + noise, dates)
        assert AdaptiveARDL().fit(None, y).seasonal_ == "12 seasons"


def test_releases_arrive_one_by_one():
    X, y = draw()
    model = AdaptiveARDL(1, 0, horizon=1, nowcast=True, alpha=0).fit(X[:-2], y[:-3])
    model.update(X[-2:-1], y[-3:-2])
    expected = model.intercept_ + model.coef_ @ [y.iloc[-3], *X.iloc[-2]]
    assert next_value(model) == pytest.approx(expected)
    with pytest.warns(UserWarning, match="'infl', 'gap' are unused"):
        AdaptiveARDL(horizon=1, nowcast=True).fit(X[:-1], y[:-1]).update(X).forecast()


def test_a_dense_equation_can_still_be_tested(rng):
    X = rng.standard_normal((60, 1)) + rng.standard_normal((60, 30))
    y = np.r_[0, X[:-1].mean(axis=1)] + 0.5 * rng.standard_normal(60)
    dense, sparse = (AdaptiveARDL(4, horizon=1, alpha=a).fit(X, y) for a in ("auto", "bic"))
    assert len(dense.selected_) > 60
    assert_allclose(dense.autocorrelation_test(), sparse.autocorrelation_test())
    table = dense.summary(terms="y")
    assert_allclose(table["coef"], dense.coef_[:4])
    assert_allclose(table["ci_low"], sparse.summary(terms="y")["ci_low"])
