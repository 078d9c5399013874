"""The solutions along a sequence of alphas."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from sparsefit.data.responses import Response
from sparsefit.data.rows import combine
from sparsefit.data.schema import Schema
from sparsefit.data.tables import Names
from sparsefit.fitting import plots
from sparsefit.solver.arrays import Floats, Indices
from sparsefit.solver.copies import Copies
from sparsefit.solver.penalties import Penalty

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_PER_ALPHA = ("alphas", "intercepts", "gaps", "deviances")


@dataclass(eq=False, repr=False)
class Path:
    """The result of `lasso_path` or `slope_path`: fits at several alphas, in the units of X and y.

    For the multinomial family, `coefs`, ``values`` and ``intercepts`` have a second axis, with
    one entry for each of `classes`.

    Attributes
    ----------
    alphas, intercepts : arrays of shape (n_alphas,)
    gaps : array of shape (n_alphas,)
        Duality gaps: each objective is at most this far above its minimum.
    deviances : array of shape (n_alphas,)
        Residual sums of squares, for Gaussian data.
    columns, values : arrays of shape (k,) and (n_alphas, k)
        The k features that are ever non-zero, and their coefficients: `coefs` in compact form.
    names : array of shape (n_features,) or None

    Examples
    --------
    >>> import numpy as np, sparsefit as sf
    >>> X = np.random.default_rng(0).normal(size=(50, 4))
    >>> path = sf.lasso_path(X, 3 * X[:, 0] + X[:, 1], alphas=[2.0, 0.1])
    >>> path.coefs.shape, path.degrees_of_freedom
    ((2, 4), array([1, 2]))
    """

    alphas: Floats
    intercepts: Floats
    gaps: Floats
    deviances: Floats
    columns: Indices
    values: Floats
    scale: Floats  # The penalty acts on coefs * scale, which is zero for unpenalised features.
    penalty: Penalty
    copies: Copies | None
    schema: Schema
    response: Response

    @property
    def names(self) -> Names:
        return self.schema.names

    @property
    def family(self) -> str:
        return self.response.family.name

    @property
    def classes(self) -> np.ndarray | None:
        """The sorted labels of y, or None if it has no classes."""
        return self.response.classes

    @cached_property
    def coefs(self) -> Floats:
        """The coefficients, of shape (n_alphas, n_features)."""
        coefs = np.zeros((*self.intercepts.shape, len(self.scale)))
        coefs[..., self.columns] = self.values
        return coefs

    def penalized(self) -> tuple[Indices, Floats]:
        """The solver's columns, and their coefficients at each alpha on the penalty's scale."""
        columns = (self.columns + len(self.scale) * np.arange(self.response.width)[:, None]).ravel()
        betas = self.values * self.scale[self.columns]
        return columns, betas.reshape(len(betas), len(columns))

    @property
    def degrees_of_freedom(self) -> Indices:
        """At each alpha, the number of free coefficients (lasso) or of clusters (SLOPE)."""
        columns, betas = self.penalized()
        if self.copies is not None:  # They count once.
            betas = betas[:, self.copies.leaders[columns] == columns]
        df = self.penalty.degrees_of_freedom(betas)
        if (K := self.response.width) == 1:
            return df
        # Moving a feature alike in every class changes no probability.
        by_class = (betas != 0).reshape(len(betas), K, betas.shape[1] // K)
        return np.minimum(df, np.minimum(by_class.sum(axis=1), K - 1).sum(axis=1))

    def clusters(self, index: int) -> list[np.ndarray]:
        """The features tied in magnitude at ``alphas[index]``, by name or else by position.

        For the multinomial family, each member is a pair of a class and a feature.
        """
        clusters = self.penalty.clusters((self.take([index]).coefs[0] * self.scale).ravel())
        terms = np.arange(len(self.scale)) if self.names is None else self.names
        if self.response.predicted is not None:
            terms = self._by_class(terms).to_numpy()
        return [terms[members] for members in clusters]

    def _by_class(self, terms: np.ndarray) -> pd.MultiIndex:
        levels = self.classes, pd.Index(terms, tupleize_cols=False)
        return pd.MultiIndex.from_product(levels, names=["class", "feature"])

    def labels(self, columns: Indices) -> np.ndarray:
        """What a plot calls some of the solver's columns."""
        classes, features = np.divmod(columns, len(self.scale))
        labels = self.schema.labels[features]
        if (known := self.response.predicted) is None:
            return labels
        return np.array([f"{label} ({k})" for label, k in zip(labels, known[classes])], object)

    def predict(self, X: Any, offset: Any = None) -> Floats:
        """The expected response, of shape (n_samples, n_alphas) or with the classes in between.

        For Cox's model, it is the log relative hazard.
        """
        rows = self.schema.read(X, "Path")
        eta = combine(rows, self.columns, self.values) + self.intercepts[..., None]
        return self.response.family.mean(
            eta + self.response.read_offset(offset, X, rows.shape[0])
        ).T

    def to_frame(self) -> pd.DataFrame:
        """The coefficients, with one row for each alpha and one named column for each feature."""
        labels = pd.Index(self.schema.labels)
        labels.name = self.response.scale
        if self.response.predicted is not None:
            labels = self._by_class(self.schema.labels)
        coefs = self.coefs.reshape(len(self.alphas), len(labels))
        return pd.DataFrame(coefs, pd.Index(self.alphas, name="alpha"), labels, copy=True)

    def plot(self, ax: "Axes | None" = None, n_labels: int = 6) -> "Axes":
        """Draw the coefficients against alpha, naming the ``n_labels`` most influential."""
        columns, betas = self.penalized()
        values, ranking = self.values.reshape(betas.shape), np.argsort(-np.abs(betas).sum(axis=0))
        ranking = ranking[values[:, ranking].any(axis=0) | (self.values.ndim == 2)]
        labels = self.labels(columns[ranking[:n_labels]])
        return plots.plot_path(ax, self.alphas, values[:, ranking], labels, self.response.scale)

    def take(self, rows: Any) -> "Path":
        """The path of the fits at ``alphas[rows]``."""
        return replace(
            self, **{name: getattr(self, name)[rows] for name in (*_PER_ALPHA, "values")}
        )

    def followed_by(self, other: "Path") -> "Path":
        """This path, and then another on the same problem."""
        columns, length = np.union1d(self.columns, other.columns), len(self.alphas)
        values = np.zeros((length + len(other.alphas), *self.intercepts.shape[1:], len(columns)))
        values[:length, ..., np.searchsorted(columns, self.columns)] = self.values
        values[length:, ..., np.searchsorted(columns, other.columns)] = other.values
        joined: Any = {k: np.concatenate((getattr(self, k), getattr(other, k))) for k in _PER_ALPHA}
        return replace(self, columns=columns, values=values, **joined)

    def __repr__(self) -> str:
        return (
            f"Path({len(self.alphas)} alphas, {len(self.scale)} features, family={self.family!r})"
        )
