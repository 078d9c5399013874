import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.linear_model import Ridge

import sparsefit as sf
from sparsefit.data.rows import read_rows
from sparsefit.methods.transfer import ridge
from sparsefit.methods.transfer.judging import even_out
from sparsefit.methods.transfer.pool import Options
from sparsefit.methods.transfer.study import make_study
from sparsefit.solver.losses import Gaussian
from sparsefit.studies.transfer import pooled_lasso, simulate_transfer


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


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_alike_sources_get_alike_weights(small, family):
    sizes = {"h": 0, "n_sources": 6, "n_informative": 6, "flip_first": False, "family": family}
    ratios = []
    for problem in (small(**sizes, random_state=seed) for seed in range(6)):
        model = sf.TransLasso(family=family).fit(problem.X, problem.y, sources=problem.sources)
        ratios.append(model.sources_["weight"].min() / model.sources_["weight"].max())
    assert np.mean(ratios) > 0.9


def test_evening_out_merges_noise_and_keeps_clusters_apart():
    values = np.random.default_rng(0).normal(np.repeat([0.0, 1.0], 15), 0.1)
    assert_allclose(even_out(values, np.full(30, 0.01)), np.repeat([0.0, 1.0], 15), atol=0.07)


@pytest.mark.parametrize(("n", "size"), [(12, 1.0), (40, 1e-4)], ids=["a dozen", "nearly constant"])
def test_a_target_with_nothing_to_gain_stays_near_its_mean(small, n, size):
    errors = []
    for seed in range(10):
        problem = small(n_target=n, n_informative=4, random_state=seed)
        y = 3 + size * np.random.default_rng(seed + 10).normal(size=n)
        model = sf.TransLasso().fit(problem.X, y, sources=problem.sources)
        excess = model.coef_ @ model.coef_ + (model.intercept_ - 3) ** 2
        errors.append(size**2 + np.array([excess, (y.mean() - 3) ** 2]))
    assert np.divide(*np.sum(errors, axis=0)) < 1.08


@pytest.mark.parametrize("largest", [2000, 50], ids=["factored", "iterated"])
def test_dense_fits_beat_the_pooled_lasso_on_dense_coefficients(monkeypatch, largest):
    monkeypatch.setattr(ridge, "LARGEST", largest)
    rng = np.random.default_rng(0)
    coef, X = rng.normal(0, 0.08, 300), rng.normal(size=(450, 300))
    y = rng.normal(X @ coef)
    target, sources = (X[:50], y[:50]), [(X[50:250], y[50:250]), (X[250:], y[250:])]
    model = sf.TransLasso().fit(*target, sources=sources)
    lasso = pooled_lasso(*target, sources)[0]
    assert np.sum((model.coef_ - coef) ** 2) < 0.95 * np.sum((lasso - coef) ** 2)


def test_a_fit_that_leans_on_a_column_which_hardly_varies_in_the_target_is_distrusted():
    errors = []
    for rng in map(np.random.default_rng, range(20)):
        X = rng.normal(size=(500, 4))
        y = X[:, 0] + 2 * rng.normal(size=500)
        X[:12, 1:] *= [0.01, 0.01, 1]
        coef = sf.TransLasso().fit(X[:12], y[:12], sources=[(X[12:], y[12:])]).coef_
        errors.append(np.abs(coef[1:3]).max())
    assert max(errors) < 3  # The target-only lasso reaches 100.


@pytest.mark.parametrize("shape", [(40, 8), (20, 50)])
@pytest.mark.parametrize("largest", [2000, 5])
@pytest.mark.parametrize("hold", [np.asarray, sparse.csr_array])
def test_a_ridge_of_one_spread_is_scikit_learns(monkeypatch, shape, largest, hold):
    monkeypatch.setattr(ridge, "LARGEST", largest)
    monkeypatch.setattr(ridge, "SPREADS", np.array([2.0]))
    rng, zero = np.random.default_rng(0), np.zeros(shape[1])
    X, y = rng.normal(1, 1, shape), rng.normal(size=shape[0])
    pool = make_study(read_rows(hold(X), y), Options(Gaussian, True, True, zero > 0, 1e-10))
    oracle = Ridge(shape[1] / 2).fit(X / X.std(axis=0), y).coef_ / X.std(axis=0)
    assert_allclose(ridge.ridge(pool, pool.scale, zero, zero, or_else=2.0), oracle, atol=1e-7)


def test_clearly_sparse_data_get_a_sparse_fit():
    problem = simulate_transfer(n_informative=8, n_sources=8, n_features=200)
    model = sf.TransLasso().fit(problem.X, problem.y, sources=problem.sources)
    assert 16 <= np.count_nonzero(model.coef_) < 70
