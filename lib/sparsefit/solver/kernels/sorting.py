"""Sorting by magnitude, in linear time on all but contrived input."""

import numpy as np

from sparsefit.solver.arrays import Floats, Indices
from sparsefit.solver.kernels.compiler import kernel

SMALL_BUCKET = 24  # Insertion sorts this many faster than another round of buckets.
MOST_BUCKETS = 4096  # Scattering into more than this misses the cache.


@kernel
def largest_first(v: Floats, floor: float) -> tuple[Floats, Indices]:
    """The magnitudes in v that exceed ``floor``, in decreasing order, and their positions."""
    keys, order = np.empty(len(v)), np.empty(len(v), np.intp)
    count = 0
    for j in range(len(v)):
        keys[count], order[count] = abs(v[j]), j
        count += abs(v[j]) > floor
    keys, order = keys[:count], order[:count]
    if count > SMALL_BUCKET:
        _sort_roughly(keys, order)
    for i in range(1, count):
        key, position, j = keys[i], order[i], i
        while j > 0 and keys[j - 1] < key:
            keys[j], order[j] = keys[j - 1], order[j - 1]
            j -= 1
        keys[j], order[j] = key, position
    return keys, order


@kernel
def _sort_roughly(keys: Floats, order: Indices) -> None:
    """Deal the keys into buckets of equal width, and large buckets again, until all are small."""
    n = len(keys)
    old_keys, old_order = np.empty(n), np.empty(n, np.intp)
    ends = np.empty(min(2 * n, MOST_BUCKETS) + 1, np.intp)
    pending = np.empty(2 * (n // SMALL_BUCKET + 1), np.intp)
    pending[0], pending[1], top = 0, n, 2
    while top > 0:
        top -= 2
        start, stop = pending[top], pending[top + 1]
        counts = ends[: min(2 * (stop - start), MOST_BUCKETS) + 1]
        if _deal(keys[start:stop], order[start:stop], old_keys, old_order, counts):
            begin = 0
            for end in counts:
                if end - begin > SMALL_BUCKET:
                    pending[top], pending[top + 1] = start + begin, start + end
                    top += 2
                begin = end


@kernel
def _deal(
    keys: Floats, order: Indices, old_keys: Floats, old_order: Indices, ends: Indices
) -> bool:
    """One counting sort, which leaves each bucket's end in ``ends``. False if the keys are equal."""
    low = high = keys[0]
    for i in range(len(keys)):
        old_keys[i], old_order[i] = keys[i], order[i]
        low, high = min(low, keys[i]), max(high, keys[i])
    density = (len(ends) - 2) / (high - low)
    if not 0.0 < density < np.inf:
        return False
    for b in range(len(ends)):
        ends[b] = 0
    for key in keys:
        ends[np.uint32((high - key) * density + 1.0)] += 1
    for b in range(1, len(ends)):
        ends[b] += ends[b - 1]
    for i in range(len(keys)):
        b = np.uint32((high - old_keys[i]) * density + 1.0) - 1
        keys[ends[b]], order[ends[b]] = old_keys[i], old_order[i]
        ends[b] += 1
    return True
