"""`lx.add_columns` and `lx.save_table`."""

import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Sized
from typing import Any

import msgspec
import numpy as np

from lexiloom.base.arguments import checks_keywords
from lexiloom.base.errors import OptionError
from lexiloom.base.progress import Progress, ProgressCallback, advance, watch
from lexiloom.base.report import Report
from lexiloom.corpus.options import ReadOptions
from lexiloom.corpus.rows import RowReader, list_files
from lexiloom.io.atomic import check_writable
from lexiloom.io.paths import StrPath
from lexiloom.io.tables.columns import Columns, RowBatch
from lexiloom.io.tables.writer import output_suffix, write_table
from lexiloom.tokens.chunks import CHUNK_CHARACTERS, text_chunks

_ROWS_AT_ONCE = 1 << 16


def add_columns(
    source: StrPath,
    output: StrPath,
    compute: Callable[[list[str]], Mapping[str, Iterable[Any]]],
    *,
    column: str | int | None = None,
    encoding: str | None = None,
    join: str = " ",
    all_at_once: bool = False,
    progress: ProgressCallback | None = None,
    cancel: threading.Event | None = None,
    **reading: Any,
) -> Report:
    """Write `source` to .csv, .xlsx, .parquet or .jsonl, with the columns that `compute` makes of its texts.

    `compute` gets a batch of texts, or with `all_at_once` all of them, and returns `{name: a value for each text}`.
    In a spreadsheet, the items of a list share a cell, with `join` between them. `reading` are the other `ReadOptions`.
    """
    reader = RowReader(ReadOptions.parse({"column": column, "encoding": encoding, **reading}, "add_columns"))
    check_table_output(output, source)

    def results(texts: Iterator[str]) -> Iterator[Columns]:
        done = 0
        for chunk in [list(texts)] if all_at_once else text_chunks(texts, 4 * CHUNK_CHARACTERS, _ROWS_AT_ONCE):
            yield _checked(compute(chunk), len(chunk))
            done += len(chunk)
            advance(Progress("Writing", done, None, "rows"))
        if not done:  # The header still needs the new names.
            yield _checked(compute([]), 0)
        advance(Progress("Writing", done, done, "rows"))

    with watch(progress, cancel):
        batches = (batch for file in list_files(source) for batch in reader.batches(file))
        rows, notes = write_table(output, batches, results, join=join)
    read = reader.report()
    return msgspec.structs.replace(read, rows=rows, skipped_rows=0, notes=(*read.notes, *notes))


@checks_keywords
def save_table(output: StrPath, columns: Mapping[str, Sequence[Any]], *, join: str = " ") -> Report:
    """Write columns of equal length as a new table, in the formats and with the safeguards of `add_columns`."""
    are_lists = isinstance(columns, Mapping) and all(isinstance(values, Sized) for values in columns.values())
    if not are_lists or len(sizes := set(map(len, columns.values()))) != 1:
        raise OptionError("columns must be a dict of lists that have the same length.")
    size = sizes.pop()
    rows, notes = write_table(output, [RowBatch([""] * size, {}, "")], lambda _: [_checked(columns, size)], join=join)
    return Report(rows=rows, notes=tuple(notes))


@checks_keywords
def check_table_output(output: StrPath, source: StrPath, others: Iterable[StrPath] = ()) -> None:
    """Raise `OutputError` before any work if no table can go to `output`, or it is in `source` or among `others`."""
    output_suffix(output)
    check_writable(output, inputs=[*list_files(source), *others])


def _checked(result: object, rows: int) -> Columns:
    if not isinstance(result, Mapping) or not result:
        raise OptionError(f"compute must return a dict such as {{'label': labels}}, not {result!r:.60}.")
    columns: Columns = {}
    for name, values in result.items():
        is_numeric = isinstance(values, np.ndarray) and values.ndim in (1, 2) and values.dtype.kind in "biuf"
        if not is_numeric:
            if isinstance(values, str) or not isinstance(values, Iterable):
                raise OptionError(f"compute must give a list of values for {name!r}, not {values!r:.60}.")
            values = [value.tolist() if isinstance(value, np.ndarray | np.generic) else value for value in values]
        if len(values) != rows:
            raise OptionError(f"compute gave {len(values):,} values of {name!r} for {rows:,} texts.")
        columns[str(name)] = values
    return columns
