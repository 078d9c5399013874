"""Two displays for notebooks: a function's source, and a figure with sliders."""

import inspect
import io
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def show_source(*functions: Callable[..., Any]) -> None:
    """Display the installed source of Python functions or numba kernels, as highlighted code.

    Examples
    --------
    >>> from sparsefit.studies.notebook import explore, show_source
    >>> show_source(explore)
    {'text/markdown': '```python\\ndef explore(...
    """
    from IPython.display import display

    source = "\n\n".join(inspect.getsource(function) for function in functions)
    display({"text/markdown": f"```python\n{source}```"}, raw=True)


def explore(draw: Callable[..., "Figure"], **choices: Sequence[float]) -> None:
    """Display a figure with one slider for each named argument of the function that draws it.

    `draw` returns a matplotlib Figure, and its default arguments are the starting values. Each
    keyword lists the values that a slider offers. The output also carries the starting picture,
    which is shown wherever no kernel is running.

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
    import ipywidgets
    from IPython.display import display

    parameters = inspect.signature(draw).parameters
    start = {name: parameters[name].default for name in choices}
    sliders = {
        name: ipywidgets.SelectionSlider(
            options=sorted({*values, start[name]}),
            value=start[name],
            description=name,
            continuous_update=False,
            style={"description_width": "8em"},
        )
        for name, values in choices.items()
    }
    first = _png(draw(**start))
    picture = ipywidgets.Image(
        value=first, layout={"max_width": "100%", "align_self": "flex-start"}
    )

    def redraw(_change: object) -> None:
        picture.value = _png(draw(**{name: slider.value for name, slider in sliders.items()}))

    for slider in sliders.values():
        slider.observe(redraw, "value")
    views = ipywidgets.VBox([*sliders.values(), picture])._repr_mimebundle_()
    settings = ", ".join(f"{name} = {value}" for name, value in start.items())
    display(views | {"text/plain": f"Sliders: {settings}", "image/png": first}, raw=True)


def _png(figure: "Figure") -> bytes:
    import matplotlib.pyplot as plt

    buffer = io.BytesIO()
    figure.savefig(buffer, format="png")
    plt.close(figure)
    return buffer.getvalue()
