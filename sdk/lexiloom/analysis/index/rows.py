"""An index's texts, with their other columns and their places in files. They stay packed until a hit needs one."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple, Self

import msgspec
import numpy as np

from lexiloom.base.arrays import Bytes, Ints, Longs
from lexiloom.base.errors import InputError, OptionError
from lexiloom.io.tables.columns import encode_json

ID_COLUMN = "id"


class Packed(NamedTuple):
    """Item `i` is `data[offsets[i]:offsets[i + 1]]`."""

    data: Bytes
    offsets: Longs

    @classmethod
    def of(cls, items: Sequence[bytes]) -> Self:
        return cls(np.frombuffer(b"".join(items), np.uint8), np.cumsum([0, *map(len, items)], dtype=np.int64))

    @classmethod
    def blank(cls, size: int) -> Self:
        return cls(np.zeros(0, np.uint8), np.zeros(size + 1, np.int64))

    def at(self, row: int) -> bytes:
        return self.data[self.offsets[row] : self.offsets[row + 1]].tobytes()

    def items(self) -> Iterator[bytes]:
        data = self.data.tobytes()
        return (data[start:stop] for start, stop in pairwise(self.offsets.tolist()))

    def joined(self, other: "Packed") -> "Packed":
        offsets = np.concatenate([self.offsets, other.offsets[1:] + len(self.data)])
        return Packed(np.concatenate([self.data, other.data]), offsets)


class Places(NamedTuple):
    """Row `i` is line `lines[i]` of `files[file_numbers[i]]`. Texts that came from no file have the name ""."""

    files: list[str]
    file_numbers: Ints
    lines: Longs

    @classmethod
    def nowhere(cls, size: int) -> Self:
        return cls([""], np.zeros(size, np.int32), np.zeros(size, np.int64))

    def joined(self, other: "Places") -> "Places":
        numbers = np.concatenate([self.file_numbers, other.file_numbers + len(self.files)])
        return Places(self.files + other.files, numbers, np.concatenate([self.lines, other.lines]))


class Rows(NamedTuple):
    """A text is UTF-8. A cell is JSON, or nothing for None."""

    texts: Packed
    columns: dict[str, Packed]
    places: Places

    @classmethod
    def of(cls, texts: list[str], columns: Mapping[str, Iterable[Any]], places: Places | None = None) -> Self:
        packed = Packed.of([text.encode("utf-8", "surrogatepass") for text in texts])
        cells = {name: _packed_column(name, values, len(texts)) for name, values in columns.items()}
        return cls(packed, cells, places or Places.nowhere(len(texts)))

    @property
    def size(self) -> int:
        return len(self.texts.offsets) - 1

    def joined(self, other: "Rows") -> "Rows":
        """A column that only one side has is None on the other."""
        columns = {
            name: self.columns.get(name, Packed.blank(self.size)).joined(
                other.columns.get(name, Packed.blank(other.size))
            )
            for name in self.columns | other.columns
        }
        return Rows(self.texts.joined(other.texts), columns, self.places.joined(other.places))


def given_columns(ids: Iterable[Any] | None, columns: Mapping[str, Iterable[Any]] | None) -> dict[str, Iterable[Any]]:
    """`columns` may be anything with `items`, as a data frame is."""
    if columns is not None and not hasattr(columns, "items"):
        raise OptionError(f"columns must be a dict such as {{'title': titles}}, not {columns!r:.60}.")
    named = {} if columns is None else {str(name): values for name, values in columns.items()}
    if ids is None:
        return named
    if ID_COLUMN in named:
        raise OptionError(f"ids are kept as the column {ID_COLUMN!r}, which `columns` has too. Give only one.")
    return {ID_COLUMN: ids} | named


def decode_text(data: bytes) -> str:
    try:
        return data.decode("utf-8", "surrogatepass")
    except UnicodeDecodeError:
        raise InputError("The index's file is damaged: its texts are not UTF-8.") from None


def decode_cell(data: bytes) -> Any:
    try:
        return msgspec.json.decode(data) if data else None
    except msgspec.MsgspecError, UnicodeDecodeError, RecursionError:
        raise InputError("The index's file is damaged: its columns are not JSON.") from None


def _packed_column(name: str, values: Iterable[Any], size: int) -> Packed:
    if isinstance(values, str | bytes | Mapping | set) or not isinstance(values, Iterable):
        raise OptionError(f"The column {name!r} must be a list with a value for each text, not {values!r:.60}.")
    listed = values.tolist() if isinstance(values, np.ndarray) and values.dtype.kind != "M" else list(values)
    if len(listed) != size:
        raise OptionError(f"The column {name!r} has {len(listed):,} values for {size:,} texts.")
    try:
        return Packed.of([b"" if value is None else encode_json(value) for value in listed])
    except (TypeError, ValueError, OverflowError, RecursionError) as error:
        raise InputError(f"The column {name!r} has a value that JSON cannot hold: {error}") from None
