"""Word lists as people save them: a word to a line, jieba's dictionaries, counts, CSV and JSON.

A line is read as its writer meant it, or refused. docs/tokenizers.md lists the forms.
"""

import ast
import csv
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from lexiloom.base.arguments import checks_keywords
from lexiloom.base.errors import InputError
from lexiloom.io.paths import StrPath, display_name
from lexiloom.io.text import read_text

MAX_PHRASE_WORDS = 5

_COMMAS = ",，、;；"
_CHINESE = "\u2e80-\u2fdf\u3005-\u3007\u3040-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
_HAS_CHINESE = re.compile(f"[{_CHINESE}]")
_HAS_LETTER = re.compile(r"[^\W_]")
_NUMBER = re.compile(r"[-+]?\d[\d.,]*(?:[eE][-+]?\d+)?%?")
_WHOLE_NUMBER = re.compile(r"(\d+|\d{1,3}(?:[,\s]\d{3})+)(?:\.00?)?")  # `5.000` may be five thousand.
_THOUSANDS = re.compile(r"\d{1,3}(?:,\d{3})+")
_JIEBA_TAG = re.compile(
    r"[a-z]|[adnrtvzm]g|a[dn]|df|mq|n[rstzw]|nrfg|nrt|r[rz]|u[dgjlvz]|v[dinq]|xc|eng|PER|LOC|ORG|TIME"
)
_ANY_TAG = re.compile(r"[A-Za-z][A-Za-z_', ]*|\w{1,3}[词詞名]")  # Also Sogou's `N,V,`, pinyin and `名词`.

_CLEAN_LINE = re.compile(r"(\w+)(?:[ \t]([0-9]{1,18})(?:[ \t]([a-z]+))?)?")
_COMMENT = re.compile(r"^(?:#|//)(?=.*\s)(?!\S*\s+\d+(?:\s+[a-z]+)?$).*[^\W_].*|(?:^|\s)(?:#|//|\|) +[^\W\d_].*")
_CODE_FENCE = re.compile(r"\A```[a-z]+$|\A```$(?=(?s:.*)\n```\n*\Z)|^```\n*\Z", re.MULTILINE)
_AROUND_JSON = re.compile(r"^(?:```|//|#).*", re.MULTILINE)
_QUOTED = re.compile(rf"""(?:"((?:[^"]|"")+)"|'([^']+)'|“([^”]+)”|‘([^’]+)’)(?=[\s{_COMMAS}]|\Z)""")
_PINYIN_FIRST = re.compile(rf"(?:[a-z]+(?='[a-z]+'|'[a-z]{{2}}))?(?:'[a-z]+)+\s+(?=[{_CHINESE}]+$)")
_NUMBER_FIRST = re.compile(rf"\d+[\s{_COMMAS}.]+[^\d\s{_COMMAS}.]")
_STRAY_NUMBER = re.compile(rf"[{_CHINESE}][\s{_COMMAS}]+[-+]?\d[\d.,]*(?:[eE][-+]?\d+)?[%?]?(?:[\s{_COMMAS}]|$)")
# The last field of a line. After Chinese, `/`, `:`, `|` and `=` part fields too, as in `创新办/n`.
_LAST_FIELD = re.compile(rf"(.*[^\s{_COMMAS}]|.)([\s{_COMMAS}]+)([^\s{_COMMAS}]+)", re.DOTALL)
_MARKED_FIELDS = re.compile(rf"(.*[{_CHINESE}])((?:[/:：|=](?:\d+|{_JIEBA_TAG.pattern})){{1,2}})")

_COLUMNS = {
    "word": r"words?|terms?|tokens?|keywords?|stop[ _]?words?|(?:停用|关键|關鍵|单|單)?[词詞][语語汇彙条條]?",
    "frequency": r"freq(?:uency)?|counts?|weight|df|[词詞][频頻]|[频頻][率次数數]|次[数數]|[权權]重",
    "tag": r"tags?|pos|flag|nature|[词詞]性",
    "number": r"id|index|rank|序[号號]",
}
_TITLE_LINES = 5

_Fields = tuple[str, int | None, str | None]


class WordEntry(NamedTuple):
    """One word of a list. `line` counts from 1: the lines of a text, or the items of a list."""

    word: str
    frequency: int | None
    tag: str | None
    line: int


class _Unclear(Exception):
    """Why a line is refused. The caller adds its place."""


@checks_keywords
def read_words(path: StrPath, encoding: str | None = None) -> list[str]:
    """The words of a list, in any form that a stop list may have."""
    return [entry.word for entry in parse_word_list(read_text(path, encoding), display_name(path))]


