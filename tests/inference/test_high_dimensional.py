import numpy as np
import pytest
import statsmodels.api as sm

from sparsefit import AdaptiveLasso
from sparsefit.studies.designs import autoregressive_design


def sample(seed, n=80, p=100):
    rng = np.random.default_rng(seed)
    X, beta = autoregressive_design(n, p, 0.6, rng), np.zeros(p)
    beta[[5, 6, 30]] = 1.0, 0.2, -1.0
    return X, 2 + X @ beta + rng.standard_normal(n), np.append(beta, 2)


def table(X, y, forced=None, fit_intercept=True, **options):
    model = AdaptiveLasso(1e9, unpenalized=forced, fit_intercept=fit_intercept).fit(X, y)
    return model.summary(method="high_dimensional", **options)


def unknown(found):
    return np.flatnonzero(found["p_value"].isna()).tolist()


def covers(found, truth):
    return ((found["ci_low"] <= truth) & (truth <= found["ci_high"])).to_numpy()


def test_intervals_cover_every_kind_of_term():
    terms, covered = [4, 5, 6, 30, 100, *range(50, 60)], []
    for seed in range(40):
        X, y, truth = sample(seed)
        covered.append(covers(table(X, y, [4], terms=terms), truth[terms]))
    assert 0.93 < np.mean(covered) < 0.98
    assert np.mean(covered, axis=0).min() >= 0.85


@pytest.mark.parametrize("sign", [1, -1])
def test_confounders_too_weak_to_stand_out_do_not_spoil_an_interval(sign):
    rng, covered = np.random.default_rng(0), []
    for _ in range(150):
        X = rng.standard_normal((120, 240))
        common = 0.25 * X[:, 1:11].sum(axis=1)
        X[:, 0] += common
        y = X[:, 0] + sign * common + rng.standard_normal(120)
        covered.append(covers(table(X, y, terms=0), 1))
    assert np.mean(covered) >= 0.87


def test_blocks_and_contrasts_hold_their_level_and_have_power():
    p_values = []
    for seed in range(80):
        model = AdaptiveLasso(1e9).fit(*sample(seed)[:2])
        tests = [[3, 4, 7], {5: 1, 30: 1}, [5, 50]]
        p_values.append([model.wald_test(test)["p_value"] for test in tests])
    block, contrast, false = np.mean(np.array(p_values) < 0.05, axis=0)
    assert block <= 0.1 and contrast <= 0.1 and false > 0.9


@pytest.mark.parametrize("cov_type", ["classical", "HC3"])
def test_with_every_column_forced_it_is_least_squares(cov_type):
    X, y, _ = sample(0, p=35)
    found = table(X, y, np.ones(35, dtype=bool), cov_type=cov_type)
    oracle = sm.OLS(y, sm.add_constant(X, prepend=False)).fit(
        cov_type="nonrobust" if cov_type == "classical" else cov_type
    )
    np.testing.assert_allclose(found["estimate"], oracle.params)
    np.testing.assert_allclose(found["std_err"], oracle.bse)


@pytest.mark.parametrize("fit_intercept", [True, False])
def test_noiseless_coefficients_are_recovered(fit_intercept):
    X, _, truth = sample(1)
    y = (X + 3) @ truth[:-1] + 2 * fit_intercept
    found = table(X + 3, y, fit_intercept=fit_intercept)
    np.testing.assert_allclose(found["estimate"], truth[: 100 + fit_intercept], atol=1e-8)


def test_duplicates_and_constants_are_not_identified():
    X, y, _ = sample(2)
    X[:, 70], X[:, 71], X[:, 72] = 1 - 3 * X[:, 5], 0.0, X[:, 0]
    found = table(X, y, [0])[:100]
    assert unknown(found) == [0, 5, 70, 71, 72]
    assert found["ci_low"].iloc[30] < -1 < found["ci_high"].iloc[30] < 0


def test_a_constant_column_hides_the_intercept():
    X, y, _ = sample(2)
    X[:, 71] = 0.1
    assert unknown(table(X, y)) == [71, 100]


def test_below_n_columns_the_whole_null_space_is_found():
    X, y, _ = sample(3, p=70)
    X[:, 69] = X[:, 10:50].sum(axis=1)
    assert unknown(table(X, y)) == [*range(10, 50), 69]


@pytest.mark.parametrize("seed", range(3))
def test_a_sum_of_a_dozen_columns_is_not_identified(seed):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((100, 200))
    X[:, 0] = X[:, 1:13].sum(axis=1)
    assert unknown(table(X, X[:, 0] + rng.standard_normal(100), terms=[0, 50])) == [0]


def test_a_one_period_dummy_spoils_nothing():
    X, y, _ = sample(4)
    clean = table(X, y)
    X[:, 99] = np.arange(80) == 7
    found = table(X, y + 50 * X[:, 99])
    assert found["ci_low"].iloc[99] < 50 < found["ci_high"].iloc[99] < 58
    assert np.median(found["std_err"] / clean["std_err"]) == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("cov_type", ["classical", "robust", "serial-robust", "cluster-robust"])
def test_units_and_order_change_no_pvalue(cov_type):
    X, y, _ = sample(5)
    X += y[::-1, None]  # a common factor
    forced, order = np.arange(100) < 2, np.random.default_rng(0).permutation(100)
    options = {
        "cov_type": cov_type,
        "groups": np.arange(80) // 4 if cov_type == "cluster-robust" else None,
    }
    expected = table(X, y, forced, **options)["p_value"]
    changed = ((X + 1e4) * np.geomspace(1e-8, 1e8, 100))[:, order]
    found = table(changed, y * 1e8, forced[order], **options)
    np.testing.assert_allclose(found["p_value"][:100], expected.iloc[order], rtol=1e-5)


def test_an_intercept_far_from_the_data_is_wide_and_covers():
    X, _, truth = sample(6, n=40, p=400)
    rng = np.random.default_rng(0)
    X = X * rng.uniform(0.01, 1, 400) + rng.uniform(5, 12, 400)
    found = table(X, 2 + X @ truth[:-1] + rng.standard_normal(40), terms="intercept")
    assert covers(found, 2).all() and found["std_err"].iloc[0] > 1
