import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import sparsefit as sf

rng = np.random.default_rng(0)
X = pd.DataFrame(rng.normal(size=(30, 4)), columns=list("abcd"))
y = X["a"] + rng.normal(size=30)
IMPOSSIBLE = sf.Moments(9.0, np.zeros(4), 0.0, np.eye(4), np.full(4, 2.0), 1.0)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ((X.drop(columns="c"), y), "Missing: 'c'"),
        ((X.assign(e=1.0), y), "Extra: 'e'"),
        (sf.Moments.from_data(X.rename(columns={"c": "C"}), y), "Missing: 'c'. Extra: 'C'"),
        ((X.to_numpy()[:, :3], y), "3 columns, not 4"),
        ((X.assign(b=np.nan), y), "'b'.*NaN.*30 rows"),
        ((X.assign(b="1,5"), y), "'b'.*text"),
        ((X, y[::-1]), "index of y"),
        ((X, y[:5]), "length 5"),
        ((X, y, {"sample_weight": -np.ones(30)}), "negative"),
        ((X, y, {"weights": 1}), "sample_weight"),
        (X, "must be"),
        ((X * 100, y), "transformer="),
        (IMPOSSIBLE, "No data have these moments"),
    ],
)
def test_a_bad_source_is_named_with_the_cause(source, message):
    with pytest.raises(ValueError, match=f"Source 'north'.*{message}"):
        sf.TransLasso().fit(X, y, sources={"south": (X, y), "north": source})


def test_a_lone_source_must_be_in_a_list():
    with pytest.raises(ValueError, match=r"sources=\[\(X, y\)\]"):
        sf.TransLasso().fit(X, y, sources=(X, y))
    with pytest.raises(ValueError, match="list or a dict"):
        sf.TransLasso().fit(X, y, sources=sf.Moments.from_data(X, y))


def test_sources_that_disagree_cannot_be_matched_to_an_unnamed_target():
    with pytest.raises(ValueError, match="Source 1.*as a DataFrame"):
        sf.TransLasso().fit(X.to_numpy(), y, sources=[(X, y), (X[list("dcba")], y)])


def test_one_column_on_another_scale_is_not_an_error():
    model = sf.TransLasso().fit(X, y, sources=[(X.assign(d=X["d"] * 100), y)])
    assert model.coefficients().abs().idxmax() == "a"


def test_a_pipeline_that_scales_only_the_target_is_caught():
    pipeline = make_pipeline(StandardScaler(), sf.TransLasso())
    with pytest.raises(ValueError, match="transformer="):
        pipeline.fit(3 * X, y, translasso__sources=[(3 * X, y)])


def test_one_fitted_transformer_reaches_every_study_and_predict():
    target = X.assign(kind=np.resize(["x", "y"], 30))
    source = (X + 1).assign(kind=np.resize(["y", "z", "x"], 30), b=X["b"].mask(X["b"] > 1))
    numbers = make_pipeline(SimpleImputer(), StandardScaler())
    encode = make_column_transformer((OneHotEncoder(), ["kind"]), remainder=numbers)
    model = sf.TransLasso(transformer=encode).fit(target, y, sources=[(source.iloc[:, ::-1], y)])
    assert not hasattr(encode, "transformers_")

    encode.fit(pd.concat([target, source]))
    by_hand = sf.TransLasso().fit(
        encode.transform(target), y, sources=[(encode.transform(source), y)]
    )
    assert_allclose(model.predict(source), by_hand.predict(encode.transform(source)))
    assert "onehotencoder__kind_z" in model.coefficients()
    assert list(model.feature_names_in_) == list(target)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (sf.Moments.from_data(X, y), "needs rows"),
        ((X.drop(columns="c"), y), "Missing: 'c'"),
        ((X, y[::-1]), "index of y"),
    ],
)
def test_a_transformer_does_not_hide_a_bad_source(source, message):
    with pytest.raises(ValueError, match=f"Source 0.*{message}"):
        sf.TransLasso(transformer=StandardScaler()).fit(X, y, sources=[source])


def test_other_families_need_matching_rows():
    with pytest.raises(ValueError, match="Source 0.*label 'Yes'"):
        sf.TransLassoClassifier().fit(X, np.where(y > 0, "yes", "no"), sources=[(X, ["Yes"] * 30)])
    with pytest.raises(ValueError, match="Source 0.*Gaussian"):
        sf.TransLassoClassifier().fit(X, y > 0, sources=[sf.Moments.from_data(X, y > 0)])
    with pytest.raises(ValueError, match="Source 0.*offset"):
        sf.TransLasso(family="poisson").fit(X, y**2, offset=y, sources=[(X, y**2)])


@pytest.mark.parametrize("spoilt", [0, 1])
def test_one_row_of_codes_for_missing_is_not_a_change_of_units(spoilt):
    rng = np.random.default_rng(0)
    tables = [rng.normal(size=(n, 8)) for n in (80, 300, 300)]
    studies = [(X, 2 * X[:, 0] + rng.normal(size=len(X))) for X in tables]
    tables[spoilt][0, 2:] = -999
    assert sf.TransLasso().fit(*studies[0], sources=studies[1:]).coef_[0] > 1.5


def test_a_group_on_another_scale_in_most_columns_only_warns():
    wide = pd.DataFrame(np.random.default_rng(1).normal(size=(30, 10)))
    with pytest.warns(UserWarning, match="Source 0: In 7 of 10 columns"):
        sf.TransLasso().fit(wide, y, sources=[(wide * np.repeat([20, 1], [7, 3]), y)])
