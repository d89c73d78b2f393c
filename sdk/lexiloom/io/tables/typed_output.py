"""Writing Parquet and JSON Lines, in which values keep their types."""

import datetime
from collections.abc import Iterable, Mapping
from itertools import chain
from typing import Any, BinaryIO

import pyarrow
import pyarrow.parquet

from lexiloom.base.errors import OutputError
from lexiloom.io.number_text import format_rows
from lexiloom.io.tables.columns import ABSENT, Columns, SpooledTable, Values, cell_text, encode_json, python_values

_TEXT = pyarrow.large_string()
_TIMESTAMP = pyarrow.timestamp("us")
_NOT_CONVERTIBLE = (pyarrow.ArrowException, ValueError, TypeError, OverflowError)
_UNTYPED = {pyarrow.null(): _TEXT, pyarrow.list_(pyarrow.null()): pyarrow.list_(pyarrow.string())}
_BATCHES_FOR_TYPES = 32
_ROW_GROUP_BYTES = 1 << 26


def is_matrix(values: Values) -> bool:
    """Whether the column holds a vector for each row."""
    return getattr(values, "ndim", 1) == 2


def write_json_lines(file: BinaryIO, batches: Iterable[Columns]) -> None:
    for columns in batches:
        members = [_json_members(encode_json(name), values) for name, values in columns.items()]
        file.writelines(b"{%s}\n" % b",".join(filter(None, row)) for row in zip(*members, strict=True))


def _json_members(name: bytes, values: Values) -> list[bytes]:
    if is_matrix(values) and values.dtype == "float32" and (values - values == 0).all():  # JSON has no NaN.
        return [b"%s:[%s]" % (name, numbers) for numbers in format_rows(values, ",")]
    cells = values if isinstance(values, list) else python_values(values)
    return [b"" if cell is ABSENT else b"%s:%s" % (name, encode_json(cell)) for cell in cells]


def column_types(table: SpooledTable) -> dict[str, Any]:
    """For each column, the Arrow type that holds all of its values unchanged. Where there is none, it is text."""
    found: dict[str, set[Any]] = {name: set() for name in table.names}
    for batch in table:
        for name, values in batch.columns.items():
            found[name].add(_inferred_type(values))
    types = {name: _common_type(kinds) for name, kinds in found.items()}
    doubtful = {name for name, kind in types.items() if kind != _TEXT}
    for batch in table if doubtful else ():
        for name in doubtful & batch.columns.keys():
            if not _is_lossless(batch.columns[name], types[name]):
                types[name] = _TEXT
    return types


def write_parquet(file: BinaryIO, batches: Iterable[Columns], types: Mapping[str, Any]) -> None:
    """A column that `types` lacks takes its type from its first values."""
    batches, head = iter(batches), []
    known = dict(types)
    for columns in batches:  # The first rows may all have empty results, which show no type.
        head.append(columns)
        found = {name: _result_type(values) for name, values in columns.items() if name not in known}
        known |= {name: kind for name, kind in found.items() if kind not in _UNTYPED}
        if known.keys() >= columns.keys() or len(head) > _BATCHES_FOR_TYPES:
            break
    schema = pyarrow.schema({name: known[name] if name in known else _UNTYPED[found[name]] for name in head[0]})
    # Looking for repeats among a vector's numbers would take longer than writing them.
    repetitive = [field.name for field in schema if field.name in types and not pyarrow.types.is_nested(field.type)]
    with pyarrow.parquet.ParquetWriter(file, schema, use_dictionary=repetitive) as writer:
        group: list[Any] = []
        size = 0
        for columns in chain(head, batches):
            group.append(pyarrow.table([_checked_array(columns[field.name], field) for field in schema], schema=schema))
            size += group[-1].nbytes
            if size >= _ROW_GROUP_BYTES:
                writer.write_table(pyarrow.concat_tables(group))
                group, size = [], 0
        if group:
            writer.write_table(pyarrow.concat_tables(group))


def _inferred_type(values: Values) -> Any:
    if isinstance(values, pyarrow.Array):
        return values.type
    cells = python_values(values)
    kinds = set(map(type, cells))
    if str in kinds:
        return _TEXT
    if datetime.datetime in kinds:
        return _TIMESTAMP
    try:
        return pyarrow.array(cells).type
    except _NOT_CONVERTIBLE:
        return _TEXT


def _common_type(kinds: set[Any]) -> Any:
    if len(kinds) > 1 and kinds - {pyarrow.null()} == {pyarrow.date32(), _TIMESTAMP}:
        return _TIMESTAMP
    try:
        schemas = [pyarrow.schema({"column": kind}) for kind in kinds]
        common = pyarrow.unify_schemas(schemas, promote_options="permissive").field(0).type
    except _NOT_CONVERTIBLE:
        return _TEXT
    return _TEXT if "struct<>" in str(common) else common  # Parquet cannot hold an object that has no keys.


def _is_lossless(values: Values, kind: Any) -> bool:
    if isinstance(values, pyarrow.Array) and values.type == kind:
        return True
    try:
        pairs = zip(python_values(_array(values, kind)), _cells(values, kind), strict=True)
        return all(
            (read == cell and isinstance(read, bool) == isinstance(cell, bool)) or cell != cell for read, cell in pairs
        )
    except _NOT_CONVERTIBLE:
        return False


def _result_type(values: Values) -> Any:
    if is_matrix(values):
        return pyarrow.list_(pyarrow.from_numpy_dtype(values.dtype), values.shape[1])
    return _inferred_type(values) if isinstance(values, list) else pyarrow.array(values).type


def _checked_array(values: Values, field: Any) -> Any:
    try:
        if pyarrow.types.is_integer(field.type) and isinstance(values, list):
            return pyarrow.array(python_values(values)).cast(field.type)  # A direct conversion would round 1.5 down.
        return _array(values, field.type)
    except _NOT_CONVERTIBLE as error:
        raise OutputError(f"The column {field.name!r} began as {field.type}, and then changed: {error}") from None


def _array(values: Values, kind: Any) -> Any:
    if is_matrix(values):
        return pyarrow.FixedSizeListArray.from_arrays(pyarrow.array(values.ravel()), values.shape[1]).cast(kind)
    if isinstance(values, pyarrow.Array) and values.type == kind:
        return values
    return pyarrow.array(_cells(values, kind), kind)


def _cells(values: Values, kind: Any) -> list[Any]:
    cells = python_values(values)
    if kind == _TEXT and not set(map(type, cells)) <= {str, type(None)}:
        return [None if cell is None else cell_text(cell) for cell in cells]
    if kind == _TIMESTAMP:  # A workbook gives a time at midnight as a date.
        midnight = datetime.time()
        return [datetime.datetime.combine(cell, midnight) if type(cell) is datetime.date else cell for cell in cells]
    return cells
