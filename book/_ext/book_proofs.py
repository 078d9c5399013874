"""Let a proof begin with a language pair.

sphinx-proof glues "Proof." to a proof's first line, which breaks a directive standing there.
"""

from docutils import nodes
from sphinx.util.docutils import SphinxDirective


class Proof(SphinxDirective):
    has_content = True

    def run(self):
        proof = nodes.admonition("", nodes.title("", "Proof"), classes=["proof-steps"])
        self.state.nested_parse(self.content, self.content_offset, proof)
        return [proof]


def setup(app):
    app.setup_extension("sphinx_proof")
    app.add_directive_to_domain("prf", "proof", Proof, override=True)
    return {"parallel_read_safe": True}
