"""Binomial proportions with their numbers of trials."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy.special import expit

import sparsefit as sf
from tests.oracles import simulate


@pytest.fixture
def data():
    (X, signal), rng = simulate(40), np.random.default_rng(0)
    trials = rng.integers(1, 30, 40)
    successes = rng.binomial(trials, expit(signal - 2))
    return X, np.c_[successes, trials - successes]


@pytest.mark.parametrize("alpha", [0.01, "bic"])
@pytest.mark.parametrize("estimator", [sf.Lasso, sf.Slope])
def test_counts_are_the_trials_one_by_one(estimator, alpha, data):
    X, counts = data
    trials, model = counts.sum(axis=1), estimator(alpha, family="binomial", tol=1e-10)
    expected = model.fit(X.repeat(trials, axis=0), np.tile([1, 0], 40).repeat(counts.ravel())).coef_
    assert_allclose(model.fit(X, counts).coef_, expected, atol=1e-4)
    assert_allclose(model.fit(X, counts, np.full(40, 0.01)).coef_, expected, atol=1e-4)
    model.set_params(frequency_weights=alpha == "bic")
    assert_allclose(model.fit(X, counts[:, 0] / trials, trials).coef_, expected, atol=1e-4)


def test_no_penalty_is_maximum_likelihood(data):
    X, counts = data
    expected = sm.GLM(counts, sm.add_constant(X), sm.families.Binomial()).fit().params
    assert_allclose(sf.Lasso(0, family="binomial").fit(X, counts).coef_, expected[1:], atol=1e-7)


def test_folds_keep_a_rows_trials_together(data):
    X, counts = data
    trials = counts.sum(axis=1)
    counted = sf.Lasso(family="binomial", cv=40, alphas=[0.05]).fit(X, counts)
    weighted = sf.Lasso(**counted.get_params()).fit(X, counts[:, 0] / trials, trials)
    assert_allclose(counted.cv_results_["mean_error"], weighted.cv_results_["mean_error"])
    assert counted.score(X, counts) == pytest.approx(
        weighted.score(X, counts[:, 0] / trials, trials)
    )


def test_errors(data):
    X, counts = data
    with pytest.raises(ValueError, match="none may be negative"):
        sf.Lasso(family="binomial").fit(X, counts - 1)
    with pytest.raises(ValueError, match="looks like the number of trials"):
        sf.Lasso(family="binomial").fit(X, pd.DataFrame(counts.cumsum(axis=1), columns=["k", "n"]))
    with pytest.raises(ValueError, match="Two columns are for Lasso and Slope"):
        sf.LassoClassifier().fit(X, counts)
    with pytest.raises(ValueError, match="Proportions lie from 0 to 1"):
        sf.Lasso(family="binomial").fit(X, counts[:, 0] / 3)
