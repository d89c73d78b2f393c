"""JSON Lines, and JSON documents that hold a table."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

from lexiloom.base.errors import InputError
from lexiloom.io.tables.table import Column, Row, Table, find_heading, no_column, position_in
from lexiloom.io.text import join_blocks

_START = re.compile(r'\s*(\[\s*)?\{\s*"[^"\n]*"\s*:')
_ROWS_FOR_COLUMNS = 1000


def starts_as_json(text: str) -> bool:
    return bool(_START.match(text))


def json_table(name: str, lines: Iterator[str], column: Column | None, is_by_line: bool) -> Table:
    """Unless `is_by_line`, the text is one document, or JSON Lines under another name."""
    head = list(islice(lines, _ROWS_FOR_COLUMNS))
    filled, lines = list(filter(None, map(str.strip, head))), chain(head, lines)
    if not filled:
        raise InputError(f"{name} is empty.")
    if filled[0].startswith("{") and (is_by_line or (len(filled) > 1 and filled[0].endswith("}"))):
        rows, unit = _line_rows(name, lines), "line"
    else:
        items = _items(name, _parsed(name, join_blocks((line + "\n" for line in lines), name), 1), column)
        rows, unit = (Row(number, number, item) for number, item in enumerate(items, 1)), "item"
    first = list(islice(rows, _ROWS_FOR_COLUMNS))
    if first and not isinstance(first[0].cells, dict):
        columns = [str(at) for at in range(len(first[0].cells))]
        key = None if column is None else position_in(columns, column, name)
        return Table(name, chain(first, rows), [], key, unit)
    columns = list(dict.fromkeys(key for row in first for key in row.cells))
    if column is None:
        return Table(name, chain(first, rows), columns, unit=unit)
    at = find_heading(columns, str(column), name)
    heading = str(column) if at is None else columns[at]
    return Table(name, _having(name, chain(first, rows), heading, columns), columns, heading, unit)


def _having(name: str, rows: Iterable[Row], heading: str, columns: list[str]) -> Iterator[Row]:
    """Any row may lack the column, but not all of them."""
    found = False
    for row in rows:
        found = found or heading in row.cells
        yield row
    if not found:
        raise no_column(name, heading, columns)


def _line_rows(name: str, lines: Iterable[str]) -> Iterator[Row]:
    for number, line in enumerate(lines, 1):
        if line.strip():
            if not isinstance(record := _parsed(name, line, number), dict):
                raise InputError(f"{name}, line {number:,}: each line must be one JSON object, and this is not one.")
            yield Row(number, number, record)


def _parsed(name: str, text: str, first_line: int) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        line = first_line + getattr(error, "lineno", 1) - 1
        raise InputError(f"{name}, line {line:,}: this is not valid JSON: {getattr(error, 'msg', error)}.") from None


def _items(name: str, document: Any, column: Column | None) -> list[Any]:
    """The rows of an array, which may be wrapped in an object; or of an object of columns, as pandas writes it."""
    if isinstance(document, dict):
        wrapped = [value for value in document.values() if isinstance(value, list) and _are_all(value, dict)]
        if _are_all(document.values(), dict):
            labels = dict.fromkeys(label for cells in document.values() for label in cells)
            return [{heading: cells.get(label) for heading, cells in document.items()} for label in labels]
        if len(wrapped) == 1 and not isinstance(document.get(column), str):
            return wrapped[0]
        if _are_all(document.values(), list) and len(set(map(len, document.values()))) == 1:
            return [dict(zip(document, cells, strict=True)) for cells in zip(*document.values(), strict=True)]
        return [document]
    if isinstance(document, list) and (_are_all(document, dict) or _are_all(document, list)):
        return document
    if isinstance(document, list) and not any(isinstance(item, dict | list) for item in document):
        return [[item] for item in document]
    raise InputError(f"{name} is JSON, but not a table. Expected an array of objects, one for each row.")


def _are_all(values: Iterable[object], kind: type) -> bool:
    return set(map(type, values)) == {kind}
