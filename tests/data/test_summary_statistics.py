"""Moments from marginal statistics, with exact, rounded, banded or borrowed correlations."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse, stats
from sklearn.datasets import load_diabetes

import sparsefit as sf
from sparsefit.data.correlations import completed
from sparsefit.data.moments import check_moments
from sparsefit.studies.designs import autoregressive_design

N, P, SIGNALS = 3000, 150, [20, 75, 120]
LAGS = abs(np.subtract.outer(range(P), range(P)))


def study(rho=0.95, seed=0):
    """Standardised rows, their statistics, and the correlations of 120 other rows."""
    X, panel = np.split(autoregressive_design(N + 120, P, rho, seed), [N])
    y = X[:, SIGNALS] @ [0.4, -0.3, 0.4] + np.random.default_rng(seed + 99).normal(size=N)
    X, y = stats.zscore(X), stats.zscore(y)
    r = y @ X / N
    return X, y, r * np.sqrt((N - 2) / (1 - r**2)), np.corrcoef(panel.T)


X, Y, Z, PANEL = study()
OWN = np.corrcoef(X.T)


def test_exact_correlations_give_the_fit_of_the_rows():
    sd = np.linspace(0.1, 9, P)
    z = [(fit := stats.linregress(x, Y)).slope / fit.stderr for x in X.T]
    moments = sf.Moments.from_summary(z, OWN, N, x_sd=sd, y_sd=3)
    for model in sf.Lasso("bic"), sf.Slope(0.05), sf.AdaptiveLasso():
        assert_allclose(model.fit_moments(moments).coef_, model.fit(X * sd, 3 * Y).coef_, atol=1e-5)
    ours = sf.AdaptiveLasso().fit_moments(moments).summary()
    assert_allclose(ours["std_err"], model.summary(cov_type="classical")["std_err"][:-1])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("rho", [0.3, 0.95])
@pytest.mark.parametrize("kind", ["rounded", "banded", "panel", "all three"])
def test_imperfect_correlations_give_right_answers_by_default(kind, rho):
    false = found = 0
    for seed in range(3):
        X, y, z, panel = study(rho, seed)
        R = panel if kind in ("panel", "all three") else np.corrcoef(X.T)
        R = R.round(2) if kind in ("rounded", "all three") else R
        R = R * (LAGS <= 20) if kind in ("banded", "all three") else R
        moments = sf.Moments.from_summary(z, R, N)
        assert np.array_equal(check_moments(moments).xx, moments.xx)  # It needs no repair.
        groups = sf.SlopeSelector().fit_moments(moments).discoveries_
        true = sum(np.isin(group, SIGNALS).any() for group in groups)
        false, found = false + len(groups) - true, found + true
    assert false <= 1 and found >= 8
    best = sf.Lasso("bic").fit(X, y).score(X, y)
    for model in sf.Lasso(), sf.Slope(), sf.AdaptiveLasso():
        assert model.fit_moments(moments).score(X, y) > 0.8 * best


def test_a_known_panel_size_adds_the_noise_that_few_columns_cannot_show():
    few = slice(70, 80)
    plain, told = (
        sf.Moments.from_summary(Z[few], PANEL[few, few], N, n_reference=m) for m in (None, 120)
    )
    assert told.yy > 2 * N and told.yy > plain.yy


def test_a_sign_that_disagrees_with_the_correlations_gets_a_warning():
    with pytest.warns(UserWarning, match="opposite sign.* 1 column.* 22"):
        sf.Moments.from_summary(np.where(np.arange(P) == 22, -Z, Z), PANEL, N)


def test_a_band_is_completed_as_a_markov_chain_in_any_order():
    full, order = 0.9**LAGS, np.random.default_rng(0).permutation(P)
    filled, error = completed(full * (LAGS <= 10), Z)
    assert abs(filled - full).max() < 0.002 and error < 1e-4
    shuffled = completed((full * (LAGS <= 10))[np.ix_(order, order)], Z[order])[0]
    assert_allclose(shuffled, filled[np.ix_(order, order)])
    assert completed(np.kron(np.eye(3), full[:9, :9]), Z[:27]) is None


def test_storage_order_and_signs_change_nothing():
    banded, names = PANEL * (LAGS <= 20), [f"rs{j}" for j in range(P)]
    expected = sf.Lasso().fit_moments(sf.Moments.from_summary(Z, banded, N))
    order, signs = np.random.default_rng(0).permutation(P), np.resize([1, -1, -1], P)
    frame = pd.DataFrame(banded * np.outer(signs, signs), names, names)
    labelled = sf.Moments.from_summary(pd.Series(Z * signs, names), frame.iloc[::-1, order], N)
    coef = sf.Lasso().fit_moments(labelled).coefficients()
    assert_allclose(coef[names] * signs, expected.coef_, atol=1e-4)
    triangle = sf.Moments.from_summary(Z, sparse.csr_array(np.triu(banded)), N)
    assert_allclose(sf.Lasso().fit_moments(triangle).coef_, expected.coef_, atol=1e-9)


def test_scattered_zeros_do_not_make_the_order_matter():
    table, y = load_diabetes(return_X_y=True)
    z, R = 21 * stats.zscore(y) @ stats.zscore(table) / len(y), np.corrcoef(table.T)
    R, rng = R * (abs(R) > 0.3), np.random.default_rng(0)
    first = sf.Moments.from_summary(z, np.where(np.tri(10), R, np.nan), len(y))
    for order in (rng.permutation(10) for _ in range(5)):
        other = sf.Moments.from_summary(z[order], R[np.ix_(order, order)], len(y))
        assert_allclose(other.xx, first.columns(order).xx, atol=1e-6)


def test_drawn_folds_behave_as_real_ones():
    drawn = sf.Lasso().fit_moments(sf.Moments.from_summary(Z, OWN, N))
    real = sf.Lasso(alphas=drawn.path_.alphas).fit(X, Y)
    assert_allclose(drawn.cv_results_["mean_error"], real.cv_results_["mean_error"], rtol=0.015)
    assert 1 / 3 < drawn.alpha_ / real.alpha_ < 3


def test_a_file_keeps_all_of_it(tmp_path):
    moments = sf.Moments.from_summary(pd.Series(Z).add_prefix("rs"), PANEL, N)
    moments.save(tmp_path / "trait.npz")
    loaded = sf.Moments.load(tmp_path / "trait.npz")
    np.testing.assert_equal(vars(loaded), vars(moments))
    assert sf.Lasso().fit_moments(loaded).alpha_ == sf.Lasso().fit_moments(moments).alpha_
    with pytest.raises(ValueError, match="at least two Moments"):
        sf.Lasso().fit_moments(replace(loaded, is_summary=False))


BAD = {
    "must be square": {"correlations": OWN[1:]},
    "z has 149 values": {"z": Z[1:]},
    "z contains NaN": {"z": np.append(np.nan, Z[1:])},
    "Column 3 .* constant in the reference": {
        "correlations": OWN * np.outer(*[np.where(np.arange(P) == 3, np.nan, 1)] * 2)
    },
    "Divide covariances": {"correlations": 2 * OWN},
    "not symmetric": {"correlations": np.triu(OWN) + np.tril(PANEL, -1)},
    "n must be": {"n": 2},
    "x_sd is not positive": {"x_sd": 0},
    "Missing: 'a149'": {
        "z": pd.Series(Z[:-1]).add_prefix("a"),
        "correlations": pd.DataFrame(OWN).add_prefix("a"),
    },
}


@pytest.mark.parametrize("cause", BAD)
def test_bad_input_is_named(cause):
    with pytest.raises(ValueError, match=cause):
        sf.Moments.from_summary(**{"z": Z, "correlations": OWN, "n": N} | BAD[cause])
