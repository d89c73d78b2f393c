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
    if _is_plainly_text(model, term):
        return True
    # 我喜欢你 is a sentence and 司马仲达 a name. Beside a word, or if both have an unknown piece, a name is likelier.
    if not isinstance(other, str) or other in model or not _is_cut(model, term):
        return False
    return _is_plainly_text(model, other) or _is_cut_into_words(model, term) or _is_cut_into_words(model, other)


def _is_plainly_text(model: WordTable, term: str) -> bool:
    return bool(_PHRASE.search(term)) or (len(term) > _LONGEST_WORD and _is_cut(model, term))


def _is_cut(model: WordTable, term: str) -> bool:
    """Whether it is in a script without spaces, and is not one token."""
    tokenizer = model.tokenizer
    return bool(_UNSPACED_SCRIPT.search(term)) and tokenizer.words(term) != [tokenizer.normalize(term)]


def _is_cut_into_words(model: WordTable, term: str) -> bool:
    return _is_cut(model, term) and all(token in model for token in model.tokenizer.words(term))
