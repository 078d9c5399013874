import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy.special import expit

from sparsefit import AdaptiveLasso, AdaptiveLassoClassifier

NUMBERS = ["estimate", "std_err", "p_value", "ci_low", "ci_high"]
FAMILIES = {"binomial": sm.families.Binomial(), "poisson": sm.families.Poisson()}
each_family = pytest.mark.parametrize("family", FAMILIES)


def model(family, **options):
    if family == "binomial":
        return AdaptiveLassoClassifier(**options)
    return AdaptiveLasso(family=family, **options)


def draw(family, n, p, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.standard_normal((n, p))).add_prefix("v")
    X["v0"] += 0.5 * X["v1"]
    eta = 0.7 * X["v0"] - 0.7 * X["v1"]
    return X, 1 * (rng.random(n) < expit(eta)) if family == "binomial" else rng.poisson(np.exp(eta))


def oracle(family, X, y, cov_type="nonrobust", **options):
    glm = sm.GLM(y, sm.add_constant(X, prepend=False), FAMILIES[family], **options)
    fit = glm.fit(cov_type=cov_type, tol=1e-13)
    return np.c_[fit.params, fit.bse, fit.pvalues, fit.conf_int()]


@each_family
@pytest.mark.parametrize("ours, theirs", [("classical", "nonrobust"), ("HC0", "HC0")])
def test_named_errors_match_statsmodels(family, ours, theirs):
    X, y = draw(family, 150, 5)
    offset = np.linspace(-1, 1, 150)
    table = model(family).fit(X, y, offset=offset).summary(cov_type=ours)
    assert_allclose(table[NUMBERS], oracle(family, X, y, theirs, offset=offset), atol=1e-6)


@each_family
def test_at_large_n_the_default_is_statsmodels_too(family):
    X, y = draw(family, 20_000, 4)
    fitted, expected = model(family, alpha=0).fit(X, y), oracle(family, X, y)
    table = fitted.summary()
    assert_allclose(table[["coef", "estimate"]], expected[:, [0, 0]], atol=1e-7)
    assert_allclose(table["std_err"], expected[:, 1], rtol=0.03)


@each_family
@pytest.mark.parametrize("shape", [(600, 10), (300, 400)])
def test_the_signals_are_selected(family, shape):
    X, y = draw(family, *shape)
    X["v1"], X["v0"] = X["v0"] - X["v1"], np.random.default_rng(1).standard_normal(len(y))
    selected = np.flatnonzero(model(family).fit(X, y).coef_)
    assert 1 in selected and len(selected) <= 2 + X.shape[1] / 50


@each_family
@pytest.mark.parametrize("shape", [(80, 12), (150, 200)])
def test_intervals_cover(family, shape):
    covered = []
    for seed in range(50):
        fitted = model(family, alpha=1e9).fit(*draw(family, *shape, seed))
        table = fitted.summary(terms=[0, 1, 2])
        covered.append((table["ci_low"] < [0.7, -0.7, 0]) & (table["ci_high"] > [0.7, -0.7, 0]))
    assert 0.9 < np.mean(covered) < 1


def test_a_two_by_two_table_gets_half_a_count_in_each_cell():
    x, y = np.repeat([[1, 1], [1, 0], [0, 1], [0, 0]], [4, 1, 10, 30], axis=0).T
    table = AdaptiveLassoClassifier().fit(x[:, None], y).summary(exponentiate=True)
    assert table["estimate"].iloc[0] == pytest.approx((4.5 / 1.5) / (10.5 / 30.5))
    assert table.columns.name == "odds ratio of 1"


@each_family
def test_a_column_that_separates_y_has_an_open_end(family):
    X, y = draw(family, 300, 3)
    X["never"] = (y == 0) & (np.arange(300) < 100)
    fitted = model(family).fit(X, y)
    row = fitted.summary().loc["never"]
    assert row["ci_low"] == -np.inf and row["ci_high"] < 0 and "separates" in row["method"]
    ax = fitted.plot_intervals(Figure().subplots(), exponentiate=True)
    assert ax.get_xscale() == "log"
    assert np.isfinite(np.log(np.array(ax.collections[0].get_segments())[:, :, 0])).all()


def test_labels_only_set_the_sign():
    X, y = draw("binomial", 60, 90)
    first, second = (
        AdaptiveLassoClassifier().fit(X, np.where(y, *labels)).summary(terms=[0, 1, 5])
        for labels in (["yes", "no"], ["case", "control"])
    )
    assert_allclose(first["estimate"], -second["estimate"], rtol=1e-5)
    assert second.columns.name == "log odds of control"


@pytest.mark.parametrize("shape", [(200, 4), (80, 120)])
def test_rates_with_weights_give_what_counts_with_an_offset_do(shape):
    X, counts = draw("poisson", *shape)
    exposure = np.random.default_rng(1).uniform(1e4, 3e4, len(counts))
    by_offset = model("poisson").fit(X, counts, offset=np.log(exposure))
    by_weight = model("poisson").fit(X, counts / exposure, sample_weight=exposure)
    tables = [fit.summary(terms=[0, 1, 2])[NUMBERS] for fit in (by_offset, by_weight)]
    assert_allclose(*tables, rtol=1e-4, atol=1e-8)
    assert_allclose(np.sign(by_offset.coef_), np.sign(by_weight.coef_))


def test_gaussian_options_are_refused():
    X, y = draw("poisson", 50, 3)
    with pytest.raises(ValueError, match="Gaussian"):
        model("poisson", first_stage="ridge").fit(X, y)
    with pytest.raises(ValueError, match="'likelihood'"):
        model("poisson").fit(X, y).summary(method="paper")


def test_units_without_counts_say_nothing_of_a_slope():
    rng, unit = np.random.default_rng(0), np.arange(200) // 2
    level = rng.standard_normal(100)[unit]
    X = pd.get_dummies(unit, prefix="unit", drop_first=True).assign(x=level + rng.normal(size=200))
    y = rng.poisson(np.exp(0.5 * level - 0.5))
    row = model("poisson").fit(X, y).summary(terms="x", cov_type="classical").iloc[0]
    pairs, change = y.reshape(-1, 2), np.diff(X["x"].to_numpy().reshape(-1, 2))
    counted = pairs.any(axis=1)
    conditional = sm.GLM(pairs[counted, ::-1], change[counted], sm.families.Binomial()).fit()
    assert_allclose(
        [row["estimate"], row["std_err"]], np.r_[conditional.params, conditional.bse], 1e-5
    )


@pytest.mark.parametrize("shape", [(100, 3), (40, 60)])
@pytest.mark.parametrize("count", [0, 3])
def test_constant_counts_show_no_effect(shape, count):
    X, y = draw("poisson", *shape)
    table = model("poisson").fit(X, 0 * y + count).summary(terms=[0, 1, 2])
    assert not (table["p_value"] < 0.5).any()
