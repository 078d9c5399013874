import inspect

import ipywidgets
import matplotlib.pyplot as plt
import numba
import pytest

from sparsefit.studies.notebook import explore, show_source


@pytest.fixture
def shown(monkeypatch):
    bundles = []
    monkeypatch.setattr("IPython.display.display", lambda bundle, raw: bundles.append(bundle))
    return bundles


@numba.njit
def double(x):
    return 2 * x


def test_show_source_reaches_inside_a_compiled_function(shown):
    show_source(double)
    assert inspect.getsource(double.py_func) in shown[0]["text/markdown"]


def test_moving_a_slider_redraws_the_picture(shown, monkeypatch):
    boxes, slopes = [], []
    make_box = ipywidgets.VBox
    monkeypatch.setattr(ipywidgets, "VBox", lambda row: boxes.append(row) or make_box(row))

    def draw(slope=0.5):
        slopes.append(slope)
        figure, ax = plt.subplots()
        ax.plot([0, 1], [0, slope])
        return figure

    open_figures = plt.get_fignums()
    explore(draw, slope=[0, 1])
    slider, picture = boxes[0]
    assert slider.options == (0, 0.5, 1)
    assert bytes(picture.value) == shown[0]["image/png"]
    slider.value = 1
    assert slopes == [0.5, 1]
    assert bytes(picture.value) != shown[0]["image/png"]
    assert plt.get_fignums() == open_figures
