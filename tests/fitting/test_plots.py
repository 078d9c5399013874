"""Figures show the fit, and show a user's names as they are."""

import io

import numpy as np
import pandas as pd
import pytest
from matplotlib import rc_context
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

import sparsefit as sf
from tests.oracles import simulate

NAMES = ["$a^$", "_b", "<c>", "価格", r"\$e"]

# A machine may have no CJK font, and matplotlib then draws boxes.
pytestmark = pytest.mark.filterwarnings("ignore:Glyph")


def panel():
    return Figure(figsize=(4, 3), layout="constrained").subplots()


@pytest.fixture(scope="module")
def model():
    X, y = simulate(80, 5, signals=5)
    return sf.Slope().fit(pd.DataFrame(X, columns=NAMES), y)


@pytest.mark.parametrize("plot", ["plot_path", "plot_clusters"])
def test_names_appear_literally(model, plot):
    ax, svg = panel(), io.StringIO()
    assert getattr(model, plot)(ax) is ax and ax.get_xlabel() and ax.get_ylabel()
    with rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(svg, format="svg")
    for name in NAMES:
        assert ">" + name.replace("<", "&lt;").replace(">", "&gt;") + "</text>" in svg.getvalue()


def test_each_curve_of_the_path_has_its_own_name():
    X, y = simulate(80, 10)
    path = sf.lasso_path(X, y)
    ax = path.plot(panel())
    for line, text in zip(ax.lines, ax.get_legend().get_texts(), strict=True):
        assert_allclose(line.get_ydata(), path.to_frame()[text.get_text()])


@pytest.mark.parametrize("seed", range(4))
def test_the_legend_of_a_small_panel_covers_no_named_curve(seed):
    X, y = simulate(80, 10, seed=seed)
    ax = sf.lasso_path(X, y * (-1) ** seed).plot(panel())
    ax.figure.draw_without_rendering()
    box = ax.get_legend().get_window_extent()
    assert not any(box.count_contains(ax.transData.transform(k.get_xydata())) for k in ax.lines)


def test_the_cv_curve(model):
    curve, chosen = model.plot_cv(panel()).lines
    assert_allclose(curve.get_ydata(), model.cv_results_["mean_error"])
    assert chosen.get_xdata()[0] == model.alpha_
    with pytest.raises(ValueError, match="no cross-validation"):
        sf.Lasso("bic").fit(*simulate()).plot_cv(panel())


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("alpha", [0, 0.1, 100.0])
def test_single_and_empty_fits_can_be_drawn(alpha):
    model = sf.Slope(alpha).fit(*simulate())
    for plot in (model.plot_path, model.plot_clusters):
        ax = plot(panel())
        ax.figure.draw_without_rendering()
        assert np.isfinite(ax.axis()).all()
