import joblib
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import sparse
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.linear_model import Lasso, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import sparsefit as sf
from sparsefit.studies.planted import plant_signals

X = np.random.default_rng(0).standard_normal((100, 20))


def test_selecting_everything_or_nothing():
    everything = sf.planted_signal_check(X, lambda X, y: np.ones(20, bool), n_signals=4, n_draws=3)
    assert (everything.fdr, everything.power) == pytest.approx((0.8, 1))
    nothing = sf.planted_signal_check(X, lambda X, y: [], n_draws=3)
    assert (nothing.fdr, nothing.power) == (0, 0)


def test_without_signals_any_selection_is_false():
    result = sf.planted_signal_check(X, lambda X, y: [2, 7], n_signals=0, n_draws=3)
    assert result.fdr == 1 and np.isnan(result.power)


@pytest.mark.parametrize("noise_df", [None, 5])
def test_signals_have_the_stated_size_and_the_noise_variance_one(noise_df):
    rng = np.random.default_rng(0)
    design = rng.standard_normal((50_000, 6)) * [1, 10, 100, 1, 1, 1] + 5
    y, planted = plant_signals(design, 3, 200, rng, noise_df)
    standard = (design - design.mean(axis=0)) / design.std(axis=0)
    coef, rss, *_ = np.linalg.lstsq(standard, y)
    np.testing.assert_allclose(
        abs(coef), planted * 200 * np.sqrt(2 * np.log(6) / 50_000), atol=0.02
    )
    assert rss[0] / 50_000 == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize(
    "selector",
    [SelectKBest(f_regression, k=2), Lasso(alpha=0.6), make_pipeline(StandardScaler(), Lasso(0.6))],
)
def test_scikit_learn_selectors(selector):
    result = sf.planted_signal_check(X, selector, n_signals=2, strength=8, n_draws=5)
    assert (result.fdr, result.power) == (0, 1)
    assert not hasattr(selector, "n_features_in_")


def test_form_of_x_and_number_of_jobs_change_nothing():
    expected = sf.planted_signal_check(X, strength=1, n_draws=6).summary()
    for design, n_jobs in [(sparse.csr_array(X), None), (pd.DataFrame(X * 1e3), 2)]:
        with joblib.parallel_config(backend="threading"):
            found = sf.planted_signal_check(design, strength=1, n_draws=6, n_jobs=n_jobs)
        pd.testing.assert_frame_equal(found.summary(), expected)


def test_covariates_and_constants_are_never_planted():
    frame = pd.DataFrame({"age": X[:, 0], "flat": 0.1, "a": X[:, 1], "b": X[:, 2]})
    for selector in (sf.SlopeSelector(unpenalized=["age"]), sf.Lasso(0.1, unpenalized=["age"])):
        result = sf.planted_signal_check(frame, selector, n_signals=2, strength=10, n_draws=5)
        assert (result.fdr, result.power) == (0, 1)


def test_groups_are_scored_apart_from_single_features():
    def pairs(X, y):
        best = np.abs(y @ X).argmax()
        return [[best, (best + 1) % 20], [(best + 2) % 20]]

    result = sf.planted_signal_check(X, pairs, n_signals=1, strength=10, n_draws=3)
    assert (result.group_fdr, result.group_power, result.sharp_power) == (0.5, 1, 0.5)
    assert (result.fdr, result.power) == (1, 0)
    ax = result.plot(Figure().subplots(), grouped=True)
    assert ax.containers[0].lines[0].get_xydata().tolist() == [[0.5, 1]]


def test_noise_is_shared_out_as_stated():
    rng, cluster = np.random.default_rng(0), np.arange(40_000) // 4
    design = rng.standard_normal((40_000, 30)) * np.geomspace(1, 1e6, 30)
    options = {"background": 0.3, "groups": cluster, "cluster_share": 0.2}
    y = plant_signals(design, 0, 1, rng, **options)[0]
    coef = np.linalg.lstsq(design, y)[0]
    left = y - design @ coef
    shares = y.var(), 1 - left.var(), left[::4] @ left[1::4] / 10_000
    assert shares == pytest.approx((1, 0.3, 0.2), abs=0.02)
    assert np.max(coef**2 * design.var(axis=0)) < 0.15


def test_a_yes_no_outcome_is_logistic():
    rng = np.random.default_rng(0)
    design = rng.standard_normal((50_000, 3))
    y, planted = plant_signals(design, 1, 50, rng, case_share=0.2)
    size = 50 * np.sqrt(2 * np.log(3) / 50_000 / (0.2 * 0.8))
    assert y.mean() == 0.2
    np.testing.assert_allclose(
        abs(LogisticRegression().fit(design, y).coef_[0]), size * planted, atol=0.04
    )


def test_clusters_reach_the_last_step_of_a_pipeline():
    pipeline = make_pipeline(StandardScaler(), sf.SlopeSelector())
    with pytest.raises(ValueError, match="two clusters"):
        sf.planted_signal_check(X, pipeline, groups=np.zeros(100), n_draws=1)


def test_progress_bar(capsys):
    sf.planted_signal_check(X, lambda X, y: [], n_draws=3, progress=True)
    assert "100%" in capsys.readouterr().err


def test_plot_shows_the_mean_the_target_and_a_literal_label():
    result = sf.planted_signal_check(X, strength=1, n_draws=8)
    ax = result.plot(Figure().subplots(), label="_$a_$")
    result.plot(ax, label="again").figure.draw_without_rendering()
    assert ax.containers[0].lines[0].get_xydata()[0] == pytest.approx([result.fdr, result.power])
    labels = sorted(text.get_text().strip() for text in ax.get_legend().get_texts())
    assert labels == [r"_\$a_\$", "again", "q = 0.1"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"n_signals": 21}, "n_signals"),
        ({"strength": 0}, "strength"),
        ({"noise_df": 2}, "noise_df"),
        ({"background": 1}, "background"),
        ({"background": 0.6, "groups": np.arange(100)}, "below 1"),
        ({"groups": [1, 2]}, "groups"),
        ({"case_share": 0.001}, "0 cases"),
        ({"selector": lambda X, y: [[1, 2], [2]]}, "distinct"),
        ({"n_draws": 0}, "n_draws"),
        ({"selector": sf.SlopeSelector}, "must be an estimator"),
        ({"selector": StandardScaler()}, "selects nothing"),
        ({"selector": lambda X, y: [25]}, "positions"),
        ({"selector": lambda X, y: np.arange(20) % 2}, "boolean mask"),
    ],
)
def test_bad_input_names_its_cause(options, cause):
    with pytest.raises(ValueError, match=cause):
        sf.planted_signal_check(X, **options)
