"""What must not change the answer, for every algorithm."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.model_selection import PredefinedSplit

import sparsefit as sf

NAMES = [f"v{j}" for j in range(30)]


def fit(studies, options, **arguments):
    sources = dict(zip("abcd", studies[1:]))
    return sf.TransLasso(**options).fit(*studies[0], sources=sources, **arguments)


@pytest.fixture(params=[0, 1])
def studies(small, request):
    problem = small(random_state=request.param, n_source=(25, 150)[request.param])
    return [(problem.X, problem.y), *problem.sources]


@pytest.mark.parametrize("factor", [5, 1e-8, -1e8])
def test_units_of_y_and_of_columns(studies, variant, factor):
    units = 10.0 ** np.resize([-8, 0, 8, 1], 30)
    scaled = fit([(X * units, y * factor) for X, y in studies], variant)
    assert_allclose(scaled.coef_ * units / factor, fit(studies, variant).coef_, atol=1e-7)


def test_study_means(studies, variant):
    moved = [(X + 1e6 * (k - 1), y + 1e3 * k + 7) for k, (X, y) in enumerate(studies)]
    expected = fit(studies, variant).predict(studies[0][0]) + 7
    assert_allclose(fit(moved, variant).predict(moved[0][0]), expected, atol=1e-6)


@pytest.mark.parametrize("signal", [True, False])
def test_order_of_sources(studies, variant, signal):
    X, y = studies[0]
    y = y if signal else np.random.default_rng(1).normal(size=len(y))
    named = dict(zip("abcd", studies[1:]))
    first = sf.TransLasso(**variant).fit(X, y, sources=named)
    second = sf.TransLasso(**variant).fit(X, y, sources={name: named[name] for name in "cadb"})
    assert_allclose(second.coef_, first.coef_, atol=1e-8)
    pd.testing.assert_frame_equal(second.sources_.sort_index(), first.sources_)


def test_order_and_container_of_columns(studies, variant):
    rng = np.random.default_rng(0)
    frames = [(pd.DataFrame(X, columns=NAMES)[rng.permutation(NAMES)], y) for X, y in studies]
    frames[1] = pl.DataFrame(frames[1][0].to_dict("list")), frames[1][1].tolist()
    frames[2] = frames[2][0].astype("Float64"), frames[2][1][:, None]
    frames[3] = sf.Moments.from_data(*frames[3])
    coefs = fit(frames, variant).coefficients()
    assert_allclose(coefs[NAMES], fit(studies, variant).coef_, atol=1e-7)


@pytest.mark.parametrize("options", [{}, {"fit_intercept": False}, {"standardize": False}])
def test_moments_from_a_file_equal_rows(studies, variant, options, tmp_path):
    studies = [(pd.DataFrame(X + 0.5), y + 1) for X, y in studies]
    loaded = [studies[0]]
    for X, y in studies[1:]:
        halves = sf.Moments.from_data(X[:10], y[:10]) + sf.Moments.from_data(X[10:], y[10:])
        halves.save(tmp_path / "site.npz")
        loaded.append(sf.Moments.load(tmp_path / "site.npz"))
    expected, found = fit(studies, variant | options), fit(loaded, variant | options)
    assert_allclose(found.coef_, expected.coef_, atol=1e-7)
    pd.testing.assert_frame_equal(found.sources_, expected.sources_)


def test_sparse_equals_dense(studies, variant):
    studies = [(X * (X > 0), y) for X, y in studies]
    mixed = [(sparse.csr_matrix(X), y) for X, y in studies[:-1]] + studies[-1:]
    assert_allclose(fit(mixed, variant).coef_, fit(studies, variant).coef_, atol=1e-7)


def test_constant_and_duplicated_columns(studies, variant):
    padded = [
        (np.column_stack([X, np.full(len(y), 0.1 * k)]), y) for k, (X, y) in enumerate(studies)
    ]
    assert_allclose(fit(padded, variant).coef_, [*fit(studies, variant).coef_, 0], atol=1e-7)
    coef = fit([(np.column_stack([X, -3 * X[:, 2]]), y) for X, y in studies], variant).coef_
    assert coef[2] == pytest.approx(-3 * coef[-1])


def test_same_call_same_answer_and_the_data_are_untouched(studies, variant):
    for X, y in studies:
        X.flags.writeable = y.flags.writeable = False
    expected = fit(studies, variant).coef_
    assert_array_equal(fit(studies, variant).coef_, expected)
    assert_allclose(fit(studies, variant | {"n_jobs": 2}).coef_, expected, atol=1e-12)


@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson"])
@pytest.mark.parametrize("method", ["auto", "paper"])
def test_integer_weights_equal_repeated_rows(small, family, method):
    problem, rng = small(family=family, n_features=16), np.random.default_rng(0)
    (X, y), *sources = [(problem.X, problem.y), *problem.sources]
    counts, folds = rng.integers(0, 4, (5, 80)), np.arange(50) % 3
    options = {"family": family, "method": method, "tol": 1e-9, "frequency_weights": True}
    weighted = [(X, y), *((*s, {"sample_weight": w}) for s, w in zip(sources, counts[1:]))]
    own = counts[0, :50]
    found = fit(weighted, options | {"cv": PredefinedSplit(folds)}, sample_weight=own)
    repeated = [
        (X.repeat(w, axis=0), y.repeat(w))
        for (X, y), w in zip([(X, y), *sources], [own, *counts[1:]])
    ]
    expected = fit(repeated, options | {"cv": PredefinedSplit(folds.repeat(own))})
    assert_allclose(found.coef_, expected.coef_, atol=1e-4)
    assert found.intercept_ == pytest.approx(expected.intercept_, abs=1e-4)
