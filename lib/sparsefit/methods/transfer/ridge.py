"""Dense fits: ridge regression, averaged over its penalty by the marginal likelihood."""

from collections.abc import Callable

import numpy as np
from scipy import sparse
from scipy.linalg import lapack
from scipy.sparse.linalg import LinearOperator, lsqr
from scipy.special import softmax

from sparsefit.methods.transfer.pool import Pool
from sparsefit.solver.arrays import Floats, Matrix, as_array, inverse

#: The variances that the dense part may add to the predictor, as multiples of the noise's.
SPREADS = np.append(0.0, 6.0 ** np.arange(-2, 5))

#: The variances of the factor by which the target's effects may all exceed the sources'.
STRETCHES = np.array([0.0, 0.003, 0.01, 0.03, 0.1, 0.3])

#: A ridge factors a matrix as large as the rows or the columns, whichever are fewer.
LARGEST = 1000

_MOST_HALVINGS, _MOST_PASSES = 10, 200

Solver = Callable[[float], tuple[float, Floats, Floats]]


def is_small(pool: Pool) -> bool:
    return bool(min(np.count_nonzero(pool.scale), pool.n.sum()) <= LARGEST)


def ridge(pool: Pool, scale: Floats, centre: Floats, near: Floats, or_else: float = 0.0) -> Floats:
    """The posterior mean of ``(1 + c) * centre + d``, for normal c and ``d * scale``.

    A likelihood is replaced by its quadratic expansion at `near`, which is also the answer if the
    pool leaves nothing to fit. One too large to factor takes ``or_else`` as the only spread of d.
    """
    columns, df = np.flatnonzero(scale), float((pool.n - pool.spent).sum())
    if not (len(columns) and (or_else or is_small(pool)) and df >= 1 and pool.varies.any()):
        return near
    _, residual, curvature = pool.options.family.by_row(pool.y, pool.misfit(near).eta)
    root = np.sqrt(pool.trusted_weights * curvature)
    basis = pool.terms.orthonormal(root**2).matrix @ sparse.diags_array(root)
    f = pool.times(centre) - pool.offset
    response = residual * inverse(curvature) + pool.times(near) - pool.offset - f
    R = (np.array([response, f]) * root).T
    R -= basis.T @ (basis @ R)
    if not R[:, 0].any():
        return near

    # The noise of a likelihood is smaller, on the predictor's scale, where it is more curved.
    unit = inverse(scale * len(columns) ** 0.5)[columns]
    unit /= np.sqrt(np.average(curvature, weights=pool.weights))
    Z = pool.X if len(columns) == len(scale) else pool.X[:, columns]
    Z, coef = _scaled(Z, root, unit), centre.copy()
    if is_small(pool):
        stretch, slopes = _averaged(_solver(Z, basis, R), df)
        coef *= stretch
    else:
        slopes = _iterated(Z, basis, R[:, 0], or_else, pool.options.tol)
    coef[columns] += slopes * unit
    return coef if pool.options.family.is_quadratic else _held_back(pool, coef, centre, near)


def _averaged(solve: Solver, df: float) -> tuple[float, Floats]:
    """The posterior means of 1 + c and of d, over every spread and stretch."""
    log_dets, forms, slopes = map(np.array, zip(*map(solve, SPREADS)))
    (rr, rf), ff = forms[:, 0].T, forms[:, 1, 1]
    rr = np.maximum(rr, 1e-12 * rr[0])
    a = STRETCHES[:, None] * df / rr
    c = a * rf / (1 + a * ff)
    left = np.maximum(rr - c * rf, 1e-12 * rr)
    # The last term is the prior, under which a larger departure is less likely.
    evidence = -(log_dets + np.log1p(a * ff) + df * np.log(left) + np.log1p(SPREADS)) / 2
    chance = softmax(evidence)
    mix = np.array([chance.sum(axis=0), -(chance * c).sum(axis=0)])
    return 1 + (chance * c).sum(), np.einsum("sjk,ks->j", slopes, mix)


def _iterated(Z: Matrix, basis: Matrix, r: Floats, spread: float, tol: float) -> Floats:
    """One ridge regression, from products with Z alone."""

    def clear(v: Floats) -> Floats:
        return v - basis.T @ (basis @ v)

    cleared = LinearOperator(Z.shape, lambda d: clear(Z @ d), lambda v: Z.T @ clear(v), dtype=float)
    return lsqr(cleared, r, spread**-0.5, atol=tol, btol=tol, iter_lim=_MOST_PASSES)[0]


def _scaled(X: Matrix, rows: Floats, columns: Floats) -> Matrix:
    if sparse.issparse(X):
        return sparse.diags_array(rows) @ X @ sparse.diags_array(columns)
    Z = X * columns
    Z *= rows[:, None]
    return Z


def _solver(Z: Matrix, basis: Matrix, R: Floats) -> Solver:
    """For ``V = I + b ZZ'``, a function from b to ``log det V``, ``R'R / V`` and ``b Z'R / V``.

    Z is first cleared of an orthonormal basis, as R has been.
    """
    is_wide = Z.shape[0] < Z.shape[1]
    G = Z @ Z.T if is_wide else Z.T @ Z
    G, right = as_array(G), R if is_wide else Z.T @ R
    if basis.nnz and is_wide:
        G -= basis.T @ (basis @ G)
        G -= (G @ basis.T) @ basis
    elif basis.nnz:
        G -= (loadings := as_array(basis @ Z)).T @ loadings

    def solve(b: float) -> tuple[float, Floats, Floats]:
        if not b:
            return 0.0, R.T @ R, np.zeros((Z.shape[1], 2))
        V = b * G.T
        V.flat[:: len(V) + 1] += 1
        factor, solved, _ = lapack.dposv(V, right, lower=True, overwrite_a=True)
        log_det = 2 * np.log(factor.diagonal()).sum()
        if is_wide:
            return log_det, R.T @ solved, b * (Z.T @ solved)
        return log_det, R.T @ R - b * right.T @ solved, b * solved

    return solve


def _held_back(pool: Pool, coef: Floats, centre: Floats, near: Floats) -> Floats:
    """Shorten a Newton step that overshoots, as one towards a very large count does."""

    def loss(coef: Floats) -> float:
        return float((pool.trust * pool.n) @ pool.misfit(coef).deviance)

    trials = (near + (coef - near) / 2**k for k in range(_MOST_HALVINGS))
    return next((trial for trial in trials if loss(trial) <= max(loss(centre), loss(near))), near)
