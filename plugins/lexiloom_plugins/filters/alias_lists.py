"""Lists of aliases as people write them. A line is read in one way, or refused. docs/filters.md lists the forms."""

import csv
import json
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import lexiloom as lx

_ADVICE = "Write `alias, alias -> name`, with a word that holds a mark in double quotes."
_COMMENT = re.compile(r"^(?:#|//|```).*|\s(?:#|//) .*")
_PART = re.compile(
    r"""[^\S\t]*+(?:(?P<quoted>"[^"]+"|“[^“”]+”|'[^']+')(?!\w)"""
    r"|(?P<mark>[-=]{1,2}>|<--?|[→←⇒:：=＝])|(?P<comma>[,，、;；|\t])"
    r"|(?P<plain>(?:(?![-=]{1,2}>|<-)[^→←⇒:：=＝,，、;；|\t])++))"
)
_HAN = re.compile("[\u3400-\u9fff\U00020000-\U0003ffff]")
_ALIAS_COLUMN = re.compile(
    r"(?:alias(?:es)?|variants?|synonyms?|nicknames?|from|old|source"
    r"|[别別][名称稱]|[昵暱][称稱]|同[义義][词詞]|原[词詞]) ?\d*"
)
_NAME_COLUMN = re.compile(
    r"name|canonical(?:[ _]name)?|standard|word|term|to|new|target|replacement"
    r"|[本正原姓人主]名|名[称稱字]|人物|[标標][准準](?:名[称稱]?|[词詞])|替[换換][词詞为為]"
)
_TITLE_LINES = 5


class Alias(NamedTuple):
    alias: str
    name: str
    place: str


class _Line(NamedTuple):
    """The words before and after a line's divider. `name_first` is None where the line itself does not tell."""

    left: list[str]
    right: list[str]
    name_first: bool | None
    place: str


def parse_aliases(text: str, name: str) -> list[Alias]:
    text = text.replace("\ufeff", "").replace("\N{NO-BREAK SPACE}", " ")
    stripped = (_COMMENT.sub("", line.rstrip(" ").lstrip(" ")) for line in text.split("\n"))
    lines = [(f"{name}, line {number:,}", line) for number, line in enumerate(stripped, 1) if line.strip(" \t\u3000,;")]
    if lines and re.match(r'\{|\[\s*(?:[\[{"]|$)', lines[0][1]):
        parsed = list(_json_lines("\n".join(line for _, line in lines), name))
    elif (rows := _table_lines(lines)) is not None:
        parsed = rows
    else:
        parsed = [_parse_line(line, place) for place, line in lines]
    if not (aliases := _oriented(parsed)):
        raise lx.InputError(f"{name} holds no aliases. {_ADVICE}")
    return aliases


def parse_alias_items(items: Sequence[str], option: str) -> list[Alias]:
    return _oriented([_parse_line(item, f"{option}, item {number:,}") for number, item in enumerate(items, 1)])


def _oriented(lines: Sequence[_Line]) -> list[Alias]:
    """A bare pair is `alias name`, unless a repeat, or a line of a name and its aliases, shows otherwise."""
    pairs = {(line.left[0], line.right[0]) for line in lines if line.name_first is None}
    is_repeated = len({first for first, _ in pairs}) < len(pairs) == len({second for _, second in pairs})
    by_default = is_repeated or any(line.name_first for line in lines)
    aliases = []
    for left, right, name_first, place in lines:
        (name,), others = (left, right) if (by_default if name_first is None else name_first) else (right, left)
        aliases += [Alias(alias, name, place) for alias in others]
    return aliases


