"""The solutions along a sequence of alphas."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from sparsefit.data.rows import check_same_columns, column_labels
from sparsefit.data.tables import Names
from sparsefit.fitting import plots
from sparsefit.fitting.prediction import check_new_offset
from sparsefit.solver import FAMILIES, Penalty
from sparsefit.solver.arrays import Floats, Indices, Matrix

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_PER_ALPHA = ("alphas", "intercepts", "gaps", "deviances")


@dataclass(frozen=True, eq=False, repr=False)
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
    names: Names
    family: str
    has_offset: bool = False

    @cached_property
    def coefs(self) -> Floats:
        """The coefficients, of shape (n_alphas, n_features)."""
        coefs = np.zeros((len(self.alphas), len(self.scale)))
        coefs[:, self.columns] = self.values
        return coefs

    @property
    def degrees_of_freedom(self) -> Indices:
        """At each alpha, the number of selected features (lasso) or of clusters (SLOPE)."""
        return self.penalty.degrees_of_freedom(self.values * self.scale[self.columns])

    def clusters(self, index: int) -> list[np.ndarray]:
        """The features tied in magnitude at ``alphas[index]``, by name or else by position."""
        clusters = self.penalty.clusters(self.take([index]).coefs[0] * self.scale)
        return [members if self.names is None else self.names[members] for members in clusters]

    def predict(self, X: Any, offset: Any = None) -> Floats:
        """The expected response, of shape (n_samples, n_alphas)."""
        rows = check_same_columns(X, self.names, len(self.scale), "Path")
        offset = check_new_offset(offset, X, rows.shape[0], self.has_offset)
        return FAMILIES[self.family].mean(self._linear_predictors(rows, offset)).T

    def to_frame(self) -> pd.DataFrame:
        """The coefficients, with one row for each alpha and one named column for each feature."""
        labels = column_labels(self.names, len(self.scale))
        return pd.DataFrame(self.coefs, pd.Index(self.alphas, name="alpha"), labels, copy=True)

    def plot(self, ax: "Axes | None" = None, n_labels: int = 6) -> "Axes":
        """Draw the coefficients against alpha, naming the ``n_labels`` most influential."""
        ranking = np.argsort(-np.abs(self.values).sum(axis=0) * self.scale[self.columns])
        labels = column_labels(self.names, len(self.scale))[self.columns[ranking[:n_labels]]]
        return plots.plot_path(ax, self.alphas, self.values[:, ranking], labels)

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

    def _linear_predictors(self, X: Matrix, offset: Floats | None) -> Floats:
        eta = self.values @ X[:, self.columns].T + self.intercepts[:, None]
        return eta if offset is None else eta + offset

    def __repr__(self) -> str:
        return (
            f"Path({len(self.alphas)} alphas, {len(self.scale)} features, family={self.family!r})"
        )
