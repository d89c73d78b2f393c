"""CSV, TSV and their kin. Python's csv module parses; this decides the separator, and whether quotes are syntax."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from typing import NamedTuple

from lexiloom.base.errors import InputError
from lexiloom.io.tables.header import HEADER_ROWS, extent, find_header, likeliest_header, under_header
from lexiloom.io.tables.table import Column, Row, Table, no_column
from lexiloom.io.text import MAX_CHARACTERS

_SEPARATORS = "\t,;|"
_NO_SEPARATOR = "\x1f"  # For a table of one column, where a comma can only be part of the text.
_SAMPLE_ROWS, _SAMPLE_CHARACTERS = 200, 1 << 20
_QUOTING_LINES = 5000
_MOST_AHEAD = 1 << 24  # The characters that may be read ahead, to see how quotes are used.
_QUOTED = re.compile(r'"[^"]*(?:""[^"]*)*"')
# Where a mark is likely to be part of a text: before a space, or as a decimal comma.
_IN_PROSE = {",": re.compile(r", |(?<=\d),(?=\d)"), ";": re.compile("; "), "|": re.compile(r" \| ")}


class _Layout(NamedTuple):
    separator: str
    first_row: int
    """The index of the header or, without one, of the first row that is not blank."""
    width: int
    padded: bool
    """Whether a space follows each separator, as people type it."""


def delimited_table(
    name: str,
    lines: Iterator[str],
    column: Column | None,
    separator: str | None = None,
    rest_of_line: bool = False,
) -> Table:
    """With `rest_of_line`, the last cell of a row takes any further separators as text."""
    sample = _first_lines(lines)
    layout = _layout(name, sample, column, separator)
    rows = _rows(name, chain(sample, lines), layout, rest_of_line, checked=column is not None)
    table = under_header(name, rows, column, "line", layout.first_row if isinstance(column, str) else None)
    if layout.width > 1:  # With one column, a blank line is an empty cell.
        table.rows = (row for row in table.rows if len(row.cells) > 1 or extent(row.cells))
    return table


def _first_lines(lines: Iterator[str]) -> list[str]:
    """Those of the first rows, whole. A cell may hold a long document, so they do not end inside quotes."""
    sample = []
    rows = characters = quotes = 0
    for line in lines:
        sample.append(line)
        characters, quotes = characters + len(line) + 1, quotes + line.count('"')
        ends_a_row = quotes % 2 == 0
        rows += ends_a_row
        if characters >= _MOST_AHEAD or (ends_a_row and (rows >= _SAMPLE_ROWS or characters >= _SAMPLE_CHARACTERS)):
            break
    return sample


def _layout(name: str, sample: list[str], column: Column | None, given: str | None) -> _Layout:
    heads = {mark: _loose_rows(sample, mark) for mark in given or _SEPARATORS}
    if isinstance(column, str):
        found = [
            (extent(head[at].cells), len(head[at].cells), mark, at)
            for mark, head in heads.items()
            if (at := _header(name, sample, head[:HEADER_ROWS], column, mark)) is not None
        ]
        # A word alone on a line is a header of one column under every separator, so one refusal is enough to doubt it.
        if found and (max(found)[1] > 1 or len(found) == len(heads)):
            _, width, mark, at = max(found)
            return _Layout(mark if width > 1 else _NO_SEPARATOR, at, width, _is_padded(sample, heads[mark][at], mark))
    mark = given or _choose_separator(name, sample, heads, is_needed=not isinstance(column, str))
    head = heads.get(mark, [])
    if isinstance(column, str):
        raise no_column(name, column, likeliest_header(head[:HEADER_ROWS]) or sample[:1])
    at = next((at for at, row in enumerate(head) if extent(row.cells)), None)
    if at is None:
        return _Layout(mark, 0, 1, False)
    width = len(head[at].cells) if column is not None else _usual_width(head)
    return _Layout(mark if width > 1 else _NO_SEPARATOR, at, width, _is_padded(sample, head[at], mark))


def _header(name: str, sample: list[str], head: list[Row], column: str, mark: str) -> int | None:
    """A title that someone typed has a space after its commas, where the table has none."""
    prose = [row.line for row in head if _is_padded(sample, row, mark) or sample[row.line - 1].startswith("# ")]
    return find_header(head, column, name, prose if 2 * len(prose) <= len(head) else ())


def _choose_separator(name: str, sample: list[str], heads: dict[str, list[Row]], is_needed: bool) -> str:
    """The mark that divides most rows. Of several, the one that looks least like a part of the text."""
    bare = _QUOTED.sub("", "\n".join(sample))

    def merit(mark: str) -> tuple[bool, ...]:
        widths = [len(row.cells) for row in heads[mark] if extent(row.cells)]
        divides = sum(width > 1 for width in widths) > len(widths) / 2
        is_even = widths.count(_usual_width(heads[mark])) > 0.9 * len(widths)
        is_prose = mark in _IN_PROSE and len(_IN_PROSE[mark].findall(bare)) == bare.count(mark)
        return divides, mark == "\t", not is_prose, is_even

    merits = {mark: merit(mark) for mark in heads}
    best = [mark for mark in merits if merits[mark] == max(merits.values())]
    if not merits[best[0]][0]:
        return _NO_SEPARATOR
    if len(best) > 1 and is_needed:
        raise InputError(
            f"The cells of {name} could be divided by {' or by '.join(map(repr, best))}. Choose one with `separator`"
            " (--separator)."
        )
    return best[0]


def _loose_rows(sample: list[str], mark: str) -> list[Row]:
    """A first look, in which a quote that nothing closes must not hide the lines after it."""
    try:
        return list(islice(_quoted_rows("", sample, mark, padded=True), _SAMPLE_ROWS))
    except InputError:
        lines = enumerate(sample[:_SAMPLE_ROWS], 1)
        return [Row(at, at, _QUOTED.sub(_without(mark), line).split(mark)) for at, line in lines]


def _without(mark: str) -> Callable[[re.Match[str]], str]:
    return lambda quoted: quoted[0][1:-1].replace(mark, " ")


def _usual_width(head: Sequence[Row]) -> int:
    widths = [len(row.cells) for row in head if extent(row.cells)]
    return max(widths, key=widths.count, default=0)


def _is_padded(sample: list[str], row: Row, mark: str) -> bool:
    line = _QUOTED.sub("", sample[row.line - 1])
    return mark != "\t" and 0 < line.count(f"{mark} ") == line.count(mark)


def _rows(name: str, lines: Iterator[str], layout: _Layout, rest_of_line: bool, checked: bool) -> Iterator[Row]:
    for row in _split(name, lines, layout, rest_of_line):
        if (
            checked
            and len(row.cells) > layout.width
            and row.number > layout.first_row
            and extent(row.cells) > layout.width
        ):
            raise InputError(
                f"{name}, line {row.line:,}: {len(row.cells)} cells where the table has {layout.width} columns. Put"
                f" quotes around text that holds {layout.separator!r}. If it is in the last column, rest_of_line=True"
                " (--rest-of-line) takes the rest of each line as that cell."
            )
        yield row


def _split(name: str, lines: Iterator[str], layout: _Layout, rest_of_line: bool) -> Iterator[Row]:
    mark, number = layout.separator, 0
    if rest_of_line:
        for number, line in enumerate(lines, 1):
            yield Row(number, number, _cells_then_rest(line, layout))
        return
    # Until the first quote, the two readings are the same.
    for number, line in enumerate(lines, 1):
        if '"' in line or layout.padded:
            break
        yield Row(number, number, line.split(mark))
    else:
        return
    ahead, has_more = _lines_ahead(chain([line], lines))
    if not layout.padded and _quotes_are_text(ahead[max(layout.first_row + 1 - number, 0) :], layout, has_more):
        for at, line in enumerate(chain(ahead, lines), number):
            yield Row(at, at, line.split(mark))
    else:
        yield from _quoted_rows(name, chain(ahead, lines), mark, layout.padded, number)


def _lines_ahead(lines: Iterator[str]) -> tuple[list[str], bool]:
    """Enough lines to judge the quotes by, and whether more may follow."""
    ahead, characters = [], 0
    for line in lines:
        ahead.append(line)
        characters += len(line)
        if len(ahead) > _QUOTING_LINES or characters >= _MOST_AHEAD:
            return ahead, True
    return ahead, False


def _quotes_are_text(lines: list[str], layout: _Layout, has_more: bool) -> bool:
    """GLUE's files, and many others with tabs, never quote a cell, and so a text may start with a quote of its own.

    In such a file each line has all the cells, and some cell has a quote where no CSV writer would leave one.
    """
    rows = [line.split(layout.separator) for line in lines if line]
    if layout.separator in ",;" or any(len(cells) < layout.width or extent(cells) > layout.width for cells in rows):
        return False
    with_quotes = [cell for cells in rows for cell in cells if '"' in cell]
    written = [cell for cell in with_quotes if _QUOTED.fullmatch(cell)]
    if len(written) == len(with_quotes):
        return False
    # A quoted cell may run over lines that happen to have as many cells. Doubled quotes then show that it is one.
    may_be_quoted = layout.width == 1 or any('""' in cell[1:-1] for cell in written)
    return not (may_be_quoted and _parses(lines, layout.separator, has_more))


def _parses(lines: list[str], mark: str, has_more: bool) -> bool:
    """A window of the file may end inside a quoted cell, which one more quote closes."""
    for ending in ([], ['"']) if has_more else ([],):
        with suppress(InputError):
            return bool(list(_quoted_rows("", [*lines, *ending], mark, padded=False)))
    return False


def _cells_then_rest(rest: str, layout: _Layout) -> list[str]:
    cells: list[str] = []
    while True:
        rest = rest.lstrip(" ") if layout.padded else rest
        quoted, is_last = _QUOTED.match(rest), len(cells) == layout.width - 1
        end = -1 if is_last else rest.find(layout.separator, quoted.end() if quoted else 0)
        cell = rest if end < 0 else rest[:end]
        cells.append(cell[1:-1].replace('""', '"') if _QUOTED.fullmatch(cell) else cell)
        if end < 0:
            return cells
        rest = rest[end + 1 :]


def _quoted_rows(name: str, lines: Iterable[str], mark: str, padded: bool, first: int = 1) -> Iterator[Row]:
    row_size = 0

    def fed() -> Iterator[str]:
        nonlocal row_size
        for text in lines:
            row_size += len(text) + 1
            if csv.field_size_limit() < row_size <= MAX_CHARACTERS:  # The limit is global, so it rises only on need.
                csv.field_size_limit(MAX_CHARACTERS)
            yield text + "\n"

    reader, line = csv.reader(fed(), delimiter=mark, skipinitialspace=padded, strict=True), first
    try:
        for number, cells in enumerate(reader, first):
            yield Row(number, line, cells)
            line, row_size = first + reader.line_num, 0
    except csv.Error as error:
        raise InputError(
            f"{name}, line {line:,}: {error}. A cell that starts with a quote must end with one, and double those"
            " inside it. If each line is a row, rest_of_line=True (--rest-of-line) takes other quotes as text."
        ) from None
