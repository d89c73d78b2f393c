"""Finding the header in a grid of cells, where people put titles and blank rows above it."""

from collections.abc import Collection, Iterator, Sequence
from itertools import chain, islice
from typing import Any

from lexiloom.base.errors import InputError
from lexiloom.io.tables.table import Column, Row, Table, find_heading, no_column

HEADER_ROWS = 20
"""The header is among so many of the first rows."""


def extent(cells: Any) -> int:
    """The number of cells, without empty ones at the end."""
    return next((at for at in range(len(cells), 0, -1) if str(cells[at - 1]).strip()), 0)


def find_header(head: Sequence[Row], column: str, name: str, prose: Collection[int] = ()) -> int | None:
    """The index of the first row that has this heading, unless it is a row of data that merely holds the word.

    It is data if a row above it is as wide, since that row is then the header. Rows that a blank one sets apart from
    the table do not count, nor do those on the lines of `prose`.
    """
    extents = [0 if row.line in prose else extent(row.cells) for row in head]
    named = [at for at, row in enumerate(head) if _position(row, column, name) is not None]
    if len(named) > 1 and extents[named[0]] == 1 < extents[named[1]]:  # A title that is the column's name.
        del named[0]
    if not named:
        return None
    first = named[0]
    is_set_apart = first and not extent(head[first - 1].cells) and all(extents[first + 1 : first + 2])
    return first if is_set_apart or max(extents[:first], default=0) < max(extents[first], 2) else None


def likeliest_header(head: Sequence[Row]) -> list[str]:
    """For a message that lists the columns."""
    extents = [extent(row.cells) for row in head]
    usual = max(filter(None, reversed(extents)), key=extents.count, default=0)
    return next(([str(cell) for cell in row.cells] for row in head if extent(row.cells) >= max(usual, 1)), [])


def under_header(name: str, rows: Iterator[Row], column: Column | None, unit: str, header: int | None = None) -> Table:
    """The grid as a table of that column. `header` is the header's index, if that has been found already."""
    head = list(islice(rows, HEADER_ROWS))
    if column is None:
        return Table(name, chain(head, rows), likeliest_header(head), unit=unit)
    if isinstance(column, int):
        width = next((len(row.cells) for row in head if extent(row.cells)), 0)
        if not 0 <= column < width:
            raise InputError(f"{name} has {width} columns, numbered from 0, so there is no column {column}.")
        return Table(name, chain(head, rows), key=column, unit=unit)
    if header is None and (header := find_header(head, column, name)) is None:
        raise no_column(name, column, likeliest_header(head))
    titles = [row for row in head[:header] if extent(row.cells)]
    notes = [f"{name}, {unit} {row.line} was taken as a title: {_shown(row)!r}" for row in titles]
    columns = [str(cell).strip() for cell in head[header].cells]
    return Table(name, chain(head[header + 1 :], rows), columns, _position(head[header], column, name), unit, notes)


def _position(row: Row, column: str, name: str) -> int | None:
    return find_heading([str(cell) for cell in row.cells], column, f"{name}, row {row.number}")


def _shown(row: Row) -> str:
    return " ".join(map(str, row.cells)).strip()[:60]
