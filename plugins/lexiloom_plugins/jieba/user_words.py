"""Reading user dictionaries: jieba's `word [frequency] [tag]` lines."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import lexiloom as lx
from lexiloom_plugins.jieba import DictionaryOptions

MAX_WORD_CHARACTERS = 200
MAX_FREQUENCY = 10**12

# jieba's part-of-speech tags. After a Latin word, any other last field is more of the word: `machine learning`.
_TAG = re.compile(r"[a-z]|[adnrtvzm]g|a[dn]|df|mq|n[rstzw]|nrfg|nrt|r[rz]|u[dgjlvz]|v[dinq]|xc|eng|PER|LOC|ORG|TIME")
_NEAR_FREQUENCY = re.compile(r"[^\x00-\x7f](?:\s+[-+]?\d[\d.,]*|\s*[,;]\s*\d+)(?:[\s,;]+[a-z]*)?$")


class Entry(NamedTuple):
    word: str
    frequency: int | None


def read_entries(options: DictionaryOptions, resources: lx.Resources) -> list[Entry]:
    """The entries of the files and then those written in place. A later one overrides an earlier one."""
    sources = [(f"{path}, line", resources.text(path, options.encoding).split("\n")) for path in options.user_dict]
    return [entry for place, lines in [*sources, ("words, item", options.words)] for entry in _parse(place, lines)]


def _parse(place: str, lines: Iterable[str]) -> Iterator[Entry]:
    for number, line in enumerate(lines, 1):
        word = line.replace("\ufeff", "").strip()
        if not word:
            continue
        rest, last = _split_last(word)
        if rest and _is_tag(last, rest, tabbed=word[: -len(last)].endswith("\t")):
            word = rest
            rest, last = _split_last(word)
        frequency = None
        if rest and last.isdecimal():
            word, frequency = rest, int(last[:20])
        problem = None
        if len(word) > MAX_WORD_CHARACTERS:
            problem = f"a word may have {MAX_WORD_CHARACTERS} characters. Put each word on a line of its own."
        elif "\t" in word or (frequency is None and _NEAR_FREQUENCY.search(word)):
            problem = (
                f"cannot tell the word from its frequency in {line.strip()!r}. Write `word frequency tag` with"
                " spaces or tabs between, and a whole number; a word that ends in a number needs a frequency."
            )
        elif frequency and frequency > MAX_FREQUENCY:
            problem = f"a frequency may be {MAX_FREQUENCY:,} at most."
        if problem:
            raise lx.InputError(f"{place} {number:,}: {problem}")
        yield Entry(word, frequency)


def _split_last(text: str) -> tuple[str, str]:
    *rest, last = text.rsplit(None, 1)
    return "".join(rest), last


def _is_tag(field: str, before: str, tabbed: bool) -> bool:
    if not (field.isascii() and field.isalpha()):
        return False
    rest, last = _split_last(before)
    after_frequency = bool(rest) and last.isdecimal()
    after_chinese = (rest if after_frequency else before)[-1] >= "\u2e80"
    if field.islower() and (after_frequency or after_chinese):
        return True
    return tabbed or bool(_TAG.fullmatch(field)) or (after_frequency and after_chinese)
