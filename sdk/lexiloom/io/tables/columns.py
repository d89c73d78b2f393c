"""Tables column by column, on their way from a reader to a writer."""

import datetime
import json
import pickle
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from itertools import chain, count, islice, zip_longest
from typing import IO, Any, NamedTuple

import msgspec

from lexiloom.io.tables.table import Row, Table

Values = Any
"""One column's cells: a list, an Arrow array from a Parquet file, or a numpy array of results."""
Columns = dict[str, Values]

ABSENT = ...
"""The cell of a row that lacks the column altogether, which JSON tells apart from null."""
ROWS_AT_ONCE, CHARACTERS_AT_ONCE = 4096, 1 << 23
_ROWS_BETWEEN_CHECKS = 16
_SURROGATE = re.compile("[\ud800-\udfff]")

encode_json = msgspec.json.Encoder(enc_hook=lambda value: value.item() if hasattr(value, "item") else str(value)).encode


class RowBatch(NamedTuple):
    """Consecutive rows of one file."""

    texts: list[str]
    """The chosen column, as text."""
    columns: Columns
    text_column: str


def line_batches(lines: Iterator[str]) -> Iterator[RowBatch]:
    """Plain text as a table of one column."""
    for _, texts in _batched(lines, str):
        yield RowBatch(texts, {"text": texts}, "text")


def table_batches(table: Table, key: str | int, is_workbook: bool) -> Iterator[RowBatch]:
    """All of a table's columns. A table with no rows gives one empty batch, which carries its headings."""
    if table.record_batches is not None:
        done = 0
        for records in table.record_batches:
            columns = dict(zip(_unique_names(table.columns), records.columns, strict=True))
            cells = enumerate(python_values(columns[str(key)]), done + 1)
            yield RowBatch([table.text(Row(at, at, [cell]), 0) for at, cell in cells], columns, str(key))
            done += len(records)
        return
    for rows, texts in _batched(table.rows, lambda row: table.text(row, key)):
        if isinstance(key, str):
            yield RowBatch(texts, _record_columns([row.cells for row in rows]), key)
            continue
        columns = _grid_columns(table.columns, [row.cells for row in rows])
        if is_workbook:  # An empty cell is read as "", which would turn a column of numbers into text.
            columns = {name: [None if cell == "" else cell for cell in cells] for name, cells in columns.items()}
        yield RowBatch(texts, columns, _unique_names([*table.columns, *[""] * (key + 1)])[key])


def _batched(rows: Iterator[Any], text_of: Callable[[Any], str]) -> Iterator[tuple[list[Any], list[str]]]:
    """Rows with their texts, fewer at once if those are long. There is at least one batch, even of no rows."""
    for number in count():
        batch, texts, characters = list[Any](), list[str](), 0
        while some := list(islice(rows, _ROWS_BETWEEN_CHECKS)):
            batch += some
            texts += map(text_of, some)
            characters += sum(map(len, texts[-len(some) :]))
            if len(batch) >= ROWS_AT_ONCE or characters >= CHARACTERS_AT_ONCE:
                break
        if number and not batch:
            return
        yield batch, texts


def _record_columns(records: Sequence[Any]) -> Columns:
    names = dict.fromkeys(chain.from_iterable(records))
    return {name: [record.get(name, ABSENT) for record in records] for name in names}


def _grid_columns(headings: Sequence[str], grid: Sequence[Any]) -> Columns:
    cells = [list(column[1:]) for column in zip_longest(headings, *grid)]
    # Separators at the ends of lines make no column.
    while headings and len(cells) > len(headings) and not "".join(filter(None, cells[-1])).strip():
        cells.pop()
    names = _unique_names([*headings, *[""] * (len(cells) - len(headings))])
    return dict(zip(names, cells, strict=True))


def _unique_names(headings: Sequence[str]) -> list[str]:
    names: dict[str, None] = {}
    taken = set(headings)
    for position, heading in enumerate(headings):
        is_usable = heading and heading not in names
        name = heading if is_usable else free_name(heading or f"column_{position}", taken)
        names[name] = None
        taken.add(name)
    return list(names)


def free_name(name: str, taken: Collection[str]) -> str:
    """`name`, or else `name_2`, `name_3` and so on."""
    candidates = chain([name], (f"{name}_{number}" for number in count(2)))
    return next(candidate for candidate in candidates if candidate not in taken)


def without_surrogates(batch: RowBatch) -> tuple[RowBatch, int]:
    """JSON can hold half of a surrogate pair, which UTF-8 cannot. Gives the number that became U+FFFD, too."""
    try:
        encode_json([list(batch.columns), *map(python_values, batch.columns.values())])
    except UnicodeEncodeError:
        replaced = 0

        def mended(value: Any) -> Any:
            nonlocal replaced
            if value is ABSENT:
                return value
            text, found = _SURROGATE.subn("\ufffd", json.dumps(value, ensure_ascii=False))
            replaced += found
            return json.loads(text)

        columns = {mended(name): list(map(mended, cells)) for name, cells in batch.columns.items()}
        return RowBatch([_SURROGATE.sub("\ufffd", text) for text in batch.texts], columns, batch.text_column), replaced
    return batch, 0


def python_values(values: Values) -> list[Any]:
    """A column as a list, in which an absent cell is None. A float32 keeps its digits: 0.1, and not 0.10000000149."""
    if isinstance(values, list):
        return [None if value is ABSENT else value for value in values] if ABSENT in values else values
    if hasattr(values, "to_pylist"):
        if values.type == "float32":
            values = values.cast("string").cast("float64")
        try:
            return list(values.to_pylist())
        except ValueError, OverflowError:  # Python's times have no nanoseconds, and no year after 9999.
            return list(values.cast("string").to_pylist())
    if values.dtype == "float32":
        values = values.astype(str).astype(float)
    return list(values.tolist())


def cell_text(value: object) -> str:
    """A cell where only text can stand. A list or an object is written as JSON."""
    if isinstance(value, str):
        return value
    if isinstance(value, datetime.date | datetime.time | datetime.timedelta):
        return str(value)
    encoded = encode_json(value)
    return json.loads(encoded) if encoded.startswith(b'"') else encoded.decode()


class SpooledTable:
    """Rows that wait in a temporary file. Their number, and all their columns, are known before one is written."""

    def __init__(self, batches: Iterable[RowBatch], file: IO[bytes]) -> None:
        self.rows = 0
        self.names: dict[str, None] = {}
        self.text_columns: set[str] = set()
        self._file, self._batches = file, 0
        for batch in batches:
            self.rows += len(batch.texts)
            self.names |= dict.fromkeys(batch.columns)
            self.text_columns.add(batch.text_column)
            self._batches += 1
            pickle.dump(batch, file, pickle.HIGHEST_PROTOCOL)

    def __iter__(self) -> Iterator[RowBatch]:
        position = 0  # Each reader keeps its own.
        for _ in range(self._batches):
            self._file.seek(position)
            batch = pickle.load(self._file)  # A private temporary file, which holds only what was dumped above.
            position = self._file.tell()
            yield batch

    def renamed(self, names: Mapping[str, str]) -> Iterator[tuple[int, Columns]]:
        """Each batch's number of rows, and the columns that `names` lists under their new names."""
        for texts, columns, _ in self:
            yield len(texts), {new: columns.get(old, [ABSENT] * len(texts)) for old, new in names.items()}
