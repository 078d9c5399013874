"""Unpenalised columns, and the intercepts of many studies."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.model_selection import KFold

import sparsefit as sf
from sparsefit.methods.transfer import pool

pytestmark = pytest.mark.filterwarnings("error")

FAMILIES = {
    "gaussian": sm.families.Gaussian(),
    "binomial": sm.families.Binomial(),
    "poisson": sm.families.Poisson(),
}


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("method", ["auto", "paper"])
def test_unpenalised_columns_get_the_targets_own_likelihood_fit(small, family, method):
    problem = small(family=family, n_target=120, n_sources=5)
    X, y = problem.X, problem.y
    model = sf.TransLasso(method, family=family, unpenalized=[0, 20])
    model.fit(X, y, sources=problem.sources)
    rest = np.delete(X, [0, 20], axis=1) @ np.delete(model.coef_, [0, 20])
    oracle = sm.GLM(y, sm.add_constant(X[:, [0, 20]]), FAMILIES[family], offset=rest).fit()
    assert_allclose([model.intercept_, *model.coef_[[0, 20]]], oracle.params, atol=1e-6)
    assert rest.any()


def test_no_studys_unpenalised_effect_reaches_the_other_coefficients(small, variant):
    problem = small()
    studies = [(problem.X, problem.y), *problem.sources]

    def fit(studies):
        model = sf.TransLasso(**variant, unpenalized=[3], cv=KFold(3))
        return model.fit(*studies[0], sources=dict(zip("abcd", studies[1:]))).coef_

    moved = fit([(X, y + 10 * (2 - k) * X[:, 3]) for k, (X, y) in enumerate(studies)])
    assert_allclose(moved - 20 * np.eye(30)[3], fit(studies), atol=1e-7)


@pytest.mark.parametrize("hold", [sparse.csr_array, sf.Moments.from_data])
def test_storage_does_not_matter_with_unpenalised_columns(small, hold):
    problem, model = small(), sf.TransLasso(unpenalized=[0, 9])
    expected = model.fit(problem.X, problem.y, sources=problem.sources).coef_
    held = [(hold(X), y) if hold is sparse.csr_array else hold(X, y) for X, y in problem.sources]
    assert_allclose(model.fit(problem.X, problem.y, sources=held).coef_, expected, atol=1e-7)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("unpenalized", [None, [1, 2], range(7)])
def test_profiling_the_terms_out_equals_fitting_them(small, monkeypatch, family, unpenalized):
    problem = small(family=family, n_sources=6, n_informative=5, n_target=80)
    sources = [(sparse.csr_array(X * (X > -1)), y) for X, y in problem.sources]
    sources.append((problem.X[:9], np.zeros(9)))
    model, found = sf.TransLasso(family=family, unpenalized=unpenalized, tol=1e-10), []
    for most in (0, np.inf):
        monkeypatch.setattr(pool, "FEW_TERMS_IF_SPARSE", most)
        found.append(model.fit(problem.X, problem.y, sources=sources).coef_)
    assert_allclose(*found, atol=1e-6)


def test_an_unpenalised_column_may_separate_the_classes(small):
    problem = small(family="binomial", n_sources=8, n_informative=8)
    studies = [
        (np.c_[X, y * (X[:, 9] > 0.8)], y) for X, y in [(problem.X, problem.y), *problem.sources]
    ]
    model = sf.TransLassoClassifier(unpenalized=[30]).fit(*studies[0], sources=studies[1:])
    assert 0 < model.coef_[30] < 8


def panel(rng, n, firms):
    firm = rng.integers(firms, size=n)
    X = pd.DataFrame(rng.normal(size=(n, 5)) + np.sin(firm)[:, None], columns=list("abcde"))
    y = X["a"] - X["b"] + 5 * np.sin(firm) + rng.normal(size=n)
    return X.assign(firm=pd.Categorical(firm)), y


def test_fixed_effects_equal_their_dummies_and_the_within_estimator():
    rng = np.random.default_rng(0)
    studies = [panel(rng, n, 6) for n in (90, 200, 200)]
    model = sf.TransLasso(unpenalized=["firm"]).fit(*studies[0], sources=studies[1:])
    (X, y), *sources = [(pd.get_dummies(X, dtype=float), y) for X, y in studies]
    by_hand = sf.TransLasso(unpenalized=X.columns[5:]).fit(X, y, sources=sources)
    assert_allclose(model.predict(studies[0][0]), by_hand.predict(X), atol=1e-6)
    table = model.summary(cov_type="classical").loc[list("abcde")]
    assert_allclose(table["std_err"], sm.OLS(y, X).fit().bse[:5])


def test_a_source_may_have_thousands_of_fixed_effects():
    rng = np.random.default_rng(0)
    model = sf.TransLasso(unpenalized=["firm"])
    model.fit(*panel(rng, 80, 30), sources=[panel(rng, 12_000, 3000)])
    assert_allclose(model.coef_[:5], [1, -1, 0, 0, 0], atol=0.1)


def test_a_source_may_lack_the_column_of_fixed_effects():
    rng = np.random.default_rng(0)
    target, (X, y) = panel(rng, 60, 5), panel(rng, 2000, 1)
    model = sf.TransLasso(unpenalized=["firm"], missing_columns="impute")
    expected = model.fit(*target, sources=[(X, y)]).coef_
    assert_allclose(model.fit(*target, sources=[(X.drop(columns="firm"), y)]).coef_, expected)
