"""Writing CSV and Excel files, in which text stays text and is never run as a formula."""

import csv
import datetime
import io
import math
import re
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from decimal import Decimal
from typing import Any, BinaryIO

from lexiloom.base.errors import OutputError
from lexiloom.io.tables.columns import Columns, cell_text, python_values

# What a spreadsheet would take for a formula, a number, a date or a truth value; and the apostrophe itself.
_NOT_TEXT = re.compile(r"\s*[-=+@＝＋－＠']|[\t\r\n]|\s*(?:[($.]*\d[\d\s.,:/%eE)-]*|true|false)\s*$", re.IGNORECASE)
# A CSV file has no types, so these are its numbers, dates and truth values. A spreadsheet keeps their meaning, and
# other programs could not read them after an apostrophe. From 12 digits on, Excel shows and saves 1.23457E+11.
_KEEPS_ITS_VALUE = re.compile(
    r"-?(?:0|[1-9]\d{0,10})(?:\.\d+)?(?:e[-+]\d\d|%)?|(?i:true|false)|'.*"
    r"|\d{4}[-/]\d\d?[-/]\d\d?(?: \d\d?:\d\d(?::\d\d(?:\.\d+)?)?)?|\d\d?:\d\d:\d\d",
    re.ASCII | re.DOTALL,
)
_EXCEL_DIGITS = 15
_EXCEL_ROWS, _EXCEL_COLUMNS, _EXCEL_CELL_CHARACTERS = 1_048_576, 16_384, 32_767
_OTHER_FORMATS = "Write .csv, .parquet or .jsonl instead."
_DATE_FORMATS = {
    datetime.datetime: "yyyy-mm-dd hh:mm:ss",
    datetime.date: "yyyy-mm-dd",
    datetime.time: "hh:mm:ss",
    datetime.timedelta: "[h]:mm:ss",
}


def spreadsheet_text(text: str) -> str:
    """`text` for a CSV file, with an apostrophe before it if a spreadsheet would take it for anything but text."""
    return f"'{text}" if _NOT_TEXT.match(text) else text


def write_csv(file: BinaryIO, batches: Iterable[Columns]) -> list[str]:
    """Gives notes for the report."""
    escaped = 0

    def cell(value: Any) -> object:
        nonlocal escaped
        if not isinstance(value, str):
            if value is None or value != value:
                return None
            if isinstance(value, float) or _fits_excel(value):
                return value
        text = cell_text(value)
        guarded = spreadsheet_text(text)
        if guarded == text or _KEEPS_ITS_VALUE.fullmatch(text):
            return text
        escaped += 1
        return guarded

    text = io.TextIOWrapper(file, "utf-8-sig", "replace", "")  # Excel reads UTF-8 only after a byte-order mark.
    try:
        csv.writer(text).writerows(map(cell, row) for row in _grid(batches))
    finally:
        text.detach()
    if not escaped:
        return []
    return [
        f"Put ' before {escaped:,} of the cells, which a spreadsheet would run as formulas or change."
        " The other formats need no such mark."
    ]


def check_excel_rows(rows: int) -> None:
    if rows >= _EXCEL_ROWS:
        raise OutputError(f"An Excel sheet holds {_EXCEL_ROWS - 1:,} rows, and the input has more. {_OTHER_FORMATS}")


def write_workbook(file: BinaryIO, batches: Iterable[Columns]) -> None:
    import xlsxwriter
    from xlsxwriter.exceptions import FileCreateError

    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        workbook = xlsxwriter.Workbook(file, {"constant_memory": True, "tmpdir": folder, "use_zip64": True})
        sheet = workbook.add_worksheet()
        try:
            _fill_sheet(workbook, sheet, _grid(batches))
            workbook.close()
        except FileCreateError as error:
            raise error.args[0] from None
        finally:
            with suppress(OSError):
                sheet.row_data_fh.close()  # After an error it is still open, and Windows could not delete it.


def _fill_sheet(workbook: Any, sheet: Any, grid: Iterator[Iterable[Any]]) -> None:
    text_style = workbook.add_format({"num_format": "@"})  # So that 007 is still text after an edit.
    heading_style = workbook.add_format({"num_format": "@", "bold": True})
    date_styles = {kind: workbook.add_format({"num_format": shown}) for kind, shown in _DATE_FORMATS.items()}
    headings = list(next(grid))
    if len(headings) > _EXCEL_COLUMNS:
        raise OutputError(f"An Excel sheet holds {_EXCEL_COLUMNS:,} columns, not {len(headings):,}. {_OTHER_FORMATS}")

    def write_text(row: int, column: int, text: str, style: Any) -> None:
        if len(text.encode("utf-16-le")) > 2 * _EXCEL_CELL_CHARACTERS:
            raise OutputError(
                f"An Excel cell holds {_EXCEL_CELL_CHARACTERS:,} characters, and row {row + 1:,} has more in the column"
                f" {headings[column][:40]!r}. {_OTHER_FORMATS}"
            )
        sheet.write_string(row, column, text, style)

    sheet.freeze_panes(1, 0)
    sheet.set_column(0, len(headings) - 1, 20)  # A date in a narrower column shows as ####.
    for column, heading in enumerate(headings):
        write_text(0, column, heading, heading_style)
    for row, cells in enumerate(grid, 1):
        for column, value in enumerate(cells):
            if value is None or value == "" or value != value:
                continue
            if isinstance(value, bool):
                sheet.write_boolean(row, column, value)
            elif _fits_excel(value):
                sheet.write_number(row, column, value)
            elif kind := _date_kind(value):
                sheet.write_datetime(row, column, value, date_styles[kind])
            else:
                write_text(row, column, str(value) if isinstance(value, float) else cell_text(value), text_style)


def _fits_excel(value: object) -> bool:
    """Whether it is a number that Excel keeps. It would put zeros for a long id's last digits."""
    if isinstance(value, int):
        return bool(abs(value) < 10**_EXCEL_DIGITS)
    if isinstance(value, Decimal):
        return Decimal(f"{value:.{_EXCEL_DIGITS}g}") == value
    return isinstance(value, float) and math.isfinite(value)


def _date_kind(value: object) -> Any:
    """Excel has no time zones, and no dates before 1900."""
    if isinstance(value, str) or getattr(value, "tzinfo", None) or getattr(value, "year", 1901) <= 1900:
        return None
    return next((kind for kind in _DATE_FORMATS if isinstance(value, kind)), None)


def _grid(batches: Iterable[Columns]) -> Iterator[Iterable[Any]]:
    """The header, and then the rows."""
    for number, columns in enumerate(batches):
        if number == 0:
            yield list(columns)
        yield from zip(*map(python_values, columns.values()), strict=True)
