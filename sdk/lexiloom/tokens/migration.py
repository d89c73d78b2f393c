"""Stages from a `.loom` file of version 1, as stages of today that cut text in the same way.

Version 1 read word lists by simpler rules, and matched entries only as they were written. Here each list is read by
those rules and written again in a form that has one reading, so an entry that did nothing still does nothing.
Where a default has changed since, the old value is written into the options.
"""

import json
import re
from collections.abc import Iterable

import msgspec

from lexiloom.tokens.stage import Stage

_TAG = re.compile(r"[a-z]|[adnrtvzm]g|a[dn]|df|mq|n[rstzw]|nrfg|nrt|r[rz]|u[dgjlvz]|v[dinq]|xc|eng|PER|LOC|ORG|TIME")
_HAN_RUN = re.compile("[a-zA-Z0-9]*[\u4e00-\u9fd5][\u4e00-\u9fd5a-zA-Z0-9]*")
_IN_NO_TEXT = "\uffff"  # A noncharacter.
_WORDS_OF_VERSION_1 = {"traditional": False, "compounds": False, "prefer_listed": False}

_Entry = tuple[str, int | None]


def from_version_1(stage: Stage) -> Stage:
    if stage.package != "lexiloom" or stage.name not in ("jieba", "words", "stopwords"):
        return stage
    if stage.name == "words":
        options = {**stage.options, **_WORDS_OF_VERSION_1}
        stage = Stage(stage.kind, stage.name, stage.package, stage.text, options, stage.resources)
    is_dictionary = stage.name != "stopwords"
    paths = msgspec.convert(stage.options.get("user_dict" if is_dictionary else "path", []), list[str])
    items = msgspec.convert(stage.options.get("words", []), list[str])
    if not paths and not items:
        return stage
    lists = [stage.resources[path].decode(errors="replace").split("\n") for path in paths] + [items]
    entries = [_entries(lines, is_dictionary) for lines in lists]
    if stage.name == "words":
        entries = _without_shadowed_words(entries)
    *files, in_place = entries
    resources = {
        path: json.dumps(found, ensure_ascii=False).encode() if found else b""
        for path, found in zip(paths, files, strict=True)
    }
    options = {**stage.options, "words": [*map(_quoted, in_place)] or [""] * len(items), "rewrite_entries": False}
    if not is_dictionary:
        options["phrases"] = False
    return Stage(stage.kind, stage.name, stage.package, stage.text, options, resources)


def _entries(lines: Iterable[str], is_dictionary: bool) -> list[_Entry]:
    filled = filter(None, (line.replace("\ufeff", "").strip() for line in lines))
    return [_dictionary_entry(line) if is_dictionary else (line, None) for line in filled]


def _dictionary_entry(word: str) -> _Entry:
    rest, last = _split_last(word)
    if rest and _is_tag(last, rest, tabbed=word[: -len(last)].endswith("\t")):
        word = rest
        rest, last = _split_last(word)
    return (rest, int(last[:20])) if rest and last.isdecimal() else (word, None)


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


def _without_shadowed_words(lists: list[list[_Entry]]) -> list[list[_Entry]]:
    """In `words`, the entry `AI` kept `AI芯片` from matching. The latter's frequency still counted in the total."""
    frequencies = dict(entry for entries in lists for entry in entries)

    def is_shadowed(word: str) -> bool:
        parts = re.findall("[a-zA-Z0-9]+", word) if _HAN_RUN.fullmatch(word) else []
        return any(frequencies.get(part, 0) != 0 for part in parts)

    return [
        [(word[:-1] + _IN_NO_TEXT if count != 0 and is_shadowed(word) else word, count) for word, count in entries]
        for entries in lists
    ]


def _quoted(entry: _Entry) -> str:
    word, frequency = entry
    quoted = '"' + word.replace('"', '""') + '"'
    return quoted if frequency is None else f"{quoted} {frequency}"
