"""Link the library's names, in prose and in code, to their entries in the API reference."""

import ast
import pkgutil
import re
from contextlib import suppress

from book_api import entries
from docutils import nodes
from sphinx import addnodes

TOKEN = re.compile(r'<span class="n\w?">(\w+)</span>')


class Names(ast.NodeVisitor):
    """Reads a page from the top, and remembers which variable holds which of our classes."""

    def __init__(self, entries, text):
        self.entries = entries
        self.classes = [name for name, entry in entries.items() if entry.objtype == "class"]
        parts = {name: name.rpartition(".") for name in entries}
        self.short = {last: name for name, (of, _, last) in parts.items() if of not in self.classes}
        self.imported = {"sf": "sparsefit"}
        self.variables = {}
        # Until the page has spoken of a class, the likeliest are those that it is about to name.
        named = (self.short.get(word) for word in dict.fromkeys(re.findall(r"\w+", text)))
        self.recent = [name for name in named if name in self.classes]
        self.found = {}

    def meaning(self, node):
        """The entry that an expression names, or whose instances it holds."""
        match node:
            case ast.Name(name):
                return self.variables.get(name, self.imported.get(name))
            case ast.Attribute(value, attribute):
                name = f"{self.meaning(value)}.{attribute}"
                return name if name in self.entries else None
            case ast.Call(function):
                return self.result(self.meaning(function))
            case ast.Subscript(inner) | ast.ListComp(inner) | ast.DictComp(_, inner):
                return self.meaning(inner)

    def result(self, name):
        if name in self.classes or name not in self.entries:
            return name
        hint = str(getattr(pkgutil.resolve_name(name), "__annotations__", {}).get("return"))
        word = re.findall(r"\w+", hint)[-1]
        return name.rpartition(".")[0] if word == "Self" else self.short.get(word)

    def note(self, name):
        if name in self.classes:
            self.recent.insert(0, name)
        return name

    def visit_ImportFrom(self, node):
        for alias in node.names:
            ours = node.module.startswith("sparsefit")
            self.imported[alias.asname or alias.name] = self.short.get(alias.name) if ours else None
            if ours and alias.name in self.short:
                self.found[alias.lineno, alias.name] = self.short[alias.name]

    def visit_Assign(self, node):
        self.generic_visit(node)
        meaning = self.meaning(node.value)
        for target in node.targets:
            for name in ast.walk(target):
                if isinstance(name, ast.Name) and isinstance(name.ctx, ast.Store):
                    self.variables[name.id] = meaning if name is target else None

    def visit_Name(self, node):
        if node.id not in self.variables and self.imported.get(node.id) in self.entries:
            self.found[node.lineno, node.id] = self.note(self.imported[node.id])

    def visit_Attribute(self, node):
        self.generic_visit(node)
        if name := self.meaning(node):
            self.found[node.end_lineno, f".{node.attr}"] = self.note(name)

    def in_code(self, source):
        """The entry for each (line, word) that has one. An attribute keeps its dot."""
        self.found = {}
        with suppress(SyntaxError):
            self.visit(ast.parse(source))
        return self.found

    def in_prose(self, text):
        """A method that stands alone belongs to the class that the page last spoke of."""
        match = re.fullmatch(r"(?:sf\.|sparsefit\.)?(?:(\w*)\.)?(\w+)([(\[.].*)?", text, re.S)
        if not match:
            return None
        owner, word, rest = match.groups()
        if word in self.short:
            return None if owner else self.note(self.short[word])
        if owner in self.short:
            member = f"{self.note(self.short[owner])}.{word}"
            return member if member in self.entries else self.short[owner]
        if (rest or "_" in word) and (not owner or owner in self.variables):
            first = [self.variables.get(owner), *self.recent]
            for name in first + [name for name in self.classes if ".studies." not in name]:
                if f"{name}.{word}" in self.entries:
                    return f"{name}.{word}"
            for name in filter(self.classes.__contains__, first if word.endswith("_") else []):
                if re.search(rf"\b{word}\b", pkgutil.resolve_name(name).__doc__):
                    return name

    def in_entry(self, text, around):
        """Within an entry a bare word may be a member of its class, and is never the entry."""
        name = around[-1] + "." + re.split(r"[(\[]", text)[0]
        if name not in self.entries:
            name = self.short.get(text) or (self.in_prose(text) if text[:1].isupper() else None)
        return None if name in around else name


def entries_around(node):
    """The names of the entries that hold a node, from the inside out."""
    names = []
    while node := node.parent:
        if isinstance(node, addnodes.desc):
            names.append(f"{node[0]['module']}.{node[0]['fullname']}")
    return names


def link_names(app, doctree, docname):
    names = Names(entries(app.env), doctree.astext())

    def uri(name):
        entry = names.entries[name]
        return f"{app.builder.get_relative_uri(docname, entry.docname)}#{entry.node_id}"

    def link_line(number, line, found):
        def link(token):
            dot = "." if line.endswith(".</span>", 0, token.start()) else ""
            if name := found.get((number, dot + token[1])):
                return f'<a class="name" href="{uri(name)}" title="{name}">{token[0]}</a>'
            return token[0]

        return TOKEN.sub(link, line)

    for node in list(doctree.findall(lambda n: isinstance(n, nodes.literal | nodes.literal_block))):
        if isinstance(node, nodes.literal):
            text, around = node.astext(), entries_around(node)
            name = can_be_a_link(node) and (
                names.in_entry(text, around) if around else names.in_prose(text)
            )
            if name:
                link = nodes.reference("", "", refuri=uri(name), reftitle=name, internal=True)
                node.parent.replace(node, link)
                link += node
        elif "python" in node.get("language", "") and (found := names.in_code(node.astext())):
            code = app.builder.highlighter.highlight_block(node.astext(), node["language"])
            lines = (link_line(n, line, found) for n, line in enumerate(code.split("\n"), 1))
            block = '<div class="highlight-python notranslate">' + "\n".join(lines) + "</div>"
            node.parent.replace(node, nodes.raw("", block, format="html"))


def can_be_a_link(node):
    while node := node.parent:
        if isinstance(node, nodes.reference | nodes.title):
            return False
    return True


def setup(app):
    app.connect("doctree-resolved", link_names, priority=700)
    return {"parallel_read_safe": True}
