import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy.optimize import approx_fprime
from scipy.signal import lfilter
from statsmodels.tsa.api import ARDL

from sparsefit import AdaptiveARDL, AdaptiveLasso, local_projection

from .test_ardl import draw


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def ar(shocks, rho):
    return lfilter([1], [1, -rho], shocks, axis=0)


def test_multipliers_match_statsmodels_forecasts_with_and_without_a_pulse():
    X, y = draw()
    model = AdaptiveARDL(2, 2, alpha=0).fit(X, y)
    table = model.multipliers(8, cov_type="classical").loc["gap"]
    oracle, future = ARDL(y.to_numpy(), 2, X.to_numpy(), 2).fit(), np.zeros((9, 2))

    def response(params):
        pulse = np.c_[future[:, 0], np.eye(9)[0]]
        paths = [oracle.model.predict(params, 160, 168, exog_oos=x) for x in (pulse, future)]
        return np.asarray(paths[0] - paths[1])

    expected, slopes = response(oracle.params), approx_fprime(oracle.params, response, 1e-6)
    for prefix, sums in ("", np.eye(9)), ("cumulative_", np.tri(9)):
        assert_allclose(table[prefix + "coef"], sums @ expected)
        assert_allclose(table[prefix + "estimate"], sums @ expected)
        variances = np.diag(sums @ slopes @ oracle.cov_params() @ slopes.T @ sums.T)
        assert_allclose(table[prefix + "std_err"], variances**0.5, rtol=1e-3)
    impact = model.summary(cov_type="classical").loc["gap.L0"]
    assert_allclose(table.loc[0, ["ci_low", "ci_high"]], impact[["ci_low", "ci_high"]].tolist())


def test_the_running_sum_and_its_band_tend_to_the_long_run():
    model = AdaptiveARDL(1, 2).fit(*draw(300))
    last = model.multipliers(80, cov_type="classical").xs(80, level="step")
    for column, expected in model.long_run(cov_type="classical").drop(columns="p_value").items():
        assert_allclose(last[f"cumulative_{column}"], expected, rtol=2e-3)


def test_late_multipliers_are_covered(rng):
    hits = []
    for x, noise in rng.standard_normal((100, 2, 120)):
        row = AdaptiveARDL(1, 0).fit(x, ar(x + noise, 0.9)).multipliers().iloc[-1]
        hits.append(row["ci_low"] < 0.9**12 < row["ci_high"])
    assert np.mean(hits) > 0.9


@pytest.mark.parametrize("cumulative", [False, True])
def test_projections_match_statsmodels(cumulative):
    X, y = draw()
    shock = X["infl"][:-10]  # y goes on after the shock ends
    options = {"lags": 2, "control_lags": 1, "cumulative": cumulative}
    response = local_projection(y, shock, X[["gap"]], [0, 3], cov_type="HC3", **options)
    lagged = [s.shift(k) for s, lags in [(y, [1, 2]), (X["gap"], [0, 1])] for k in lags]
    design = sm.add_constant(
        np.array([shock.reindex(y.index).shift(k) for k in range(3)] + lagged).T
    )
    design[150:] = np.nan
    default = local_projection(y, "infl", X[:-10], [0, 3], **options).summary()
    for h, row in response.summary().iterrows():
        target = (y.rolling(h + 1).sum() if cumulative else y).shift(-h)
        oracle = sm.OLS(target.to_numpy(), design, missing="drop").fit(cov_type="HC3")
        assert_allclose([row["estimate"], default.loc[h, "coef"]], oracle.params[1])
        assert row["std_err"] == pytest.approx(oracle.bse[1])
        assert response.n_obs[h] == oracle.nobs
    assert default.columns.tolist() == AdaptiveLasso().fit(X, y).summary().columns.tolist()


def test_the_bias_of_a_distant_horizon_is_removed(rng):
    rows = []
    for shock, noise in rng.standard_normal((120, 2, 100)):
        y = ar(shock + 0.3 * noise, 0.95)
        rows.append(local_projection(y, shock, horizons=6, lags=2).summary().loc[6])
    rows, truth = pd.DataFrame(rows), 0.95**6
    assert abs(rows["estimate"].mean() - truth) < abs(rows["coef"].mean() - truth) / 2
    assert ((rows["ci_low"] < truth) & (truth < rows["ci_high"])).mean() > 0.9


def test_a_confounder_is_found_among_more_controls_than_rows(rng):
    controls = ar(rng.standard_normal((150, 50)), 0.5)
    shock = controls[:, 7] + rng.standard_normal(150)
    y = 0.5 * shock + 2 * controls[:, 7] + rng.standard_normal(150)
    response = local_projection(y, shock, controls, 1, unpenalized="x3.L1")
    row = response.summary().loc[0]
    assert row["ci_low"] < 0.5 < row["ci_high"] < 1 and "high-dimensional" in row["method"]
    assert {"x7.L0", "x3.L1", "shock.L4", "y.L4"} <= set(response.controls[0])
    assert local_projection(y, shock, horizons=0).summary().loc[0, "ci_low"] > 1


def test_a_series_responds_to_its_own_innovation(rng):
    y = pd.Series(ar(rng.standard_normal(3000), 0.7), name="rate")
    found = local_projection(y, y, horizons=3).summary()["estimate"]
    assert_allclose(found, 0.7 ** np.arange(4), atol=0.06)


def test_plots_show_the_bands_and_keep_names_as_text():
    X, y = draw()
    X = X.rename(columns={"infl": "$a_^$"})
    response, model = local_projection(y, X["$a_^$"], horizons=4), AdaptiveARDL().fit(X, y)
    sums = model.multipliers(4).loc["$a_^$", "cumulative_estimate"]
    for ax, expected in [
        (response.plot(Figure().subplots()), response.summary()["estimate"]),
        (model.plot_multipliers("$a_^$", 4, True, Figure().subplots()), sums),
    ]:
        assert_allclose(ax.lines[1].get_ydata(), expected)
        ax.figure.draw_without_rendering()


@pytest.mark.parametrize(
    "options, message",
    [
        ({"horizons": [-1]}, "horizons"),
        ({"horizons": []}, "horizons"),
        ({"horizons": 150}, "Too few rows"),
        ({"shock": "oil"}, "'oil'"),
        ({"shock": np.ones(10)}, "10 rows"),
        ({"shock": draw()[0]}, "one series"),
        ({"control_lags": {"oil": 1}}, "control_lags"),
        ({"controls": draw()[0].assign(copy=2 * draw()[1])}, "another name"),
        ({"cov_type": "cluster"}, "cov_type"),
    ],
)
def test_bad_input_is_named(options, message):
    X, y = draw()
    with pytest.raises(ValueError, match=message):
        local_projection(**{"y": y, "shock": "infl", "controls": X} | options)
