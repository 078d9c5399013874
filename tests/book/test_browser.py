"""What a reader sees in the built book."""

import functools
import json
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

# A glyph's ink can pass its box by a pixel, so it needs that much room in whatever cuts it off.
# Sideways, a formula may only run past the right edge of a box that scrolls.
CLIPPED = """() => [...document.querySelectorAll('article mjx-container')].filter(formula => {
    const glyphs = [...formula.querySelectorAll('mjx-c:not(mjx-ext *)')]
        .map(glyph => glyph.getBoundingClientRect()).filter(box => box.width && box.height);
    const number = formula.parentNode.querySelector('.eqno')?.getBoundingClientRect();
    let scrolls = false;
    for (let node = formula; node.tagName != 'ARTICLE'; node = node.parentNode) {
        const style = getComputedStyle(node), box = node.getBoundingClientRect();
        if (style.overflow == 'visible') continue;
        const cut = ink => ink.top < box.top + 1 || ink.bottom > box.bottom - 1
            || ink.left + node.scrollLeft < box.left - 1;
        const underNumber = ink => Math.min(ink.right, box.right) > number.left + 1
            && ink.top < number.bottom && ink.bottom > number.top;
        if (glyphs.some(cut) || (!scrolls && number && glyphs.some(underNumber))) return true;
        scrolls ||= ['auto', 'scroll'].includes(style.overflowX);
        if (!scrolls && glyphs.some(glyph => glyph.right > box.right + 1)) return true;
    }
}).map(formula => formula.parentNode.id || formula.textContent)"""
UNFOLD = """() => {
    document.head.insertAdjacentHTML('beforeend', '<style>* {transition: none !important}</style>');
    document.querySelectorAll('article details').forEach(fold => fold.open = true);
    document.querySelectorAll('.toggle-hidden .toggle-button').forEach(button => button.click());
}"""


def visit(page, name):
    page.goto(f"{name}.html")
    page.evaluate("async () => { await window.MathJax?.startup?.promise; }")
    page.evaluate("async () => { await document.fonts.ready; }")


def skip_formulas(page):
    """Setting them takes most of a visit's time."""
    page.route("**/tex-chtml.js*", lambda route: route.fulfill(body=""))


@functools.cache
def soup(path):
    return BeautifulSoup(path.read_text(encoding="utf-8"), "html.parser")


@functools.cache
def anchors(path):
    return set(re.findall(r'<[^<>]* id="([^"]+)"', path.read_text(encoding="utf-8")))


def is_broken(link, html):
    name, anchor = map(unquote, urldefrag(link))
    path = html / name.split("?")[0]
    return not path.is_file() or (anchor and anchor not in anchors(path))


@pytest.mark.parametrize("name", PAGES)
def test_page_is_sound(page, name, address, html):
    errors = []
    page.on("pageerror", lambda error: errors.append(error.message))
    visit(page, name)
    page.evaluate(UNFOLD)
    assert errors == []
    assert page.evaluate(TEX_ERRORS) == []
    prose = page.evaluate(PROSE)
    assert [prose[max(m.start() - 30, 0) : m.end() + 30] for m in RAW_MARKUP.finditer(prose)] == []
    assert page.evaluate(BAD_IMAGES) == []
    assert page.evaluate(OVERLAPS) == []
    assert page.evaluate(CLIPPED) == []
    source = ROOT / f"{name}.ipynb"
    figures = source.read_text("utf-8").count('"Sliders: ') if source.exists() else 0
    expect(page.locator(".sliders")).to_have_count(figures)
    links = page.evaluate("() => [...document.links].map(link => link.href)")
    inside = {link.removeprefix(address) for link in links if link.startswith(address)}
    assert [link for link in inside if is_broken(link, html)] == []

    page.set_viewport_size(PHONE)
    assert page.evaluate(TOO_WIDE) == []
    assert page.evaluate(CLIPPED) == []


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


@pytest.mark.parametrize(
    "fault",
    [
        "mjx-container { padding-block: 0 !important }",  # the theme's own, which made ⊤ a prime
        "{ height: 1em; overflow: hidden !important }",
        "mjx-container { max-width: 5em; overflow: hidden !important }",
    ],
)
def test_a_clipped_formula_is_noticed(page, fault):
    visit(page, "book/reference/notation")
    assert page.evaluate(CLIPPED) == []
    page.add_style_tag(content=f"html .bd-article div.math {fault}")
    assert page.evaluate(CLIPPED)