def parse_word_list(text: str, name: str, *, dictionary: bool = False) -> list[WordEntry]:
    """The entries of a file's text. `name` is the file's, for messages.

    A `dictionary` has one word on each line, perhaps with a frequency and a tag. Any other list may have several
    words on a line, and its frequencies need not be whole numbers.
    """
    text = text.replace("\ufeff", "")
    if (items := _json_items(_AROUND_JSON.sub("", text).strip(), name)) is not None:
        entries = (_json_entry(item, name, number, dictionary) for number, item in enumerate(items, 1))
        return [entry for entry in entries if entry.word]
    text = _CODE_FENCE.sub("", text).replace("\N{NO-BREAK SPACE}", " ")
    lines = []
    for number, line in enumerate(text.split("\n"), 1):
        if "#" in line or "/" in line or "|" in line:
            line = _COMMENT.sub("", line.strip())
        if line.strip():
            lines.append((number, line))
    if (table := _table_entries(lines, name, dictionary)) is not None:
        return table
    if len(lines) > 1 and all(_NUMBER_FIRST.match(line.strip()) for _, line in lines):
        raise InputError(
            f"{name}, line {lines[0][0]:,}: each line starts with a number. Put the word first, or name the columns"
            " in a header such as `count,word`."
        )
    return list(_entries(lines, f"{name}, line", dictionary, phrase_words=MAX_PHRASE_WORDS if len(lines) > 1 else 1))


def parse_word_items(items: Iterable[str], name: str, *, dictionary: bool = False) -> list[WordEntry]:
    """The entries of lines that were written in place, as the option `name`."""
    entries = []
    for number, item in enumerate(items, 1):
        item = item.replace("\ufeff", "")
        # Nobody types a stop word's frequency, so `top 10` is a phrase, and a space is there to be dropped.
        if not dictionary and (item.isspace() or re.fullmatch(r"[A-Za-z][A-Za-z0-9 ]*", item)):
            entries.append(WordEntry(item.strip() or item, None, None, number))
        else:
            lines = [item] if _QUOTED.match(item) else item.split("\n")
            entries += _entries([(number, line) for line in lines], f"{name}, item", dictionary, MAX_PHRASE_WORDS)
    return entries


def _entries(lines: Iterable[tuple[int, str]], place: str, dictionary: bool, phrase_words: int) -> Iterator[WordEntry]:
    for number, line in lines:
        if clean := _CLEAN_LINE.fullmatch(line):
            word, frequency, tag = clean.groups()
            yield WordEntry(word, int(frequency) if frequency else None, tag, number)
            continue
        try:
            found = _dictionary_line(line) if dictionary else _list_line(line, phrase_words)
        except _Unclear as problem:
            raise InputError(f"{place} {number:,}: {line.strip()[:80]!r} {problem}") from None
        yield from (WordEntry(*fields, number) for fields in found)


def _dictionary_line(line: str) -> list[_Fields]:
    if not line.strip() or re.fullmatch(r"\s*[,;]{2,}\s*", line):  # A spreadsheet's empty row.
        return []
    word, fields, delimited = _word_and_fields(line, dictionary=True)
    frequency, tag = _frequency_and_tag(fields, dictionary=True)
    if word.count('"') == 1 and len(word) > 1 and word[0] == '"' and not _QUOTED.match(line.strip()):
        raise _Unclear("opens a quote that it does not close.")
    if not delimited:
        if frequency is None and _STRAY_NUMBER.search(word):
            raise _Unclear(
                "has a number that is not clearly its frequency. Write `word frequency tag`, with a whole number;"
                " put a word that holds a number in quotes."
            )
        chinese_words = sum(bool(_HAS_CHINESE.search(part)) for part in word.split())
        if frequency is None and (len(_split_at_commas(word)) > 1 or chinese_words > 1):
            raise _Unclear("may be one word or several. Put each on a line of its own, or the one word in quotes.")
    return [(word, frequency, tag)] if word else []


def _list_line(line: str, phrase_words: int) -> list[_Fields]:
    with suppress(_Unclear):
        word, fields, delimited = _word_and_fields(line, dictionary=False)
        if delimited or (fields and len(_split_at_commas(word)) == 1 and len(word.split()) <= MAX_PHRASE_WORDS):
            return [(word, *_frequency_and_tag(fields, dictionary=False))] if word else []
    line = line.strip()
    cells = _split_at_commas(line)
    if len(cells) == 1:
        line, parts = cells[0], cells[0].split()
        if len(parts) <= 1:
            return [(part, None, None) for part in parts]
        if _HAS_CHINESE.search(line) or not _HAS_LETTER.search(line) or all(map(_QUOTED.fullmatch, parts)):
            cells = parts
        elif len(parts) <= phrase_words:
            return [(line, None, None)]
        else:
            raise _Unclear("may be one phrase or several words. Put commas between words, or the phrase in quotes.")
    return [fields for cell in cells for fields in _list_line(cell, MAX_PHRASE_WORDS)]


