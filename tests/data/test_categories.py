"""Columns of category type give the fit of their indicators, however the levels are written."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.model_selection import cross_val_score

import sparsefit as sf
from sparsefit.data import categories

CITIES = np.array(["Lima", "Oslo", "Paris", "Rome"])


def table(n=240, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "age": rng.normal(40, 10, n),
            "city": pd.Categorical(rng.choice(CITIES, n, p=[0.1, 0.2, 0.3, 0.4])),
            "noise": rng.normal(size=n),
            "ward": pd.Categorical(rng.choice([2, 9, 10], n)),
        }
    )
    return X, 0.1 * X["age"] + 2 * (X["city"] == "Paris") - (X["ward"] == 9) + rng.normal(size=n)


X, Y = table()
TERMS = ["age", *(f"city[{c}]" for c in CITIES), "noise", "ward[2]", "ward[9]", "ward[10]"]
BY_HAND = np.c_[X["age"], pd.get_dummies(X["city"]), X["noise"], pd.get_dummies(X["ward"])]
MODELS = [
    (sf.Lasso(), Y),
    (sf.Slope("bic", refit=True), Y),
    (sf.Lasso(family="poisson"), np.round(np.exp(Y / 3))),
    (sf.LassoClassifier(), Y > 4),
    (sf.SlopeClassifier(), Y > 4),
]


@pytest.mark.parametrize("is_sparse", [False, True])
@pytest.mark.parametrize(("model", "y"), MODELS)
def test_the_fit_is_that_of_all_the_indicators(model, y, is_sparse, monkeypatch):
    if is_sparse:
        monkeypatch.setattr(categories, "SMALL", 0)
        monkeypatch.setattr(categories, "MOST_GROWTH", 0)
    ours, theirs = clone(model).fit(X, y), clone(model).fit(BY_HAND, y)
    assert ours.coefficients().index.tolist() == TERMS
    assert (ours.n_features_in_, ours.feature_names_in_.tolist()) == (4, X.columns.tolist())
    assert_allclose(ours.coef_, theirs.coef_, atol=1e-4)
    assert_allclose(ours.path_.predict(X), theirs.path_.predict(BY_HAND), rtol=1e-3)


@pytest.mark.parametrize(("model", "y"), [*MODELS, (sf.AdaptiveLasso(), Y)])
def test_the_order_and_spelling_of_levels_change_nothing(model, y):
    reordered = X.assign(city=X["city"].cat.set_categories(["Rome", "Bonn", *CITIES[:3]], True))
    respelt = X.assign(city=X["city"].cat.rename_categories(["z", "b", "y", "a"]))
    first = clone(model).fit(X, y)
    assert_allclose(clone(model).fit(reordered, y).coef_, first.coef_, atol=1e-12)
    moved = clone(model).fit(respelt, y).coef_[[0, 4, 2, 3, 1, 5, 6, 7, 8]]
    assert_allclose(moved, first.coef_, atol=1e-4)


def test_polars_and_arrow_categories_are_read_alike():
    expected = sf.Lasso(0.05).fit(X, Y)
    words = pl.from_pandas(X.astype({"city": str, "ward": str}))
    for frame in (
        words.cast({"city": pl.Categorical, "ward": pl.Enum(["9", "10", "2", "0"])}),
        pa.Table.from_pandas(X),
        pa.Table.from_pandas(X).to_pandas(types_mapper=pd.ArrowDtype),
    ):
        model = sf.Lasso(0.05).fit(frame, Y.to_numpy())
        pd.testing.assert_series_equal(model.coefficients(), expected.coefficients())
        assert_allclose(expected.predict(frame), expected.predict(X))


def test_new_rows_are_matched_by_label_and_an_unseen_level_adds_nothing():
    model = sf.Lasso(0.05).fit(X, Y)
    new = pd.DataFrame({"age": 0.0, "city": ["Paris", "Quito"], "noise": 0.0, "ward": [9.0, 7.0]})
    known = model.coefficients()[["city[Paris]", "ward[9]"]].sum()
    for rows in new, new.astype({"city": "category"}):
        assert_allclose(model.predict(rows), model.intercept_ + np.array([known, 0.0]))
    assert cross_val_score(sf.Lasso(), X.sort_values("city"), Y[X.sort_values("city").index]).size


def test_a_column_that_comes_back_in_another_type_is_recognised():
    first = pd.DataFrame({"ward": X["ward"], "old": pd.Categorical(X["age"] > 40)})
    back = pd.DataFrame({"ward": X["ward"].astype(float).astype(str), "old": 1 * (X["age"] > 40)})
    model = sf.Lasso(0.01).fit(first, Y)
    assert_allclose(model.predict(back), model.predict(first))


def test_options_take_a_category_or_one_of_its_levels():
    for weights in {"age": 1, "city": np.inf, "noise": 1, "ward": 1}, [1, np.inf, 1, 1]:
        coef = sf.Lasso(0.01, penalty_weights=weights).fit(X, Y).coefficients()
        assert not coef.filter(like="city").any() and coef["ward[9]"]
    for chosen, term in ("city[Oslo]", "city[Oslo]"), (2, "noise"), ([False] * 3 + [True], "ward"):
        coef = sf.Lasso(100.0, unpenalized=chosen).fit(X, Y).coefficients()
        assert coef[coef != 0].index.tolist() == [name for name in TERMS if name.startswith(term)]


@pytest.mark.parametrize("library", [pd, pl])
def test_the_cure_for_text_works_as_printed(library):
    words = X.astype({"city": str, "ward": int})
    scope = {"X": words if library is pd else pl.from_pandas(words), "pl": pl}
    with pytest.raises(ValueError, match="'city' of X holds text") as error:
        sf.Lasso().fit(scope["X"], Y)
    exec(str(error.value).split(" use ")[1].removesuffix("."), scope)
    assert "city[Paris]" in sf.Lasso().fit(scope["X"], Y).coefficients()


def test_bad_categories_are_named():
    with pytest.raises(ValueError, match="'city' of X contains NaN.* 1 row"):
        sf.Lasso().fit(X.assign(city=X["city"].mask(X.index == 3)), Y)
    with pytest.raises(ValueError, match=r"'city\[Oslo\]' names both"):
        sf.Lasso().fit(X.assign(**{"city[Oslo]": 1.0}), Y)
    with pytest.raises(ValueError, match="'age' of X is categorical"):
        sf.Lasso(0.1).fit(X, Y).predict(X.astype({"age": "category"}))
    with pytest.raises(ValueError, match="y is categorical"):
        sf.Lasso().fit(X, Y.astype("category"))


def test_moments_pool_parts_with_different_levels_and_keep_them_in_a_file(tmp_path):
    parts = [sf.Moments.from_data(part, Y[part.index]) for _, part in X.groupby("city")]
    parts[2] = sf.Moments.from_data((part := X[X["city"] == "Paris"]).iloc[:, ::-1], Y[part.index])
    sum(parts).save(tmp_path / "pooled.npz")
    model = sf.Lasso(0.05).fit_moments(sf.Moments.load(tmp_path / "pooled.npz"))
    assert_allclose(model.predict(X), sf.Lasso(0.05).fit(X, Y).predict(X), atol=1e-6)
    assert sf.Lasso().fit_moments(parts).coefficients().index.tolist() == TERMS


def test_the_adaptive_lasso_measures_levels_from_their_median():
    long, y = table(n=3000)
    model = sf.AdaptiveLasso(first_stage="ols").fit(long, y)
    coef = model.coefficients()
    assert coef[coef != 0].index.tolist() == ["age", "city[Paris]", "ward[9]"]
    fit = sm.OLS(y, sm.add_constant(pd.get_dummies(long, drop_first=True, dtype=float))).fit()
    cities = np.append(0, fit.params.filter(like="city"))
    assert_allclose(model.first_stage_coef_[1:5], cities - np.median(cities))


@pytest.mark.filterwarnings("ignore:The design matrix is rank-deficient")
@pytest.mark.parametrize("from_moments", [False, True])
def test_a_summary_compares_each_level_with_the_others(from_moments):
    model = sf.AdaptiveLasso()
    model = model.fit_moments(sf.Moments.from_data(X, Y)) if from_moments else model.fit(X, Y)
    fit, rows = sm.OLS(Y, BY_HAND).fit(), model.summary(cov_type="classical")
    others = BY_HAND.mean(axis=0) * np.isin(range(9), [1, 2, 4])
    contrast = np.eye(9)[3] - others / others.sum()
    assert_allclose(
        rows.loc["city[Paris]", ["ci_low", "ci_high"]].tolist(), fit.t_test(contrast).conf_int()[0]
    )
    assert rows.index.tolist() == [*TERMS, "intercept"] and rows["p_value"].notna().all()
    pair = model.wald_test({"city[Paris]": 1, "city[Oslo]": -1}, cov_type="classical")
    assert_allclose(pair["p_value"], fit.t_test(np.eye(9)[3] - np.eye(9)[2]).pvalue)
    joint = fit.f_test(np.eye(9)[7:] - np.eye(9)[6])
    assert_allclose(model.wald_test("ward", cov_type="classical")["statistic"], joint.fvalue)


def test_two_levels_give_the_usual_odds_ratio():
    smokes = (X["city"] == "Paris").map({True: "yes", False: "no"}).astype("category")
    tables = X[["age"]].assign(smokes=smokes), X[["age"]].assign(smokes=smokes == "yes")
    ours, plain = (
        sf.AdaptiveLassoClassifier().fit(t, Y > 4).summary(exponentiate=True) for t in tables
    )
    columns = ["estimate", "ci_low", "ci_high"]
    assert_allclose(ours.loc[["smokes[yes]"], columns], plain.loc[["smokes"], columns])


def test_the_selector_finds_levels_and_keeps_their_columns():
    selector = sf.SlopeSelector().fit(X, Y)
    assert set(selector.summary().query("lead").index) == {"age", "city[Paris]", "ward[9]"}
    assert selector.transform(X).shape == (len(X), 3)
    kept = selector.set_output(transform="pandas").transform(X)
    pd.testing.assert_frame_equal(kept, X[["age", "city", "ward"]])
    for method in selector, sf.Lasso("ebic"):
        assert sf.planted_signal_check(X, method, n_signals=1, strength=4, n_draws=3).power == 1


def test_folds_ignore_the_spelling_of_levels_when_many_rows_tie():
    rng = np.random.default_rng(0)
    codes, y = rng.integers(150, size=(900, 2)), rng.random(900) < 0.4
    errors = [
        sf.LassoClassifier(alphas=[0.02]).fit(pd.DataFrame(c).astype("category"), y).cv_results_
        for c in (codes, rng.permutation(150)[codes])
    ]
    assert_allclose(errors[0]["mean_error"], errors[1]["mean_error"], rtol=1e-5)
