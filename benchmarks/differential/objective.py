"""The problem that a case poses, rebuilt in extended precision from the caller's own data."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.stats import norm

from . import families, firth
from .case import CHOICES
from .choices import Choices

EXTENDED = np.longdouble
DEPENDENT = 1e-13


class Rows:
    """The rows of positive weight, with their columns centred and scaled.

    With a predictor for each class, the rows and the columns are repeated down a diagonal.
    """

    def __init__(self, case):
        self.case, self.keep = case, case.w > 0
        data = (case.X, case.y, case.w, case.shift.T)
        self.X, self.y, w, self.offset = (a[self.keep].astype(EXTENDED) for a in data)
        self.n = float(w.sum()) if case.frequency_weights else len(w)
        self.w = w / w.sum()
        centred = self.X - self.X[0]  # so that a constant becomes exactly zero
        centred -= self.w @ centred
        self.sd = np.sqrt(self.w @ centred**2)
        size = np.where(self.sd > 0, self.sd, np.abs(self.X[0]))  # a constant is scaled to 1
        self.scale = np.where((size > 0) & case.standardize, size, 1)
        self.Z = (centred if case.fit_intercept else self.X) / self.scale
        self.choices = Choices.of(case.family, self.y, self.w) if case.family in CHOICES else None
        self.X, self.Z, self.ones = (
            np.kron(np.eye(case.width), A) for A in (self.X, self.Z, np.ones((len(w), 1)))
        )
        self.w, self.sd, self.scale = (
            np.tile(v, case.width) for v in (self.w, self.sd, self.scale)
        )
        self.offset = self.offset.T.ravel()

    def level(self, point):
        return self.ones @ np.atleast_1d(point.intercept)

    def predictor(self, point):
        return self.X @ point.coef + self.level(point) + self.offset

    def decompose(self, columns):
        """The intercept and these columns at unit size, with their singular values and vectors."""
        if self.case.fit_intercept:
            columns = np.c_[self.ones, columns]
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
    The elastic net adds ``alpha * ridge * b @ b / 2``.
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
    ridge: float

    def coordinates(self, coef):
        return coef[self.penalised] * self.scale

    def loss(self, eta):
        return self.w @ families.loss(self.family, self.y, eta)

    def penalty(self, b):
        return self.lam @ np.sort(np.abs(b))[::-1] + self.ridge * b @ b / 2

    def value(self, alpha, eta, b):
        return self.loss(eta) + alpha * self.penalty(b)

    def residual(self, eta):
        return self.y - families.mean(self.family, eta)

    def curvature(self, eta):
        return self.w * families.variance(self.family, eta)

    def root(self, A, *etas):
        """Columns with the products of A's under the least Hessian between some predictors."""
        return np.sqrt(np.minimum.reduce([self.curvature(eta) for eta in etas]))[:, None] * A

    def dual_point(self, eta, move):
        """The residual after a linearised move, and the loss's gap at a multiple of it."""
        theta = self.residual(eta) - families.variance(self.family, eta) * move
        return theta, lambda s: self.w @ families.divergence(self.family, self.y - s * theta, eta)


@dataclass
class ChoiceObjective(Objective):
    choices: Choices

    def loss(self, eta):
        return self.choices.divergence(self.choices.counts, eta)

    def residual(self, eta):
        return self.dual_point(eta, 0 * eta)[0]

    def curvature(self, eta):
        """A bound on the Hessian."""
        return self.choices.gather(self.choices.means(eta))

    def root(self, A, *etas):
        return self.choices.root(np.minimum.reduce([self.choices.means(eta) for eta in etas]), A)

    def dual_point(self, eta, move):
        sets, means = self.choices, self.choices.means(eta)
        left = sets.counts - means * (1 + sets.centred(means, move[:, None])[..., 0])
        return sets.gather(left) / self.w, lambda s: sets.divergence(sets.counts - s * left, eta)


def build(rows, free_columns, penalty_weights=None):
    """The objective with these free columns, and a penalty where its weight is in (0, inf)."""
    case, Q, y, w = rows.case, rows.span(free_columns), rows.y, rows.w
    weights = np.zeros(len(rows.sd)) if penalty_weights is None else penalty_weights
    penalised = np.flatnonzero((weights > 0) & np.isfinite(weights))
    ranks = np.arange(1, len(penalised) + 1)
    lam = (
        norm.isf(0.05 * ranks / len(ranks)) if case.is_slope else np.full(len(ranks), case.l1_ratio)
    )
    Z = rows.Z[:, penalised] / weights[penalised]
    penalty = Z, lam, penalised, rows.scale[penalised] * weights[penalised]
    if (sets := rows.choices) is not None:
        # Without the directions that change no choice, such as Cox's intercept.
        root = sets.root(sets.means(0 * rows.offset), Q).astype(float)
        s, Vt = np.linalg.svd(root, full_matrices=False)[1:]
        separated = sets.separates(Q := Q @ Vt[s**2 > DEPENDENT].T)
        sets = sets.at_firths_fit(Q, rows.offset, rows.n) if separated else sets
        return ChoiceObjective(case.family, y, w, Q, *penalty, separated, 1 - case.l1_ratio, sets)
    basis, response, counts, offset = (a.astype(float) for a in (Q, y, w * rows.n, rows.offset))
    separated = firth.separates(case.family, basis, response)
    if separated:
        h = firth.leverages(case.family, basis, response, counts, offset)
        y, w = firth.augmented(case.family, y, w, h / rows.n)
    return Objective(case.family, y, w, Q, *penalty, separated, 1 - case.l1_ratio)


def with_leverages_at(rows, problem, eta):
    """The same problem, with the pseudo-data that this predictor's own leverages imply."""
    if rows.choices is not None:
        return replace(problem, choices=rows.choices.with_leverages(problem.Q, eta, rows.n))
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
