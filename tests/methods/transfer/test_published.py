import cvxpy as cp
import numpy as np
import pytest
from numpy.testing import assert_allclose

import sparsefit as sf
from sparsefit.methods.transfer import published


def cvxpy_lasso(studies, alpha, scale, family, base=0.0):
    """The lasso with an intercept for each study."""
    cumulant = {"gaussian": lambda f: cp.square(f) / 2, "binomial": cp.logistic, "poisson": cp.exp}
    b, loss = cp.Variable(len(scale)), 0
    for X, y in studies:
        eta = X @ (b + base) + cp.Variable()
        loss += cp.sum(cumulant[family](eta) - cp.multiply(y, eta))
    n = sum(len(y) for _, y in studies)
    cp.Problem(cp.Minimize(loss / n + alpha * scale @ cp.abs(b))).solve(
        cp.CLARABEL, max_step_fraction=0.9
    )
    return b.value


def within_sd(studies):
    return np.vstack([X - X.mean(axis=0) for X, _ in studies]).std(axis=0)


@pytest.mark.parametrize("standardize", [True, False])
@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson"])
def test_the_oracle_solves_its_two_problems(small, family, standardize):
    problem = small(family=family, n_target=200, n_features=16, n_signals=5)
    units = np.linspace(1, 3, 16)
    studies = [(X * units, y) for X, y in [(problem.X, problem.y), *problem.sources]]
    model = sf.TransLasso(informative=[0, 3], family=family, standardize=standardize, tol=1e-10)
    model.fit(*studies[0], sources=studies[1:])

    pool = [studies[0], studies[1], studies[4]]
    scale = within_sd(pool) if standardize else np.ones(16)
    omega = cvxpy_lasso(pool, model.alphas_[0], scale, family)
    scale = np.maximum(scale, within_sd(pool[:1])) if standardize else scale
    delta = cvxpy_lasso(pool[:1], model.alphas_[1], scale, family, omega)
    assert np.abs(delta).max() > 1e-3
    assert_allclose(model.coef_, omega + delta, atol=2e-4)
    assert np.mean(model.predict(studies[0][0])) == pytest.approx(problem.y.mean())


def test_each_penalty_follows_its_own_sample_size(small):
    problem = small(h=0, flip_first=False, n_target=400, n_source=3000)
    model = sf.TransLasso(informative=[0, 1]).fit(problem.X, problem.y, sources=problem.sources)
    expected = np.sqrt(2 * np.log(30) / np.array([6400, 400]))
    assert_allclose(model.alphas_, expected * [published.POOLED, published.CORRECTION], rtol=0.2)


def test_l0_solves_its_problems_and_removes_large_sparse_contrasts(small):
    problem = small(h=0, flip_first=False, n_target=300, n_source=600)
    target, (X, y) = (problem.X, problem.y), problem.sources[0]
    source = X, y + 3 * X[:, 20]
    model = sf.TransLasso(informative=[0], contrast="l0").fit(*target, sources=[source])

    scale = within_sd([target, source])
    Z = [(X - X.mean(axis=0)) / scale for X, _ in (target, source)]
    difference = Z[0].T @ target[1] / 300 - Z[1].T @ source[1] / 600
    noise = np.sqrt(target[1].var() / 300 + source[1].var() / 600)
    alpha, d = published.CONTRAST * np.sqrt(2 * np.log(30)) * noise, cp.Variable(30)
    objective = cp.sum_squares(np.vstack(Z) @ d) / 1800 - difference @ d + alpha * cp.norm1(d)
    cp.Problem(cp.Minimize(objective)).solve(cp.CLARABEL)
    adjusted = X, source[1] + Z[1] @ d.value
    assert d.value[20] < -2
    expected = cvxpy_lasso([target, adjusted], model.alphas_[0], scale, "gaussian")
    assert_allclose(model.coef_, expected, atol=1e-4)


def test_the_paper_ranks_by_the_sparsity_index_and_blends_nested_oracles(small):
    problem = small(n_target=64)
    X, y, sources = problem.X, problem.y, problem.sources
    train, test = np.arange(32), np.arange(32, 64)
    model = sf.TransLasso("paper", cv=[(train, test)]).fit(X, y, sources=sources)

    studies = [(X[train], y[train]), *sources]
    xy = np.array([X.T @ (y - y.mean()) / len(y) for X, y in studies]) / within_sd(studies)
    index = np.sort((xy[1:] - xy[0]) ** 2)[:, -int(32**0.75) :].sum(axis=1)
    assert_allclose(model.sources_["score"], index)
    nested = [
        sf.TransLasso(informative=np.argsort(index)[:size]).fit(*studies[0], sources=sources)
        for size in range(5)
    ]
    table = model.cv_results_.loc[[f"best {size}" for size in range(5)]]
    assert_allclose(
        table["cv_error"], [np.mean((m.predict(X[test]) - y[test]) ** 2) for m in nested]
    )
    assert_allclose(model.coef_, table["weight"] @ np.array([m.coef_ for m in nested]), atol=1e-9)


def test_cross_fitting_averages_the_two_halves(small):
    problem = small()
    first, second = np.arange(25), np.arange(25, 50)
    coefs = [
        sf.TransLasso("paper", cv=cv).fit(problem.X, problem.y, sources=problem.sources).coef_
        for cv in ([(first, second)], [(second, first)], [(first, second), (second, first)])
    ]
    assert_allclose(coefs[2], (coefs[0] + coefs[1]) / 2, atol=1e-12)
