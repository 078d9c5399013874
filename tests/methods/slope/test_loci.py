import numpy as np
import pytest

from sparsefit.methods.slope.discovery.loci import choose, find_loci


def test_two_signals_among_alike_columns_make_two_loci():
    rng = np.random.default_rng(0)
    first, second = rng.choice(2, 4000, p=[0.7, 0.3]), 2 + rng.choice(3, 4000, p=[0.5, 0.3, 0.2])
    draws = np.eye(5, dtype=bool)[first] | np.eye(5, dtype=bool)[second]
    loci = find_loci(draws, np.ones((5, 1)), chance=0.0)
    assert [locus.columns.tolist() for locus in loci] == [[0, 1], [2, 3, 4]]
    np.testing.assert_allclose(loci[1].probabilities, [0.5, 0.8, 1.0], atol=0.02)


def test_unlike_columns_are_not_grouped():
    draws = np.eye(2, dtype=bool)[np.arange(100) % 2]
    assert [len(locus.columns) for locus in find_loci(draws, np.eye(2), 0.0)] == [1, 1]


def test_a_group_gains_nothing_by_merely_being_large():
    draws = np.random.default_rng(0).random((20_000, 100)) < 0.02
    loci = find_loci(draws, np.ones((100, 1)), chance=0.02)
    assert max(locus.probabilities.max() for locus in loci) < 0.2


@pytest.mark.parametrize("q", [0.01, 0.1, 0.3])
def test_the_mean_error_is_within_q_and_no_safe_locus_is_left_out(q):
    rng = np.random.default_rng(0)
    for _ in range(50):
        chances = [np.sort(rng.beta(2, 0.4, rng.integers(1, 6))) for _ in range(rng.integers(1, 9))]
        lengths = choose(chances, [np.arange(1.0, len(c) + 1) for c in chances], q)
        assert sum(1 - c[k - 1] - q for c, k in zip(chances, lengths) if k) <= 1e-12
        assert all(k for c, k in zip(chances, lengths) if c[-1] > 1 - q)


def test_certain_discoveries_buy_a_smaller_group_but_no_long_shot():
    pair, sizes = np.array([0.8, 1.0]), np.array([1.0, 2.0])
    assert choose([pair], [sizes], 0.1).tolist() == [2]
    sure, long_shot = [np.ones(1)] * 20, [np.array([0.3])]
    lengths = choose([pair, *long_shot, *sure], [sizes] + [np.ones(1)] * 21, 0.1)
    assert lengths.tolist() == [1, 0] + [1] * 20