def _word_and_fields(line: str, dictionary: bool) -> tuple[str, list[str], bool]:
    """The word, the fields after it, and whether quotes or a tab show where the word ends."""
    if re.fullmatch(r"\s+\t\d+", line):  # A count of spaces.
        return "", [], True
    line = line.strip()
    if quoted := _QUOTED.match(line):
        word, rest = _unquoted(quoted[0]), line[quoted.end() :]
        fields = [_unquoted(field) for field in re.split(rf"[\s{_COMMAS}]+", rest) if field]
    elif "\t" in line:
        first, *fields = filter(None, (cell.strip() for cell in line.split("\t")))
        fields = [part for cell in fields for part in (cell.split(None, 1) if cell[0].isdecimal() else [cell])]
        word, more, _ = _word_and_fields(first, dictionary) if _STRAY_NUMBER.search(first) else (first, [], True)
        if more and not any(map(_NUMBER.fullmatch, fields)):
            fields = more + fields
        else:
            word = first
    else:
        return *_peel_fields(line, dictionary), False
    if fields and not dictionary:
        counted = any(map(_NUMBER.fullmatch, fields)) and not (word.isdecimal() and len(fields) > 1)
        if not counted and not _is_tag(" ".join(fields), word, " ", dictionary=False, counted=False):
            raise _Unclear("has several words.")
    _frequency_and_tag(fields, dictionary)
    return word, fields, True


def _peel_fields(line: str, dictionary: bool) -> tuple[str, list[str]]:
    """Take a frequency and a tag, in either order, off the end of a line whose word may hold spaces or commas."""
    if pinyin := _PINYIN_FIRST.match(line):
        return line[pinyin.end() :], []
    if marked := _MARKED_FIELDS.fullmatch(line):
        return marked[1], re.split("[/:：|=]", marked[2])[1:]
    if _HAS_LETTER.search(line):
        line = line.rstrip(_COMMAS + " ")
    if _THOUSANDS.fullmatch(line) or not (last := _LAST_FIELD.fullmatch(line)):
        return line, []
    before, gap, field = last.groups()
    word, inner_gap, inner = second.groups() if (second := _LAST_FIELD.fullmatch(before)) else ("", "", "")
    if _is_frequency(field, dictionary):
        if not gap.isspace() and _NUMBER.fullmatch(inner):  # `玄德 1,000`, or a list of numbers.
            return line, []
        # Before a frequency, the `c` of `vitamin c 100` is still part of the word.
        is_word = len(inner) == 1 and inner not in "nv" and inner_gap.isspace() and not _HAS_CHINESE.match(word[-1])
        if not is_word and _is_tag(inner, word, inner_gap, dictionary=False, counted=True):
            return word, [inner, field]
        return before, [field]
    if _is_frequency(inner, dictionary) and _ANY_TAG.fullmatch(field):
        if not inner_gap.isspace() and word[-1].isdecimal() and _STRAY_NUMBER.search(word):
            return line, []
        if (dictionary and field.islower()) or _HAS_CHINESE.match(word[-1]) or _JIEBA_TAG.fullmatch(field):
            return word, [inner, field]
    return (before, [field]) if _is_tag(field, before, gap, dictionary, counted=False) else (line, [])


def _is_frequency(field: str, dictionary: bool) -> bool:
    return field.isdecimal() if dictionary else bool(_NUMBER.fullmatch(field))


def _is_tag(field: str, word: str, gap: str, dictionary: bool, counted: bool) -> bool:
    """After a Latin word only jieba's own tags count, so that `machine learning` is one word."""
    after_chinese = bool(_HAS_CHINESE.match(word[-1:]))
    if dictionary and after_chinese and gap.isspace() and re.fullmatch("[a-z][a-z']*", field):
        return True
    is_jiebas = _JIEBA_TAG.fullmatch(field) or (not gap.isspace() and _JIEBA_TAG.fullmatch(field.lower()))
    return bool(is_jiebas) and (dictionary or counted or after_chinese)


def _frequency_and_tag(fields: Sequence[str], dictionary: bool) -> tuple[int | None, str | None]:
    numbers = [field for field in fields if _NUMBER.fullmatch(field)]
    tags = [field for field in fields if not _NUMBER.fullmatch(field)]
    if len(tags) > 1 or not all(map(_ANY_TAG.fullmatch, tags)) or (dictionary and len(numbers) > 1):
        raise _Unclear("is not `word frequency tag`. Put each word on a line of its own, or add such a header.")
    return _frequency(numbers[0], dictionary) if numbers else None, tags[0].rstrip(",") if tags else None


