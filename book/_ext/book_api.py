"""Keep the API reference to this library's own names."""

from sphinx import addnodes


def skip_scikit_learn(app, what, name, member, skip, options):
    """Inherited methods are documented by scikit-learn, with links that only work there."""
    return (getattr(member, "__module__", None) or "").startswith("sklearn.") or None


def allow_short_names(app, doctree):
    """Let a docstring name a class without its module."""
    for link in doctree.findall(addnodes.pending_xref):
        if link.get("refdomain") == "py":
            link["refspecific"] = True


def setup(app):
    app.connect("autodoc-skip-member", skip_scikit_learn)
    app.connect("doctree-read", allow_short_names)
    return {"parallel_read_safe": True}
