"""Two displays for notebooks: a function's source, and a figure with sliders."""

import base64
import hashlib
import inspect
import io
import itertools
import json
import os
import textwrap
from collections.abc import Callable, Sequence
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Where this variable names a folder, the book is being built, and its sliders need every frame.
FRAMES = "SPARSEFIT_FRAMES"
WIDGET = "application/vnd.jupyter.widget-view+json"

# A widget dies with its kernel, and JupyterLab then shows an error in its place, though the same
# output holds a picture. These rules show that picture instead.
_DEAD = ".jp-OutputArea:has(.sparsefit-still):has(.jupyter-widgets):not(:has(.sparsefit-sliders))"
STAND_IN = f"""<div class="sparsefit-still" hidden><style>
{_DEAD} .jupyter-widgets {{ display: none; }}
{_DEAD} .sparsefit-still {{ display: block; }}
</style><p>Run this cell to move the sliders.</p>"""


def show_source(*functions: Callable[..., Any]) -> None:
    """Display the installed source of Python functions or numba kernels, as highlighted code.

    Examples
    --------
    >>> from sparsefit.studies.notebook import explore, show_source
    >>> show_source(explore)
    {'text/markdown': '```python\\ndef explore(...
    """
    from IPython.display import display

    source = "\n\n".join(textwrap.dedent(inspect.getsource(function)) for function in functions)
    display({"text/markdown": f"```python\n{source}```"}, raw=True)


def explore(draw: Callable[..., "Figure"], **choices: Sequence[Any]) -> None:
    """Display a figure with one slider for each named argument of the function that draws it.

    `draw` returns a matplotlib Figure, and its default arguments are the starting values. Each
    keyword lists the values that a slider offers: numbers, which are sorted, or labels. The output
    also carries the starting picture, which is shown wherever no kernel is running.

    Examples
    --------
    >>> import matplotlib.pyplot as plt
    >>> from sparsefit.studies.notebook import explore
    >>> def draw(slope=1):
    ...     figure, ax = plt.subplots()
    ...     ax.axline((0, 0), slope=slope)
    ...     return figure
    >>> explore(draw, slope=[0, 1, 2])
    {'text/plain': 'Sliders: slope = 1', ...
    """
    from IPython import get_ipython
    from IPython.display import display

    start = _defaults(draw, choices)
    options = {name: _options(values, start[name]) for name, values in choices.items()}
    first = _png(draw(**start))
    settings = ", ".join(f"{name} = {value}" for name, value in start.items())
    still = {"text/plain": f"Sliders: {settings}", "image/png": first}
    kernel = getattr(get_ipython(), "kernel", None)
    if kernel and FRAMES in os.environ:
        cell = kernel.get_parent()["content"]["code"]
        _save_frames(draw, options, start, Path(os.environ[FRAMES], frames_name(cell)))
        display(still, raw=True)
    else:
        view = {"model_id": _widget(draw, options, start, first).model_id}
        display(still | {WIDGET: view | {"version_major": 2, "version_minor": 0}}, raw=True)
        picture = f'<img alt="" src="data:image/png;base64,{base64.b64encode(first).decode()}">'
        display({"text/html": f"{STAND_IN}{picture}</div>"}, raw=True)


def frames_name(cell: str) -> str:
    """The name of the folder that holds the frames of the cell with this source."""
    return hashlib.sha256(cell.strip().encode()).hexdigest()[:16]


def _defaults(draw: Callable[..., "Figure"], choices: dict[str, Any]) -> dict[str, Any]:
    parameters = inspect.signature(draw).parameters
    for name in choices:
        if name not in parameters or parameters[name].default is inspect.Parameter.empty:
            raise TypeError(f"draw needs an argument {name!r} with a default, to start its slider.")
    return {name: parameters[name].default for name in choices}


def _options(values: Sequence[Any], start: Any) -> list[Any]:
    options = list(dict.fromkeys([*values, start]))
    return sorted(options) if all(isinstance(value, Real) for value in options) else options


def _label(value: Any) -> str:
    return f"{value:.10g}" if isinstance(value, float) else str(value)


def _widget(
    draw: Callable[..., "Figure"], options: dict[str, list], start: dict[str, Any], first: bytes
) -> Any:
    import ipywidgets

    sliders = {
        name: ipywidgets.SelectionSlider(
            options=[(_label(value), value) for value in values],
            index=values.index(start[name]),
            description=name,
            continuous_update=False,
            style={"description_width": f"{max(map(len, options)) + 2}ch"},
            layout={"width": "32em", "max_width": "100%"},
        )
        for name, values in options.items()
    }
    status = ipywidgets.Label()
    picture = ipywidgets.Image(
        value=first, layout={"max_width": "100%", "align_self": "flex-start"}
    )

    def redraw(_change: object) -> None:
        status.value = "Drawing…"
        try:
            picture.value = _png(draw(**{name: slider.value for name, slider in sliders.items()}))
        except Exception as error:  # JupyterLab would show it only in its log
            status.value = f"{type(error).__name__}: {error}"
            raise
        status.value = ""

    for slider in sliders.values():
        slider.observe(redraw, "value")
    box = ipywidgets.VBox([*sliders.values(), status, picture])
    box.add_class("sparsefit-sliders")
    return box


def _save_frames(
    draw: Callable[..., "Figure"], options: dict[str, list], start: dict[str, Any], folder: Path
) -> None:
    """Write each frame under the positions of its sliders, as in 0-2.png, and then the sliders."""
    folder.mkdir(parents=True, exist_ok=True)
    for old in folder.iterdir():
        old.unlink()
    for setting in itertools.product(*map(enumerate, options.values())):
        positions, values = zip(*setting)
        frame = _png(draw(**dict(zip(options, values))))
        (folder / f"{'-'.join(map(str, positions))}.png").write_bytes(frame)
    sliders = [
        {"name": name, "labels": list(map(_label, values)), "start": values.index(start[name])}
        for name, values in options.items()
    ]
    (folder / "sliders.json").write_text(json.dumps(sliders), encoding="utf-8")


def _png(figure: "Figure") -> bytes:
    import matplotlib.pyplot as plt

    buffer = io.BytesIO()
    figure.savefig(buffer, format="png")
    plt.close(figure)
    return buffer.getvalue()