def _parse_line(line: str, place: str) -> _Line:
    def unclear(problem: str) -> lx.InputError:
        return lx.InputError(f"{place}: {line.strip()[:80]!r} {problem}. {_ADVICE}")

    sides, marks, has_commas = _split(line)
    if len(marks) > 1 and set(marks) <= {"=", "＝"}:
        sides, marks, has_commas = [[word for side in sides for word in side]], [], True
    if not marks and not has_commas and len(sides[0]) == 1:
        sides = [sides[0][0].split()]
        if len(sides[0]) > 2:
            raise unclear("does not show where one name ends and the next begins")
    if len(marks) > 1:
        raise unclear(f"has both {marks[0]} and {marks[1]}")
    if not marks:
        if any(word.isdecimal() for word in sides[0]):
            raise unclear("has a number, which may be a count")
        sides = [sides[0][:1], sides[0][1:]]
    left, right = sides
    if not left or not right:
        raise unclear("needs both an alias and a name")
    mark = marks[0] if marks else ""
    name_first = None
    if mark.startswith(("<", "←")):
        name_first = True
    elif mark.endswith((">", "→", "⇒")) or len(left) > 1:
        name_first = False
    elif len(right) > 1:
        name_first = True
    if len(left if name_first else right) > 1:
        raise unclear("has several words where the one name belongs")
    return _Line(left, right, name_first, place)


def _split(line: str) -> tuple[list[list[str]], list[str], bool]:
    """The words between the line's marks, those marks, and whether commas or quotes part the words."""
    sides: list[list[str]] = [[]]
    marks, has_commas = [], False
    for part in _PART.finditer(line.strip()):
        has_commas |= part.lastgroup in ("comma", "quoted")
        if part["mark"]:
            marks.append(part["mark"])
            sides.append([])
        elif part["quoted"]:
            cell = part["quoted"][1:-1].strip()  # A spreadsheet quotes a cell that lists several aliases.
            sides[-1] += _words(cell) if _HAN.search(cell) and re.search("[,、]", cell) else [cell]
        elif plain := part["plain"]:
            sides[-1] += plain.split() if _HAN.search(plain) else [plain.strip()]
    return [list(filter(None, side)) for side in sides], marks, has_commas


def _words(cell: str) -> list[str]:
    """The aliases in one cell of a table."""
    parts = [part.strip() for part in re.split("[,，、;；|]", cell)]
    return [word for part in parts for word in (part.split() if _HAN.search(part) else [part]) if word]


def _table_lines(lines: Sequence[tuple[str, str]]) -> list[_Line] | None:
    """The rows under a header that names both columns, or None if there is no such header."""
    for at, (_, header) in enumerate(lines[:_TITLE_LINES]):
        separator = next((mark for mark in "\t,;，" if mark in header), " ")
        titles = [title.strip(' "').lower() for title in header.split(separator)]
        names = [column for column, title in enumerate(titles) if _NAME_COLUMN.fullmatch(title)]
        aliases = [column for column, title in enumerate(titles) if _ALIAS_COLUMN.fullmatch(title)]
        if len(names) == 1 and aliases:
            return [_table_line(*line, separator, len(titles), names[0], aliases) for line in lines[at + 1 :]]
    return None


def _table_line(place: str, line: str, separator: str, width: int, name: int, aliases: list[int]) -> _Line:
    try:
        cells = [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]
    except csv.Error as error:
        raise lx.InputError(f"{place}: {error}.") from None
    cells += [""] * (width - len(cells))
    if not cells[name] or (any(cells[width:]) and aliases[-1] != width - 1):
        problem = "has more cells than the header" if cells[name] else "has no name"
        raise lx.InputError(f"{place}: {line[:80]!r} {problem}.")
    listed = [cells[column] for column in aliases] + cells[width:]
    return _Line([cells[name]], [word for cell in listed for word in _words(cell)], True, place)


def _json_lines(text: str, name: str) -> Iterator[_Line]:
    advice = 'Write {"alias": "name"} or {"name": ["alias", "alias"]}.'
    try:
        items = json.loads(text, object_pairs_hook=list)  # A dict would hide a repeated key.
    except (ValueError, RecursionError) as error:
        raise lx.InputError(f"{name} starts as JSON, but is not valid: {error}. {advice}") from None
    for number, item in enumerate(items, 1):
        place = f"{name}, item {number:,}"
        match item:
            case [str(alias), str(target)]:
                yield _Line([alias], [target], False if text[0] == "{" else None, place)
            case [str(target), list(others)] if all(isinstance(other, str) for other in others):
                yield _Line([target], others, True, place)
            case [str(target), *others] if others and all(isinstance(other, str) for other in others):
                yield _Line([target], others, True, place)
            case _:
                raise lx.InputError(f"{place}: {item!r:.80} is not an alias with its name. {advice}")
