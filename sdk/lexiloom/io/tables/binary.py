"""Parquet files and workbooks."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, BinaryIO

from lexiloom.base.errors import InputError, choices_hint
from lexiloom.io.streams import InputFile
from lexiloom.io.tables.columns import CHARACTERS_AT_ONCE, ROWS_AT_ONCE
from lexiloom.io.tables.header import under_header
from lexiloom.io.tables.table import Column, Row, Table, position_in


def parquet_table(file: InputFile, column: Column | None, all_columns: bool) -> Table:
    """Unless `all_columns`, a row holds only the chosen one, and the others are never read."""
    import pyarrow.parquet

    def batches(names: list[str] | None) -> Iterator[Any]:
        with _parquet_errors(file.name):
            if not parquet.metadata.num_rows:
                yield pyarrow.RecordBatch.from_pylist([], parquet.schema_arrow)
            yield from parquet.iter_batches(_rows_at_once(parquet.metadata), columns=names)

    def rows(names: list[str]) -> Iterator[Row]:
        with _parquet_errors(file.name):
            for number, cells in enumerate((cells for batch in batches(names) for cells in batch.to_pylist()), 1):
                yield Row(number, number, cells)

    with _parquet_errors(file.name):
        parquet = pyarrow.parquet.ParquetFile(_seekable(file))
    names = parquet.schema_arrow.names
    key = None if column is None else names[position_in(names, column, file.name)]
    read = names if all_columns or key is None else [key]
    return Table(file.name, rows(read), names, key, "row", record_batches=batches(None))


def _rows_at_once(metadata: Any) -> int:
    size = sum(metadata.row_group(at).total_byte_size for at in range(metadata.num_row_groups))
    return int(min(ROWS_AT_ONCE, 1 + CHARACTERS_AT_ONCE * metadata.num_rows // max(size, 1)))


def workbook_table(file: InputFile, column: Column | None, sheet: str | int | None) -> Table:
    """Without a `sheet`, the first one that is shown and has the column."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    try:
        workbook = CalamineWorkbook.from_filelike(_seekable(file))
        read = partial(workbook.get_sheet_by_name, load_merged_cells=False)
        if sheet is not None:
            chosen = _sheet_name(file.name, workbook.sheet_names, sheet)
            return _sheet_table(file.name, read(chosen), column)
        shown = (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible)
        sheets = [read(it.name) for it in workbook.sheets_metadata if (it.typ, it.visible) == shown]
    except CalamineError as error:
        is_too_large = "Cell limit" in str(error)
        advice = "Delete any stray cell far from the table." if is_too_large else "Save it as .xlsx, or as text."
        raise InputError(f"Cannot read {file.name} as a workbook: {error}. {advice}") from None
    filled = [each for each in sheets if each.height]
    refusals = []
    for each in filled:
        try:
            table = _sheet_table(file.name, each, column)
        except InputError as refusal:
            refusals.append(refusal)
            continue
        if others := [repr(other.name) for other in filled if other is not each]:
            table.notes.append(f"Read {table.name}. `sheet` (--sheet) chooses another: {', '.join(others)}.")
        return table
    raise refusals[0] if refusals else InputError(f"{file.name} has no sheet with anything in it.")


def _sheet_name(name: str, names: list[str], sheet: str | int) -> str:
    """A sheet that is named 2024 comes before the 2,025th."""
    if str(sheet) in names and not (isinstance(sheet, int) and sheet < len(names)):
        return str(sheet)
    if isinstance(sheet, int) and 0 <= sheet < len(names):
        return names[sheet]
    raise InputError(f"{name} has no sheet {sheet!r}. {choices_hint(str(sheet), names)}")


def _sheet_table(name: str, sheet: Any, column: Column | None) -> Table:
    # A workbook stores every number as a float, though it shows 3.0 as 3.
    grid = (
        [int(cell) if isinstance(cell, float) and cell.is_integer() else cell for cell in cells]
        for cells in sheet.to_python(skip_empty_area=False)
    )
    rows = (Row(number, number, cells) for number, cells in enumerate(grid, 1))
    return under_header(f"{name}, sheet {sheet.name!r}", rows, column, "row")


def _seekable(file: InputFile) -> BinaryIO:
    """Both formats keep their index at the end."""
    if file.plain_path:
        return file.stream
    copy = io.BytesIO()
    while copy.write(file.stream.read(1 << 22)):
        file.check_growth(copy.tell())
    copy.seek(0)
    return copy


@contextmanager
def _parquet_errors(name: str) -> Iterator[None]:
    import pyarrow

    try:
        yield
    except pyarrow.ArrowException as error:
        raise InputError(f"Cannot read {name} as Parquet: {error}") from error
