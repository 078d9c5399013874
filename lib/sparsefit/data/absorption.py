"""A regression with fixed effects, as one without them on what they leave of X and y."""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy import linalg

from sparsefit.data.effects import Effects, Levels
from sparsefit.data.rows import Rows
from sparsefit.data.storage import Dense, Storage
from sparsefit.solver.arrays import Floats, Indices, Mask
from sparsefit.solver.losses import Gaussian, Loss

#: Up to so many columns, one QR decomposition is quicker than a path of passes over the rows.
MOST_COMPRESSED = 300

VALUES_AT_ONCE = 10**6  # Predictors are made in blocks of this size.


class Within(Storage):
    """What the effects leave of a matrix. Only the columns that the solver asks for are formed."""

    is_dense = True

    def __init__(self, X: Storage, effects: Effects) -> None:
        self.X, self.effects, self.shape = X, effects, X.shape

    def dense(self, columns: Indices | slice = slice(None)) -> Floats:
        block = self.X.dense(columns)
        return self.effects.within(block) if block.size else block

    def block(self, columns: Indices, center: Floats, scale: Floats) -> Floats:
        return np.multiply(self.dense(columns).T, scale[columns, None], order="C")

    def correlate(self, R: Floats) -> Floats:
        weights = self.effects.weights
        return self.X.correlate(self.effects.residuals((R / weights).T).T * weights)


class Absorption:
    """The categories among the free columns, taken out of rows of positive weight.

    Attributes
    ----------
    X, loss
        A problem with no intercept whose solution is that of the other columns.
    terms : mask
        The columns that stand for the levels.
    """

    def __init__(self, rows: Rows, free: Mask) -> None:
        self.rows, self.categories = rows, rows.schema.absorbed(free)
        self.terms = rows.schema.terms_of(self.categories)
        self.levels = Levels.of(rows.X.values, self.categories)
        self.effects = Effects(self.levels, rows.shares)
        self.X: Storage = Within(rows.summary.X, self.effects)
        self.loss: Loss = replace(rows.loss, y=self.effects.within(rows.y))
        n, k = len(rows.y), np.count_nonzero(~self.terms)
        if k <= min(n / 4, MOST_COMPRESSED) and n * k <= 10 * rows.X.values.size:
            self._compress()

    def _compress(self) -> None:
        """Replace the rows by one for each column and one for y, which have the same products."""
        joint = np.empty((len(self.rows.y), m := np.count_nonzero(~self.terms) + 1), order="F")
        joint[:, :-1], joint[:, -1] = self.X.dense(np.flatnonzero(~self.terms)), self.loss.y
        joint *= np.sqrt(m * self.loss.weights)[:, None]
        root = linalg.qr(joint, overwrite_a=True, mode="raw", check_finite=False)[1]
        X = np.zeros((m, len(self.terms)), order="F")
        X[:, ~self.terms] = root[:, :-1]
        self.X, self.loss = Dense(X), Gaussian(root[:, -1].copy(), np.full(m, 1 / m), np.zeros(m))

    def fit(self, columns: Indices, values: Floats) -> tuple[Floats, Floats]:
        """For each row of coefficients, the intercept for centred columns, and the effects.

        Each category's effects average zero over the rows, as does that of a level with no rows.
        """
        X, _, mean, _ = self.rows.summary
        level, y = self.rows.centered_y
        if len(columns) < len(values):  # Effects are linear in the coefficients.
            parts = self.effects.fit(np.c_[y, X.dense(columns) - mean[columns]]).T
            effects = parts[0] - values @ parts[1:]
        else:
            step = 1 + VALUES_AT_ONCE // len(y)
            pieces = np.split(values, range(step, len(values), step))
            effects = np.vstack([
                self.effects.fit((y + (b @ mean[columns])[:, None] - X.times(columns, b)).T).T
                for b in pieces
            ])  # fmt: skip
        shares, intercepts = self.rows.sums[0, self.terms], np.full(len(values), level)
        for place in self.levels.places:
            intercepts += center_effects(effects[:, place], shares[place])
        return intercepts, effects

    def held_out(self, test: Rows) -> Rows:
        """Test rows, in which the levels that these rows lack get effects of their own."""
        levels = Levels.of(test.X.values, self.categories)
        pairs = zip(levels.codes, self.levels.codes)
        codes = [np.where(np.isin(theirs, ours), -1, theirs) for theirs, ours in pairs]
        if max(own.max() for own in codes) < 0:
            return test
        fields = {name: getattr(test, name) for name in test.__dataclass_fields__}
        return Newcomers(**fields, levels=Levels(codes, levels.sizes))


@dataclass(eq=False)
class Newcomers(Rows):
    """Held-out rows of unseen levels, which judge a fit by the differences within each.

    Otherwise a column would gain from standing in for the effects, and a fit for being biased.
    """

    levels: Levels = field(kw_only=True)

    def deviance(self, columns: Indices, values: Floats, intercepts: Floats) -> Floats:
        etas = self.predictors(columns, values) + intercepts[:, None]
        return self.shares @ Effects(self.levels, self.shares).residuals((self.y - etas).T) ** 2


def center_effects(effects: Floats, shares: Floats) -> Floats:
    """Take its mean from each row of one category's effects, in place, and return those means."""
    means = effects @ shares
    effects -= means[:, None]
    effects *= shares > 0
    return means
