"""A new penalty, or a new loss, is one class and one line. Both are added here, from outside."""

from typing import NamedTuple

import cvxpy as cp
import numpy as np
import pytest
from numpy.testing import assert_allclose

import sparsefit as sf
from sparsefit.fitting.estimator import PenalizedRegressor
from sparsefit.solver.kernels.compiler import kernel
from sparsefit.solver.kernels.operations import implement
from sparsefit.solver.kernels.proximal import proximal_gradient_step
from sparsefit.solver.losses import LOSSES, Loss
from sparsefit.solver.penalties import Penalty
from tests.oracles import simulate


class Length(NamedTuple):
    """The Euclidean norm, which keeps all the columns or none."""

    unused: float = 0.0


@kernel
def length(J, beta):
    return np.sqrt(np.sum(beta**2))


@kernel
def shorten(J, v, scale):
    return v * max(1 - scale / max(length(J, v), 1e-300), 0.0)


implement(
    Length, norm=length, dual_norm=length, prox=shorten, first_order_step=proximal_gradient_step
)


class Euclidean(Penalty):
    def on(self, columns):
        return Length()


class Shrinker(PenalizedRegressor):
    def _penalty(self, design):
        return Euclidean(np.ones(len(design.xy)))


class LogCosh(Loss):
    """A smooth loss that is linear in the tails."""

    name = "logcosh"
    mean = link = staticmethod(lambda value: value)

    @staticmethod
    def by_row(y, eta):
        return np.logaddexp(y - eta, eta - y) - np.log(2), np.tanh(y - eta), np.cosh(y - eta) ** -2

    @staticmethod
    def divergence(y, eta, theta):
        if np.abs(theta).max() >= 1:
            return np.full_like(eta, np.inf)
        conjugate = ((1 + theta) * np.log1p(theta) + (1 - theta) * np.log1p(-theta)) / 2
        return LogCosh.by_row(y, eta)[0] + conjugate - theta * (y - eta)


@pytest.mark.parametrize("p", [6, 150])
def test_a_new_penalty(p):
    X, y = simulate(60, p)
    b, c = cp.Variable(p), cp.Variable()
    objective = cp.sum_squares(y - X @ b - c) / 120 + 0.3 * cp.norm2(cp.multiply(X.std(axis=0), b))
    cp.Problem(cp.Minimize(objective)).solve("CLARABEL")
    assert_allclose(Shrinker(0.3, tol=1e-10).fit(X, y).coef_, b.value, atol=1e-4)


def test_a_new_loss(monkeypatch):
    monkeypatch.setitem(LOSSES, LogCosh.name, LogCosh)
    X, y = simulate()
    b, c = cp.Variable(8), cp.Variable()
    residual = y - X @ b - c
    loss = cp.sum(cp.logistic(2 * residual) - residual) / 60
    cp.Problem(cp.Minimize(loss + 0.05 * X.std(axis=0) @ cp.abs(b))).solve("CLARABEL")
    assert_allclose(sf.Lasso(0.05, family="logcosh", tol=1e-10).fit(X, y).coef_, b.value, atol=1e-4)
    assert sf.Slope(family="logcosh").fit(X, y).score(X, y) > 0.7
