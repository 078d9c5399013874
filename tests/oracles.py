"""Simulated data, and the optimisation problem written again without the library's solver."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, xlogy
from scipy.stats import norm

import sparsefit as sf

FAMILIES = ("gaussian", "binomial", "poisson")
PATHS = {"lasso": sf.lasso_path, "slope": sf.slope_path}
MEANS = {"gaussian": lambda eta: eta, "binomial": expit, "poisson": np.exp}


def simulate(n=60, p=8, family="gaussian", *, seed=0, rho=0.3, density=1.0, signals=3):
    """Equicorrelated columns of unequal scales, of which the first few matter."""
    rng = np.random.default_rng(seed)
    X = np.sqrt(1 - rho) * rng.normal(size=(n, p)) + np.sqrt(rho) * rng.normal(size=(n, 1))
    X *= rng.random((n, p)) < density
    eta = X[:, :signals] @ np.resize([1.0, -0.8, 0.6], min(signals, p))
    if family == "gaussian":
        y = 2 + eta + 0.5 * rng.normal(size=n)
    elif family == "binomial":
        y = (rng.random(n) < expit(1.5 * eta)) * 1.0
        y[:2] = 0, 1
    else:
        y = rng.poisson(np.exp(0.5 + 0.5 * eta)) * 1.0
    return X * rng.uniform(0.5, 3, p), y


def sequence(penalty, p):
    """The default sequence. The lasso is SLOPE with a flat one."""
    return np.ones(p) if penalty == "lasso" else norm.isf(0.05 * np.arange(1, p + 1) / p)


def deviances(family, y, eta):
    if family == "gaussian":
        return (y - eta) ** 2
    if family == "binomial":
        return 2 * np.logaddexp(0, (1 - 2 * y) * eta)
    return 2 * (xlogy(y, y) - y * eta - y + np.exp(eta))


@dataclass
class Reference:
    """One problem, with its primal and dual objectives and a general-purpose solver."""

    X: np.ndarray
    y: np.ndarray
    lam: np.ndarray
    family: str = "gaussian"
    sample_weight: np.ndarray | None = None
    offset: np.ndarray | None = None
    fit_intercept: bool = True
    standardize: bool = True

    def __post_init__(self):
        n, p = self.X.shape
        w = np.ones(n) if self.sample_weight is None else self.sample_weight
        self.w, self.shift = w / w.sum(), np.zeros(n) if self.offset is None else self.offset
        centred = self.X - self.w @ self.X
        sd = np.sqrt(self.w @ centred**2)
        self.scale = np.where(sd > 0, sd, 1.0) if self.standardize else np.ones(p)
        self.Z = (centred if self.fit_intercept else self.X) / self.scale

    def objective(self, alpha, coef, intercept):
        eta = self.X @ coef + intercept + self.shift
        penalty = self.lam @ np.sort(np.abs(coef * self.scale))[::-1]
        return self.w @ deviances(self.family, self.y, eta) / 2 + alpha * penalty

    def dual_norm(self, residual):
        g = np.sort(np.abs((self.w * residual) @ self.Z))[::-1]
        return np.max(g.cumsum() / self.lam.cumsum())

    def lower_bound(self, alpha, coef, intercept):
        """The dual objective at the residual, made feasible."""
        y, mean = self.y, MEANS[self.family](self.X @ coef + intercept + self.shift)
        theta = y - mean
        if self.fit_intercept:
            variance = {"gaussian": mean**0, "binomial": mean * (1 - mean), "poisson": mean}
            theta -= variance[self.family] * (self.w @ theta) / (self.w @ variance[self.family])
        theta *= alpha / max(alpha, self.dual_norm(theta))
        m = y - theta
        if self.family == "gaussian":
            rows = theta * y - theta**2 / 2
        elif self.family == "binomial":
            m = m.clip(0, 1)
            rows = -xlogy(m, m) - xlogy(1 - m, 1 - m)
        else:
            rows = xlogy(y, y) - y - xlogy(m, m) + m
        return self.w @ (rows - theta * self.shift)

    def solve(self, alpha):
        """The coefficients and the intercept, by cvxpy."""
        import cvxpy as cp

        beta, level = cp.Variable(self.Z.shape[1]), cp.Variable()
        eta = self.Z @ beta + level * self.fit_intercept + self.shift
        if self.family == "gaussian":
            loss = cp.sum_squares(cp.multiply(np.sqrt(self.w), self.y - eta)) / 2
        else:
            cumulant = cp.logistic(eta) if self.family == "binomial" else cp.exp(eta)
            loss = self.w @ cumulant - (self.w * self.y) @ eta
        penalty = cp.dotsort(cp.abs(beta), self.lam)
        accuracy = {"tol_gap_abs": 1e-9, "tol_gap_rel": 1e-9}
        cp.Problem(cp.Minimize(loss + alpha * penalty)).solve("CLARABEL", **accuracy)
        coef = beta.value / self.scale
        return coef, (level.value - self.w @ self.X @ coef) if self.fit_intercept else 0.0