def _frequency(field: str, dictionary: bool) -> int | None:
    if whole := _WHOLE_NUMBER.fullmatch(field):
        return int(re.sub(r"\D", "", whole[1])[:20])
    if dictionary and field:
        raise _Unclear(f"has the frequency {field[:20]!r}. Write a whole number, in digits alone.")
    return None


def _unquoted(field: str) -> str:
    if not _QUOTED.fullmatch(field):
        return field
    return field[1:-1].replace('""', '"') if field[0] == '"' else field[1:-1]


def _split_at_commas(line: str) -> list[str]:
    """The words of `的,了,是`. An entry that merely holds a comma, such as `），`, `，也` or `1,000`, stays whole."""
    if not _THOUSANDS.fullmatch(line):
        for separator in "\t" + _COMMAS:
            if separator in line:
                cell = re.compile(rf"""\s*("(?:[^"]|"")+"|'[^']+')\s*(?:{separator}|$)|([^{separator}]+)""")
                cells = [text for found in cell.findall(line) if (text := "".join(found).strip())]
                worded = sum(bool(_HAS_LETTER.search(text) or _QUOTED.fullmatch(text)) for text in cells)
                if worded > 1 or len(cells) > 2 or (len(cells) > 1 and separator == "\t"):
                    return cells
    return [line.rstrip(_COMMAS) if _HAS_LETTER.search(line) else line]


def _column_kind(cell: str) -> str | None:
    return next((kind for kind, names in _COLUMNS.items() if re.fullmatch(names, cell.strip(), re.IGNORECASE)), None)


def _table_entries(lines: Sequence[tuple[int, str]], name: str, dictionary: bool) -> list[WordEntry] | None:
    """The rows under a header that names the word's column, or None if there is no such header."""
    is_table = name.lower().endswith((".csv", ".tsv"))
    for at, (_, header) in enumerate(lines[:_TITLE_LINES]):
        separator = next((mark for mark in "\t,;，" if mark in header), " ")
        kinds = [_column_kind(_unquoted(cell.strip())) for cell in header.strip(" ").split(separator)[:100]]
        # Alone or among unknown names, `word` may be a word of the list.
        sure = len(set(kinds) - {None}) > 1 or (is_table and at == 0 and len(lines) > 1)
        if kinds.count("word") == 1 and sure:
            break
    else:
        return None
    if len(kinds) == 1 or (separator == " " and kinds[0] == "word"):
        return list(_entries(lines[at + 1 :], f"{name}, line", dictionary, MAX_PHRASE_WORDS))
    entries = []
    for number, line in lines[at + 1 :]:
        try:
            if separator == "\t":
                cells = [_unquoted(cell.strip()) for cell in line.split("\t")]
            else:
                cells = [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]
            if any(cells[len(kinds) :]):
                raise _Unclear("has more cells than the header. Put the word in double quotes.")
            row = dict(zip(kinds, cells, strict=False))
            if word := row.get("word"):
                frequency = _frequency(row.get("frequency", ""), dictionary)
                entries.append(WordEntry(word, frequency, row.get("tag") or None, number))
            elif dictionary and (row.get("frequency") or row.get("tag")):
                raise _Unclear("has no word.")
        except (_Unclear, csv.Error) as problem:
            raise InputError(f"{name}, line {number:,}: {line.strip()[:80]!r} {problem}") from None
    return entries


def _json_items(text: str, name: str) -> list[object] | None:
    """The items of a JSON or Python list, or None for other text, such as a list of brackets."""
    if not re.match(r"""[\[{][\s\[{]*(?:"[^"\n]|'[^'\n])""", text):
        return None
    for parse in (json.loads, ast.literal_eval):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            value = parse(text)
            if isinstance(value, dict) and len(value) == 1 and isinstance(inner := next(iter(value.values())), list):
                value = inner
            if isinstance(value, set):
                return sorted(value)
            return list(value.items() if isinstance(value, dict) else value)
    if not re.search(r"""\w["']\s*[,:\]}]""", text):
        return None
    raise InputError(f'{name} starts as JSON, but is not valid. Write ["word", "word"], or one word on each line.')


def _json_entry(item: object, name: str, number: int, dictionary: bool) -> WordEntry:
    if isinstance(item, dict):
        row = {_column_kind(str(key)): value for key, value in item.items()}
        item = [row.get("word"), row.get("frequency"), row.get("tag")]
    word, *fields = item if isinstance(item, list | tuple) and item else [item]
    try:
        if not isinstance(word, str):
            raise _Unclear('is not a word in quotes. Write ["word", ...] or [["word", frequency, "tag"], ...].')
        frequency, tag = _frequency_and_tag([str(field) for field in fields if field not in (None, "")], dictionary)
    except _Unclear as problem:
        raise InputError(f"{name}, item {number:,}: {item!r:.80} {problem}") from None
    return WordEntry(word.strip() or word, frequency, tag, number)
