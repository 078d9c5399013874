import numpy as np
import pytest
from scipy.stats import norm
from statsmodels.stats.multitest import multipletests

from sparsefit.inference.multiple_testing import adjust_pvalues, benjamini_hochberg, step_down


def tied_pvalues(seed):
    rng = np.random.default_rng(seed)
    return np.round(rng.uniform(size=rng.integers(1, 60)) ** 3, 3)


@pytest.mark.parametrize("seed", range(10))
def test_agrees_with_statsmodels(seed):
    pvalues = tied_pvalues(seed)
    rejected, bh, *_ = multipletests(pvalues, 0.1234, "fdr_bh")
    np.testing.assert_array_equal(benjamini_hochberg(pvalues, 0.1234), rejected)
    np.testing.assert_allclose(adjust_pvalues(pvalues, "bh"), bh)
    assert not (step_down(pvalues, 0.1234) & ~rejected).any()


def test_holm_agrees_with_statsmodels():
    pvalues = tied_pvalues(0)
    expected = multipletests(pvalues, method="holm")[1]
    np.testing.assert_allclose(adjust_pvalues(pvalues, "holm"), expected)


@pytest.mark.parametrize(("z", "down", "up"), [((1.9, 1.8), 0, 2), ((2.0, 1.7), 2, 2)])
def test_step_down_stops_at_the_first_failure(z, down, up):
    pvalues = 2 * norm.sf(z)
    assert step_down(pvalues, 0.1).sum() == down
    assert benjamini_hochberg(pvalues, 0.1).sum() == up


def test_pvalues_on_the_line_are_rejected():
    assert step_down(np.arange(1, 11) / 100, 0.1).all()


def test_untested_terms_are_not_counted_and_the_input_is_kept():
    pvalues = np.array([0.01, np.nan, 0.04])
    np.testing.assert_allclose(adjust_pvalues(pvalues, "bh"), [0.02, np.nan, 0.04])
    np.testing.assert_array_equal(pvalues, [0.01, np.nan, 0.04])


def test_no_hypotheses():
    assert benjamini_hochberg([], 0.1).shape == adjust_pvalues([], "holm").shape == (0,)


@pytest.mark.parametrize(
    ("pvalues", "q", "cause"),
    [
        ([0.1, np.nan], 0.1, "between 0 and 1"),
        ([1.2], 0.1, "1.2"),
        ([[0.1]], 0.1, "one-dimensional"),
        (["low"], 0.1, "numbers"),
        ([0.1], 10, "q must"),
        ([0.1], "0.1", "q must"),
    ],
)
def test_bad_input_names_its_cause(pvalues, q, cause):
    with pytest.raises(ValueError, match=cause):
        benjamini_hochberg(pvalues, q)


def test_misspelt_adjustment_lists_the_valid_ones():
    with pytest.raises(ValueError, match="holm"):
        adjust_pvalues([0.1], "fdr")
