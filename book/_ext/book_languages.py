"""Mark the two sides of each passage, heading and label, so that a reader can choose either.

A side has the class `original` or `english`, and `pair-xx` for the language of its part. docutils
writes a class `language-xx` as the attribute `lang="xx"`.
"""

import re

from docutils import nodes
from myst_nb.sphinx_ import HideCodeCellNode
from myst_parser.mdit_to_docutils.base import default_slugify
from sphinx.transforms import SphinxTransform

TAGS = {"lang-fr": "fr", "lang-zh": "zh-Hans", "lang-ja": "ja"}
NAMES = {"fr": "Français", "zh-Hans": "中文", "ja": "日本語"}
DOT = " · "
PUNCTUATION = re.compile("\N{NO-BREAK SPACE}?[.,:;?!)，。、；：）]+")

# The words that the site writes, or pairs for an author, in the order of NAMES.
WORDS = {
    "Algorithm": ("Algorithme", "算法", "アルゴリズム"),
    "Assumption": ("Hypothèse", "假设", "仮定"),
    "Conjecture": ("Conjecture", "猜想", "予想"),
    "Corollary": ("Corollaire", "推论", "系"),
    "Definition": ("Définition", "定义", "定義"),
    "Example": ("Exemple", "例", "例"),
    "Exercise": ("Exercice", "练习", "演習"),
    "Lemma": ("Lemme", "引理", "補題"),
    "Note": ("Note", "注", "注"),
    "Proof": ("Démonstration", "证明", "証明"),
    "Proposition": ("Proposition", "命题", "命題"),
    "Remark": ("Remarque", "注记", "注意"),
    "Solution": ("Solution", "解答", "解答"),
    "Theorem": ("Théorème", "定理", "定理"),
    "Warning": ("Attention", "注意", "注意"),
    "Contents": ("Sommaire", "目录", "目次"),
    "previous": ("précédent", "上一章", "前の章"),
    "next": ("suivant", "下一章", "次の章"),
    "Show the code": ("Afficher le code", "显示代码", "コードを表示"),
    "Hide the code": ("Masquer le code", "隐藏代码", "コードを隠す"),
    "Show the solution’s code": ("Afficher le code du corrigé", "显示解答代码", "解答コードを表示"),
    "Hide the solution’s code": ("Masquer le code du corrigé", "隐藏解答代码", "解答コードを隠す"),
}


def translate(label, language):
    """Translate a label such as "Lemma 2". Any other text comes back as it is."""
    word = label.rstrip(" 0123456789")
    if language in NAMES and word in WORDS:
        return WORDS[word][list(NAMES).index(language)] + label[len(word) :]
    return label


def side(name, language):
    tag = language if name == "original" else "en"
    return [name, f"pair-{language}", f"language-{tag}"]


def pair(original, english, language):
    """Return the nodes that show either list of inline nodes, or both."""
    if not language or [n.astext() for n in original] == [n.astext() for n in english]:
        return english
    return [
        nodes.inline("", "", *original, classes=side("original", language)),
        nodes.inline("", DOT, classes=["between"]),
        nodes.inline("", "", *english, classes=side("english", language)),
    ]


def paired_label(label, language):
    return pair([nodes.Text(translate(label, language))], [nodes.Text(label)], language)


def halves(title):
    """Cut `Original · English` at its dot. A title without one is the same on both sides."""
    for position, node in enumerate(title):
        if isinstance(node, nodes.Text) and DOT in node:
            before, after = map(nodes.Text, node.split(DOT, 1))
            return [*title[:position], before], [after, *title[position + 1 :]]
    return [node.deepcopy() for node in title], title[:]


def english_slug(heading):
    return default_slugify(heading.split(DOT)[-1])


def language_at(node):
    """The original language of the passage that holds a node, or None if it is English."""
    while node := node.parent:
        for name in TAGS.keys() & node["classes"]:
            return TAGS[name]


def bind_french_punctuation(passage):
    """French puts a space before some marks, and a line must not break there."""
    for text in list(passage.findall(nodes.Text)):
        if not isinstance(text.parent, nodes.math | nodes.math_block | nodes.literal):
            bound = re.sub(r" (?=[:;?!»%])|(?<=«) ", "\N{NO-BREAK SPACE}", text)
            text.parent.replace(text, nodes.Text(bound))


