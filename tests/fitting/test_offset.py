"""An offset is part of the model: in the fit, the folds, the predictions and the score."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import config_context
from sklearn.metrics import d2_tweedie_score
from sklearn.model_selection import GridSearchCV

import sparsefit as sf
from tests.oracles import simulate


@pytest.fixture
def claims():
    X, _ = simulate(200, 4)
    offset = 2 + 0.3 * X[:, 1]  # Mistaken for an effect of column 1, if it is ignored.
    return X, np.random.default_rng(0).poisson(np.exp(0.2 * X[:, 0] + offset)), offset


@pytest.mark.parametrize("estimator", [sf.Lasso, sf.Slope])
def test_exposure_is_not_taken_for_an_effect(estimator, claims):
    X, y, offset = claims
    model = estimator(family="poisson").fit(X, y, offset=offset)
    assert_allclose(model.coef_, [0.2, 0, 0, 0], atol=0.05)
    expected = model.predict(X, offset=0) * np.exp(offset)
    assert_allclose(model.predict(X, offset), expected)
    assert model.score(X, y, offset=offset) == pytest.approx(d2_tweedie_score(y, expected, power=1))


def test_a_gaussian_offset_is_subtracted_from_y(claims):
    X, y, offset = claims
    assert_allclose(sf.Lasso().fit(X, y, offset=offset).coef_, sf.Lasso().fit(X, y - offset).coef_)


def test_what_was_fitted_with_an_offset_needs_one_to_predict(claims):
    X, y, offset = claims
    model = sf.Lasso("cv").fit(X, y, offset=offset)
    classifier = sf.SlopeClassifier(0.1).fit(X, y > 8, offset=offset)
    paths = sf.lasso_path(X, y, offset=offset), sf.slope_path(X, y, offset=offset)
    for fitted in (model, model.path_, classifier, *paths):
        with pytest.raises(ValueError, match="fitted with an offset"):
            fitted.predict(X)
    assert model.fit(X, y).predict(X).mean() == pytest.approx(y.mean())


def test_model_selection_can_route_the_offset(claims):
    X, y, offset = claims
    with config_context(enable_metadata_routing=True):
        model = sf.Lasso(family="poisson").set_fit_request(offset=True)
        search = GridSearchCV(model.set_score_request(offset=True), {"alpha": [100.0, 0.1]})
        search.fit(X, y, offset=offset)
    assert search.best_params_ == {"alpha": 0.1} and search.best_score_ > 0.7


def test_rates_with_weights_let_a_named_scorer_see_the_exposure(claims):
    X, y, offset = claims
    model, exposure = sf.Lasso(0.1, family="poisson", standardize=False, tol=1e-10), np.exp(offset)
    expected = model.fit(X, y, offset=offset).coef_
    model.set_params(alpha=0.1 / exposure.mean())
    assert_allclose(model.fit(X, y / exposure, exposure).coef_, expected, atol=1e-6)
    search = GridSearchCV(model, {"alpha": [10.0, 0.01]}, scoring="neg_mean_poisson_deviance")
    assert search.fit(X, y / exposure, sample_weight=exposure).best_params_ == {"alpha": 0.01}


def test_an_exposure_without_its_logarithm_is_refused(claims):
    X, y, offset = claims
    with pytest.raises(ValueError, match=r"np.log\(exposure\)"):
        sf.Lasso(family="poisson").fit(X, y, offset=100 * np.exp(offset))
