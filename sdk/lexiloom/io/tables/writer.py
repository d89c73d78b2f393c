"""Writing a table back with new columns beside its own."""

import tempfile
from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path

from lexiloom.base.errors import OutputError
from lexiloom.base.progress import Progress, advance
from lexiloom.io.atomic import open_output
from lexiloom.io.paths import StrPath, content_suffix
from lexiloom.io.tables.columns import Columns, RowBatch, SpooledTable, Values, cell_text, free_name
from lexiloom.io.tables.spreadsheets import check_excel_rows, write_csv, write_workbook
from lexiloom.io.tables.typed_output import column_types, is_matrix, write_json_lines, write_parquet

OUTPUT_SUFFIXES = (".csv", ".xlsx", ".parquet", ".jsonl")
SPREADSHEET_SUFFIXES = (".csv", ".xlsx")


def output_suffix(path: StrPath, choices: Collection[str] = OUTPUT_SUFFIXES) -> str:
    """The format that a name asks for. The two that are text may be compressed."""
    suffix = content_suffix(path) if content_suffix(path) in (".csv", ".jsonl") else Path(path).suffix.lower()
    if suffix not in choices:
        raise OutputError(f"Cannot tell what to write to {path}. Give a name that ends in {', '.join(choices)}.")
    return suffix


def write_table(
    output: StrPath,
    rows: Iterable[RowBatch],
    results: Callable[[Iterator[str]], Iterable[Columns]],
    *,
    join: str = " ",
    reserved: Collection[str] = (),
) -> tuple[int, list[str]]:
    """Write `rows` beside the `results` of their texts, which come in batches of any size, and at least one.

    A new column whose name is taken gets another, unless the name is `reserved`: then the table's own column does.
    Gives the number of rows, and notes for the report.
    """
    suffix, notes = output_suffix(output), list[str]()
    folder = Path(output).expanduser().resolve().parent  # The temporary folder may be small, or held in memory.
    with open_output(output) as file, tempfile.TemporaryFile(dir=folder) as spool:
        table = SpooledTable(_counted(rows, suffix), spool)
        own_names = _own_names(table, reserved, notes)
        new = results(text for batch in table for text in batch.texts)
        if suffix in SPREADSHEET_SUFFIXES:
            new = (_flattened(columns, join) for columns in new)
        batches = _side_by_side(table, own_names, new, notes)
        try:
            if suffix == ".csv":
                notes += write_csv(file, batches)
            elif suffix == ".xlsx":
                write_workbook(file, batches)
            elif suffix == ".jsonl":
                write_json_lines(file, batches)
            else:
                types = column_types(table)
                write_parquet(file, batches, {name: types[old] for old, name in own_names.items()})
        except UnicodeEncodeError as error:
            shown = error.object[max(error.start - 20, 0) : error.end]
            raise OutputError(f"Cannot write {output}: {shown!a} is not valid Unicode. Mend that text.") from error
    return table.rows, notes


def _counted(batches: Iterable[RowBatch], suffix: str) -> Iterator[RowBatch]:
    rows = 0
    for batch in batches:
        rows += len(batch.texts)
        if suffix == ".xlsx":
            check_excel_rows(rows)
        advance(Progress("Reading", rows, None, "rows"))
        yield batch
    advance(Progress("Reading", rows, rows, "rows"))


def _own_names(table: SpooledTable, reserved: Collection[str], notes: list[str]) -> dict[str, str]:
    """The name under which each of the table's columns is written."""
    names = {name: name for name in table.names}
    for name in names.keys() & reserved:
        if name == "text" and table.text_columns == {name}:  # The new column of that name holds the same.
            del names[name]
        else:
            names[name] = free_name(f"{name}_input", table.names)
            notes.append(f"The input's column {name!r} is written as {names[name]!r}.")
    return names


def _side_by_side(
    table: SpooledTable, own_names: dict[str, str], results: Iterable[Columns], notes: list[str]
) -> Iterator[Columns]:
    """Both sides come in batches, and the output is divided wherever either is."""
    own_batches = table.renamed(own_names)
    own_rows, own = next(own_batches)
    own_start = 0
    new_names: dict[str, str] = {}
    for number, new in enumerate(results):
        if number == 0:
            new_names = _new_names(new, own_names.values(), notes)
        if new.keys() != new_names.keys():
            raise OutputError(f"The new columns were {list(new_names)} at first, and then {list(new)}.")
        new_start, new_rows = 0, len(next(iter(new.values())))
        while new_start < new_rows or not table.rows:
            while own_start == own_rows and table.rows:
                own_start, (own_rows, own) = 0, next(own_batches)
            size = min(own_rows - own_start, new_rows - new_start)
            yield {name: values[own_start : own_start + size] for name, values in own.items()} | {
                new_names[name]: new[name][new_start : new_start + size] for name in new_names
            }
            if not table.rows:  # That was the header.
                return
            own_start, new_start = own_start + size, new_start + size


def _new_names(new: Collection[str], own_names: Iterable[str], notes: list[str]) -> dict[str, str]:
    taken = set(own_names)
    names = {name: free_name(name, [*taken, *new]) if name in taken else name for name in new}
    if renamed := [name for name in names if names[name] != name]:
        notes.append(f"The input has a column {renamed[0]!r}, so the new one is {names[renamed[0]]!r}.")
    return names


def _flattened(columns: Columns, join: str) -> Columns:
    """In a spreadsheet, a vector takes a column for each number, and a list of words takes one cell."""
    flat: Columns = {}
    for name, values in columns.items():
        if is_matrix(values):
            flat |= {f"{name}_{at}": numbers for at, numbers in enumerate(values.T)}
        else:
            flat[name] = _joined(values, join) if isinstance(values, list) else values
    return flat


def _joined(cells: list[Values], join: str) -> list[Values]:
    return [join.join(map(cell_text, cell)) if isinstance(cell, list | tuple) else cell for cell in cells]
