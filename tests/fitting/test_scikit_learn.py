"""The estimators behave as scikit-learn's own."""

import pickle

import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone, is_classifier
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import sparsefit as sf
from tests.oracles import simulate

MODELS = [sf.Lasso(), sf.Slope(), sf.LassoClassifier(), sf.SlopeClassifier()]


def data_for(model):
    X, y = simulate(120, 6, "binomial" if is_classifier(model) else "gaussian")
    return pd.DataFrame(X).add_prefix("v"), y


@parametrize_with_checks(
    [*MODELS, sf.Lasso(family="poisson"), sf.Lasso(l1_ratio=0.5), sf.LassoClassifier(l1_ratio=0)],
    expected_failed_checks=lambda _: {"check_supervised_y_2d": "one column is fine, so no warning"},
)
def test_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_pickle_and_clone(model):
    X, y = data_for(model)
    fitted = clone(model).set_params(unpenalized=["v5"], cv=3).fit(X, y)
    assert_array_equal(pickle.loads(pickle.dumps(fitted)).predict(X), fitted.predict(X))
    assert_array_equal(clone(fitted).fit(X, y).coef_, fitted.coef_)


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_pipeline_grid_search_and_scores(model):
    X, y = data_for(model)
    scoring = "roc_auc" if is_classifier(model) else "r2"
    pipeline = make_pipeline(StandardScaler().set_output(transform="pandas"), model)
    key = f"{pipeline.steps[-1][0]}__alpha"
    search = GridSearchCV(pipeline, {key: [10.0, 0.01]}, scoring=scoring, cv=3).fit(X, y)
    assert search.best_params_ == {key: 0.01}
    assert search.best_estimator_[-1].coefficients()["v0"] > 0
    assert cross_val_score(pipeline, X, y, scoring=scoring, cv=2).mean() > 0.7
