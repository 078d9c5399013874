"""Blocks of columns of the kinds that ordinary tables hold."""

import numpy as np


def correlated(rng, n):
    k = rng.integers(1, 6)
    return (rng.normal(size=(n, k)) + rng.normal(size=(n, 1))) * 10 ** rng.uniform(-2, 2, k)


def year(rng, n):
    return rng.integers(1995, 2025, (n, 1))


def timestamp(rng, n):
    return 1.6e9 + rng.integers(rng.choice([86_400, 10**8]), size=(n, 1))


def start_and_end(rng, n):
    start = 1.6e9 + rng.integers(10**7, size=n)
    return np.c_[start, start + rng.integers(1, rng.choice([200, 20_000]), n)]


def dummies(rng, n):
    levels = rng.integers(2, 7)
    return np.eye(levels)[rng.choice(levels, n, p=rng.dirichlet(np.full(levels, 3)))]


def small_integers(rng, n):
    return rng.integers(rng.integers(2, 6), size=(n, rng.integers(1, 4)))


def factorial(rng, n):
    main = 2 * (np.arange(n)[:, None] >> np.arange(rng.integers(2, 5)) & 1) - 1
    return np.c_[main, main[:, :1] * main[:, 1:]]


def rare_dummy(rng, n):
    return rng.permutation(n)[:, None] < rng.integers(1, 5)


def constant(rng, n):
    return np.full((n, 1), rng.choice([0, 1, 0.1, 2020]))


def wild_cell(rng, n):
    column = rng.normal(size=(n, 1))
    column[rng.integers(n)] = rng.choice([-999, 9999])
    return column


def mostly_zero(rng, n):
    return rng.exponential(size=(n, 3)) * (rng.random((n, 3)) < 0.2)


BLOCKS = [correlated, year, timestamp, start_and_end, dummies, dummies, small_integers, factorial]
BLOCKS += [correlated, rare_dummy, constant, wild_cell, mostly_zero]
COPIES = {"copy": lambda x: x, "negated copy": lambda x: -x, "shifted copy": lambda x: x + 7}


def draw_columns(rng, n, wide):
    """A matrix, and the names of its blocks from left to right."""
    blocks = rng.choice(BLOCKS, rng.integers(1, 6))
    X = np.hstack([block(rng, n) for block in blocks], dtype=float)
    names = [block.__name__ for block in blocks]
    for name, copy in COPIES.items():
        if rng.random() < 0.15:
            j = rng.integers(X.shape[1])
            X, names = np.c_[X, copy(X[:, j])], [*names, f"{name} of {j}"]
    if wide:
        X, names = np.c_[X, rng.normal(size=(n, 30))], [*names, "30 normal"]
    return X, names
