"""Where a chapter's outputs come from, and how a reader takes the chapter away.

Sphinx executes chapters one at a time. If EXECUTED_CHAPTERS names a folder that holds them
already executed, as it does under `make`, the build takes their outputs from there instead.
"""

import os
from pathlib import Path

import nbformat
from docutils import nodes

EXECUTED = os.environ.get("EXECUTED_CHAPTERS")


def configure(app, config):
    os.environ["TQDM_DISABLE"] = "1"  # The progress bar of a slow fit would fail the build.
    if EXECUTED:
        config.nb_execution_mode = "off"
    theme = config.html_theme_options
    if theme["repository_url"]:
        theme["use_repository_button"] = True
    else:
        theme["launch_buttons"] = {}


def read_executed(app, docname, source):
    if EXECUTED and str(app.env.doc2path(docname)).endswith(".ipynb"):
        source[0] = Path(EXECUTED, f"{docname}.ipynb").read_text(encoding="utf-8")


def label_folds(app, doctree):
    """A cell folded whole is a solution. One that shows its output has only its code folded."""
    for cell in doctree.findall(nodes.container):
        if mode := cell.get("hide_mode"):
            what = "the solution" if mode == "all" else "the code"
            cell["prompt_show"], cell["prompt_hide"] = f"Show {what}", f"Hide {what}"


def as_text(cell):
    """Return a Markdown cell that shows a code cell and its outputs."""
    parts = ["This cell reads a file of the repository, so here it is shown and not run."]
    parts.append(f"```python\n{cell.source}\n```")
    alt = cell.metadata.get("mystnb", {}).get("image", {}).get("alt", "")
    for output in cell.outputs:
        data = output.get("data", {"text/plain": output.get("text")})
        if "image/png" in data:
            parts.append(f"![{alt}](data:image/png;base64,{data['image/png'].strip()})")
        elif "text/markdown" in data:
            parts.append(data["text/markdown"])
        elif "text/html" in data and data["text/plain"].startswith("<"):
            parts.append(data["text/html"])
        else:
            parts.append(f"```text\n{data['text/plain'].rstrip()}\n```")
    return nbformat.v4.new_markdown_cell("\n\n".join(parts), id=cell.id)


def make_downloads_standalone(app, exception):
    for path in Path(app.outdir, "_sources").rglob("*.ipynb"):
        notebook = nbformat.read(path, as_version=4)
        notebook.cells = [
            as_text(cell) if "needs-repository" in cell.metadata.get("tags", []) else cell
            for cell in notebook.cells
        ]
        nbformat.write(notebook, path)


def setup(app):
    app.connect("config-inited", configure)
    app.connect("source-read", read_executed)
    app.connect("doctree-read", label_folds)
    app.connect("build-finished", make_downloads_standalone)
    return {"parallel_read_safe": True}
