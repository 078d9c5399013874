"""What a reader sees in the built book."""

import functools
import re
from pathlib import Path
from urllib.parse import unquote, urldefrag

import nbformat
import pytest
from bs4 import BeautifulSoup
from playwright.sync_api import expect

pytestmark = pytest.mark.site

ROOT = Path(__file__).parents[2]
PAGES = re.findall(r"(?:root|file): (\S+)", (ROOT / "_toc.yml").read_text(encoding="utf-8"))
PARTS = {
    "fr": "book/slope/slope",
    "zh-Hans": "book/adaptive/oracle",
    "ja": "book/transfer/oracle",
}
PHONE = {"width": 390, "height": 844}
RAW_MARKUP = re.compile(r":::|```|\{[a-z:-]+\}`|\{(?:prf:|grid)|\$\$|\*\*|\\[a-zA-Z]{2,}|\]\(")

# An undefined macro is not an error node: MathJax prints its name in red.
TEX_ERRORS = """() => [...document.querySelectorAll('mjx-merror, mtext[mathcolor=red]')]
    .map(node => node.closest('.math').textContent)"""
PROSE = """() => {
    const article = document.querySelector('article').cloneNode(true);
    article.querySelectorAll('pre, code, script, style, .sig, .field-list strong, mjx-container')
        .forEach(node => node.remove());
    return article.textContent;
}"""
BAD_IMAGES = """() => [...document.querySelectorAll('article img')]
    .filter(image => !image.naturalWidth || !image.alt.includes(' ')).map(image => image.src)"""
OVERLAPS = """() => [...document.querySelectorAll('.bilingual > *')]
    .filter(side => side.scrollWidth > side.clientWidth + 1).map(side => side.textContent)"""
# The theme clips what overflows, so look for content past the edge as well as for a scroll bar.
TOO_WIDE = """() => {
    const edge = document.documentElement.clientWidth;
    const scrolls = node => node.tagName != 'ARTICLE' &&
        (['auto', 'scroll'].includes(getComputedStyle(node).overflowX) || scrolls(node.parentNode));
    const past = [...document.querySelectorAll('article *:not(mjx-container *)')]
        .filter(node => node.getBoundingClientRect().right > edge + 1 && !scrolls(node.parentNode))
        .map(node => node.outerHTML.slice(0, 200));
    return document.documentElement.scrollWidth > edge ? ['the page', ...past] : past;
}"""


def visit(page, name):
    page.goto(f"{name}.html")
    page.evaluate("async () => { await window.MathJax?.startup?.promise; }")
    page.evaluate("async () => { await document.fonts.ready; }")


@functools.cache
def anchors(path):
    soup = BeautifulSoup(path.read_text(encoding="utf-8"), "html.parser")
    return {node["id"] for node in soup.find_all(id=True)}


def is_broken(link, html):
    name, anchor = map(unquote, urldefrag(link))
    path = html / name.split("?")[0]
    return not path.is_file() or (anchor and anchor not in anchors(path))


@pytest.mark.parametrize("name", PAGES)
def test_page_is_sound(page, name, address, html):
    errors = []
    page.on("pageerror", lambda error: errors.append(error.message))
    visit(page, name)
    assert [error for error in errors if "THEBE_JS_URL" not in error] == []  # the theme's own
    assert page.evaluate(TEX_ERRORS) == []
    prose = page.evaluate(PROSE)
    assert [prose[max(m.start() - 30, 0) : m.end() + 30] for m in RAW_MARKUP.finditer(prose)] == []
    assert page.evaluate(BAD_IMAGES) == []
    assert page.evaluate(OVERLAPS) == []
    links = page.evaluate("() => [...document.links].map(link => link.href)")
    inside = {link.removeprefix(address) for link in links if link.startswith(address)}
    assert [link for link in inside if is_broken(link, html)] == []

    page.set_viewport_size(PHONE)
    page.evaluate("() => document.querySelectorAll('article details').forEach(d => d.open = true)")
    assert page.evaluate(TOO_WIDE) == []


