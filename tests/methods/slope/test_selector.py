import pickle
import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from matplotlib.figure import Figure
from scipy import sparse
from scipy.stats import norm
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import sparsefit as sf
from sparsefit.studies.designs import autoregressive_design, equicorrelated_design
from sparsefit.studies.planted import plant_signals

SIGNALS = [3, 20, 41]


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    X = autoregressive_design(120, 150, 0.6, rng) + rng.standard_normal((120, 1))
    return X, X[:, SIGNALS] @ [1.0, -1.0, 1.0] + rng.standard_normal(120)


@pytest.mark.filterwarnings("ignore:No features were selected")
@parametrize_with_checks([sf.SlopeSelector()])
def test_scikit_learn_protocol(estimator, check):
    check(estimator)


def theorem_support(z, q):
    """The k largest, for the smallest k that maximises the sum of |z|_(i) - lambda_i."""
    lam = norm.isf(q * np.arange(1, len(z) + 1) / (2 * len(z)))
    order = np.argsort(-np.abs(z))
    k = np.argmax(np.append(0, np.cumsum(np.abs(z[order]) - lam)))
    return np.isin(np.arange(len(z)), order[:k])


@pytest.mark.parametrize("seed", range(12))
def test_orthogonal_design_gives_the_theorems_support(seed):
    rng = np.random.default_rng(seed)
    centred, sigma, q = bool(seed % 2), rng.uniform(0.1, 5), rng.choice([0.05, 0.2, 0.5])
    A = rng.standard_normal((60 + centred, 60))
    X = np.linalg.qr(A - centred * A.mean(axis=0))[0]
    y = sigma * (X[:, :15].sum(axis=1) * 2.5 + rng.standard_normal(len(X)))
    selector = sf.SlopeSelector(q, sigma, fit_intercept=centred, standardize=seed % 3 > 0)
    expected = theorem_support(X.T @ y / sigma, q)
    np.testing.assert_array_equal(selector.fit(X, y).get_support(), expected)


@pytest.mark.parametrize(("z", "size"), [((1.9, 1.8), 2), ((1.7, 1.7), 0)])
def test_orthogonal_design_follows_slope_where_the_step_rules_differ(z, size):
    selector = sf.SlopeSelector(sigma=1, fit_intercept=False).fit(np.eye(2), z)
    assert selector.get_support().sum() == size


def test_orthogonal_design_without_standardising_favours_the_wide_column():
    X, y = np.diag([1.0, 5.0, 1.0]), [3.0, 3.0, 0.0]
    options = {"sigma": 1, "fit_intercept": False}
    assert sf.SlopeSelector(**options).fit(X, y).get_support().tolist() == [True, True, False]
    selector = sf.SlopeSelector(standardize=False, **options).fit(X, y)
    assert selector.summary()["estimate"].to_dict() == pytest.approx({"x1": 0.6})


@pytest.mark.parametrize("sigma", [None, 1.0])
def test_rate_holds_where_slope_alone_fails(sigma):
    X = equicorrelated_design(100, 150, 0.6)
    options = {"n_signals": 4, "strength": 3, "n_draws": 40}
    ours = sf.planted_signal_check(X, sf.SlopeSelector(sigma=sigma), **options)
    assert sf.planted_signal_check(X, sf.Slope(alpha=0.1), **options).fdr > 0.3
    assert holds_rate(ours) and ours.power > 0.85


def holds_rate(result):
    return all(result.mean(fdp) <= 0.1 + 2 * result.std_err(fdp) for fdp in ("fdp", "group_fdp"))


def test_groups_find_what_single_features_cannot():
    X = autoregressive_design(200, 300, 0.99)
    result = sf.planted_signal_check(X, n_signals=2, strength=2.5, n_draws=40)
    assert holds_rate(result) and result.group_power > 0.6 and result.power < 0.2


def test_relatives_with_a_dense_background_make_no_discoveries():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((15, 300)).repeat(10, axis=0) + 0.7 * rng.standard_normal((150, 300))
    assert holds_rate(sf.planted_signal_check(X, n_signals=0, background=0.7, n_draws=30))
    y = plant_signals(X, 0, 1, rng, background=0.7)[0]
    assert 0.5 <= sf.SlopeSelector().fit(X, y).background_ < 0.9


