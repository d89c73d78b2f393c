"""One column of a CSV, JSON Lines or Parquet file."""

import importlib.util
import itertools
import json
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any

from lexiloom.errors import InputError, choices_hint
from lexiloom.files.streams import InputFile

_JSON_SUFFIXES = {".jsonl", ".ndjson"}
TABLE_SUFFIXES = {".csv", ".tsv", ".parquet", *_JSON_SUFFIXES}

_DELIMITERS = "\t,;|"
_HEADER_SEARCH_LINES = 20  # Spreadsheets put titles and blank rows above the header.
_MAX_CELL_CHARACTERS = 1 << 30


def text_column(name: str, lines: Iterator[str], column: str | int, suffix: str) -> Iterator[str]:
    """The cells of a column of CSV or JSON Lines text, one for each row. A missing value is an empty string."""
    head = list(itertools.islice(lines, _HEADER_SEARCH_LINES))
    rows = itertools.chain(head, lines)
    if suffix in _JSON_SUFFIXES or (suffix not in TABLE_SUFFIXES and "".join(head).lstrip().startswith("{")):
        return _json_column(name, rows, column)
    return _csv_column(name, head, rows, column, suffix)


def parquet_column(file: InputFile, column: str | int) -> Iterator[str]:
    import pyarrow
    import pyarrow.parquet

    try:
        table = pyarrow.parquet.ParquetFile(file.stream)
        names = table.schema_arrow.names
        name = dict(enumerate(names)).get(column) if isinstance(column, int) else column
        if name not in names:
            raise _no_column(file.name, column, names)
        batches = table.iter_batches(batch_size=4096, columns=[name])
        for row, value in enumerate((value for batch in batches for value in batch.column(0).to_pylist()), 1):
            yield _cell(value, f"{file.name}, row", row)
    except pyarrow.ArrowException as error:
        raise InputError(f"Cannot read {file.name} as Parquet: {error}") from error


def _json_column(name: str, lines: Iterable[str], column: str | int) -> Iterator[str]:
    found = False
    keys: set[str] = set()
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            record = json.loads(line)
        except (ValueError, RecursionError) as error:
            record = error
        if not isinstance(record, dict):
            problem = getattr(record, "msg", "this is not one")
            raise InputError(f"{name}, line {number:,}: each line must be one JSON object; {problem}.")
        found = found or column in record
        if not found and number <= _HEADER_SEARCH_LINES:
            keys.update(record)
        yield _cell(record.get(str(column)), f"{name}, line", number)
    if not found:
        raise _no_column(name, column, keys)


def _csv_column(name: str, head: list[str], lines: Iterable[str], column: str | int, suffix: str) -> Iterator[str]:
    delimiter, header_line, index, width = _layout(name, head, column, suffix)
    for line, row in csv_rows(name, itertools.islice(lines, header_line, None), delimiter, header_line + 1):
        if width == 1:
            yield delimiter.join(row)  # With one column, a comma can only be part of the text.
        elif any(row[width:]):
            raise InputError(
                f"{name}, line {line:,}: {len(row)} cells where the table has {width} columns."
                f" Put quotes around text that holds {delimiter!r}."
            )
        elif len(row) > 1 or "".join(row).strip():
            yield row[index] if index < len(row) else ""


def csv_rows(name: str, lines: Iterable[str], delimiter: str, first_line: int = 1) -> Iterator[tuple[int, list[str]]]:
    """Each row, with the number of the line on which it starts."""
    rows = _csv().reader((line + "\n" for line in lines), delimiter=delimiter, skipinitialspace=True, strict=True)
    line = first_line
    try:
        for row in rows:
            yield line, row
            line = first_line + rows.line_num
    except _csv().Error as error:
        raise InputError(
            f"{name}, line {line:,}: {error}. A cell that starts with a quote must end with one, and double"
            " those inside it."
        ) from None


def _layout(name: str, head: list[str], column: str | int, suffix: str) -> tuple[str, int, int, int]:
    """The delimiter, the number of lines before the data, the column's position and the number of columns."""

    def cells(line: str, delimiter: str) -> list[str]:
        row: list[str] = next(_csv().reader([line], delimiter=delimiter, skipinitialspace=True), [])
        return [cell.strip() for cell in row]

    delimiters = "\t" if suffix == ".tsv" else _DELIMITERS
    filled = [line for line in head if line.strip()] or [""]
    # The delimiter is the one that splits every row; another may merely occur in the text.
    likeliest = max(delimiters, key=lambda delimiter: sum(len(cells(line, delimiter)) > 1 for line in filled))
    if isinstance(column, int):
        width = len(cells(filled[0], likeliest))
        if not 0 <= column < width:
            raise InputError(f"{name} has {width} columns, numbered from 0, so there is no column {column}.")
        return likeliest, 0, column, width
    for same in (str, str.casefold):
        for number, line in enumerate(head, 1):
            for delimiter in likeliest + delimiters:
                header = [same(cell) for cell in cells(line, delimiter)]
                if header.count(same(column)) > 1:
                    raise InputError(f"{name}, line {number}: several columns are named {column!r}. Rename the others.")
                if same(column) in header:
                    return delimiter, number, header.index(same(column)), len(header)
    raise _no_column(name, column, [cell[:40] for cell in cells(filled[0], likeliest)])


@cache
def _csv() -> Any:
    """A private copy of the csv parser. Its limit on a cell's size is global, and too small for documents."""
    spec = importlib.util.find_spec("_csv")
    assert spec is not None and spec.loader is not None
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    module.field_size_limit(_MAX_CELL_CHARACTERS)
    return module


def _cell(value: object, place: str, number: int) -> str:
    if value is None or value != value:  # pandas writes a missing value as NaN.
        return ""
    if isinstance(value, str | int | float):
        return str(value)
    raise InputError(f"{place} {number:,}: the column holds a {type(value).__name__}, not text.")


def _no_column(name: str, column: str | int, columns: Iterable[str]) -> InputError:
    return InputError(
        f"{name} has no column {column!r}. {choices_hint(str(column), columns)}"
        " For a table without a header, give the column's position, counted from 0."
    )