@pytest.mark.parametrize(
    ("lang", "name"), [("fr", "Français"), ("zh-Hans", "中文"), ("ja", "日本語")]
)
def test_menu_shows_either_side_or_both(page, lang, name):
    skip_formulas(page)
    visit(page, PARTS[lang])
    pair = page.locator(".bilingual").first
    original, english = pair.locator(f"[lang={lang}]"), pair.locator("[lang=en]")
    assert original.bounding_box()["y"] == english.bounding_box()["y"]
    for label, shown, hidden in [(name, lang, "en"), ("English", "en", lang)]:
        page.select_option("#language-switch", label=label)
        expect(pair.locator(f"[lang={shown}]")).to_be_visible()
        expect(page.locator(f"article [lang={hidden}]:visible")).to_have_count(0)
        for words in ".onthispage", ".right-next .prev-next-subtitle":
            expect(page.locator(f"{words} [lang]:visible")).to_have_attribute("lang", shown)
        expect(page.locator("article div.math").first).to_be_visible()
        heading = page.locator("article h1").inner_text().removesuffix("#").strip()
        assert page.title().startswith(f"{heading} — ") and " · " not in heading
        assert page.locator(".bd-links a.current").inner_text().strip() == heading


def test_a_language_holds_in_its_own_part_and_after_back(page):
    skip_formulas(page)
    menu = page.locator("#language-switch")
    visit(page, PARTS["fr"])
    menu.select_option(label="Français")
    expect(page.locator(".proof-steps > p").first).to_have_text(
        "Démonstration", use_inner_text=True
    )
    visit(page, PARTS["ja"])
    expect(menu).to_have_value("en")
    menu.select_option("both")
    page.go_back()
    expect(menu).to_have_value("both")
    expect(page.locator(".bilingual [lang=en]").first).to_be_visible()
    visit(page, "book/reference/notation")
    expect(menu).to_have_count(0)


def test_sliders_move_from_disk_with_no_network(from_disk, html):
    page = from_disk
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    skip_formulas(page)
    page.set_viewport_size(PHONE)
    texts = {name: (html / f"{name}.html").read_text("utf-8") for name in PAGES}
    visit(page, next(name for name, text in texts.items() if 'class="sliders"' in text))
    assert not any("_frames" in url for url in requests)
    panel = page.locator(".sliders").first
    slider, picture = panel.get_by_role("slider").first, panel.locator("+ img")
    name, labels = (
        slider.get_attribute("aria-label"),
        json.loads(slider.get_attribute("data-labels")),
    )

    def shown_at(label):
        expect(slider).to_have_attribute("aria-valuetext", label)
        expect(picture).to_have_attribute(
            "alt", re.compile(re.escape(f"{name} = {label}") + "[,.]")
        )
        return picture.screenshot()

    slider.press("End")
    slider.press("Home")
    first = shown_at(labels[0])
    slider.tap(position={"x": slider.bounding_box()["width"] - 3, "y": 15})
    assert shown_at(labels[-1]) != first


@pytest.mark.parametrize(("lang", "font"), [("zh-Hans", "CJK SC"), ("ja", "CJK JP")])
def test_chinese_and_japanese_have_their_own_fonts(page, lang, font):
    visit(page, PARTS[lang])
    expect(page.locator(f"[lang={lang}] p").first).to_have_css("font-family", re.compile(font))
    symbol = page.locator(f"[lang={lang}] mjx-c").first
    expect(symbol).to_have_css("font-family", re.compile("MJXTEX"))


def search(page, query):
    """The pages that a search finds, in order."""
    page.goto(f"search.html?q={query}")
    expect(page.locator(".search-summary")).not_to_be_empty()
    links = page.locator("ul.search a").evaluate_all("all => all.map(a => a.getAttribute('href'))")
    return list(dict.fromkeys(link.split(".html")[0] for link in links))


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
    assert search(page, "稀疏恐龙") == []


def test_chapters_outrank_the_api_except_for_its_names(page):
    assert search(page, "lasso")[-1] == search(page, "lasso_path")[0] == "book/reference/api"


def test_a_result_opens_its_section_from_disk(from_disk):
    page = from_disk
    search(page, "duality gap")
    assert page.locator("ul.search .context mjx-container").count()
    assert not RAW_MARKUP.search(page.locator("ul.search").inner_text())
    page.locator("ul.search a[href^='book/foundations/lasso']").first.click()
    mark = page.locator("section:target mark").first
    expect(mark).to_have_text(re.compile("dualit|gap", re.I))
    expect(mark).to_be_in_viewport()


