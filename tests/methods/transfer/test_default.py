import numpy as np
import pytest
from numpy.testing import assert_allclose

import sparsefit as sf
from sparsefit.studies.transfer import simulate_transfer


def error_ratio(family="gaussian", change=lambda X, y: (X, y), draws=6, **settings):
    """The default's mean error over that of the cross-validated lasso on the target."""
    errors = []
    for seed in range(draws):
        sizes = {"n_features": 100, "n_sources": 6, "n_signals": 10, "n_target": 100}
        problem = simulate_transfer(**sizes | settings, family=family, random_state=seed)
        sources = [change(*source) for source in problem.sources]
        ours = sf.TransLasso(family=family).fit(problem.X, problem.y, sources=sources)
        lasso = sf.Lasso(family=family).fit(problem.X, problem.y)
        errors.append([problem.error(ours.coef_), problem.error(lasso.coef_)])
    return np.divide(*np.sum(errors, axis=0))


@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson"])
def test_close_sources_help_among_unrelated_ones(family):
    settings = {"n_informative": 4, "others": "unrelated", "n_source": 300, "flip_first": False}
    assert error_ratio(family, draws=3, **settings) < 0.5


@pytest.mark.parametrize("others", ["unrelated", "noise", "wrong units"])
def test_useless_sources_do_little_harm(others):
    assert error_ratio(n_informative=0, others=others) < 1.1


@pytest.mark.parametrize("factor", [-1, 1e-3])
def test_a_reversed_or_shrunken_response_does_little_harm(factor):
    assert error_ratio(n_informative=6, change=lambda X, y: (X, factor * y)) < 1.1


@pytest.mark.parametrize("factor", [0, 1e-3, 1e3])
def test_one_source_in_the_wrong_units_is_ranked_last_and_ignored(small, factor):
    problem = small(n_informative=4, n_target=100)
    (X, y), *good = problem.sources
    model = sf.TransLasso().fit(problem.X, problem.y, sources=[(X, factor * y), *good])
    assert model.sources_.loc[0, "rank"] == 4
    assert model.sources_.loc[0, "weight"] < 0.01


def test_a_tiny_source_that_fits_perfectly_does_not_demote_the_others(small):
    problem = small(n_informative=4, flip_first=False, h=0)
    model = sf.TransLasso(cv=2).fit(problem.X, problem.y, sources=problem.sources)
    lucky = problem.X[:2] * 2, problem.X[:2] * 2 @ model.coef_
    joined = sf.TransLasso(cv=2).fit(problem.X, problem.y, sources=[*problem.sources, lucky])
    assert joined.sources_["weight"].iloc[:4].sum() > 0.8 * model.sources_["weight"].sum()


def test_with_no_sources_it_is_the_cross_validated_lasso(small):
    problem = small(n_target=120)
    lasso = sf.Lasso().fit(problem.X, problem.y)
    for sources in (None, [], {}):
        model = sf.TransLasso().fit(problem.X, problem.y, sources=sources)
        assert_allclose(model.coef_, lasso.coef_, atol=0.01)
        assert model.sources_.empty
        least = lasso.cv_results_["mean_error"].min()
        assert_allclose(model.cv_results_["cv_error"], least, rtol=0.01)


def test_held_out_error_is_that_of_a_fit_that_never_saw_the_rows(small):
    problem = small()
    X, y, train, test = problem.X, problem.y, np.arange(40), np.arange(40, 50)
    model = sf.TransLasso(informative=[0], cv=[(train, test)]).fit(X, y, sources=problem.sources)
    blind = sf.TransLasso(informative=[0]).fit(X[train], y[train], sources=problem.sources)
    expected = np.mean((blind.predict(X[test]) - y[test]) ** 2)
    assert model.cv_results_.loc["final", "cv_error"] == pytest.approx(expected)


def test_noiseless_data_are_recovered(small):
    problem = small(n_target=15)
    sources = [(X, X @ problem.coef) for X, _ in problem.sources]
    model = sf.TransLasso().fit(problem.X, problem.X @ problem.coef, sources=sources)
    assert_allclose(model.coef_, problem.coef, atol=1e-4)


def test_dense_coefficients_are_not_overshrunk():
    rng = np.random.default_rng(0)
    coef, X = rng.normal(0, 0.1, 100), rng.normal(size=(3000, 100))
    y = rng.normal(X @ coef)
    model = sf.TransLasso().fit(X[:500], y[:500], sources=[(X[500:], y[500:])])
    least_squares = np.linalg.lstsq(X, y)[0]
    assert np.sum((model.coef_ - coef) ** 2) < 1.5 * np.sum((least_squares - coef) ** 2)


def test_a_target_too_small_to_judge_sources_still_gains_from_them():
    sizes = {"n_target": 25, "n_source": 30, "n_sources": 20, "n_informative": 20}
    assert error_ratio(**sizes, flip_first=False) < 0.5
