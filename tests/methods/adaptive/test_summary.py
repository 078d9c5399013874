import io

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy import sparse, stats
from statsmodels.stats.multitest import multipletests

from sparsefit import AdaptiveLasso, Moments

NUMBERS = ["coef", "estimate", "std_err", "p_value", "ci_low", "ci_high"]


def draw(n=120, p=6):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(1, 1, (n, p))).add_prefix("v")
    return X, 1 + X["v0"] - 0.6 * X["v1"] + rng.standard_normal(n)


def summary(X, y, *args, **options):
    return AdaptiveLasso().fit(X, y, *args).summary(**options)


def test_named_errors_give_the_textbook_table():
    X, y = draw()
    model = AdaptiveLasso().fit(X, y)
    table = model.summary(level=0.9, cov_type="HC3")
    oracle = sm.OLS(y, sm.add_constant(X, prepend=False)).fit(cov_type="HC3", use_t=True)
    assert table.index.tolist() == [*X.columns, "intercept"]
    assert_allclose(table["coef"], [*model.coef_, model.intercept_])
    assert table["selected"].tolist() == [True, True, False, False, False, False, True]
    assert_allclose(table[NUMBERS[1:4]], np.c_[oracle.params, oracle.bse, oracle.pvalues])
    assert_allclose(table[["ci_low", "ci_high"]], oracle.conf_int(0.1))
    assert set(table["method"]) == {"least squares, HC3"}


@pytest.mark.parametrize("ours, theirs", [("holm", "holm"), ("bh", "fdr_bh")])
def test_adjustment_counts_only_identified_features(ours, theirs):
    X, y = draw()
    table = summary(X.assign(copy=X["v5"]), y, adjust=ours)
    assert_allclose(table["p_adjusted"][:5], multipletests(table["p_value"][:5], method=theirs)[1])
    assert table["p_adjusted"][5:].isna().all()


@pytest.mark.parametrize("shape", [(120, 6), (50, 45), (50, 80)])
def test_duplicates_and_constants_get_no_interval(shape):
    X, y = draw(*shape)
    table = summary(X.assign(copy=2 * X["v3"], flat=7.0), y).drop("intercept")
    unknown = table.index.isin(["v3", "copy", "flat"])
    assert (table["method"][unknown] == "not identified").all()
    assert table[NUMBERS[1:]][unknown].isna().all(axis=None)
    assert table[NUMBERS][~unknown].notna().all(axis=None)
    assert table["method"][~unknown].str.contains("assumes sparsity").all() == (shape[0] == 50)


@pytest.mark.parametrize("shape", [(120, 6), (50, 80)])
@pytest.mark.parametrize("cov_type", ["classical", "HC3", "HAC", None, "serial-robust"])
def test_rescaling_changes_no_selection_and_no_p_value(shape, cov_type):
    X, y = draw(*shape)
    scale = 10.0 ** np.random.default_rng(1).integers(-8, 9, shape[1])
    found, expected = (
        summary(X * scale, 1e8 * y, cov_type=cov_type),
        summary(X, y, cov_type=cov_type),
    )
    assert found["selected"].equals(expected["selected"])
    assert_allclose(found["p_value"], expected["p_value"], rtol=1e-6)


def test_groups_make_the_errors_clustered_however_they_are_spelt():
    X, y = draw()
    groups = np.arange(120) % 15
    at_fit = AdaptiveLasso().fit(X, y, groups=[f"firm {14 - g}" for g in groups]).summary()
    assert at_fit.attrs["cov_type"] == "cluster-robust"
    assert_allclose(at_fit[NUMBERS], summary(X, y, groups=groups)[NUMBERS])
    assert not np.allclose(at_fit["std_err"], summary(X, y)["std_err"])


def test_frequencies_repeat_rows_and_others_give_weighted_least_squares():
    X, y = draw()
    counts = np.arange(120) % 3
    rows = np.repeat(np.arange(120), counts)
    counted = AdaptiveLasso(frequency_weights=True).fit(X, y, counts).summary()
    assert_allclose(counted[NUMBERS], summary(X.iloc[rows], y.iloc[rows])[NUMBERS])
    weights = counts + 0.5
    oracle = sm.WLS(y, sm.add_constant(X, prepend=False), weights).fit(cov_type="HC3")
    assert_allclose(
        summary(X, y, weights, cov_type="HC3")[["estimate", "std_err"]],
        np.c_[oracle.params, oracle.bse],
    )


