import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.stats import norm
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import sparsefit as sf
from sparsefit.studies.designs import autoregressive_design, equicorrelated_design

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


@pytest.mark.parametrize("sigma", [None, 1.0])
def test_rate_holds_where_slope_alone_fails(sigma):
    X = equicorrelated_design(100, 150, 0.6)
    options = {"n_signals": 4, "strength": 3, "n_draws": 60}
    ours = sf.planted_signal_check(X, sf.SlopeSelector(sigma=sigma), **options)
    alone = sf.planted_signal_check(X, sf.Slope(alpha=0.1), **options)
    assert alone.fdr > 0.3
    assert ours.fdr <= 0.1 + 3 * ours.std_err("fdp")
    assert ours.power > 0.7


def test_outliers_on_rare_features_are_not_discoveries():
    rng = np.random.default_rng(1)
    X, y = (rng.uniform(size=(200, 200)) < 0.015), rng.standard_normal(200)
    y[:2] = 12, -15
    selector = sf.SlopeSelector().fit(X, y)
    assert selector.summary()["statistic"].abs().max() > 6
    assert not selector.get_support().any()


def test_summary_reports_the_evidence_in_the_users_units(data):
    X, y = data
    selector = sf.SlopeSelector().fit(X * 10, y)
    table = selector.summary()
    assert set(table.index) == {f"x{j}" for j in np.flatnonzero(selector.proposed_)}
    assert set(table.index[table["confirmed"]]) == set(selector.get_feature_names_out())
    assert table["p_value"].is_monotonic_increasing
    np.testing.assert_allclose(table.loc[["x3", "x20"], "estimate"], [0.1, -0.1], atol=0.03)
    assert selector.sigma_ == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize("blur", [0, 0.02])
def test_an_empty_selection_names_the_rivals(blur):
    rng = np.random.default_rng(2)
    X = pd.DataFrame(rng.standard_normal((150, 30))).add_prefix("gene ")
    group = ["gene 0", "$copy_1", "<遺伝子>"]
    for name in group[1:]:
        X[name] = -2 * X["gene 0"] + blur * rng.standard_normal(150)
    table = sf.SlopeSelector().fit(X, X["gene 0"] + rng.standard_normal(150)).summary()
    assert not table["confirmed"].any()
    for name in group:
        assert set(table.loc[name, "rivals"]) == set(group) - {name}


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
        lambda X, y: (X[::-1], y[::-1]),
        lambda X, y: (sparse.csr_array(X), y[:, None]),
        lambda X, y: (np.column_stack([X, np.full(len(X), 0.1)]), list(y)),
    ],
)
def test_units_and_form_change_nothing(data, change):
    expected = sf.SlopeSelector().fit(*data)
    assert expected.support_[SIGNALS].all()
    changed = sf.SlopeSelector().fit(*change(*data))
    np.testing.assert_allclose(changed.pvalues_[:150], expected.pvalues_, rtol=1e-5)


def test_column_order_changes_nothing(data):
    X, y = np.column_stack([data[0], data[0][:, :10]]), data[1]
    order = np.random.default_rng(0).permutation(X.shape[1])
    expected = sf.SlopeSelector().fit(X, y).pvalues_[order]
    np.testing.assert_allclose(sf.SlopeSelector().fit(X[:, order], y).pvalues_, expected, rtol=1e-6)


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
