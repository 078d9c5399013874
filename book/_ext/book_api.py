"""The API reference: this library's own names, each with a link to its source.

sphinx.ext.viewcode finds no source for an inherited method, and most methods here are inherited.
"""

import functools
import inspect
import pkgutil
import re
import sys
from collections import defaultdict

from docutils import nodes
from sphinx import addnodes


def skip_scikit_learn(app, what, name, member, skip, options):
    """Inherited methods are documented by scikit-learn, with links that only work there."""
    return (getattr(member, "__module__", None) or "").startswith("sklearn.") or None


def hide_constructors_of_results(app, what, name, member, options, signature, returns):
    """Only the library calls them, with arguments that mean nothing to a reader."""
    if what == "class" and member.__doc__.startswith("The result of"):
        return "", None


def allow_short_names(app, doctree):
    """Let a docstring name a class without its module."""
    for link in doctree.findall(addnodes.pending_xref):
        if link.get("refdomain") == "py":
            link["refspecific"] = True


def keep_quotes_straight(app, domain, kind, content):
    """In a docstring they mark a value to type, such as "cv". The dashes are then ours to set."""
    content["support_smartquotes"] = False
    for text in list(content.findall(nodes.Text)):
        if isinstance(text.parent, nodes.paragraph) and " -- " in text:
            text.parent.replace(text, nodes.Text(text.replace(" -- ", " \N{EN DASH} ")))


def entries(env):
    objects = env.get_domain("py").objects.items()
    return {name: each for name, each in objects if not each.aliased and each.objtype != "module"}


@functools.cache
def source_of(name):
    """The module and the line that define an entry."""
    owner, _, last = name.rpartition(".")
    owner = pkgutil.resolve_name(owner)
    member = getattr(owner, last, None)
    member = getattr(member, "fget", None) or getattr(member, "func", member)  # a property
    if inspect.isroutine(member) or inspect.isclass(member):
        owner = inspect.unwrap(member)
    # What remains is a field of a class or a constant of a module, and is found in its text.
    lines, first = inspect.getsourcelines(owner)
    definition = re.compile(rf"\s*((def|class) {last}\b|{last}(:| =))")
    found = (offset for offset, line in enumerate(lines) if definition.match(line))
    return inspect.getmodule(owner).__name__, max(first, 1) + next(found, 0)


def page_of(module):
    return f"_modules/{module.replace('.', '/')}"


def link_to_sources(app, doctree, docname):
    for signature in doctree.findall(addnodes.desc_signature):
        module, line = source_of(f"{signature['module']}.{signature['fullname']}")
        uri = f"{app.builder.get_relative_uri(docname, page_of(module))}#L{line}"
        label = nodes.inline("", "[source]", classes=["viewcode-link"])
        signature += nodes.reference("", "", label, refuri=uri, internal=True)


def source_pages(app):
    documented = defaultdict(dict)
    for name, entry in entries(app.env).items():
        module, line = source_of(name)
        documented[module].setdefault(line, entry)
    for module, entry_at in documented.items():
        page, source = page_of(module), inspect.getsource(sys.modules[module])
        opening, _, code = app.builder.highlighter.highlight_block(source, "python").partition(
            "<pre>"
        )
        lines = code.split("\n")
        for line, entry in entry_at.items():
            uri = f"{app.builder.get_relative_uri(page, entry.docname)}#{entry.node_id}"
            back = f'<a class="viewcode-back" href="{uri}">[docs]</a>'
            lines[line - 1] = f'<span class="entry" id="L{line}">{back}{lines[line - 1]}</span>'
        body = f"<h1>Source of <code>{module}</code></h1>{opening}<pre>" + "\n".join(lines)
        yield page, {"title": module, "body": body}, "page.html"


def setup(app):
    app.connect("autodoc-skip-member", skip_scikit_learn)
    app.connect("autodoc-process-signature", hide_constructors_of_results)
    app.connect("object-description-transform", keep_quotes_straight)
    app.connect("doctree-read", allow_short_names)
    app.connect("doctree-resolved", link_to_sources)
    app.connect("html-collect-pages", source_pages)
    return {"parallel_read_safe": True}