def test_offset_sparse_rows_and_later_edits_to_the_data():
    X, y = draw()
    expected = summary(X, y)[NUMBERS]
    shifted = AdaptiveLasso().fit(X, y + X["v2"], offset=X["v2"]).summary()
    assert_allclose(shifted[NUMBERS], expected, atol=1e-8)
    assert_allclose(summary(sparse.csr_array(X.to_numpy()), y)[NUMBERS], expected, atol=1e-8)
    values = X.to_numpy(copy=True)
    model = AdaptiveLasso().fit(values, y)
    values[:] = 0
    assert_allclose(model.summary()[NUMBERS], expected)


@pytest.mark.parametrize("intercept", [True, False])
def test_moments_give_classical_intervals(intercept):
    X, y = draw()
    X = X.assign(total=X["v4"] + X["v5"])
    model = AdaptiveLasso(fit_intercept=intercept)
    expected = model.fit(X, y).summary(cov_type="classical")
    found = model.fit_moments(Moments.from_data(X, y)).summary()
    assert_allclose(found[NUMBERS], expected[NUMBERS], atol=1e-8)
    with pytest.raises(ValueError, match="classical errors only"):
        model.summary(cov_type="HC3")


def test_paper_method_follows_its_formulas():
    X, y = draw()
    model = AdaptiveLasso(0.02, fit_intercept=False).fit(X, y)
    table, kept = model.summary(method="paper"), model.coef_ != 0
    full, selected = (sm.OLS(y, Z).fit(cov_type="HC0") for Z in (X, X.loc[:, kept]))
    pull = 0.02 * np.sign(model.coef_[kept]) / np.abs(full.params[kept])
    bias = 120 * selected.normalized_cov_params @ pull
    assert_allclose(table["estimate"][kept], model.coef_[kept] + bias)
    assert_allclose(table[["ci_low", "ci_high"]][kept], selected.conf_int())
    uncorrected = table[["uncorrected_low", "uncorrected_high"]][kept]
    assert_allclose(uncorrected, selected.conf_int().sub(bias, axis=0))
    assert_allclose(table["p_value"], 2 * stats.norm.sf(np.abs(model.coef_) / full.bse))
    assert (~kept).any() and table["ci_low"][~kept].isna().all()


def test_paper_method_with_nothing_selected():
    table = AdaptiveLasso(1e6, fit_intercept=False).fit(*draw()).summary(method="paper")
    assert (table["p_value"] == 1).all()


def test_a_handful_of_terms_get_least_squares_even_on_few_rows():
    assert summary(*draw(12, 8)).attrs["method"] == "least_squares"
    assert summary(*draw(8, 8)).attrs["method"] == "high_dimensional"


def test_constant_response_has_nothing_to_find():
    X, _ = draw()
    assert (summary(X, np.full(120, 0.3))["p_value"][:-1] == 1).all()


@pytest.mark.parametrize(
    "options, message",
    [
        ({"level": 95}, "level"),
        ({"cov_type": "hac"}, "'HAC'"),
        ({"cov_type": "cluster"}, "need groups"),
        ({"groups": np.zeros(50)}, "two groups"),
        ({"groups": [1, 2]}, "length 2"),
        ({"groups": pd.Series(np.arange(50) % 5)[::-1]}, "index of groups"),
        ({"cov_type": "HC3", "hac_lags": 2}, "hac_lags applies"),
        ({"terms": ["v1", "w"]}, "names 'w'"),
        ({"terms": ["v1", 1]}, "twice"),
        ({"terms": []}, "no term"),
        ({"terms": [True, False]}, "mask of length 2"),
        ({"cov_type": "model-based"}, "yes/no"),
        ({"adjust": "fdr"}, "'holm'"),
        ({"method": "paper"}, "too few"),
        ({"method": "least_squares"}, "too few"),
    ],
)
def test_bad_requests_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        summary(*draw(50, 60), **options)


@pytest.mark.filterwarnings("ignore:Glyph")
def test_names_stay_literal_in_tables_and_plots():
    X, y = draw()
    X.columns = ["$a_{$", "<b>", "物价", "_c", "intercept", "f"]
    model = AdaptiveLasso().fit(X, y)
    assert model.summary().index.tolist() == [*X.columns, "(intercept)"]
    ax = model.plot_intervals(Figure().subplots())
    ax.figure.savefig(io.BytesIO())
    assert [label.get_text() for label in ax.get_yticklabels()][1:3] == ["<b>", "物价"]
    drawn = np.array(ax.collections[0].get_segments())[:, :, 0]
    assert_allclose(drawn, model.summary()[["ci_low", "ci_high"]][:-1])


def test_a_long_table_is_drawn_by_its_strongest_terms():
    ax = AdaptiveLasso().fit(*draw(200, 60)).plot_intervals(Figure().subplots())
    assert ax.get_ylabel() == "the 40 strongest of 60 terms"
    assert ax.get_yticklabels()[0].get_text() == "v0"


