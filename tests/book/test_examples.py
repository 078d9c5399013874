"""The code that the README and the Markdown pages show, and the completeness of the reference."""

import doctest
import re
from pathlib import Path

import pytest

import sparsefit as sf

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "book").rglob("*.md"))]
EXAMPLES = {
    page.name: blocks
    for page in PAGES
    if (blocks := re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.M | re.S))
}
STANDALONE = ["README.md", "which-method.md"]


def programs():
    """A page's blocks run as one program, unless the page promises that each runs alone."""
    for name, blocks in EXAMPLES.items():
        for number, code in enumerate(blocks if name in STANDALONE else ["\n".join(blocks)]):
            yield pytest.param(code, id=f"{name}-{number}")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("code", list(programs()))
def test_example_runs_without_a_warning(code, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(code, {"__name__": "__main__"})


def test_readme_links_exist():
    targets = re.findall(r"\]\((?!http)([^)#]+)", PAGES[0].read_text("utf-8"))
    assert targets
    assert [target for target in targets if not (ROOT / target).exists()] == []


@pytest.mark.parametrize("name", sf.__all__)
def test_public_name_has_a_reference_entry_and_an_example(name):
    reference = "".join(page.read_text("utf-8") for page in PAGES)
    assert re.search(rf"^\.\. auto(class|function):: sparsefit\.{name}$", reference, re.M)
    # pytest runs every docstring's examples, through --doctest-modules.
    examples = doctest.DocTestParser().get_examples(getattr(sf, name).__doc__)
    running = [example.source for example in examples if not example.options.get(doctest.SKIP)]
    assert running
    assert any(example.want for example in examples)
