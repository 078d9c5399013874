"""Two classes, however they are labelled."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import expit

import sparsefit as sf
from tests.oracles import simulate

pytestmark = pytest.mark.parametrize("classifier", [sf.LassoClassifier, sf.SlopeClassifier])


def test_labels_do_not_change_the_answer(classifier):
    X, y = simulate(80, 5, "binomial")
    expected = classifier(cv=3).fit(X, y).predict_proba(X)[:, 1]
    for no, yes in ((1, 2), (-1, 1), (False, True), ("control", "case")):
        labels = np.where(y, yes, no)
        model = classifier(cv=3).fit(X, pd.Series(labels, dtype="category"))
        assert model.classes_.tolist() == sorted([no, yes])
        assert_allclose(model.predict_proba(X)[:, int(yes > no)], expected, atol=1e-9)
        assert_array_equal(model.predict(X), np.where(expected > 0.5, yes, no))
        assert_allclose(expit(model.decision_function(X)), model.predict_proba(X)[:, 1])


@pytest.mark.parametrize(
    "y, cause",
    [(["a", "b", "c"], "no split"), ([1, 1, 1], "one class"), (["a", "b", None], "NaN")],
)
def test_classes_that_cannot_be_learnt(classifier, y, cause):
    with pytest.raises(ValueError, match=cause):
        classifier().fit(np.eye(3), y)


@pytest.mark.parametrize("alpha", ["cv", "bic", 1e-8, 0])
def test_separable_data_give_finite_coefficients(classifier, alpha):
    X, _ = simulate(40, 3)
    X[:, 0] += np.sign(X[:, 0])
    model = classifier(alpha, cv=3).fit(X, X[:, 0] > 0)
    assert np.abs(model.coef_).max() < 1e3 and model.score(X, X[:, 0] > 0) == 1


@pytest.mark.parametrize("cases", [1, 2])
def test_a_rare_class(classifier, cases):
    X, y = simulate(30, 4)[0], np.arange(30) < cases
    chances = classifier().fit(X, y).predict_proba(X)[:, 1]
    assert chances.mean() == pytest.approx(cases / 30, rel=1e-2)


def test_sparse_equals_dense(classifier):
    X, y = simulate(200, 20, "binomial", density=0.5)
    dense, thin = (classifier(cv=3).fit(rows, y) for rows in (X, sparse.csr_matrix(X)))
    assert dense.coef_.any()
    assert_allclose(thin.coef_, dense.coef_, atol=1e-3)


def test_tables_and_plots_name_the_class(classifier):
    X, y = simulate(80, 5, "binomial")
    model = classifier(0.05).fit(X, np.where(y, "case", "control"))
    assert model.coefficients().index.name == "log odds of control"
    assert model.path_.to_frame().columns.name == "log odds of control"
    assert "log odds of control" in model.plot_path().get_ylabel()