@pytest.mark.parametrize("n_clusters", [8, 30])
def test_clusters_make_discoveries_only_if_they_are_not_declared(n_clusters):
    rng, cluster = np.random.default_rng(0), np.arange(240) % n_clusters
    X = rng.standard_normal((n_clusters, 12))[cluster] + 0.3 * rng.standard_normal((240, 12))
    options = {"n_signals": 0, "groups": cluster, "n_draws": 30}
    blind = sf.planted_signal_check(
        X, lambda X, y: sf.SlopeSelector().fit(X, y).support_, **options
    )
    assert blind.fdr > 0.3 and holds_rate(sf.planted_signal_check(X, **options))
    y = 2 * X[:, 3] + rng.standard_normal(n_clusters)[cluster] + rng.standard_normal(240)
    assert found(sf.SlopeSelector().fit(X, y, groups=cluster)) == [[3]]


def found(selector):
    return [group.tolist() for group in selector.discoveries_]


@pytest.mark.filterwarnings("ignore:A few rows")
def test_outliers_on_rare_features_are_not_discoveries_unless_all_carriers_agree():
    rng = np.random.default_rng(1)
    X, y = (rng.uniform(size=(200, 200)) < 0.015), rng.standard_normal(200)
    y[:2] = 12, -15
    selector = sf.SlopeSelector().fit(X, y)
    assert selector.pvalues_.min() > 1e-4 and not selector.discoveries_
    X[10:18, 0] = True
    assert found(sf.SlopeSelector().fit(X, y + 6 * X[:, 0])) == [[0]]


def test_rare_variants_and_few_cases():
    rng = np.random.default_rng(2)
    X = rng.random((800, 100)) < rng.uniform(2, 8, 100) / 800
    assert holds_rate(sf.planted_signal_check(X, n_signals=0, case_share=0.02, n_draws=30))
    X[:10, 0] = True
    assert found(sf.SlopeSelector().fit(X, X[:, 0] | (rng.random(800) < 0.02))) == [[0]]


@pytest.mark.filterwarnings("ignore:A few rows")
def test_rare_features_do_not_explain_a_mostly_zero_outcome():
    rng = np.random.default_rng(0)
    X = rng.random((300, 400)) < 0.005
    outcomes = rng.choice(3, (10, 300), p=[0.96, 0.02, 0.02])
    assert np.mean([bool(sf.SlopeSelector().fit(X, y).discoveries_) for y in outcomes]) <= 0.2


def test_rows_entered_twice_count_once_but_natural_ties_stay(data):
    X, y = data
    twice = np.r_[:120, :30]
    with pytest.warns(UserWarning, match="30 row"):
        selector = sf.SlopeSelector().fit(X[twice], y[twice])
    np.testing.assert_allclose(selector.pvalues_, sf.SlopeSelector().fit(X, y).pvalues_)
    with warnings.catch_warnings(action="error"):
        sf.SlopeSelector().fit(X[:, SIGNALS] > 0, np.round(y, 1))


def test_a_code_for_missing_values_gets_a_warning(data):
    with pytest.warns(UserWarning, match="codes of missing values"):
        sf.SlopeSelector().fit(data[0], np.append(-99, data[1][1:]))


def test_correlations_from_a_reference_panel_get_a_warning():
    X, panel = np.split(autoregressive_design(1200, 250, 0.97), 2)
    moments = sf.Moments.from_data(X, plant_signals(X, 1, 2, np.random.default_rng(0))[0])
    with warnings.catch_warnings(action="error"):
        sf.SlopeSelector().fit_moments(moments)
    with pytest.warns(UserWarning, match="reference panel"):
        sf.SlopeSelector().fit_moments(replace(moments, xx=599 * np.cov(panel.T)))


def test_a_column_that_separates_the_classes_is_found(data):
    assert found(sf.SlopeSelector().fit(data[0], data[0][:, 7] > 0)) == [[7]]


def test_tests_agree_with_statsmodels():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((2000, 3)) * [1, 10, 1]
    eta = X[:, :2] @ [0.4, -0.05]
    y = eta + rng.standard_normal(2000) * np.exp(0.5 * X[:, 0])
    table = sf.SlopeSelector().fit(X, y).summary().loc[["x0", "x1"]]
    model = sm.OLS(y, sm.add_constant(X[:, :2]))
    np.testing.assert_allclose(table["estimate"], model.fit().params[1:], rtol=1e-6)
    np.testing.assert_allclose(table["statistic"], model.fit().tvalues[1:], rtol=1e-6)
    robust = model.fit(cov_type="HC3").tvalues[1]
    assert norm.isf(table.loc["x0", "p_value"] / 2) == pytest.approx(robust, rel=0.03)
    case = rng.logistic(size=2000) < eta
    table = sf.SlopeSelector().fit(X, case).summary().loc[["x0", "x1"]]
    logit = sm.Logit(case, sm.add_constant(X[:, :2])).fit(disp=0)
    np.testing.assert_allclose(table["estimate"], logit.params[1:], rtol=0.01)
    np.testing.assert_allclose(table["statistic"], logit.tvalues[1:], rtol=0.01)


