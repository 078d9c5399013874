"""How the data are stored, their units and their order do not change the answer."""

import os

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import sparsefit as sf
from tests.oracles import FAMILIES, simulate

TRIALS = int(os.environ.get("SPARSEFIT_TRIALS", 18))
NAMES = list("abcdef")


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


def mapped(array, folder):
    np.save(folder / "X.npy", array)
    return np.load(folder / "X.npy", mmap_mode="r")


def with_repeated_entries(X):
    half = sparse.csc_array(X / 2)
    parts = half.data.repeat(2), half.indices.repeat(2), 2 * half.indptr
    return sparse.csc_array(parts, shape=X.shape)


def frame(X, dtype=float):
    return pd.DataFrame(X, columns=NAMES).astype(dtype)


CONTAINERS = {
    "int8": lambda X, _: X.astype(np.int8),
    "bool": lambda X, _: X.astype(bool),
    "float32": lambda X, _: X.astype(np.float32),
    "big-endian": lambda X, _: X.astype(">f8"),
    "object": lambda X, _: X.astype(object),
    "lists": lambda X, _: X.tolist(),
    "Fortran": lambda X, _: np.asfortranarray(X),
    "read-only": lambda X, _: read_only(X),
    "strided": lambda X, _: X.repeat(2, axis=1)[:, ::2],
    "memory-mapped": mapped,
    "nullable": lambda X, _: frame(X, dict(zip(NAMES, ["Int64", "Float32", "boolean"] * 2))),
    "Arrow dtypes": lambda X, _: frame(X, "int64[pyarrow]"),
    "Arrow table": lambda X, _: pa.table(dict(zip(NAMES, X.T))),
    "polars": lambda X, _: pl.DataFrame(X, schema=NAMES),
    "csr_matrix": lambda X, _: sparse.csr_matrix(X),
    "coo_array of bool": lambda X, _: sparse.coo_array(X.astype(bool)),
    "repeated entries": lambda X, _: with_repeated_entries(X),
}


@pytest.mark.parametrize("kind", CONTAINERS)
@pytest.mark.parametrize("model", [sf.Lasso(), sf.Slope(0.02, family="poisson")], ids=repr)
def test_containers_of_X(model, kind, tmp_path):
    X, y = simulate(60, 6, "poisson")
    X = (X > 0) * 1.0
    expected = model.fit(X, y).predict(X)
    held = CONTAINERS[kind](X, tmp_path)
    assert_allclose(model.fit(held, y).predict(held), expected, rtol=1e-4)
    assert model.coef_.any()


def test_containers_of_y():
    X, y = simulate(60, 6, "poisson")
    expected = sf.Lasso(0.1).fit(X, y).coef_
    columns = y[:, None], pd.DataFrame({"y": y}), pl.DataFrame({"y": y}), pl.Series(y)
    series = pd.Series(y, dtype="Int64"), pd.Series(y, dtype="float64[pyarrow]")
    for held in (*columns, *series, y.tolist(), y.astype(np.uint8), read_only(y)):
        assert_array_equal(sf.Lasso(0.1).fit(X, held).coef_, expected)


@pytest.fixture(params=range(TRIALS))
def case(request):
    """A random shape, family, penalty, rule and storage; and a fit's standardised coefficients."""
    rng = np.random.default_rng(seed := request.param)
    family, estimator = FAMILIES[seed % 3], (sf.Lasso, sf.Slope)[seed % 2]
    X, y = simulate(rng.choice([40, 120]), rng.choice([3, 12, 150]), family, seed=seed)
    rule = rng.choice(["cv", "bic", "aic", "noise"][: 4 if family == "gaussian" else 3])
    store = sparse.csc_array if rng.random() < 0.3 else np.asarray
    model = estimator(str(rule), family=family, cv=3, tol=1e-8)
    return X, y, lambda X, y: model.fit(store(X), y).coef_ * X.std(axis=0), rng, family


def test_units_origin_and_order(case):
    X, y, fit, rng, family = case
    expected, p = fit(X, y), X.shape[1]
    order, units = rng.permutation(p), rng.choice([1e-8, -1.0, 1e8], p)
    assert_allclose(fit(X + 1e6, y), expected, atol=1e-4)
    assert_allclose(fit((X * units)[:, order], y), (expected * np.sign(units))[order], atol=1e-4)
    if family == "gaussian":
        assert_allclose(fit(X, y + 1e6), expected, atol=1e-4)
        for unit in (1e-8, -1e8):
            assert_allclose(fit(X, y * unit) / unit, expected, atol=1e-4)


@pytest.mark.parametrize("estimator", [sf.Lasso, sf.Slope])
def test_same_call_same_answer_and_the_data_are_untouched(estimator):
    X, y = simulate(40, 200)
    X += 1e4
    weights, held = np.arange(40.0), with_repeated_entries(X)
    before = [array.copy() for array in (X, y, weights, held.data)]
    for rows in (X, held):
        first, second = (estimator(cv=3, n_jobs=k).fit(rows, y, weights) for k in (1, 2))
        assert_array_equal(first.coef_, second.coef_)
    for array, copy in zip((X, y, weights, held.data), before):
        assert_array_equal(array, copy)


@pytest.mark.parametrize("rule", [0.02, "cv", "bic"])
@pytest.mark.parametrize("family", FAMILIES)
def test_column_order_under_full_one_hot_coding(family, rule):
    """The dummies of a factor sum to one, so the lasso has many minimisers to choose from."""
    X = np.hstack((np.eye(4)[np.arange(160) % 4], np.eye(4)[np.arange(160) // 40]))
    eta = X @ [-1.5, -0.7, 0.6, 1.4, 1.0, 0.5, -0.5, -1.0] + np.random.default_rng(0).normal(
        size=160
    )
    y = {"gaussian": eta, "binomial": eta > 0, "poisson": np.exp(eta / 2).round()}[family]
    forward, backward = (sf.Lasso(rule, family=family).fit(Z, y).coef_ for Z in (X, X[:, ::-1]))
    assert_allclose(forward, backward[::-1], atol=1e-3)
