"""Telling a text from a word, where either may be given."""

import re

from lexiloom.vectors.table import WordTable

_PHRASE = re.compile(r"\S\s+\S|[。，！？；：、]|\A[^.]+[.!?]\Z")  # `U.S.` and `node.js` are words.
_UNSPACED_SCRIPT = re.compile("[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff]")
_LONGEST_WORD = 4  # Chinese names and idioms have up to so many characters.


def is_text(model: WordTable, term: object, other: object) -> bool:
    """Whether `term`, which is compared with `other`, is to be cut into words and pooled.

    An unknown word must not pass for a text, since the mean of its pieces says little about it.
    """
    if not isinstance(term, str) or term in model:
        return False
    if _PHRASE.search(term):
        return True
    if not _UNSPACED_SCRIPT.search(term):
        return False
    tokens = model.tokenizer.words(term)
    if tokens == [model.tokenizer.normalize(term)]:
        return False
    if len(term) > _LONGEST_WORD:
        return True
    # 我喜欢你 is a sentence and 司马仲达 a name. Beside a word, or with a piece unknown, a name is likelier.
    return isinstance(other, str) and other not in model and all(token in model for token in tokens)
