"""Queries as people type them: a word, `king - man + woman`, or `man : woman = king : ?`."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from lexiloom.base.errors import InputError

MAX_QUERY_CHARACTERS = 2000

_MINUS = "-－−–—"
_SIGN = f"[{_MINUS}+＋]"
_COLON = r"\s*[:：]\s*"
_ANALOGY = re.compile(rf"([^:：]+?){_COLON}([^:：]+?)\s*(?:[=＝]|::|：：)\s*([^:：]+?)(?:{_COLON}[?？]?)?")
_SPACED_SIGN = re.compile(rf"(?:^|\s+)({_SIGN})\s+|\s+({_SIGN})(?=\S)")
_HYPHENATED = re.compile(r"[^\W\u2e80-\U0003ffff]+(?:-[^\W\u2e80-\U0003ffff]+)+")


class Query(NamedTuple):
    """The words to add, and those to subtract."""

    positive: list[str]
    negative: list[str]

    def __str__(self) -> str:
        return " − ".join([" + ".join(self.positive), *self.negative]).strip()


def parse_query(text: str, known: Callable[[str], bool]) -> Query:
    """Whatever `known` accepts is a word, even with signs in it, such as `c++` or `well-known`."""
    if len(text) > MAX_QUERY_CHARACTERS:
        raise InputError(f"A query may have {MAX_QUERY_CHARACTERS:,} characters.")
    if known(text):
        return Query([text], [])
    text = text.strip()
    if not text:
        raise InputError("The query is empty. Try a word, king - man + woman, or man : woman = king : ?")
    # On its own, an unknown `anti-hero` is far likelier a word than a subtraction.
    if known(text) or _HYPHENATED.fullmatch(text):
        return Query([text], [])
    if analogy := _ANALOGY.fullmatch(text):
        a, b, c = analogy.groups()
        return Query([b, c], [a])
    query = Query([], [])
    pieces = _SPACED_SIGN.split(text)
    signs = ["+", *(before or after for before, after in zip(pieces[1::3], pieces[2::3], strict=True))]
    for sign, piece in zip(signs, pieces[::3], strict=True):
        whole = len(signs) > 1 and _HYPHENATED.fullmatch(piece)
        for inner_sign, word in [(sign, piece)] if whole else _terms(sign, piece, known):
            (query.negative if inner_sign in _MINUS else query.positive).append(word)
    return query if query.positive or query.negative else Query([text], [])


def _terms(sign: str, text: str, known: Callable[[str], bool]) -> Iterator[tuple[str, str]]:
    """Split where signs have no spaces around them, taking the longest known word each time."""
    while text:
        ends = [*(found.start() for found in re.finditer(_SIGN, text)), len(text)]
        end = next((end for end in reversed(ends) if end and known(text[:end].strip())), ends[0])
        if word := text[:end].strip():
            yield sign, word
        sign, text = text[end : end + 1], text[end + 1 :]
