"""Search that ignores accents, and finds Chinese and Japanese words, which have no spaces.

Pages are indexed by every CJK character and pair of neighbours, and a query is cut into pairs.
"""

import re
import unicodedata

from sphinx.search.en import SearchEnglish

CJK = r"\u3005\u3040-\u30fa\u30fc-\u30ff\u3400-\u9fff"
ACCENTS = r"\u0300-\u036f"


def fold(text):
    # Composing again restores the kana that decomposition splits from their voicing marks.
    bare = re.sub(f"[{ACCENTS}]", "", unicodedata.normalize("NFKD", text.lower()))
    return unicodedata.normalize("NFC", bare).replace("œ", "oe")


class FourLanguages(SearchEnglish):
    js_splitter_code = rf"""
var splitQuery = (query) => {{
  const text = query.toLowerCase().normalize("NFKD").replace(/[{ACCENTS}]/g, "")
    .normalize("NFC").replaceAll("œ", "oe");
  const words = text.replace(/[{CJK}]/g, " ").match(/[\p{{Letter}}\p{{Number}}_]+/gu) ?? [];
  const pairs = (run) => Array.from(run.slice(1) || run, (_, i) => run.slice(i, i + 2));
  return words.concat((text.match(/[{CJK}]+/g) ?? []).flatMap(pairs));
}};
"""

    def split(self, input):
        text = fold(input)
        words = super().split(re.sub(f"[{CJK}]", " ", text))
        return words + re.findall(f"[{CJK}]", text) + re.findall(f"(?=([{CJK}]{{2}}))", text)

    def word_filter(self, word):
        return bool(re.match(f"[{CJK}]", word)) or super().word_filter(word)


def setup(app):
    app.add_search_language(FourLanguages)
    return {"parallel_read_safe": True}