def test_summary_leads_with_the_discoveries(data):
    X, y = data
    selector = sf.SlopeSelector().fit(X * 10, y)
    table, names = selector.summary(), np.array([f"x{j}" for j in range(150)])
    leads = table[: len(selector.discoveries_)]
    assert leads["lead"].all() and leads["p_value"].is_monotonic_increasing
    assert leads["members"].tolist() == [names[group].tolist() for group in selector.discoveries_]
    assert leads["probability"].mean() >= 0.9
    assert set(table.index) == set(names[selector.proposed_])
    assert set(table.index[table["confirmed"]]) == set(selector.get_feature_names_out())
    np.testing.assert_allclose(table.loc[["x3", "x20"], "estimate"], [0.1, -0.1], atol=0.03)
    assert selector.sigma_ == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize("blur", [0, 0.02])
def test_copies_form_one_group_and_name_each_other(blur):
    rng = np.random.default_rng(2)
    X = pd.DataFrame(rng.standard_normal((150, 30))).add_prefix("gene ")
    group = ["gene 0", "$copy_1$", "_<遺伝子>"]
    for name in group[1:]:
        X[name] = 3 - 2 * X["gene 0"] + blur * rng.standard_normal(150)
    selector = sf.SlopeSelector().fit(X[X.columns[::-1]], X["gene 0"] + rng.standard_normal(150))
    table = selector.summary()
    assert set(table["members"].iloc[0]) == set(group) and not table["confirmed"].any()
    np.testing.assert_allclose(table.loc[group, "estimate"], [1, -0.5, -0.5], rtol=0.2)
    for name in group:
        assert set(table.loc[name, "rivals"]) == set(group) - {name}


def test_plot_names_the_leads_literally_at_their_positions(data):
    X = pd.DataFrame(data[0]).add_prefix("$_").add_suffix("$")
    selector = sf.SlopeSelector(0.01).fit(X, data[1])
    positions = pd.Series(10.0 * np.arange(150), X.columns)[::-1]
    ax = selector.plot(Figure().subplots(), positions)
    ax.figure.draw_without_rendering()
    named = {text.get_text(): text.xy[0] for text in ax.texts}
    assert named == {rf"\$_{j}\$": 10 * j for j in SIGNALS}
    with pytest.raises(ValueError, match="positions has length 3"):
        selector.plot(ax, [1, 2, 3])


@pytest.mark.parametrize("options", [{}, {"unpenalized": [3, 9]}, {"fit_intercept": False}])
@pytest.mark.parametrize("width", [50, 150])
def test_moments_give_the_posterior_of_the_rows(data, options, width):
    X, y = data[0][:, :width] + 1, data[1] + 1
    parts = [sf.Moments.from_data(X[rows], y[rows]) for rows in (slice(50), slice(50, None))]
    ours = sf.SlopeSelector(0.02, **options).fit_moments(parts)
    expected = sf.SlopeSelector(0.02, **options).fit(X, y)
    assert sorted(found(ours)) == sorted(found(expected)) != []
    assert ours.sigma_ == pytest.approx(expected.sigma_)
    columns = ["estimate", "statistic"]
    pd.testing.assert_frame_equal(*(s.summary().loc[["x20"], columns] for s in (ours, expected)))


def test_covariates_are_adjusted_for_and_not_counted():
    rng = np.random.default_rng(3)
    X = pd.DataFrame(rng.standard_normal((200, 20))).add_prefix("x")
    age = rng.standard_normal(200)
    X["x1"] += age
    y = 2 * age + X["x0"] + rng.standard_normal(200)
    assert "x1" in sf.SlopeSelector().fit(X, y).get_feature_names_out()
    selector = sf.SlopeSelector(0.02, unpenalized=["age"]).fit(X.assign(age=age), y)
    assert selector.get_feature_names_out().tolist() == ["x0"]
    assert "age" not in selector.summary().index
    shifted = sf.SlopeSelector(0.02, unpenalized=["age"]).fit(X.assign(age=age), y + 100 * age)
    np.testing.assert_allclose(shifted.pvalues_, selector.pvalues_, rtol=1e-6)


