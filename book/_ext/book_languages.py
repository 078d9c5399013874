"""Give real `lang` attributes to the passages that chapters mark with a `lang-xx` class.

docutils writes a class `language-xx` as the attribute `lang="xx"`.
"""

import re

from docutils import nodes

ORIGINALS = {"lang-fr": "language-fr", "lang-zh": "language-zh-Hans", "lang-ja": "language-ja"}
ENGLISH = "language-en"
PUNCTUATION = re.compile("\N{NO-BREAK SPACE}?[.,:;?!)，。、；：）]+")
TITLE_PAIR = re.compile(r"(\s*\()?(.+?) · (.+?)((?(1)\)))")


def bind_french_punctuation(passage):
    """French puts a space before some marks, and a line must not break there."""
    for text in list(passage.findall(nodes.Text)):
        if not isinstance(text.parent, nodes.math | nodes.math_block | nodes.literal):
            bound = re.sub(r" (?=[:;?!»])|(?<=«) ", "\N{NO-BREAK SPACE}", text)
            text.parent.replace(text, nodes.Text(bound))


def bind_formulas_to_punctuation(doctree):
    """Browsers treat a formula as a picture, and would start a line with the comma after it."""
    for formula in list(doctree.findall(nodes.math)):
        after = formula.next_node(descend=False, siblings=True)
        if isinstance(after, nodes.Text) and (mark := PUNCTUATION.match(after)):
            parent, position = formula.parent, formula.parent.index(formula)
            bound = nodes.inline("", "", formula, nodes.Text(mark[0]), classes=["unbroken"])
            parent[position : position + 2] = [bound, nodes.Text(after[mark.end() :])]


def mark_pairs(doctree):
    """Mark both sides of each pair, and return the page's original language, if it has one."""
    original = None
    for item in list(doctree.findall(nodes.container)):
        classes = item["classes"]
        if "lang-en" in classes:
            classes += ["english", ENGLISH]
        if "lang-fr" in classes:
            bind_french_punctuation(item)
        for name in ORIGINALS.keys() & classes:
            original = ORIGINALS[name]
            classes += ["original", original]
            item.parent["classes"].append("bilingual")
    return original


def mark_titles(doctree, original):
    """Split the title of each theorem or box, written `Original · English`, into its sides."""
    for title in list(doctree.findall(nodes.title)):
        match = TITLE_PAIR.fullmatch(title.astext())
        if match and not isinstance(title.parent, nodes.section):
            opening, first, second, closing = match.groups("")
            title[:] = [
                nodes.Text(opening),
                nodes.inline("", first, classes=["original", original]),
                nodes.inline("", " · ", classes=["original", "english"]),
                nodes.inline("", second, classes=["english", ENGLISH]),
                nodes.Text(closing),
            ]


def mark_columns(doctree):
    """In a table of class `four-languages`, the columns are English, French, Chinese, Japanese."""
    for table in doctree.findall(nodes.table):
        if "four-languages" in table["classes"]:
            for row in table.findall(nodes.row):
                for entry, language in zip(row, [ENGLISH, *ORIGINALS.values()]):
                    entry["classes"].append(language)


def mark_languages(app, doctree, docname):
    mark_columns(doctree)
    if original := mark_pairs(doctree):
        mark_titles(doctree, original)
    bind_formulas_to_punctuation(doctree)


def setup(app):
    app.connect("doctree-resolved", mark_languages)
    app.add_js_file("language.js")
    return {"parallel_read_safe": True}
