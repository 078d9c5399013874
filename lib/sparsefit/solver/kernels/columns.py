"""Passes over a dense X."""

import numpy as np

from sparsefit.solver.arrays import Floats
from sparsefit.solver.kernels.compiler import entry_point


@entry_point
def column_sums(A: Floats, w: Floats, r: Floats, transposed: bool) -> Floats:
    """``w @ X``, ``w @ X**2`` and ``r @ X``, where the C-ordered array A is X or its transpose."""
    p = A.shape[0] if transposed else A.shape[1]
    sums = np.empty((3, p))
    first, second, cross = sums[0], sums[1], sums[2]
    for j in range(p):
        first[j] = second[j] = cross[j] = 0.0
    for k in range(len(A)):
        line = A[k]
        if transposed:
            a = b = c = 0.0
            for i in range(len(line)):
                a, b, c = a + w[i] * line[i], b + w[i] * line[i] ** 2, c + r[i] * line[i]
            first[k], second[k], cross[k] = a, b, c
        else:
            a, c = w[k], r[k]
            for j in range(p):
                first[j] += a * line[j]
                second[j] += a * line[j] ** 2
                cross[j] += c * line[j]
    return sums


@entry_point
def correlate_columns(R: Floats, Xt: Floats) -> Floats:
    """``R @ Xt.T`` for R of 4k rows. BLAS would spend most of its time repacking X."""
    p = len(Xt)
    out = np.empty((len(R), p))
    for j in range(0, p, 2):
        k = min(j + 1, p - 1)
        for b in range(0, len(R), 4):
            s0 = s1 = s2 = s3 = t0 = t1 = t2 = t3 = 0.0
            for i in range(Xt.shape[1]):
                x, z = Xt[j, i], Xt[k, i]
                r0, r1, r2, r3 = R[b, i], R[b + 1, i], R[b + 2, i], R[b + 3, i]
                s0, s1, s2, s3 = s0 + r0 * x, s1 + r1 * x, s2 + r2 * x, s3 + r3 * x
                t0, t1, t2, t3 = t0 + r0 * z, t1 + r1 * z, t2 + r2 * z, t3 + r3 * z
            out[b, j], out[b + 1, j], out[b + 2, j], out[b + 3, j] = s0, s1, s2, s3
            out[b, k], out[b + 1, k], out[b + 2, k], out[b + 3, k] = t0, t1, t2, t3
    return out


@entry_point
def combine_rows(R: Floats, X: Floats) -> Floats:
    """``R @ X`` for R of few rows, in strips of columns that stay in the cache."""
    (n, p), strip = X.shape, 512
    out = np.zeros((len(R), p))
    for start in range(0, p, strip):
        columns = range(np.uint64(start), np.uint64(min(start + strip, p)))
        for i in range(0, n - 3, 4):
            for b in range(len(R)):
                r0, r1, r2, r3 = R[b, i], R[b, i + 1], R[b, i + 2], R[b, i + 3]
                for j in columns:
                    out[b, j] += (
                        r0 * X[i, j] + r1 * X[i + 1, j] + r2 * X[i + 2, j] + r3 * X[i + 3, j]
                    )
        for i in range(n - n % 4, n):
            for b in range(len(R)):
                for j in columns:
                    out[b, j] += R[b, i] * X[i, j]
    return out
