"""All that least squares needs to know about a set of rows."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np
from scipy import linalg

from sparsefit.data.categories import Category, indicators
from sparsefit.data.mismatch import reconcile
from sparsefit.data.moments_file import check_fields, read_moments, write_moments
from sparsefit.data.responses import Response
from sparsefit.data.rows import Rows, read_rows
from sparsefit.data.schema import Schema
from sparsefit.data.storage import spread
from sparsefit.data.summary_statistics import read_summary
from sparsefit.data.tables import Names, check_vector
from sparsefit.options import check_number, require_memory
from sparsefit.parallel import count_workers, run_tasks, track
from sparsefit.solver.arrays import Floats, Indices, Matrix, inverse
from sparsefit.solver.rank import bordered, square_root

#: Rounding p columns' correlations to two decimals moves an eigenvalue by about 0.006 sqrt(p).
#: A negative one is repaired up to this times sqrt(p), and never beyond the second bound.
REPAIRABLE, MOST_REPAIRED = 0.01, 0.3


@dataclass(frozen=True, eq=False, repr=False)
class Moments:
    """The means and centred cross-products of X and y.

    A Gaussian fit from moments equals the fit from the rows. ``a + b`` and ``sum(parts)`` pool
    them, matching named columns by name. A category may have other levels in each part. Moments
    are not anonymous: those of a few rows, or of a rare level, give individual values away.

    Rounded moments may imply a slightly negative variance. A fit then shrinks all correlations
    towards zero, by twice what it takes to remove that, and refuses what rounding cannot explain.

    Attributes
    ----------
    n : float
        The number of rows, or the sum of their weights.
    x_mean : array of shape (p,)
    y_mean : float
    xx, xy, yy : arrays of shape (p, p) and (p,), and float
        Sums of products of deviations from the means.
    names : array of shape (p,) or None
    n_obs : float
        The number of observations, for criteria and tests. By default it is ``n``.
    categories : tuple
        The name and levels of each category, which `from_data` records.
    is_summary : bool
        Whether any part came from `from_summary`.
    mismatch : float
        The part of ``yy`` that `from_summary` added, for the errors in a correlation matrix.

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
    n_obs: Any = None
    categories: tuple[Category, ...] = ()
    is_summary: bool = False
    mismatch: float = 0.0

    response = Response()

    def __post_init__(self) -> None:
        if self.n_obs is None:
            object.__setattr__(self, "n_obs", self.n)

    @classmethod
    def from_data(
        cls, X: Any, y: Any, sample_weight: Any = None, *, frequency_weights: bool = False
    ) -> "Moments":
        """The moments of a table, dense or sparse. Weights are as for `lasso_path`."""
        return moments_of(read_rows(X, y, sample_weight, frequencies=frequency_weights))

    @classmethod
    def from_chunks(
        cls,
        chunks: Iterable[Any],
        *,
        frequency_weights: bool = False,
        n_jobs: int | None = None,
        progress: bool | str = "auto",
    ) -> "Moments":
        """Pool ``(X, y)`` or ``(X, y, sample_weight)`` chunks, holding only a few at a time.

        A chunk may also be a function that returns one, so that a worker reads it by itself.
        One with no rows, or no weight, is passed over. ``n_jobs`` chunks are read at once, and the
        other arguments are as for `lasso_path`.
        """

        def read(chunk: Any) -> Any:
            X, y, *weights = chunk() if callable(chunk) else chunk
            if np.shape(X)[:1] == np.shape(y)[:1] == (0,) or any(map(_is_all_zero, weights)):
                return 0
            return cls.from_data(X, y, *weights, frequency_weights=frequency_weights)

        total: Any = 0
        stream, workers = iter(track(chunks, progress, "chunks")), count_workers(n_jobs)
        while group := list(islice(stream, workers)):
            parts = run_tasks(read, group, n_jobs=n_jobs, prefer="threads", progress=False)
            total = sum(filter(None, parts), total)
            del group
        if not isinstance(total, Moments):
            raise ValueError("chunks is empty.")
        return total

    @classmethod
    def from_summary(
        cls,
        z: Any,
        correlations: Any,
        n: float,
        *,
        n_reference: float | None = None,
        x_sd: Any = 1.0,
        y_sd: float = 1.0,
    ) -> "Moments":
        """The moments behind published statistics, one for each column taken alone.

        The correlations may be rounded, banded or from another sample. If they can be the study's
        own, the result is the moments of its standardised rows. Otherwise each combination of
        the statistics is weighted by how well the matrix accounts for it, and the errors count as
        noise in y, so that ``yy / n`` may exceed y's variance. With no rows to split,
        ``alpha="cv"`` simulates its folds.

        Parameters
        ----------
        z : array of shape (p,), or Series or dict by name
            Each column's slope over its standard error, in a regression of y on it alone.
        correlations : DataFrame, array or sparse matrix of shape (p, p)
            Those among the columns, coded with the same signs as for z. One triangle is enough.
            Zeros outside a band are taken as unknown, and are filled in.
        n : float
            The number of rows behind z.
        n_reference : float, optional
            The number behind the correlations, if they are from another sample. With fewer than
            about 100 columns give it, since z is then too short to reveal a mismatch.
        x_sd, y_sd : float, or for x_sd one for each column
            Standard deviations, which put the coefficients in your units. The means are unknown,
            so ``predict`` takes centred columns and gives deviations from y's mean.

        Examples
        --------
        >>> import numpy as np, sparsefit as sf
        >>> correlations = 0.8 ** abs(np.subtract.outer(range(5), range(5)))
        >>> moments = sf.Moments.from_summary([5.2, 6.3, 8.1, 6.5, 5.0], correlations, n=2000)
        >>> sf.SlopeSelector().fit_moments(moments).discoveries_
        [array([2])]
        """
        if np.ndim(n):
            raise ValueError(
                "n must be one number. Drop columns with far fewer rows, and give the median."
            )
        n, y_sd = check_number("n", n, 3), check_number("y_sd", y_sd, 0, strict=True)
        error = 0.0 if n_reference is None else 1 / check_number("n_reference", n_reference, 3)
        t, R, schema = read_summary(z, correlations)
        x_sd = np.full(len(t), x_sd) if np.isscalar(x_sd) else schema.by_column("x_sd", x_sd)
        if (x_sd := check_vector(x_sd, "x_sd", len(t))).min() <= 0:
            raise ValueError(f"x_sd is not positive for column {schema.name(x_sd.argmin())}.")
        xx, xy, yy, added = reconcile(t / np.hypot(t, (n - 2) ** 0.5), R, n, error, schema)
        sums = n * xx * np.outer(x_sd, x_sd), n * y_sd * xy * x_sd, n * y_sd**2 * yy
        extras: Any = {"is_summary": True, "mismatch": n * y_sd**2 * added}
        return cls(n, np.zeros(len(t)), 0.0, *sums, schema.names, **extras)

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

    @property
    def schema(self) -> Schema:
        return Schema(self.names, len(self.x_mean), self.categories)

    @property
    def column_moments(self) -> tuple[Floats, Floats]:
        return self.x_mean, spread(self.xx.diagonal() / self.n, self.x_mean) ** 2

    def variances(self, columns: Indices) -> Floats:
        return self.column_moments[1][columns]

    def for_selection(self) -> "Moments":
        """As a rule that charges about log n for a term should see them.

        The errors of a correlation matrix do not fade as n grows, so no price could screen them
        out. They are charged only AIC's 2, which is what they cost in prediction.
        """
        waived = self.mismatch * max(1 - 2 / np.log(max(self.n_obs, 2)), 0.0)
        return replace(self, yy=self.yy - waived, mismatch=self.mismatch - waived)

    def aligned_with(self, other: "Moments") -> "Moments":
        """These moments, with their columns in the order of another's."""
        wide = self.with_levels_of(other.schema)
        order = other.schema.locate(wide.schema, "Cannot pool moments of different columns.")
        return wide if order is None else wide.columns(order)._named(other.schema)

    def with_levels_of(self, other: Schema) -> "Moments":
        """These moments, with a column of zeros for each level that only another table has."""
        wide = self.schema.widened(other)
        if wide.n_features == self.n_features:
            return self
        places = {name: j for j, name in enumerate(wide.labels)}
        pattern = indicators(np.array([places[n] for n in self.schema.labels]), wide.n_features)
        return self.combined(pattern)._named(wide)

    def _named(self, schema: Schema) -> "Moments":
        return replace(self, names=schema.names, categories=schema.categories)

    def columns(self, order: Indices) -> "Moments":
        mean, xx, xy = self.x_mean[order], self.xx[np.ix_(order, order)], self.xy[order]
        return replace(self, x_mean=mean, xx=xx, xy=xy, names=None, categories=())

    def combined(self, pattern: Matrix) -> "Moments":
        mean, xx, xy = self.x_mean @ pattern, pattern.T @ self.xx @ pattern, self.xy @ pattern
        return replace(self, x_mean=mean, xx=xx, xy=xy)._named(self.schema.combined(pattern))

    def deviance(self, columns: Indices, values: Floats, intercepts: Floats) -> Floats:
        bias = self.y_mean - intercepts - values @ self.x_mean[columns]
        slope = 2 * self.xy[columns] - values @ self.xx[columns][:, columns]
        return np.maximum(self.yy - np.vecdot(slope, values), 0.0) / self.n + bias**2

    def __add__(self, other: "Moments") -> "Moments":
        if not isinstance(other, Moments):
            return NotImplemented
        if (wide := self.with_levels_of(other.schema)) is not self:
            return wide + other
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
            n_obs=self.n_obs + other.n_obs,
            is_summary=self.is_summary or other.is_summary,
            mismatch=self.mismatch + other.mismatch,
        )._named((other if self.names is None else self).schema)

    def __radd__(self, zero: int) -> "Moments":
        return self if isinstance(zero, int) and zero == 0 else NotImplemented

    def __repr__(self) -> str:
        return f"Moments(n={self.n:g}, n_features={self.n_features})"


