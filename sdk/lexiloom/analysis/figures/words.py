"""The words to draw and their groups, in each of the forms that `plot` takes."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

from lexiloom.base.errors import InputError, OptionError
from lexiloom.corpus.options import ReadOptions
from lexiloom.corpus.rows import RowReader, list_files
from lexiloom.io.paths import StrPath
from lexiloom.io.tables.columns import cell_text, python_values
from lexiloom.io.tables.table import position_in
from lexiloom.io.word_lists import read_words
from lexiloom.tokens.chunks import text_list

Words = Iterable[str] | Mapping[str, Iterable[str]] | StrPath
Groups = Iterable[Any] | Mapping[str, Any] | str | int

_NO_GROUP = "other"


def grouped_words(words: Words, groups: Groups | None, reading: ReadOptions) -> dict[str, str | None]:
    """Each word once, with the name of its group if there are groups."""
    if isinstance(words, str | os.PathLike):
        if reading.column is not None or isinstance(groups, str | int):
            words, groups = _read_table(words, groups, reading)
        else:
            _refuse_idle(reading, {"encoding"}, "applies to a table. Say which `column` (--column) holds the words")
            list_files(words)  # Its message helps someone who has passed a word as a str.
            words = read_words(words, reading.encoding)
    else:
        _refuse_idle(reading, set(), "applies to a file of words, and these were given as a list")
    if isinstance(words, Mapping):
        if groups is not None:
            raise OptionError("The words are in groups already. Leave out `groups`, or give the words as a list.")
        return _distinct((word, name) for name, some in words.items() for word in text_list(some))
    listed = text_list(words)
    if groups is None:
        return dict.fromkeys(listed)
    if isinstance(groups, str) or not isinstance(groups, Iterable):
        raise OptionError(f"groups is a column only if the words are in a file. Give a list, not {groups!r:.60}.")
    if isinstance(groups, Mapping):
        if any(isinstance(value, list | tuple | set) for value in groups.values()):
            groups = grouped_words(groups, None, ReadOptions())
        return _distinct((word, groups.get(word)) for word in listed)
    if len(names := list(groups)) != len(listed):
        raise OptionError(f"groups must have a name for each of the {len(listed):,} words, and has {len(names):,}.")
    return _distinct(zip(listed, names, strict=True))


def _refuse_idle(reading: ReadOptions, usable: set[str], reason: str) -> None:
    if idle := reading.changed().keys() - usable:
        raise OptionError(f"{min(idle)} {reason}.")


def _distinct(pairs: Iterable[tuple[str, object]]) -> dict[str, str | None]:
    groups: dict[str, str | None] = {}
    for word, group in pairs:
        name = _NO_GROUP if group is None or group != group else str(group).strip() or _NO_GROUP  # pandas has NaN.
        if groups.setdefault(word, name) != name:
            raise InputError(f"{word!r:.60} is in two groups, {groups[word]!r:.60} and {name!r:.60}. Choose one.")
    return groups


def _read_table(path: StrPath, groups: Groups | None, reading: ReadOptions) -> tuple[list[str], Groups | None]:
    reader = RowReader(reading)
    words, names = list[str](), list[str | None]()
    for batch in (batch for file in list_files(path) for batch in reader.batches(file)):
        filled = [at for at, text in enumerate(batch.texts) if text.strip()]
        words += (batch.texts[at].strip() for at in filled)
        if filled and isinstance(groups, str | int):
            headings = list(batch.columns)
            cells = python_values(batch.columns[headings[position_in(headings, groups, os.fspath(path))]])
            names += (None if cells[at] is None else cell_text(cells[at]) for at in filled)
    return words, names if isinstance(groups, str | int) else groups