def test_the_checks_notice_faults(page):
    visit(page, "book/reference/notation")
    page.set_viewport_size(PHONE)
    page.evaluate(
        """async (faults) => {
            document.querySelector('article').insertAdjacentHTML('beforeend', faults);
            await MathJax.typesetPromise();
        }""",
        r"""<p class="math">\(\nosuchmacro\)</p> <p class="math">\(x^1^2\)</p> <p>:::{note}</p>
            <img alt="no picture"> <p style="width: 600px">wide</p>""",
    )
    assert len(page.evaluate(TEX_ERRORS)) == 2
    assert RAW_MARKUP.search(page.evaluate(PROSE))
    assert page.evaluate(BAD_IMAGES)
    assert page.evaluate(TOO_WIDE)


@pytest.mark.parametrize("choice", ["original", "english", "both"])
def test_language_choice_holds_across_pages(page, choice):
    visit(page, "book/index")
    page.select_option("#language-switch", choice)
    for lang, name in PARTS.items():
        visit(page, name)
        expect(page.locator("#language-switch")).to_have_value(choice)
        pair = page.locator(".bilingual").first
        original, english = pair.locator(f"[lang={lang}]"), pair.locator("[lang=en]")
        expect(original).to_be_visible(visible=choice != "english")
        expect(english).to_be_visible(visible=choice != "original")
        expect(page.locator("article div.math").first).to_be_visible()
        if choice == "both":
            assert original.bounding_box()["y"] == english.bounding_box()["y"]
        if choice == "english":
            expect(page.locator(f"article [lang={lang}]:visible")).to_have_count(0)


@pytest.mark.parametrize(("lang", "font"), [("zh-Hans", "CJK SC"), ("ja", "CJK JP")])
def test_chinese_and_japanese_have_their_own_fonts(page, lang, font):
    visit(page, PARTS[lang])
    expect(page.locator(f"[lang={lang}] p").first).to_have_css("font-family", re.compile(font))
    symbol = page.locator(f"[lang={lang}] mjx-c").first
    expect(symbol).to_have_css("font-family", re.compile("MJXTEX"))


def search(page, query):
    page.goto(f"search.html?q={query}")
    expect(page.locator(".search-summary")).not_to_be_empty(timeout=30_000)
    links = page.locator("ul.search > li > a").all()
    return {link.get_attribute("href").split(".html")[0] for link in links}


@pytest.mark.parametrize(
    ("query", "name"),
    [
        ("duality gap", "book/foundations/lasso"),
        ("découvertes", "book/slope/benjamini-hochberg"),
        ("decouvertes", "book/slope/benjamini-hochberg"),
        ("Régression isotonique", "book/slope/computing"),
        ("regression isotonique", "book/slope/computing"),
        ("稀疏", "book/reference/glossary"),
        ("检验", "book/adaptive/inference"),
        ("依概率收敛", "book/adaptive/oracle"),
        ("回帰", "book/reference/glossary"),
        ("推定", "book/transfer/oracle"),
        ("スパース", "book/transfer/oracle"),
    ],
)
def test_search_finds(page, query, name):
    assert name in search(page, query)


def test_search_needs_the_whole_word(page):
    assert search(page, "稀疏恐龙") == set()


def test_phone_menu_opens(page):
    page.set_viewport_size(PHONE)
    visit(page, "book/index")
    page.locator(".primary-toggle:visible").click()
    expect(page.locator(".bd-links").get_by_role("link", name="Glossary")).to_be_visible()


def test_solutions_unfold(page):
    visit(page, PARTS["fr"])
    solution = page.locator(".tag_hide-cell").first
    expect(solution.locator(".cell_input")).to_be_hidden()
    solution.get_by_text("Show the solution").click()
    expect(solution.locator(".cell_input")).to_be_visible()


def test_downloads_stand_alone(html):
    for name in PAGES:
        if (ROOT / f"{name}.ipynb").exists():
            link = f"_sources/{name}.ipynb"
            assert link in (html / f"{name}.html").read_text(encoding="utf-8")
            cells = nbformat.read(html / link, as_version=4).cells
            code = "".join(cell.source for cell in cells if cell.cell_type == "code")
            assert "../" not in code, name