def test_phone_menus_open_and_close(page):
    page.set_viewport_size(PHONE)
    visit(page, "book/reference/notation")
    page.locator(".secondary-toggle:visible").click()
    page.locator("dialog").get_by_role("link", name="Trans-Lasso").click()
    expect(page.locator("dialog[open]")).to_have_count(0)
    expect(page.locator("section:target h2")).to_be_in_viewport()
    page.locator(".primary-toggle:visible").click()
    expect(page.locator(".bd-links").get_by_role("link", name="Glossary")).to_be_visible()


def test_a_phone_shows_what_scrolls_and_enlarges_figures(page):
    skip_formulas(page)
    page.set_viewport_size(PHONE)
    visit(page, "book/foundations/lasso")
    box = page.locator("pre.more-right").first.element_handle()
    box.evaluate("box => box.scrollLeft = box.scrollWidth")
    page.wait_for_function("box => box.className == 'more-left'", arg=box)
    page.get_by_role("button", name="Enlarge").first.click()
    assert page.locator("dialog[open] img").bounding_box()["width"] > 1.5 * PHONE["width"]
    page.get_by_role("button", name="Close").click()
    expect(page.locator("dialog[open]")).to_have_count(0)


def test_solutions_unfold(page):
    skip_formulas(page)
    visit(page, PARTS["fr"])
    solution = page.locator(".tag_hide-cell").first
    expect(solution.locator(".cell_input")).to_be_hidden()
    solution.get_by_text("Show the solution’s code").click()
    expect(solution.locator(".cell_input")).to_be_visible()


def test_a_chapter_downloads_from_disk_and_names_its_wheel(from_disk, html):
    visit(from_disk, "book/index")
    from_disk.get_by_label("Download this page").click()
    with from_disk.expect_download() as download:
        from_disk.locator(".btn-download-source-button").click()
    assert download.value.suggested_filename == "index.ipynb"
    install = nbformat.read(download.value.path(), as_version=4).cells[2].source
    [wheel] = html.glob("_static/sparsefit-*.whl")
    assert f'%pip install --quiet "{wheel.as_uri()}"' in install


@pytest.mark.parametrize("name", [name for name in PAGES if (ROOT / f"{name}.ipynb").exists()])
def test_download_stands_alone(html, name):
    cells = nbformat.read(html / f"_sources/{name}.ipynb", as_version=4).cells
    code, text = (
        "\n".join(cell.source for cell in cells if cell.cell_type == kind)
        for kind in ("code", "markdown")
    )
    assert "../" not in code
    assert not re.search(r":::|\{[a-z:-]+\}`|```\{|\$\$ *\([\w-]+\)$", text, re.M)
    book, *links = re.findall(r"\]\((?!data:)([^)\s]+)\)", cells[1].source + text)
    prose = re.sub(r"```.*?```|\$\$.*?\$\$|\$.*?\$", "", text, flags=re.S)
    assert not re.search(r"\]\((?!https?:|data:|#)", prose)
    inside = {link.removeprefix(book) for link in links if link.startswith(f"{book}book/")}
    assert [link for link in inside if is_broken(link, html)] == []


def test_every_entry_links_to_its_source_and_back(html):
    api = soup(html / "book/reference/api.html")
    assert api.find(id="sparsefit.SlopeSelector.get_support")
    for signature in api.select("dt.sig[id]"):
        file, anchor = signature.select_one("a:has(.viewcode-link)")["href"].split("#")
        source = (html / "book/reference" / file).resolve()
        line = soup(source).find(id=anchor)
        assert signature["id"].rpartition(".")[2] in line.get_text()
        assert line.a["href"].partition("api.html#")[2] in anchors(html / "book/reference/api.html")


def test_names_link_to_their_entries(html):
    page = soup(html / "book/which-method.html")

    def targets(selector):
        return {link["href"].partition("#sparsefit.")[2] for link in page.select(selector)}

    assert targets("#predict pre a") == {
        "Lasso",
        "Lasso.fit",
        "Lasso.coefficients",
        "Lasso.predict",
    }
    assert {"SlopeSelector.get_support", "Slope"} <= targets("a:has(code)")
    assert not page.select("#coming-from-another-package td:first-child a")
    entry = soup(html / "book/reference/api.html").find(id="sparsefit.Slope").parent
    assert entry.select("dd a[href$='#sparsefit.Lasso']")
