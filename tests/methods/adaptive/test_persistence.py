import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, stats
from scipy.signal import lfilter

from sparsefit import AdaptiveARDL


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def ar(shocks, rho):
    return lfilter([1], [1, -rho], shocks, axis=0)


def fit(X, y, *lags, **options):
    return AdaptiveARDL(*lags, alpha=1e9, **options).fit(None if X is None else X[50:], y[50:])


def covers(table, truth):
    return table["ci_low"].iloc[0] <= truth <= table["ci_high"].iloc[0]


@pytest.mark.parametrize("n, series, lags", [(150, 12, (1, 0)), (90, 30, (4, 4))])
def test_own_lag_and_long_run_beside_persistent_series(rng, n, series, lags):
    covered = []
    for _ in range(100):
        X = ar(rng.standard_normal((n + 50, series)), 0.95)
        model = fit(X, ar(0.6 * X[:, 0] + rng.standard_normal(n + 50), 0.7), *lags)
        covered.append([covers(model.summary(terms=0), 0.7), covers(model.long_run(terms="x0"), 2)])
    assert np.mean(covered, axis=0).min() >= 0.88


@pytest.mark.parametrize("options", [{}, {"trend": "ct"}, {"horizon": 3}])
def test_a_unit_root_is_covered(rng, options):
    walks = rng.standard_normal((150, 150)).cumsum(axis=1)
    assert np.mean([covers(fit(None, y, 1, **options).summary(), 1) for y in walks]) > 0.9


def test_a_seasonal_unit_root_is_covered(rng):
    walks = rng.standard_normal((100, 45, 4)).cumsum(axis=1).reshape(100, -1)
    assert np.mean([covers(fit(None, y, 4, seasonal=4).summary(terms=3), 1) for y in walks]) > 0.85


def test_a_persistent_predictor_whose_shocks_move_with_the_errors(rng):
    estimates, covered = [], []
    for shocks, noise in rng.standard_normal((150, 2, 150)):
        model = fit(ar(shocks, 0.98), -shocks + 0.3 * noise, 0, [1])
        tables = model.summary(), model.summary(cov_type="HC3")
        estimates.append([table["estimate"].iloc[0] for table in tables])
        covered.append(covers(tables[0], 0))
    corrected, plain = np.median(estimates, axis=0)
    assert np.mean(covered) > 0.92 and abs(corrected) < plain / 3


def test_independent_random_walks_show_no_long_run(rng):
    walks = rng.standard_normal((150, 2, 200)).cumsum(axis=2)
    tables = pd.concat([fit(x, y).long_run() for x, y in walks])
    assert (tables["p_value"] < 0.05).mean() < 0.09
    assert np.isinf(tables["ci_high"] - tables["ci_low"]).mean() > 0.8


def test_the_long_run_interval_inverts_a_test(rng):
    x = rng.standard_normal(150)
    model = fit(x, ar(x + rng.standard_normal(150), 0.8), 1, 0)
    row = model.long_run(cov_type="HC3").iloc[0]

    def excess(m):
        return model.wald_test({"x0.L0": 1, "y.L1": m}, m, cov_type="HC3")["p_value"] - 0.05

    ends = [optimize.brentq(excess, row["estimate"], far) for far in (0, 100)]
    assert_allclose(row[["ci_low", "ci_high"]], ends)


def test_a_clear_effect_on_a_series_that_may_not_settle_has_one_bound(rng):
    x = rng.standard_normal(150)
    row = fit(x, ar(x + rng.standard_normal(150), 1), 1, 0).long_run().iloc[0]
    assert row["ci_low"] > 5 and row["ci_high"] == np.inf


def test_a_forecasting_equation_has_no_long_run(rng):
    with pytest.raises(ValueError, match="horizon=None"):
        fit(*rng.standard_normal((2, 100)), horizon=1).long_run()


def test_a_joint_test_of_twelve_lags_has_nearly_the_classical_power(rng):
    p_values = []
    for x, noise in rng.standard_normal((60, 2, 290)):
        model = fit(x, ar(0.3 * np.r_[0, x[:-1]] + noise, 0.5), 12, range(1, 13))
        p_values.append([model.joint_test("x0", kind)["p_value"] for kind in (None, "classical")])
    ours, classical = np.mean(np.array(p_values) < 0.05, axis=0)
    assert ours > classical - 0.15


def test_a_joint_test_takes_in_every_series_named(rng):
    X = pd.DataFrame(rng.standard_normal((200, 3)), columns=["a", "b", "c"])
    y = (0.3 * X["b"] + rng.standard_normal(200)).rename("y")
    model = AdaptiveARDL(1, 1).fit(X, y)
    test, design = model.joint_test(["a", "b"], "classical"), model.lag_matrix().assign(one=1)
    kept = design.filter(regex="^[yco]")
    short, full = (np.linalg.lstsq(Z, y[1:])[1][0] for Z in (kept, design))
    assert test["p_value"] == pytest.approx(stats.f.sf((short / full - 1) * 191 / 4, 4, 191))
    assert_allclose(model.wald_test(["a", "b"]), model.joint_test(["a", "b"]))
    assert model.summary(terms=["c", "y.L1"]).index.tolist() == ["c.L0", "c.L1", "y.L1"]


@pytest.mark.parametrize("series", [3, 30])
def test_units_and_order_change_no_p_value(rng, series):
    X = pd.DataFrame(ar(rng.standard_normal((130, series)), 0.9)).add_prefix("v")
    y = pd.Series(ar(X["v0"] + rng.standard_normal(130), 0.6), name="y")
    changed = ((X + 1e3) * np.geomspace(1e-6, 1e6, series)).iloc[:, ::-1]
    models = fit(X, y), fit(changed, 1e-9 * y)
    assert_allclose(*(m.summary(terms=["y", "v1"])["p_value"] for m in models), rtol=1e-5)
    assert_allclose(*(m.long_run(terms="v0")["p_value"] for m in models), rtol=1e-5)


def test_a_dozen_rows_give_wide_intervals_or_none(rng):
    for _ in range(10):
        series = rng.standard_normal((62, 8)).cumsum(axis=0)
        model = fit(series[:, 1:], series[:, 0], 2, 1)
        assert not (model.long_run()["ci_high"] < np.inf).all()
        assert len(model.joint_test()) == 8


def test_one_endogenous_predictor_among_many_persistent_ones(rng):
    covered = []
    for _ in range(80):
        shocks, errors = rng.standard_normal((200, 35)), rng.standard_normal(200)
        shocks[:, 0] = 0.9 * errors + 0.4 * shocks[:, 0]
        covered.append(covers(fit(ar(shocks, 0.97), errors, 0, [1]).summary(terms=0), 0))
    assert np.mean(covered) >= 0.88
