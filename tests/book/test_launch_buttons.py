"""Setting the repository's address, and nothing else, makes the launch buttons appear."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
import yaml

ROOT = Path(__file__).parents[2]
BUILD = "from jupyter_book.cli.main import main; main(['build', '.', '--quiet', '-W'])"


@pytest.mark.parametrize("url", ["", "https://github.com/owner/name"])
def test_binder_button_follows_the_address(url, tmp_path):
    not_pages = shutil.ignore_patterns("*.md", "*.ipynb")
    shutil.copytree(ROOT / "book", tmp_path / "book", ignore=not_pages)
    config = yaml.safe_load((ROOT / "_config.yml").read_text("utf-8"))
    config["repository"]["url"] = url
    (tmp_path / "_config.yml").write_text(yaml.safe_dump(config))
    (tmp_path / "_toc.yml").write_text("format: jb-book\nroot: book/index\n")
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_markdown_cell("# Title")])
    nbformat.write(notebook, tmp_path / "book/index.ipynb")

    environment = os.environ | {"EXECUTED_CHAPTERS": "."}
    subprocess.run([sys.executable, "-c", BUILD], cwd=tmp_path, env=environment, check=True)

    page = (tmp_path / "_build/html/book/index.html").read_text("utf-8")
    if url:
        assert "mybinder.org/v2/gh/owner/name/main?urlpath=lab/tree/book/index.ipynb" in page
    else:
        assert "mybinder" not in page and "github.com" not in page
