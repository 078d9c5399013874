"""The regression in the basis of X's principal components, where a dense background is diagonal.

Tiny effects on all the columns add a multiple of ``X X'`` to the covariance of the noise. Along its
eigenvectors the observations stay independent, whatever that multiple is.
"""

import numpy as np
from scipy import linalg

from sparsefit.solver.arrays import Floats, inverse
from sparsefit.solver.copies import find_copies
from sparsefit.solver.rank import independent

#: Noiseless data are given this share of y's variance as noise, which rounding cannot outweigh.
LEAST_NOISE = 1e-8

#: Correlations below this are the rounding of an orthogonal design stored in single precision.
ORTHOGONAL = 1e-6

CERTAIN = 2**20  # Observations that outweigh those of any study.


class Spectrum:
    """Features of unit length or zero, and y, rotated.

    Features that are equal up to sign become one *column*. The columns are in an order that the
    data decide, so that the order of the features cannot move a chain.

    Attributes
    ----------
    data : array
        One column in each row, and then y. The last coordinate is the y that no column reaches.
    numbers, signs : arrays of shape (p,)
        Each feature's column, or -1 if it is zero, and the sign that turns one into the other.
    leaders, counts : arrays
        For each column, the feature that it is, and the number that it stands for.
    kinship : array
        The background's variance along each coordinate, when its total equals the noise's.
    df, noise_df : int
        The number of observations less the covariates, and the number that bear on the noise.
    """

    def __init__(self, data: Floats, yy: float, eigenvalues: Floats, df: int) -> None:
        self.eigenvalues, self.df, self.noise_df = eigenvalues, df, df
        self.kinship = eigenvalues * df / eigenvalues.sum()
        X, y = data[:-1], data[-1]
        y[-1] = np.sqrt(max(yy - y @ y, LEAST_NOISE * yy))
        marks = X @ (y * np.sin(1 + np.sqrt(self.kinship)))  # Products with y alone often tie.
        copies = find_copies(marks, lambda j, random: (X @ random.standard_normal((len(y), 3)))[j])
        leaders, signs = copies or (np.arange(len(X)), np.ones(len(X)))
        usable = np.vecdot(X, X) > 0.5
        kept, place, counts = np.unique(leaders[usable], return_inverse=True, return_counts=True)
        order = np.argsort(-np.abs(marks[kept]), kind="stable")
        self.leaders, self.counts, self.signs = kept[order], counts[order], signs * signs[leaders]
        self.numbers = np.full(len(X), -1)
        self.numbers[usable] = np.argsort(order)[place]
        for block in np.array_split(data, 8, axis=1):  # In place, to spare a copy of X.
            block[: len(kept) + 1] = block[np.append(self.leaders, -1)]
        self.data = data[: len(kept) + 1]

    @classmethod
    def of_rows(cls, X: Floats, y: Floats, df: int) -> "Spectrum":
        """Decompose the smaller of the two Gram matrices."""
        if X.shape[1] <= len(X):
            return cls.of_products(X.T @ X, y @ X, float(y @ y), df)
        values, vectors = _eigen(X @ X.T)
        data = np.empty((X.shape[1] + 1, len(values)))
        np.matmul(X.T, vectors, out=data[:-1])
        data[-1] = y @ vectors
        return cls(data, float(y @ y), values, df)

    @classmethod
    def of_products(cls, xx: Floats, xy: Floats, yy: float, df: int) -> "Spectrum":
        """The same, from ``X'X``, which is overwritten, ``X'y`` and ``y'y``."""
        values, vectors = _eigen(xx)
        roots = np.sqrt(values)
        data = np.vstack([vectors * roots, xy @ vectors * inverse(roots)])
        return cls(np.ascontiguousarray(data), yy, values, df)

    def fix_noise(self) -> None:
        """Make the noise variance 1, as if that had been seen in very many more observations."""
        self.data[-1, -1], self.noise_df = (
            np.hypot(self.data[-1, -1], CERTAIN**0.5),
            self.df + CERTAIN,
        )

    @property
    def is_orthogonal(self) -> bool:
        values, p = self.eigenvalues[:-1], self.counts.sum()
        return bool(len(values) == p and np.std(values) < ORTHOGONAL * p**0.5)

    def precisions(self, ratio: float | Floats) -> Floats:
        """One over the variance of each coordinate, with a background of ratio times the noise."""
        return 1 / (1 + np.multiply.outer(ratio, self.kinship))


def _eigen(gram: Floats) -> tuple[Floats, Floats]:
    """The non-zero eigenvalues and their vectors, each followed by a zero."""
    values, vectors = linalg.eigh(gram.T, overwrite_a=True, check_finite=False, driver="evd")
    kept = independent(values)
    return np.append(values[kept], 0.0), np.column_stack([vectors[:, kept], np.zeros(len(gram))])
