"""Reading the rows to index from files, in one pass, since standard input has no second."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import msgspec
import numpy as np

from lexiloom.analysis.index.rows import ID_COLUMN, Places, Rows
from lexiloom.base.errors import InputError, OptionError
from lexiloom.base.progress import Progress, advance
from lexiloom.base.report import Report
from lexiloom.corpus.options import ReadOptions
from lexiloom.corpus.rows import RowReader, list_files
from lexiloom.io.paths import StrPath, display_name
from lexiloom.io.tables.columns import RowBatch, free_name, python_values
from lexiloom.io.tables.opening import TextOrTable
from lexiloom.io.tables.table import Column, Row, Table, find_heading, position_in


class FileRows(NamedTuple):
    texts: list[str]
    rows: Rows
    report: Report


def read_file_rows(
    source: StrPath, reading: ReadOptions, keep: Iterable[Column] | None, ids: Column | None
) -> FileRows:
    """With the columns to `keep`, or else all. The column `ids`, or else one that is headed id, is kept as `id`."""
    kept: list[Column] | None = None if keep is None else [keep] if isinstance(keep, str | int) else list(keep)
    reader = _NumberingReader(reading, all_columns=kept != [] or ids is not None)
    texts, columns = list[str](), dict[str, list[Any]]()
    files, file_numbers, lines = dict[str, int](), list[int](), list[int]()
    for path in list_files(source):
        for batch, name, numbers in reader.numbered_batches(path):
            for heading, cells in _chosen_columns(batch, name, kept, ids).items():
                _padded(columns.setdefault(heading, []), len(texts)).extend(python_values(cells))
            texts += batch.texts
            file_numbers += [files.setdefault(name, len(files))] * len(batch.texts)
            lines += numbers
            advance(Progress("Reading", len(texts), None, "rows"))
    advance(Progress("Reading", len(texts), len(texts), "rows"))
    if not texts:
        raise InputError(f"There is nothing to search: {display_name(source)} has no rows.")
    places = Places(list(files), np.array(file_numbers, np.int32), np.array(lines, np.int64))
    rows = Rows.of(texts, {name: _padded(cells, len(texts)) for name, cells in columns.items()}, places)
    return FileRows(texts, rows, msgspec.structs.replace(reader.report(), encodings={}, skipped_rows=0))


class _NumberingReader(RowReader):
    """Gives each batch with its file's name, and with each row's line or the row that a spreadsheet shows."""

    def __init__(self, options: ReadOptions, all_columns: bool) -> None:
        super().__init__(options)
        self._all_columns = all_columns
        self._numbers: list[int] = []

    def numbered_batches(self, path: StrPath) -> Iterator[tuple[RowBatch, str, Iterable[int]]]:
        file, done = None, 0
        for batch in self.batches(path):
            assert self._file is not None
            if self._file is not file:  # An archive has several.
                file, done = self._file, 0
            # Lines of text and Parquet's records are not read through `Table.rows`, and are simply counted.
            numbers, self._numbers = self._numbers or range(done + 1, done + len(batch.texts) + 1), []
            done += len(batch.texts)
            if batch.texts:
                yield batch, file.name, numbers

    def _table(self, file: TextOrTable) -> tuple[Table, Column]:
        def noted(row: Row) -> Row:
            self._numbers.append(row.number)
            return row

        table, key = super()._table(file)
        records = table.record_batches if self._all_columns else None
        return replace(table, rows=map(noted, table.rows), record_batches=records), key


def _chosen_columns(batch: RowBatch, file: str, keep: list[Column] | None, ids: Column | None) -> dict[str, Any]:
    headings = list(batch.columns)
    if (keep or ids is not None) and headings == [batch.text_column]:
        raise OptionError(f"{file} has no columns beside its text, so none can be kept or serve as ids.")
    if keep is None:
        names = [name for name in headings if name != batch.text_column]
    else:
        names = [headings[position_in(headings, column, file)] for column in keep]
    if ids is not None:
        id_name = headings[position_in(headings, ids, file)]
    elif (position := find_heading(names, ID_COLUMN, file)) is not None:
        id_name = names[position]
    else:
        return {name: batch.columns[name] for name in names}
    others = {free_name(name, headings) if name == ID_COLUMN else name: name for name in names if name != id_name}
    return {new: batch.columns[old] for new, old in ({ID_COLUMN: id_name} | others).items()}


def _padded(cells: list[Any], size: int) -> list[Any]:
    cells += [None] * (size - len(cells))
    return cells
