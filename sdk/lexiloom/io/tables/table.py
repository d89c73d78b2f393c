"""What a table of any format gives: rows with their places and all of their cells."""

import datetime
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any, NamedTuple

from lexiloom.base.errors import InputError, choices_hint

Column = str | int
"""A heading, or a position from 0 in a table that has no header."""


class Row(NamedTuple):
    number: int
    """As a spreadsheet shows it, from 1, with the header counted."""
    line: int
    """Where it starts in a text file. It differs from `number` after a cell that has several lines."""
    cells: Sequence[Any] | Mapping[str, Any]


@dataclass
class Table:
    """`key` finds the chosen column among a row's cells. If none was chosen, a header is a row like the others."""

    name: str
    rows: Iterator[Row]
    columns: list[str] = field(default_factory=list)
    key: Column | None = None
    unit: str = "line"
    notes: list[str] = field(default_factory=list)
    record_batches: Iterator[Any] | None = None
    """A Parquet file's rows as Arrow holds them, with their exact types. Read either these or `rows`."""

    def text(self, row: Row, key: Column) -> str:
        """A cell as text. A missing one is empty."""
        cells: Any = row.cells
        try:
            value = cells[key]
        except LookupError:
            return ""
        if isinstance(value, str):
            return value
        if value is None or value != value:  # pandas writes a missing value as NaN.
            return ""
        if isinstance(value, int | float | Decimal | datetime.date | datetime.time | datetime.timedelta):
            return str(value)
        raise InputError(f"{self.name}, {self.unit} {row.line:,}: the column holds a {type(value).__name__}, not text.")


def find_heading(headings: Sequence[str], column: str, place: str) -> int | None:
    """A column's position. Case and spaces around a name count only where they tell two headings apart."""
    for plain in (str, lambda name: name.strip().casefold()):
        found = [at for at, heading in enumerate(headings) if plain(heading) == plain(column)]
        if len(found) > 1:
            raise InputError(f"{place}: several columns are named {column!r}. Rename the others.")
        if found:
            return found[0]
    return None


def position_in(headings: Sequence[str], column: Column, name: str) -> int:
    """For a table whose headings are known."""
    position = column if isinstance(column, int) else find_heading(headings, column, name)
    if position is None or not 0 <= position < len(headings):
        raise no_column(name, column, headings)
    return position


def no_column(name: str, column: Column, headings: Iterable[str]) -> InputError:
    return InputError(
        f"{name} has no column {column!r}. {choices_hint(str(column), shown_headings(headings))}"
        " For a table without a header, give the column's position, counted from 0."
    )


def shown_headings(headings: Iterable[str]) -> list[str]:
    return [heading.strip()[:40] for heading in headings if heading.strip()][:100]
