"""Make `bibliography.md#key` a checked link to an entry of the bibliography.

Chapters cite by such links because JupyterLab shows a `{cite}` role as an unresolved key.
"""

PAGE = "book/reference/bibliography"


def declare_anchors(app, env):
    entries = env.get_domain("cite").bibdata.data.entries
    env.metadata[PAGE]["myst_slugs"] = {key: (0, key, key) for key in entries}


def place_anchors(app, doctree, docname):
    if docname == PAGE:
        for citation in app.env.get_domain("cite").citations:
            for node in doctree.findall(lambda node: node.tagname == "citation"):
                if citation.citation_id in node["ids"]:
                    node["ids"].insert(0, citation.key)


def setup(app):
    app.connect("env-updated", declare_anchors)
    app.connect("doctree-resolved", place_anchors)
    return {"parallel_read_safe": True}