@pytest.mark.parametrize(
    "change",
    [
        lambda X, y: (X + 1e6, y - 1e6),
        lambda X, y: (X * np.geomspace(1e-8, 1e8, X.shape[1]), y * 1e-8),
        lambda X, y: (-X, y * 1e8),
        lambda X, y: (X * 1e140, y * 1e-150),
        lambda X, y: (X[::-1], y[::-1]),
        lambda X, y: (sparse.csr_array(X), y[:, None]),
        lambda X, y: (np.column_stack([X, np.full(len(X), 0.1)]), list(y)),
    ],
)
def test_units_and_form_change_nothing(data, change):
    expected = sf.SlopeSelector().fit(*data)
    assert expected.support_[SIGNALS].all()
    changed = sf.SlopeSelector().fit(*change(*data))
    assert found(changed) == found(expected)
    columns = ["inclusion", "p_value"]
    pd.testing.assert_frame_equal(changed.summary()[columns], expected.summary()[columns])


@pytest.mark.parametrize("is_binary", [False, True])
@pytest.mark.parametrize("is_clustered", [False, True])
def test_order_and_spelling_change_nothing_on_discrete_data(is_binary, is_clustered):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(autoregressive_design(300, 80, 0.97, rng) > 0.5)
    X[80] = ~X[10]
    y = np.round(2.0 * X[10] - 2.0 * X[50] + rng.standard_normal(300)).to_numpy()
    y, respelt = (y > 0, np.where(y > 0, "case", "control")) if is_binary else (y, -y)
    cage, rows, before = np.arange(300) // 10, rng.permutation(300), X.copy()
    first = sf.SlopeSelector().fit(X, y, cage if is_clustered else None)
    second = sf.SlopeSelector().fit(
        X.iloc[rows, rng.permutation(81)],
        respelt[rows],
        [f"cage {29 - c}" for c in cage[rows]] if is_clustered else None,
    )
    tables = [selector.summary().sort_index() for selector in (first, second)]
    assert first.discoveries_ and X.equals(before)
    columns = ["discovery", "inclusion", "p_value", "confirmed"]
    pd.testing.assert_frame_equal(tables[0][columns], tables[1][columns])
    np.testing.assert_allclose(tables[0]["estimate"], -tables[1]["estimate"], rtol=1e-6)


@pytest.mark.parametrize("noise", [0, 1e-5])
def test_nearly_noiseless_data(data, noise):
    X, y = data
    exact = X[:, SIGNALS] @ [1000.0, 1.0, -30.0] + noise * y[::-1]
    assert sf.SlopeSelector(0.01).fit(X, exact).get_support(indices=True).tolist() == SIGNALS


def test_degenerate_data(data):
    X, y = data
    assert sf.SlopeSelector().fit(X, np.full(len(y), 0.3)).summary().empty
    assert not sf.SlopeSelector().fit(X[:3], y[:3]).get_support().any()
    assert not sf.SlopeSelector(unpenalized=[0]).fit(X[:, :1], y).get_support().any()
    assert sf.SlopeSelector().fit(X[:, [3]], y).get_support().all()


def test_pipeline_and_pickle(data):
    X, y = data
    pipeline = make_pipeline(sf.SlopeSelector(), LinearRegression())
    assert cross_val_score(pipeline, X, y, cv=3).mean() > 0.6
    selector = sf.SlopeSelector().fit(X, y)
    pd.testing.assert_frame_equal(
        pickle.loads(pickle.dumps(selector)).summary(), selector.summary()
    )


@pytest.mark.parametrize(
    "options", [{"q": 10}, {"q": 0}, {"sigma": 0}, {"sigma": "auto"}, {"unpenalized": ["age"]}]
)
def test_bad_options_are_named(data, options):
    with pytest.raises(ValueError, match=next(iter(options))):
        sf.SlopeSelector(**options).fit(*data)


def test_a_design_too_large_to_make_dense_is_refused():
    X = sparse.eye_array(10**6, format="csc")
    with pytest.raises(MemoryError, match="GB"):
        sf.SlopeSelector().fit(X, np.arange(10**6))


@pytest.mark.parametrize(
    ("options", "y", "groups", "cause"),
    [
        ({}, list("abc") * 40, None, "3 classes"),
        ({}, ["case"] * 120, None, "only one class"),
        ({}, ["case", "control", None] * 40, None, "missing"),
        ({"sigma": 1}, list("ab") * 60, None, "sigma=None"),
        ({}, range(120), [0] * 120, "two clusters"),
        ({}, range(120), [0, 1], "groups has length 2"),
    ],
)
def test_bad_outcomes_and_clusters_are_named(data, options, y, groups, cause):
    with pytest.raises(ValueError, match=cause):
        sf.SlopeSelector(**options).fit(data[0], y, groups)
