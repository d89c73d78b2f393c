"""The files of a corpus, and the rows in each."""

import os
from collections import Counter
from collections.abc import Callable, Generator, Iterator
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from lexiloom.base.errors import InputError, OptionError
from lexiloom.base.report import Report
from lexiloom.corpus.options import ReadOptions
from lexiloom.io.archives import is_hidden
from lexiloom.io.paths import STDIN, StrPath, is_local
from lexiloom.io.streams import InputFile, open_inputs, reading
from lexiloom.io.tables.columns import RowBatch, line_batches, table_batches, without_surrogates
from lexiloom.io.tables.opening import TextOrTable
from lexiloom.io.tables.table import Column, Table, shown_headings

type _FileReader[Item] = Callable[[TextOrTable], Iterator[Item]]

_MOST_NOTES = 5  # A folder of a thousand workbooks would have the same note for each.


def list_files(path: StrPath) -> list[StrPath]:
    """A file or an archive as it is, or a folder's files at any depth, in sorted order and without hidden ones."""
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"Expected the path of a file or a folder, not {path!r:.60}.")
    if os.fspath(path) == STDIN:
        return [path]
    place = os.path.expanduser(path)
    if not is_local(place):
        looks_like_text = " " in place or len(place) > 100
        hint = " A str is taken as a path; to train on text itself, pass [text]." if looks_like_text else ""
        raise InputError(f"There is no file or folder {os.fspath(path)[:200]!r}.{hint}")
    if not os.path.isdir(place):
        return [place]
    with reading(place):
        if files := list(_walk(Path(place), set())):
            return files
    raise InputError(f"The folder {path} has no files.")


def _walk(folder: Path, visited: set[Path]) -> Iterator[StrPath]:
    if folder.resolve() not in visited:  # A link may lead back up.
        visited.add(folder.resolve())
        for entry in sorted(folder.iterdir(), key=lambda entry: entry.name):  # Windows' paths ignore case.
            if not is_hidden(entry.name):
                yield from _walk(entry, visited) if entry.is_dir() else [entry]


class PlacedText(NamedTuple):
    text: str
    file: str
    line: int
    """From 1. In a table, the row that a spreadsheet shows."""


class RowReader:
    """Reads files as rows of text: their lines, or the cells of one column. It keeps count for a `report`."""

    def __init__(self, options: ReadOptions) -> None:
        self.options = options
        self._encodings: Counter[str] = Counter()
        self._empty_cells = self._replaced = 0
        self._notes: list[str] = []
        self._file: InputFile | None = None
        self._finished_bytes = 0

    @property
    def bytes_read(self) -> int:
        return self._finished_bytes + (self._file.position() if self._file else 0)

    def report(self) -> Report:
        return Report(
            encodings=dict(self._encodings),
            skipped_rows=self._empty_cells,
            replaced_characters=self._replaced,
            notes=tuple(self._notes[:_MOST_NOTES]),
        )

    def rows(self, path: StrPath) -> Iterator[str]:
        """One string for each line or table row, empty ones included."""
        return self._read(path, lambda file: file.lines(), self._cells(lambda text, file, line: text))

    def placed_rows(self, path: StrPath) -> Iterator[PlacedText]:
        def placed_lines(file: TextOrTable) -> Iterator[PlacedText]:
            return (PlacedText(text, file.name, line) for line, text in enumerate(file.lines(), 1))

        return self._read(path, placed_lines, self._cells(PlacedText))

    def blocks(self, path: StrPath) -> Generator[str]:
        """The same text in pieces of bounded size, with a newline after each row."""
        return self._read(path, lambda file: chain(file.blocks, "\n"), self._cells(lambda text, *place: text + "\n"))

    def batches(self, path: StrPath) -> Iterator[RowBatch]:
        """The rows with all of their columns. Plain text has one, `text`."""

        def of_table(file: TextOrTable) -> Iterator[RowBatch]:
            for batch in table_batches(*self._table(file), is_workbook=file.format == "workbook"):
                if file.format == "json":
                    batch, replaced = without_surrogates(batch)
                    self._replaced += replaced
                yield batch

        return self._read(path, lambda file: line_batches(file.lines()), of_table)

    def _read[Item](self, path: StrPath, of_text: _FileReader[Item], of_table: _FileReader[Item]) -> Generator[Item]:
        with open_inputs(path) as files:
            try:
                for self._file in files:
                    file = TextOrTable(self._file, self.options.encoding, self.options.errors)
                    yield from of_text(file) if self._is_plain(file) else of_table(file)
                    self._replaced += file.text.replaced
                    self._encodings.update(filter(None, [file.text.encoding]))
            finally:
                self._finished_bytes, self._file = self.bytes_read, None

    def _is_plain(self, file: TextOrTable) -> bool:
        if self.options.column is not None or file.format != "text":
            return False
        if idle := self.options.changed().keys() & {"sheet", "separator", "rest_of_line"}:
            raise OptionError(f"{min(idle)} applies to a table. Say which `column` (--column) of {file.name} to read.")
        return True

    def _cells[Item](self, of_cell: Callable[[str, str, int], Item]) -> _FileReader[Item]:
        def read(file: TextOrTable) -> Iterator[Item]:
            table, key = self._table(file)
            for row in table.rows:
                text = table.text(row, key)
                if not text.strip():
                    self._empty_cells += 1
                yield of_cell(text, file.name, row.number)

        return read

    def _table(self, file: TextOrTable) -> tuple[Table, Column]:
        options = self.options
        table = file.table(
            options.column,
            sheet=options.sheet,
            separator=options.separator_character,
            rest_of_line=options.rest_of_line,
            all_columns=False,
        )
        if table.key is None:
            headings = ", ".join(map(repr, shown_headings(table.columns)))
            raise InputError(
                f"{table.name} is a table. Say which column holds the text, with `column` (--column)."
                + (f" Its columns are {headings}." if headings else "")
                + " For a table without a header, give the column's position, counted from 0."
            )
        self._notes += table.notes
        return table, table.key


def read_rows(
    path: StrPath,
    *,
    column: str | int | None = None,
    encoding: str | None = None,
    report: Callable[[Report], object] | None = None,
    **options: Any,
) -> Iterator[str]:
    """Stream the lines of a file, a folder, an archive or standard input (`-`), or one column of a table.

    Empty rows stay. `options` are the other `ReadOptions`. At the end, `report` is told what was assumed or replaced.
    """
    reader = RowReader(ReadOptions.parse({"column": column, "encoding": encoding, **options}, "read_rows"))

    def rows(files: list[StrPath]) -> Iterator[str]:
        for file in files:
            yield from reader.rows(file)
        if report is not None:
            report(reader.report())

    return rows(list_files(path))