class MarkPairs(SphinxTransform):
    default_priority = 800  # before links to headings are resolved, and the contents collected

    def apply(self):
        items = list(self.document.findall(nodes.container))
        tags = [TAGS[name] for item in items for name in item["classes"] if name in TAGS]
        if tags:
            language = self.env.metadata[self.env.docname]["original"] = tags[0]
            self.mark_passages(items, language)
            self.mark_titles(language)
        self.mark_columns()

    def mark_passages(self, items, language):
        for item in items:
            if "lang-fr" in item["classes"]:
                bind_french_punctuation(item)
            if "lang-en" in item["classes"]:
                item["classes"] += side("english", language)
            elif TAGS.keys() & item["classes"]:
                item["classes"] += side("original", language)
                item.parent["classes"].append("bilingual")

    def mark_titles(self, language):
        for title in list(self.document.findall(nodes.title)):
            if "realtype" in title.parent:  # a theorem, whose title waits for its number
                continue
            if DOT in title.astext():
                original, english = halves(title)
                if isinstance(title.parent, nodes.section):
                    self.anchor(title.parent, "".join(node.astext() for node in english))
                title[:] = pair(original, english, language)
            elif title.astext() != translate(title.astext(), language):
                title[:] = paired_label(title.astext(), language)
            if language == "fr" and isinstance(title[0], nodes.inline):
                bind_french_punctuation(title[0])

    def anchor(self, section, english):
        name = nodes.make_id(english)
        if name and self.document.ids.setdefault(name, section) is section:
            section["ids"] = list(dict.fromkeys([name, *section["ids"]]))
            if "slug" in section:
                line, _, text = self.document.myst_slugs[section["slug"]]
                self.document.myst_slugs[section["slug"]] = (line, name, text)

    def mark_columns(self):
        """A table of class `four-languages` has English, French, Chinese and Japanese columns."""
        for table in self.document.findall(nodes.table):
            if "four-languages" in table["classes"]:
                for row in table.findall(nodes.row):
                    for entry, tag in zip(row, ["en", *NAMES]):
                        entry["classes"].append(f"language-{tag}")


def word_links(doctree):
    """Give a link whose text the site wrote, to a page or a theorem, its passage's language."""
    for link in doctree.findall(nodes.reference):
        language = language_at(link)
        if link.get("internal") or "refid" in link:
            for text in list(link.findall(nodes.Text)):
                original, _, english = text.rpartition(DOT)
                if original:
                    same_part = "../" not in link.get("refuri", "")
                    text.parent.replace(
                        text, nodes.Text(original if language and same_part else english)
                    )
                elif text[-1:].isdigit():
                    label = translate(str(text), language)
                    label = re.sub(r" (?=\d+$)", "\N{NO-BREAK SPACE}", label)
                    text.parent.replace(text, nodes.Text(label))


def title_boxes(doctree, language):
    for box in list(doctree.findall(lambda node: isinstance(node, nodes.note | nodes.warning))):
        title = nodes.title("", "", *paired_label(box.tagname.title(), language))
        classes = [box.tagname, *box["classes"]]
        box.replace_self(nodes.admonition("", title, *box.children, classes=classes))


def label_folds(doctree, language):
    """A cell folded whole is a solution. One that shows its output has only its code folded."""

    def html(text):
        return nodes.raw("", text, format="html")

    def prompt(state, label):
        words = paired_label(label, language)
        return nodes.paragraph("", "", *words, classes=[state, "admonition-title"])

    for cell in [node for node in doctree.findall(nodes.container) if node.get("hide_mode")]:
        what = "the solution’s code" if cell["hide_mode"] == "all" else "the code"
        for fold in list(cell.findall(HideCodeCellNode)):
            opening = f'<details class="admonition hide {" ".join(fold["classes"])}"><summary>'
            prompts = [prompt("collapsed", f"Show {what}"), prompt("expanded", f"Hide {what}")]
            content = [html("</summary>"), *fold.children, html("</details>")]
            cell.replace(fold, [html(opening), *prompts, *content])


def bind_formulas_to_punctuation(doctree):
    """Browsers treat a formula as a picture, and would start a line with the comma after it."""
    for formula in list(doctree.findall(nodes.math)):
        after = formula.next_node(descend=False, siblings=True)
        if isinstance(after, nodes.Text) and (mark := PUNCTUATION.match(after)):
            parent, position = formula.parent, formula.parent.index(formula)
            bound = nodes.inline("", "", formula, nodes.Text(mark[0]), classes=["unbroken"])
            parent[position : position + 2] = [bound, nodes.Text(after[mark.end() :])]


def finish_page(app, doctree, docname):
    language = app.env.metadata[docname].get("original")
    word_links(doctree)
    title_boxes(doctree, language)
    label_folds(doctree, language)
    bind_formulas_to_punctuation(doctree)


def offer_menu(app, pagename, template, context, doctree):
    if language := app.env.metadata.get(pagename, {}).get("original"):
        context["original"] = {"tag": language, "name": NAMES[language]}


def pair_theme_words(app, pagename, template, context, doctree):
    """The theme's templates pass their own words through two functions, which we replace."""

    def paired(word):
        if word not in WORDS:
            return word
        label = nodes.inline("", "", *paired_label(word, context["original"]["tag"]))
        return app.builder.render_partial(label)["fragment"].strip()

    if "original" in context:
        context["_"] = context["translate"] = paired


def setup(app):
    app.add_transform(MarkPairs)
    app.connect("doctree-resolved", finish_page)
    app.connect("html-page-context", offer_menu)
    app.connect("html-page-context", pair_theme_words, priority=600)  # after the theme sets them
    app.add_js_file("language.js")
    return {"parallel_read_safe": True}
