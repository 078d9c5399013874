"""SLOPE's clusters, as a result and as the pattern of a refit."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import sparsefit as sf


@pytest.fixture
def twins():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(120, 6)), columns=list("abcdef"))
    X["d"] = -100 * (X["a"] + 0.02 * X["d"])
    return X, 4 * X["a"] + X["b"] + 0.3 * rng.normal(size=120)


def test_clusters_tie_standardised_magnitudes_and_carry_names(twins):
    X, y = twins
    model = sf.Slope(0.1).fit(X, y)
    assert [cluster.tolist() for cluster in model.clusters_] == [["a", "d"], ["b"]]
    standardised = model.coefficients() * X.std()
    assert standardised["a"] == pytest.approx(-standardised["d"], rel=1e-12)
    assert [c.tolist() for c in sf.Slope(0.1).fit(X.to_numpy(), y).clusters_] == [[0, 3], [1]]


def test_unpenalized_and_unselected_features_are_in_no_cluster(twins):
    assert [c.tolist() for c in sf.Slope(0.1, unpenalized="b").fit(*twins).clusters_] == [
        ["a", "d"]
    ]
    assert sf.Slope(100.0).fit(*twins).clusters_ == []


def test_refit_is_least_squares_on_the_pattern(twins):
    X, y = twins
    Z = (X - X.mean()) / X.std()
    pair, single = np.linalg.lstsq(np.column_stack((Z["a"] - Z["d"], Z["b"])), y)[0]
    model = sf.Slope(0.1, refit=True).fit(X, y)
    assert_allclose(model.coefficients() * X.std(), [pair, single, 0, -pair, 0, 0])
    assert model.predict(X).mean() == pytest.approx(y.mean())
