"""Execute chapters in place, and store their outputs in a form that changes only with them."""

import sys
from pathlib import Path

import nbformat
from nbclient import NotebookClient

METADATA = {
    "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
    "language_info": {"name": "python", "file_extension": ".py", "pygments_lexer": "ipython3"},
}
LIVE_WIDGET = "application/vnd.jupyter.widget-view+json"


def tidy(cell: nbformat.NotebookNode, position: int) -> None:
    cell.id = f"cell-{position}"
    if "hide-cell" in cell.metadata.get("tags", []):
        # The book folds a solution by its tag, and JupyterLab by this metadata.
        cell.metadata.jupyter = {"source_hidden": True, "outputs_hidden": True}
    for output in cell.get("outputs", []):
        if output.get("name") == "stderr":
            sys.exit(f"This cell wrote to stderr:\n{cell.source}\n\n{output.text}")
        # A widget dies with its kernel. Without it, readers see the picture stored beside it.
        output.get("data", {}).pop(LIVE_WIDGET, None)


def refresh(path: Path) -> None:
    notebook = nbformat.read(path, as_version=4)
    NotebookClient(
        notebook,
        kernel_name="python3",
        record_timing=False,
        coalesce_streams=True,
        resources={"metadata": {"path": path.parent}},
    ).execute()
    notebook.metadata = nbformat.from_dict(METADATA)
    for position, cell in enumerate(notebook.cells):
        tidy(cell, position)
    nbformat.write(notebook, path)


if __name__ == "__main__":
    for name in sys.argv[1:]:
        refresh(Path(name))
        print("refreshed", name)
