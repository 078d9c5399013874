"""Categories whose levels differ between studies, and sources that lack columns."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn.impute import SimpleImputer

import sparsefit as sf

pytestmark = pytest.mark.filterwarnings("error")

EFFECTS = {"oak": 0.0, "elm": 2.0, "ash": -2.0, "yew": 4.0}


def study(rng, n, kinds=tuple(EFFECTS)):
    """Column b is correlated with a, so a source without it overstates a."""
    X = pd.DataFrame(rng.normal(size=(n, 12)), columns=list("abcdefghijkl"))
    X["b"] = 0.8 * X["a"] + 0.6 * X["b"]
    kind = pd.Series(rng.choice(kinds, n))
    y = X.sum(axis=1) + kind.map(EFFECTS) + rng.normal(size=n)
    return X.assign(kind=kind.astype("category")), y


@pytest.fixture
def studies():
    rng = np.random.default_rng(0)
    kinds = [("oak", "elm"), ("oak", "yew", "ash"), ("elm", "yew")]
    return [study(rng, n, some) for n, some in zip((40, 400, 400), kinds)]


def test_categories_equal_dummies_for_the_levels_of_every_study(studies):
    model = sf.TransLasso().fit(*studies[0], sources=studies[1:])
    every = pd.CategoricalDtype(sorted(EFFECTS))
    dummies = [(pd.get_dummies(X.astype({"kind": every})), y) for X, y in studies]
    assert_allclose(model.coef_, sf.TransLasso().fit(*dummies[0], sources=dummies[1:]).coef_)
    coefs = model.coefficients()
    assert coefs["kind[yew]"] - coefs["kind[oak]"] == pytest.approx(4, abs=0.5)
    assert list(model.feature_names_in_) == list(studies[0][0])
    assert model.score(*study(np.random.default_rng(1), 500)) > 0.9


def test_a_summary_is_the_targets_whatever_levels_the_sources_add(studies):
    table = sf.TransLasso().fit(*studies[0], sources=studies[1:]).summary()
    own = sf.TransLasso().fit(*studies[0]).summary()
    terms = ["a", "b", "kind[elm]", "kind[oak]"]
    assert_allclose(table.loc[terms, "std_err"], own.loc[terms, "std_err"])
    assert not np.isfinite(table.loc["kind[yew]", "std_err"])


def test_categories_come_in_any_container_and_order(studies):
    target, (X1, y1), (X2, y2) = studies
    frame = pl.DataFrame(X1.iloc[:, ::-1].to_dict("list")).cast({"kind": pl.Categorical})
    turned = X2.assign(kind=X2["kind"].cat.set_categories(["yew", "fir", "elm"]))
    found = sf.TransLasso().fit(*target, sources=[(frame, y1), sf.Moments.from_data(turned, y2)])
    assert_allclose(found.coef_, sf.TransLasso().fit(*target, sources=studies[1:]).coef_, atol=1e-7)


@pytest.mark.parametrize(
    ("change", "lacking", "message"),
    [
        (lambda X: X.assign(kind=1.0), "impute", "'kind' is a category in only one"),
        (lambda X: X.astype({"kind": str}), "error", "astype"),
        (lambda X: X.drop(columns="kind"), "error", "missing_columns=\"impute\".*Missing: 'kind'"),
        (lambda X: X.rename(columns={"a": "A"}), "impute", "Missing: 'a'. Extra: 'A'"),
        (lambda X: X.to_numpy()[:, :5].astype(float), "impute", "5 columns, not"),
    ],
)
def test_columns_that_cannot_be_matched(studies, change, lacking, message):
    target, (X, y), _ = studies
    with pytest.raises(ValueError, match=f"Source 0.*{message}"):
        sf.TransLasso(missing_columns=lacking).fit(*target, sources=[(change(X), y)])


@pytest.mark.parametrize("unpenalized", [None, ["b"]])
def test_a_source_without_some_columns_helps_and_does_not_bias_their_neighbours(unpenalized):
    errors = []
    for rng in map(np.random.default_rng, range(8)):
        target, (X, y), test = (study(rng, n) for n in (40, 1000, 1000))
        model = sf.TransLasso(missing_columns="impute", unpenalized=unpenalized)
        alone = 1 - model.fit(*target).score(*test)
        model.fit(*target, sources=[(X.drop(columns=["b", "l"]), y)])
        errors.append([1 - model.score(*test), alone, model.coef_[0] - 1])
    helped, alone, bias = np.mean(errors, axis=0)
    assert helped < 0.95 * alone
    assert abs(bias) < 0.2  # Zeros in place of b would make it 0.8.


def test_a_column_that_the_others_determine_costs_nothing(studies):
    studies = [(X.assign(b=2 * X["a"] - X["c"]), y) for X, y in studies]
    target, whole, (X, y) = studies
    model = sf.TransLasso(missing_columns="impute")
    expected = model.fit(*target, sources=[whole, (X, y)]).predict(X)
    for partial in (X.drop(columns="b"), y), sf.Moments.from_data(X.drop(columns="b"), y):
        assert_allclose(
            model.fit(*target, sources=[whole, partial]).predict(X), expected, atol=0.05
        )


def test_a_classifiers_source_may_lack_a_category(studies):
    target, (X, y), other = [(X, y > 1) for X, y in studies]
    model = sf.TransLassoClassifier(missing_columns="impute")
    assert model.fit(*target, sources=[(X.drop(columns="kind"), y)]).score(*other) > 0.7


def test_a_transformer_gets_nan_for_a_column_that_a_source_lacks(studies):
    target, (X, y), _ = [(X.drop(columns="kind"), y) for X, y in studies]
    model = sf.TransLasso(transformer=SimpleImputer(), missing_columns="impute", unpenalized=["c"])
    expected = model.fit(*target, sources=[(X.assign(b=np.nan), y)]).coef_
    assert_allclose(model.fit(*target, sources=[(X.drop(columns="b"), y)]).coef_, expected)


def test_sources_in_other_units_do_not_set_the_levels_that_only_they_have(studies):
    model = sf.TransLasso().fit(*studies[0], sources=[(X, 1000 * y) for X, y in studies[1:]])
    assert model.coefficients()["kind[yew]"] == 0


def test_a_level_that_differs_only_in_case_warns(studies):
    target, (X, y), _ = studies
    shouted = X.assign(kind=X["kind"].cat.rename_categories(str.upper))
    with pytest.warns(UserWarning, match="'OAK' counts as different from the target's 'oak'"):
        sf.TransLasso().fit(*target, sources=[(shouted, y)])
