"""Where the likelihood has no maximum, the fit is Firth's."""

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import optimize, sparse
from scipy.special import logit

import sparsefit as sf
from tests.oracles import MEANS, deviances, simulate

pytestmark = pytest.mark.filterwarnings("error")


def firth_by_search(X, y, family):
    A = sm.add_constant(X)

    def objective(b):
        mean = MEANS[family](A @ b)
        variance = mean * (1 - mean) if family == "binomial" else mean
        return deviances(family, y, A @ b).sum() - np.linalg.slogdet(A.T * variance @ A)[1]

    return optimize.minimize(objective, np.zeros(A.shape[1]), method="BFGS", jac="3-point").x


def test_an_empty_cell_gains_half_an_observation():
    exposed = np.arange(30) < 8
    y = exposed | (np.arange(30) % 2 == 0)
    model = sf.LassoClassifier(0).fit(exposed[:, None], y)
    assert_allclose(model.decision_function([[0], [1]]), logit([11.5 / 23, 8.5 / 9]), atol=1e-6)
    counts = sf.Lasso(0, family="poisson").fit(exposed[:, None], 3.0 * ~exposed)
    assert_allclose(counts.predict([[0], [1]]), [66.5 / 22, 0.5 / 8], rtol=1e-6)


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("family", ["binomial", "poisson"])
def test_a_refit_maximises_the_penalised_likelihood(family, store):
    X, y = simulate(50, 2, family)
    if family == "binomial":
        y = 1.0 * (X[:, 0] > X[:, 1])
    else:
        X[:, 1] = (y == 0) & (np.arange(50) < 30)
    model = sf.Lasso(1e-3, family=family, refit=True).fit(store(X), y, np.full(50, 1e4))
    assert_allclose([model.intercept_, *model.coef_], firth_by_search(X, y, family), atol=1e-4)


@pytest.mark.parametrize("estimator", [sf.LassoClassifier, sf.SlopeClassifier])
def test_a_path_beside_a_separating_column_starts_from_firths_fit(estimator):
    X, y = simulate(200, 6, "binomial")
    X[:, 5] = y * (np.arange(200) < 15)
    model = estimator(unpenalized=[5]).fit(X, y)
    start = model.path_.intercepts[0], model.path_.coefs[0, 5]
    assert_allclose(start, firth_by_search(X[:, 5:], y, "binomial"), atol=1e-4)
    assert model.coef_[0] > 0 and 0 < model.coef_[5] < 10


def test_a_far_row_on_its_own_side_is_not_separation():
    X, y = simulate(100, 2, "binomial")
    X[1, 0] = 300
    with np.errstate(over="ignore"):
        expected = sm.GLM(y, sm.add_constant(X), sm.families.Binomial()).fit().params
    model = sf.LassoClassifier(0).fit(X, y)
    assert_allclose([model.intercept_, *model.coef_], expected, atol=1e-6)


@pytest.mark.parametrize("wild", [-1e4, 1e4])
def test_an_offset_with_a_wild_value(wild):
    (X, y), offset = simulate(60, 2, "binomial"), np.r_[wild, np.zeros(59)]
    model = sf.LassoClassifier(0.02).fit(X, y, offset=offset)
    assert model.predict_proba(X, offset)[:, 1].mean() == pytest.approx(y.mean(), abs=1e-4)
