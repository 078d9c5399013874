import cvxpy as cp
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax

from sparsefit.methods.transfer.aggregation import q_aggregate


@pytest.mark.parametrize("tau", [1e-3, 0.05, 2.0])
@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson"])
def test_agrees_with_cvxpy(family, tau):
    rng = np.random.default_rng(0)
    eta, weights = rng.normal(size=40), rng.integers(1, 4, 40).astype(float)
    F = eta[:, None] + 0.5 * rng.normal(size=(40, 6))
    y, cumulant = {
        "gaussian": (rng.normal(eta), lambda f: cp.square(f) / 2),
        "binomial": (1.0 * (eta > rng.logistic(size=40)), cp.logistic),
        "poisson": (1.0 * rng.poisson(np.exp(eta)), cp.exp),
    }[family]

    def half_q(f):
        return weights @ (cumulant(f) - cp.multiply(y, f)) / weights.sum()

    theta = cp.Variable(6, nonneg=True)
    prior = np.arange(1, 7) / 21
    halves = np.array([half_q(f).value for f in F.T])
    objective = half_q(F @ theta) + halves @ theta + tau * cp.sum(cp.rel_entr(theta, prior))
    cp.Problem(cp.Minimize(objective), [cp.sum(theta) == 1]).solve(cp.CLARABEL)
    found = q_aggregate(F, y, tau, family, weights, prior)
    assert_allclose(found, theta.value, atol=5e-4)


def test_the_duality_gap_closes_on_awkward_candidates():
    for seed in range(200):
        check_gap(np.random.default_rng(seed))


def check_gap(rng):
    n, M = rng.integers(2, 60), rng.integers(2, 30)
    y = rng.normal(size=n)
    F = (rng.normal(size=(n, M)) * rng.lognormal(0, 2, M))[:, rng.integers(M, size=M)]
    C = (F - y[:, None]).T @ (F - y[:, None]) / n
    tau = C.diagonal().min() * 10 ** rng.uniform(-5, 1)
    theta = q_aggregate(F, y, tau)
    gradient = C @ theta + C.diagonal() / 2
    optimal = softmax(-gradient / tau)
    values = [t @ gradient + tau * t @ np.log(t + 1e-300) for t in (theta, optimal)]
    assert theta.sum() == pytest.approx(1)
    assert values[0] - values[1] <= 1e-8 * (C.diagonal().min() + tau)


def test_a_perfect_candidate_takes_all_the_weight():
    y = np.arange(5.0)
    assert q_aggregate(np.column_stack([y + 1, y, 1e9 * y]), y).tolist() == [0, 1, 0]
