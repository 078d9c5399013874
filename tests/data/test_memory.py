"""Sparse data stay sparse, and a job that cannot fit is refused."""

import tracemalloc

import numpy as np
import pytest
from scipy import sparse

import sparsefit as sf


def scattered(n, p, entries):
    rng = np.random.default_rng(0)
    places = rng.integers(n, size=entries), rng.integers(p, size=entries)
    return sparse.csc_array((rng.normal(size=entries), places), shape=(n, p))


def test_moments_of_too_many_columns_are_refused_with_the_size_and_a_way_out():
    with pytest.raises(MemoryError, match=r"2,000,000 columns needs [\d,.]+ GB.*Fit from the rows"):
        sf.Moments.from_data(scattered(5, 2_000_000, 50), np.arange(5))


@pytest.mark.parametrize("estimator", [sf.Lasso, sf.Slope, sf.LassoClassifier, sf.SlopeClassifier])
def test_cross_validation_does_not_make_sparse_data_dense(estimator):
    signal = np.arange(4000) % 2
    X = sparse.hstack((sparse.csc_array(signal[:, None]), scattered(4000, 5000, 10_000))).tocsc()
    model = estimator(alphas=[0.2, 0.05], cv=2).fit(X, signal)  # Compiles, which takes memory too.
    tracemalloc.start()
    try:
        model.fit(X, signal)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert model.coef_[0] > 0 and peak < 0.1 * 8 * 4000 * 5000