def _is_all_zero(weights: Any) -> bool:
    return weights is not None and bool(np.all(np.asarray(weights) == 0))


def moments_of(rows: Rows) -> Moments:
    """The moments of checked data."""
    p, n, (y_mean, y) = rows.X.shape[1], float(rows.n), rows.centered_y
    way_out = "Fit from the rows, which needs no p by p matrix, or keep fewer columns."
    require_memory(4.0 * p * p, f"Working with the moments of {p:,} columns", way_out)
    x_mean, xx, xy = rows.X.moments(rows.shares, y, rows.sums)
    xx *= n
    yy = float(rows.shares @ y**2 * n)
    return Moments(n, x_mean, y_mean, xx, xy * n, yy, n_obs=float(rows.n_obs))._named(rows.schema)


def check_parts(moments: Any) -> list[Moments]:
    """What a user gave to ``fit_moments``, as a list of checked moments."""
    parts = list(moments) if isinstance(moments, list | tuple) else [moments]
    if not parts or not all(isinstance(part, Moments) for part in parts):
        raise ValueError("fit_moments takes a Moments object, or a list of them.")
    return [check_moments(part) for part in parts]


def check_moments(moments: Moments) -> Moments:
    """A user's moments, repaired if rounding has made them impossible, or a ValueError."""
    moments = Moments(**check_fields(vars(moments)))
    R = _covariances(moments)
    unit = inverse(np.sqrt(R.diagonal()))
    R *= unit
    R *= unit[:, None]
    R.flat[:: len(R) + 1] = 1 + 1e-10  # Singular moments are fine, and a factor is quick to try.
    if not linalg.lapack.dpotrf(R)[1]:
        return moments
    deficit = -linalg.eigvalsh(R, subset_by_index=(0, 0))[0]
    if deficit > min(REPAIRABLE * len(R) ** 0.5, MOST_REPAIRED):
        raise ValueError(
            f"No data have these moments: they imply a negative variance ({-deficit:.2g} on the "
            "scale of correlations), more than rounding explains. All the products must come "
            "from the same rows, with the same order and signs of the columns."
        )
    # Rounding has moved other eigenvalues as far, so zero is no safe place to lift this one to.
    kept = 1 / (1 + 2 * deficit)
    xx = moments.xx * np.where(np.eye(len(R) - 1, dtype=bool), 1.0, kept)
    return replace(moments, xx=xx, xy=moments.xy * kept)


def rows_with(moments: Moments) -> Floats:
    """At most p + 1 made-up rows of (X, y) whose products sum to the covariances."""
    return square_root(_covariances(moments))


def _covariances(m: Moments) -> Floats:
    """Those of (X, y), with zeros for a column that varies by rounding error alone."""
    C = bordered(m.xx, m.xy, m.yy) / m.n
    constant = spread(C.diagonal(), np.append(m.x_mean, m.y_mean)) == 0
    C[constant] = C[:, constant] = 0.0
    return C
