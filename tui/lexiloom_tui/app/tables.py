"""Results as plain tables, and writing them to files."""

import csv
import io
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple

import lexiloom as lx

Row = Sequence[str | int | float | None]


class Column(NamedTuple):
    title: str
    look: Literal["plain", "token", "bar", "heat", "share", "percent", "before", "key"] = "plain"


class LazyRows(Sequence[Row]):
    """Rows that are made as they come into view."""

    def __init__(self, count: int, make: Callable[[int], Row]) -> None:
        self._count = count
        self._make = make

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, index: Any) -> Any:
        return self._make(range(self._count)[index])


@dataclass(frozen=True)
class Table:
    columns: Sequence[Column] = ()
    rows: Sequence[Row] = ()
    note: str = ""
    is_error: bool = False
    source: str = ""
    """The model or the pipeline, for a table that has others of its kind beside it."""


def stacked(tables: Sequence[Table], title: str) -> Table:
    """One table that has them all, each row after its table's source. A column that one lacks is empty there."""
    titles = list(dict.fromkeys(column.title for table in tables for column in table.columns))
    rows = [
        [table.source, *map(dict(zip((column.title for column in table.columns), row, strict=True)).get, titles)]
        for table in tables
        for row in table.rows
    ]
    return Table([Column(name) for name in (title, *titles)], rows)


def export(table: Table, path: str) -> None:
    """JSON holds the values exactly. CSV is for spreadsheets, and puts ' before text that they would change."""
    suffix, titles = Path(path).suffix.lower(), [column.title for column in table.columns]
    if suffix not in (".csv", ".json"):
        raise lx.OutputError(f"Cannot tell what to write to {path}. Give a name that ends in .csv or .json.")
    with lx.open_output(path) as file:
        # Excel reads UTF-8 only after a byte-order mark.
        text = io.TextIOWrapper(file, "utf-8-sig" if suffix == ".csv" else "utf-8", "backslashreplace", "")
        if suffix == ".csv":
            csv.writer(text).writerows(map(_kept_as_text, row) for rows in ([titles], table.rows) for row in rows)
        else:
            json.dump([dict(zip(titles, row, strict=True)) for row in table.rows], text, ensure_ascii=False)
        text.detach()


def _kept_as_text(value: object) -> object:
    return lx.spreadsheet_text(value) if isinstance(value, str) else value
