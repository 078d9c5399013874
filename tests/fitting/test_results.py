"""Names, paths and the refit."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import sparsefit as sf
from tests.oracles import FAMILIES, MEANS, PATHS, simulate

NAMES = ["$a$", "_b", "<c>", "価格"]


def test_names_reach_the_results_and_select_columns():
    values, y = simulate(50, 4)
    X, weights = pd.DataFrame(values, columns=NAMES), [1.0, 2.0, 3.0, 4.0]
    by_name = dict(zip(NAMES[::-1], weights[::-1]))
    model = sf.Lasso(0.1, penalty_weights=by_name, unpenalized="価格").fit(X, y)
    expected = sf.Lasso(0.1, penalty_weights=[1, 2, 3, 0]).fit(values, y).coef_
    assert model.coefficients().to_dict() == pytest.approx(dict(zip(NAMES, expected)))
    assert list(model.feature_names_in_) == list(model.path_.to_frame().columns) == NAMES


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("penalty", PATHS)
def test_a_path_keeps_the_order_of_its_alphas(penalty, family):
    X, y = simulate(80, 4, family)
    alphas = [0.01, 0.2, 0.0, 0.01, 50.0]
    path = PATHS[penalty](X, y, alphas=alphas, family=family)
    assert_array_equal(path.alphas, alphas)
    separately = [PATHS[penalty](X, y, alphas=[a], family=family).coefs[0] for a in alphas]
    assert_allclose(path.coefs, separately, atol=1e-3)
    assert_allclose(path.predict(X), MEANS[family](X @ path.coefs.T + path.intercepts))


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("family", FAMILIES)
def test_refit_is_maximum_likelihood_on_the_selected_features(family, store):
    X, y = simulate(120, 10, family)
    options = {"family": family, "unpenalized": [9]}
    selected = sf.Lasso(0.08, **options).fit(X, y).coef_ != 0
    model = sf.Lasso(0.08, refit=True, **options).fit(store(X), y)
    glm = sm.GLM(y, sm.add_constant(X[:, selected]), getattr(sm.families, family.title())())
    assert_allclose([model.intercept_, *model.coef_[selected]], glm.fit().params, atol=1e-6)
    assert selected[9] and 1 < selected.sum() < 10 and not model.coef_[~selected].any()


def test_refit_of_an_empty_model_is_the_mean():
    X, y = simulate()
    assert_allclose(sf.Slope(100.0, refit=True).fit(X, y).predict(X), y.mean())


def test_a_new_fit_leaves_nothing_of_the_last():
    model = sf.Lasso().fit(*simulate()).set_params(alpha="noise").fit(*simulate())
    assert hasattr(model, "sigma_") and not hasattr(model, "cv_results_")
