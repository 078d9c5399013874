"""All that least squares needs to know about a set of rows."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from sparsefit.data.moments_file import read_moments, write_moments
from sparsefit.data.rows import Data, check_data, compare_names
from sparsefit.data.scaling import FAR_FROM_ZERO, describe_columns
from sparsefit.data.tables import Names
from sparsefit.options import require_memory
from sparsefit.parallel import count_workers, run_tasks, track
from sparsefit.solver.arrays import Floats

ROWS_AT_ONCE = 1024  # Centred in a buffer that stays in the cache.


@dataclass(frozen=True, eq=False, repr=False)
class Moments:
    """The means and centred cross-products of X and y.

    A Gaussian fit from moments equals the fit from the rows. ``a + b`` and ``sum(parts)`` pool
    them, matching named columns by name. Moments are not anonymous: those of a few rows, or of
    a rare category, give individual values away.

    Attributes
    ----------
    n : float
        The number of rows, or the sum of their weights.
    x_mean : array of shape (p,)
    y_mean : float
    xx : array of shape (p, p)
    xy : array of shape (p,)
    yy : float
        Sums of products of deviations from the means.
    names : array of shape (p,) or None

    Examples
    --------
    >>> from sparsefit import Moments
    >>> first = Moments.from_data([[0.0], [1.0]], [1.0, 3.0])
    >>> pooled = first + Moments.from_data([[2.0]], [5.0])
    >>> pooled.n, pooled.xy / pooled.xx[0]
    (3.0, array([2.]))
    """

    n: float
    x_mean: Floats
    y_mean: float
    xx: Floats
    xy: Floats
    yy: float
    names: Names = None

    @classmethod
    def from_data(cls, X: Any, y: Any, sample_weight: Any = None) -> "Moments":
        """The moments of a table, dense or sparse. Weights are frequencies."""
        return moments_of(check_data(X, y, sample_weight))

    @classmethod
    def from_chunks(
        cls, chunks: Iterable[Any], *, n_jobs: int | None = None, progress: bool | str = "auto"
    ) -> "Moments":
        """Pool ``(X, y)`` or ``(X, y, sample_weight)`` chunks, holding only a few at a time.

        A chunk may also be a function that returns one, so that a worker reads it by itself.
        """
        total: Any = 0
        stream, workers = iter(track(chunks, progress, "chunks")), count_workers(n_jobs)
        while group := [chunk for _, chunk in zip(range(workers), stream)]:
            parts = run_tasks(_of_chunk, group, n_jobs=n_jobs, prefer="threads", progress=False)
            total = sum(parts, total)
            del group
        if not isinstance(total, Moments):
            raise ValueError("chunks is empty.")
        return total

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Moments":
        """Read a file that `save` wrote."""
        return cls(**read_moments(path))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a versioned ``.npz`` file, atomically and without pickle."""
        write_moments(path, vars(self))

    @property
    def n_features(self) -> int:
        """The number of columns of X."""
        return len(self.x_mean)

    def aligned_with(self, other: "Moments") -> "Moments":
        """These moments, with their columns in the order of another's."""
        if self.names is None or other.names is None:
            if self.n_features != other.n_features:
                sizes = f"{other.n_features} and {self.n_features}"
                raise ValueError(f"Cannot pool moments of {sizes} columns.")
            return self
        if list(self.names) == list(other.names):
            return self
        if set(self.names) != set(other.names):
            difference = compare_names(other.names, self.names)
            raise ValueError(f"Cannot pool moments of different columns. {difference}")
        position = {name: j for j, name in enumerate(self.names)}
        order = [position[name] for name in other.names]
        xx = self.xx[np.ix_(order, order)]
        return replace(self, x_mean=self.x_mean[order], xx=xx, xy=self.xy[order], names=other.names)

    def __add__(self, other: "Moments") -> "Moments":
        if not isinstance(other, Moments):
            return NotImplemented
        other = other.aligned_with(self)
        n = self.n + other.n
        dx, dy = other.x_mean - self.x_mean, other.y_mean - self.y_mean
        between = self.n * other.n / n
        xx = np.outer(dx * between**0.5, dx * between**0.5)
        xx += self.xx
        xx += other.xx
        return Moments(
            n,
            self.x_mean + dx * (other.n / n),
            self.y_mean + dy * (other.n / n),
            xx,
            self.xy + other.xy + between * dx * dy,
            self.yy + other.yy + between * dy * dy,
            other.names if self.names is None else self.names,
        )

    def __radd__(self, zero: int) -> "Moments":
        return self if isinstance(zero, int) and zero == 0 else NotImplemented

    def __repr__(self) -> str:
        return f"Moments(n={self.n:g}, n_features={self.n_features})"


def _of_chunk(chunk: Any) -> Moments:
    return Moments.from_data(*(chunk() if callable(chunk) else chunk))


def moments_of(data: Data) -> Moments:
    """The moments of checked data. An offset is subtracted from y."""
    p, n = data.n_features, float(data.n)
    way_out = "Fit from the rows, which needs no p by p matrix, or keep fewer columns."
    require_memory(3.0 * p * p, f"Working with the moments of {p:,} columns", way_out)
    products = _sparse_products if sparse.issparse(data.X) else _dense_products
    x_mean, xx, xy = products(data)
    xx *= n
    y_mean, y = data.centered_y
    return Moments(n, x_mean, y_mean, xx, xy * n, float(data.shares @ y**2 * n), data.names)


def _dense_products(data: Data) -> tuple[Floats, ...]:
    """The means of the columns, their covariances, and their covariances with y."""
    X, w, y = data.X, data.shares, data.centered_y[1]
    mean, square, xy = data.column_means
    if data.weights is None and (mean**2 <= FAR_FROM_ZERO * (square - mean**2)).all():
        return mean, X.T @ X / len(X) - mean[:, None] * mean, xy
    xx, xy, drift = np.zeros((len(mean), len(mean))), np.zeros(len(mean)), np.zeros(len(mean))
    root, step = np.sqrt(w), max(ROWS_AT_ONCE, 2**18 // len(mean))
    for start in range(0, len(X), step):
        rows = slice(start, start + step)
        block = X[rows] - mean
        block *= root[rows, None]
        xx += block.T @ block
        xy += (root[rows] * y[rows]) @ block
        drift += root[rows] @ block  # The rounding error in the mean.
    return mean + drift, xx - np.outer(drift, drift), xy - drift * (w @ y)


def _sparse_products(data: Data) -> tuple[Floats, ...]:
    w, y = data.shares, data.centered_y[1]
    X, shift, mean, sd = describe_columns(data.X, w, data.column_means)
    rooted = sparse.diags_array(np.sqrt(w)) @ X
    xx = (rooted.T @ rooted).toarray() - np.outer(mean, mean)
    xx[sd == 0] = xx[:, sd == 0] = 0.0
    return mean + shift, xx, ((w * y) @ X - mean * (w @ y)) * (sd > 0)