@pytest.mark.parametrize("shape", [(120, 6), (50, 80)])
def test_chosen_terms_are_rows_of_the_whole_table(shape):
    model = AdaptiveLasso().fit(*draw(*shape))
    whole, names = model.summary(), ["v4", "intercept", "v0"]
    pd.testing.assert_frame_equal(model.summary(terms=names), whole.loc[names])
    pd.testing.assert_frame_equal(model.summary(terms=[4, 0]), whole.iloc[[4, 0]])
    pd.testing.assert_frame_equal(model.summary(terms=whole["selected"]), whole[whole["selected"]])


def test_the_controls_shown_are_those_of_the_regression():
    X, y = draw(50, 80)
    row = summary(X, y, terms="v1", controls=True, cov_type="HC3").iloc[0]
    assert "v0" in row["controls"] and len(row["controls"]) < 30
    oracle = sm.OLS(y, sm.add_constant(X[["v1", *row["controls"]]])).fit(cov_type="HC3")
    assert_allclose([row["estimate"], row["std_err"]], [oracle.params["v1"], oracle.bse["v1"]])


def test_a_long_summary_shows_its_progress(capsys):
    model = AdaptiveLasso().fit(*draw(30, 40)).set_params(progress=True)
    table = model.summary()
    assert "41/41" in capsys.readouterr().err
    pd.testing.assert_frame_equal(model.set_params(n_jobs=2).summary(), table)


@pytest.mark.parametrize(
    "hypothesis, value, formula",
    [
        (["v2", "v3"], 0, "v2 = 0, v3 = 0"),
        ("v0", 1, "v0 = 1"),
        ({"v0": 1, "v1": 2}, 0, "v0 + 2 * v1 = 0"),
        (pd.Series({"v0": 1, "v1": 2}), 0, "v0 + 2 * v1 = 0"),
        (np.array([1, 2, 0, 0, 0, 0]), 0, "v0 + 2 * v1 = 0"),
        ([{"v2": 1, "v3": -1}, {"intercept": 1}], [0, 1], "v2 = v3, const = 1"),
        (np.eye(6)[[2, 5]], 0, "v2 = 0, v5 = 0"),
    ],
)
def test_wald_tests_match_statsmodels(hypothesis, value, formula):
    X, y = draw()
    expected = sm.OLS(y, sm.add_constant(X)).fit(cov_type="HC3", use_t=True).f_test(formula)
    found = AdaptiveLasso().fit(X, y).wald_test(hypothesis, value, cov_type="HC3")
    assert_allclose(found[["statistic", "p_value"]], [expected.fvalue, expected.pvalue])


@pytest.mark.parametrize("shape", [(120, 6), (50, 80)])
def test_a_wald_test_of_one_term_is_its_row_of_the_table(shape):
    model = AdaptiveLasso().fit(*draw(*shape))
    expected = model.summary(terms="v1").iloc[0][NUMBERS[1:]].astype(float)
    assert_allclose(model.wald_test("v1")[NUMBERS[1:]], expected)


def test_a_contrast_of_levels_is_identified_where_the_levels_are_not():
    X, y = draw()
    levels = pd.get_dummies(np.arange(120) % 3, prefix="level")
    model = AdaptiveLasso().fit(X.join(levels), y)
    assert np.isnan(model.wald_test("level_0")["p_value"])
    expected = summary(X.join(levels.iloc[:, 1:]), y).loc["level_1", "p_value"]
    assert model.wald_test({"level_1": 1, "level_0": -1})["p_value"] == pytest.approx(expected)


@pytest.mark.parametrize(
    "hypothesis, message",
    [
        ("v0 = v1", "weights by term"),
        ([1, -1], "2 weights"),
        ([[1, -1]], "2 weights"),
        ({"v0": 0}, "empty"),
        ({"v0": np.nan}, "contrast"),
        ([{"v0": 1}, {"v0": 2}], "follows from"),
        ([], "empty"),
        (None, "empty"),
    ],
)
def test_bad_hypotheses_are_named(hypothesis, message):
    with pytest.raises(ValueError, match=message):
        AdaptiveLasso().fit(*draw()).wald_test(hypothesis)


@pytest.mark.parametrize("shape", [(120, 6), (50, 80)])
def test_an_exact_fit_finds_nothing_in_its_rounding_errors(shape):
    X, _ = draw(*shape)
    p_values = summary(X, 2 * X["v3"])["p_value"]
    assert p_values["v3"] < 1e-100 and (p_values.drop("v3") == 1).all()
