"""The solutions along a sequence of alphas."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from sparsefit.data.schema import Response, Schema
from sparsefit.data.storage import store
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
    """Fits at several alphas, in the units of X and y.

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

    @cached_property
    def coefs(self) -> Floats:
        """The coefficients, of shape (n_alphas, n_features)."""
        coefs = np.zeros((len(self.alphas), len(self.scale)))
        coefs[:, self.columns] = self.values
        return coefs

    @property
    def degrees_of_freedom(self) -> Indices:
        """At each alpha, the number of selected features (lasso) or of clusters (SLOPE)."""
        betas = self.values * self.scale[self.columns]
        if self.copies is not None:  # They count once.
            betas = betas[:, self.copies.leaders[self.columns] == self.columns]
        return self.penalty.degrees_of_freedom(betas)

    def clusters(self, index: int) -> list[np.ndarray]:
        """The features tied in magnitude at ``alphas[index]``, by name or else by position."""
        clusters = self.penalty.clusters(self.take([index]).coefs[0] * self.scale)
        return [members if self.names is None else self.names[members] for members in clusters]

    def predict(self, X: Any, offset: Any = None) -> Floats:
        """The expected response, of shape (n_samples, n_alphas)."""
        rows = store(self.schema.read(X, "Path"))
        eta = rows.times(self.columns, self.values) + self.intercepts[:, None]
        return self.response.family.mean(
            eta + self.response.read_offset(offset, X, rows.shape[0])
        ).T

    def to_frame(self) -> pd.DataFrame:
        """The coefficients, with one row for each alpha and one named column for each feature."""
        labels = pd.Index(self.schema.labels)
        labels.name = self.response.scale
        return pd.DataFrame(self.coefs, pd.Index(self.alphas, name="alpha"), labels, copy=True)

    def plot(self, ax: "Axes | None" = None, n_labels: int = 6) -> "Axes":
        """Draw the coefficients against alpha, naming the ``n_labels`` most influential."""
        ranking = np.argsort(-np.abs(self.values).sum(axis=0) * self.scale[self.columns])
        labels = self.schema.labels[self.columns[ranking[:n_labels]]]
        return plots.plot_path(
            ax, self.alphas, self.values[:, ranking], labels, self.response.scale
        )

    def take(self, rows: Any) -> "Path":
        """The fits at some positions."""
        return replace(
            self, **{name: getattr(self, name)[rows] for name in (*_PER_ALPHA, "values")}
        )

    def followed_by(self, other: "Path") -> "Path":
        """This path, and then another on the same problem."""
        columns, length = np.union1d(self.columns, other.columns), len(self.alphas)
        values = np.zeros((length + len(other.alphas), len(columns)))
        values[:length, np.searchsorted(columns, self.columns)] = self.values
        values[length:, np.searchsorted(columns, other.columns)] = other.values
        joined: Any = {k: np.concatenate((getattr(self, k), getattr(other, k))) for k in _PER_ALPHA}
        return replace(self, columns=columns, values=values, **joined)

    def __repr__(self) -> str:
        return (
            f"Path({len(self.alphas)} alphas, {len(self.scale)} features, family={self.family!r})"
        )
