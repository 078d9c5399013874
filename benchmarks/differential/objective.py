"""The problem that a case poses, rebuilt in extended precision from the caller's own data."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.stats import norm

from . import families, firth

EXTENDED = np.longdouble
DEPENDENT = 1e-13


class Rows:
    """The rows of positive weight, with their columns centred and scaled."""

    def __init__(self, case):
        self.case, self.keep = case, case.w > 0
        data = (case.X, case.y, case.w, case.shift)
        self.X, self.y, w, self.offset = (a[self.keep].astype(EXTENDED) for a in data)
        self.n = float(w.sum()) if case.frequency_weights else len(w)
        self.w = w / w.sum()
        centred = self.X - self.X[0]  # so that a constant becomes exactly zero
        centred -= self.w @ centred
        self.sd = np.sqrt(self.w @ centred**2)
        size = np.where(self.sd > 0, self.sd, np.abs(self.X[0]))  # a constant is scaled to 1
        self.scale = np.where((size > 0) & case.standardize, size, 1)
        self.Z = (centred if case.fit_intercept else self.X) / self.scale

    def predictor(self, point):
        return self.X @ point.coef + point.intercept + self.offset

    def decompose(self, columns):
        """The intercept and these columns at unit size, with their singular values and vectors."""
        if self.case.fit_intercept:
            columns = np.c_[np.ones(len(columns)), columns]
        size = np.sqrt(self.w @ columns**2)
        columns = columns[:, size > 0] / size[size > 0]
        weighted = (np.sqrt(self.w)[:, None] * columns).astype(float)
        return columns, *np.linalg.svd(weighted, full_matrices=False)[1:]

    def span(self, columns):
        """An orthonormal basis for the intercept and these columns, less dependent directions."""
        columns, s, Vt = self.decompose(columns)
        return columns @ (Vt[s**2 > DEPENDENT].T / s[s**2 > DEPENDENT])


@dataclass
class Objective:
    """``w @ loss(eta) + alpha * lam @ sorted(abs(b))``, where eta moves by ``Q @ free + Z @ b``.

    The lasso has a flat lam, with its penalty weights folded into the columns of Z.
    """

    family: str
    y: np.ndarray
    w: np.ndarray
    Q: np.ndarray
    Z: np.ndarray
    lam: np.ndarray
    penalised: np.ndarray
    scale: np.ndarray
    separated: bool

    def coordinates(self, coef):
        return coef[self.penalised] * self.scale

    def loss(self, eta):
        return self.w @ families.loss(self.family, self.y, eta)

    def penalty(self, b):
        return self.lam @ np.sort(np.abs(b))[::-1]

    def value(self, alpha, eta, b):
        return self.loss(eta) + alpha * self.penalty(b)

    def residual(self, eta):
        return self.y - families.mean(self.family, eta)

    def curvature(self, eta):
        return self.w * families.variance(self.family, eta)


def build(rows, free_columns, penalty_weights=None):
    """The objective with these free columns, and a penalty where its weight is in (0, inf)."""
    case, Q, y, w = rows.case, rows.span(free_columns), rows.y, rows.w
    weights = np.zeros(len(rows.sd)) if penalty_weights is None else penalty_weights
    penalised = np.flatnonzero((weights > 0) & np.isfinite(weights))
    ranks = np.arange(1, len(penalised) + 1)
    lam = norm.isf(0.05 * ranks / len(ranks)) if case.is_slope else np.ones(len(ranks))
    basis, response, counts, offset = (a.astype(float) for a in (Q, y, w * rows.n, rows.offset))
    separated = firth.separates(case.family, basis, response)
    if separated:
        h = firth.leverages(case.family, basis, response, counts, offset)
        y, w = firth.augmented(case.family, y, w, h / rows.n)
    Z = rows.Z[:, penalised] / weights[penalised]
    scale = rows.scale[penalised] * weights[penalised]
    return Objective(case.family, y, w, Q, Z, lam, penalised, scale, separated)


def with_leverages_at(rows, problem, eta):
    """The same problem, with the pseudo-data that this predictor's own leverages imply."""
    data = (a.astype(float) for a in (problem.Q, rows.y, rows.w, eta))
    _, h = firth.jeffreys(problem.family, *data)
    y, w = firth.augmented(problem.family, rows.y, rows.w, h / rows.n)
    return replace(problem, y=y, w=w)


def clusters(b):
    """A signed indicator column for each non-zero magnitude, largest first."""
    order = np.argsort(-np.abs(b))[: np.count_nonzero(b)]
    sizes = np.abs(b[order])
    label = np.cumsum(np.r_[False, sizes[1:] < sizes[:-1] * (1 - 1e-11)])[: len(order)]
    basis = np.zeros((len(b), label.max(initial=-1) + 1))
    basis[order, label] = np.sign(b[order])
    return basis


def singletons(b):
    return np.diag(np.sign(b).astype(float))[:, b != 0]
