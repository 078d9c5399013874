"""The one decision on whether columns are dependent, and the factorisations that rest on it."""

import numpy as np
from scipy.linalg import lapack

from sparsefit.solver.arrays import Floats, Indices, Mask, inverse

#: A combination of columns of unit length is an exact dependence if its squared length is below
#: this. It lies above the rounding in a Gram matrix, and in data stored to eight digits.
DEPENDENT = 1e-13

#: The normal equations lose about log10(variance inflation) digits, and are not trusted past this.
MAX_INFLATION = 1e5


def independent(squares: Floats) -> Mask:
    """Which principal directions of unit columns are real, given their squared lengths."""
    # Rounding grows with the longest direction, and overtakes the tolerance at about fifty.
    return squares > DEPENDENT * max(squares.max(initial=0.0) / 50, 1.0)


def stable_inverse_root(gram: Floats, squares: Floats | None = None) -> Floats | None:
    """R with ``R @ R.T`` the inverse of gram, or None if that would lose too many digits.

    ``squares`` are the columns' squared lengths, if something has since been projected out.
    """
    if not len(gram):
        return gram
    factor, failed = lapack.dpotrf(gram)
    if failed:
        return None
    root = lapack.dtrtri(factor)[0]
    inflation = np.vecdot(root, root) * (gram.diagonal() if squares is None else squares)
    return root if inflation.max() < MAX_INFLATION else None


def whitener(rows: Floats, weights: Floats | float = 1.0, squares: Floats | None = None) -> Floats:
    """The shortest T for which ``T @ rows`` is an orthonormal basis, in the weighted product."""
    if len(rows) <= 1 and squares is None:
        square = (rows * weights).dot(rows.T)
        return square**-0.5 if square.size and square[0, 0] > 0 else square[:0]
    rows = rows * np.sqrt(weights)
    squares = np.vecdot(rows, rows) if squares is None else squares
    is_tall = len(rows) <= rows.shape[1]
    if is_tall and (root := stable_inverse_root(rows @ rows.T, squares)) is not None:
        return root.T
    unit = inverse(np.sqrt(squares))
    _, singular, directions = np.linalg.svd(rows.T * unit, full_matrices=False)
    kept = independent(singular**2)
    return directions[kept] / singular[kept, None] * unit


def inverse_root(gram: Floats, squares: Floats | None = None) -> Floats:
    """`whitener`, from the products of the rows."""
    if (root := stable_inverse_root(gram, squares)) is not None:
        return root.T
    values, directions = spectrum(gram, squares)
    return (directions / np.sqrt(values)).T


def spectrum(gram: Floats, squares: Floats | None = None) -> tuple[Floats, Floats]:
    """The non-zero eigenvalues of the correlations, and D with those as ``D' gram D``."""
    unit = inverse(np.sqrt(gram.diagonal() if squares is None else squares))
    values, vectors = np.linalg.eigh(gram * unit * unit[:, None])
    kept = independent(values)
    return values[kept], vectors[:, kept] * unit[:, None]


def positive_eigenvalues(gram: Floats) -> Floats:
    """Those that are not rounding error beside the largest."""
    values = np.linalg.eigvalsh(gram)
    return values[values > DEPENDENT * values.max(initial=0.0)]


def pivoted_root(gram: Floats) -> tuple[Floats, Indices]:
    """R with ``R.T @ R = gram``, and independent columns, on which R is square and triangular."""
    lengths = np.sqrt(np.maximum(gram.diagonal(), 0.0))
    unit = inverse(lengths)
    factor, pivots, rank, _ = lapack.dpstrf(gram * unit * unit[:, None], tol=DEPENDENT)
    return np.triu(factor[:rank])[:, np.argsort(pivots)] * lengths, pivots[:rank] - 1


def square_root(gram: Floats) -> Floats:
    """Made-up rows whose products sum to gram: as many as its rank, and at least one."""
    root = pivoted_root(gram)[0]
    return root if len(root) else np.zeros((1, len(gram)))


def bordered(xx: Floats, xy: Floats, yy: float) -> Floats:
    """The Gram matrix of X and y together."""
    return np.block([[xx, xy[:, None]], [xy, yy]])
