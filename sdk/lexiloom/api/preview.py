"""`lx.preview`: a file's first rows, and a guess at what its columns hold."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

from lexiloom.base.arguments import check_k
from lexiloom.base.errors import InputError
from lexiloom.corpus.options import ReadOptions
from lexiloom.corpus.rows import list_files
from lexiloom.evaluation.columns import MAX_HEADING_ROWS, SAMPLE_ROWS, Line, SetTable, is_text, text_rows, trimmed
from lexiloom.io.paths import StrPath
from lexiloom.io.streams import open_inputs
from lexiloom.io.tables.header import extent
from lexiloom.io.tables.opening import TextOrTable
from lexiloom.io.tables.table import Column

_LONGEST_CELL, _LONGEST_HEADING = 500, 30


class Preview(NamedTuple):
    """`columns` are a table's headings, or its positions if it seems to have no header. Plain text has none."""

    rows: list[list[str]]
    columns: Sequence[Column] = ()
    text: Column | None = None
    pair: Column | None = None
    label: Column | None = None
    """The likeliest columns for the text, a second text and the label. They are guesses, for a person to confirm."""


def preview(path: StrPath, rows: int = 20, **reading: Any) -> Preview:
    """The first rows of a file, or of a folder's first file. `reading` are `ReadOptions`, but for `column`."""
    check_k(rows, "rows")
    options = ReadOptions.parse(reading, "preview")
    with open_inputs(list_files(path)[0]) as files:
        file = TextOrTable(next(iter(files)), options.encoding, options.errors)
        if file.format == "text" and not options.separator:
            return Preview([[line[:_LONGEST_CELL]] for line in filter(str.strip, file.start.split("\n"))][:rows])
        table = file.table(
            sheet=options.sheet, separator=options.separator_character, rest_of_line=options.rest_of_line
        )
        lines = trimmed(islice(text_rows(table), max(rows, SAMPLE_ROWS)))
    if not lines:
        raise InputError(f"{file.name} is empty.")
    sample = SetTable(file.name, lines, [None] * 3)
    header = _header(lines, sample.width)
    body = lines if header is None else lines[header + 1 :]
    columns: list[Column] = list(range(sample.width) if header is None else lines[header].cells)
    roles = (None if at is None else columns[at] for at in _roles(sample, body))
    cells = [[line.cell(at)[:_LONGEST_CELL] for at in range(len(columns))] for line in body[:rows]]
    return Preview(cells, columns, *roles)


def _header(lines: list[Line], width: int) -> int | None:
    """The first full row, if its cells are short names that occur nowhere below."""
    at = next((at for at, line in enumerate(lines[: MAX_HEADING_ROWS + 1]) if extent(line.cells) == width), 0)
    for position, cell in enumerate(lines[at].cells):
        is_name = (is_text(cell) and len(cell) <= _LONGEST_HEADING) or (not cell and not position)
        if lines[at].number and (not is_name or any(line.cell(position) == cell for line in lines[at + 1 :])):
            return None
    return at


def _roles(sample: SetTable, body: list[Line]) -> tuple[int, int | None, int | None]:
    """Where `lx.fit` could not tell, the text is the longest column, and the label the one with the fewest values."""
    if endings := sample.ending_columns():
        return endings[0], None, None
    sizes = [sum(len(line.cell(at)) for line in body) for at in range(sample.width)]
    with suppress(InputError):
        text, others, label = sample.example_columns()
        if sizes[text] >= sizes[label]:
            return text, next(iter(others), None), label
    text = sizes.index(max(sizes))
    distinct = {at: len({line.cell(at) for line in body}) for at in range(sample.width) if at != text}
    fewest = min((at for at in distinct if 1 < distinct[at] <= len(body) / 2), key=distinct.__getitem__, default=None)
    return text, None, fewest
