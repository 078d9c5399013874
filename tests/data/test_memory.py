"""Sparse data stay sparse, and a job that cannot fit is refused."""

import os
import tracemalloc

import numpy as np
import pytest
from scipy import sparse

import sparsefit as sf
from sparsefit import options

has_guard = pytest.mark.skipif(not hasattr(os, "sysconf"), reason="Windows refuses by itself")
V1, V2 = "memory/{}memory.limit_in_bytes", "{}memory.max"


def scattered(n, p, entries):
    rng = np.random.default_rng(0)
    places = rng.integers(n, size=entries), rng.integers(p, size=entries)
    return sparse.csc_array((rng.normal(size=entries), places), shape=(n, p))


@has_guard
def test_moments_of_too_many_columns_are_refused_with_the_size_and_a_way_out():
    with pytest.raises(MemoryError, match=r"2,000,000 columns needs [\d,.]+ GB.*Fit from the rows"):
        sf.Moments.from_data(scattered(5, 2_000_000, 50), np.arange(5))


@has_guard
@pytest.mark.parametrize(
    ("groups", "files", "expected"),
    [
        ("0::/", {V2.format(""): 10**8}, 10**8),
        ("0::/job/step", {V2.format("job/"): 10**8, V2.format("job/step/"): "max"}, 10**8),
        ("0::/job/step", {V2.format("job/"): 10**9, V2.format("job/step/"): 10**8}, 10**8),
        ("5:cpu:/a\n4:memory:/docker/a", {V1.format(""): 10**8}, 10**8),
        ("4:memory:/job\n0::/", {V1.format("job/"): 10**8}, 10**8),
        ("0::/", {V2.format(""): "max", V2.format("other/"): 10**8}, None),
        ("4:memory:/", {V1.format(""): 2**63 - 4096}, None),
        (None, {}, None),
    ],
)
def test_the_limit_is_that_of_the_container_if_it_has_one(groups, files, expected, tmp_path):
    files = {f"sys/fs/cgroup/{name}": value for name, value in files.items()}
    for name, value in (files | ({"proc/self/cgroup": groups} if groups else {})).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{value}\n")
    installed = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    assert options._memory_limit(tmp_path) == (expected or installed)


def test_a_job_is_held_to_that_limit(monkeypatch):
    monkeypatch.setattr(options, "_memory_limit", lambda: 5e8)
    options.require_memory(6e7, "This", "Shrink it.")
    with pytest.raises(MemoryError, match=r"0\.8 GB.*container has 0\.5 GB\. Shrink it"):
        options.require_memory(1e8, "This", "Shrink it.")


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
