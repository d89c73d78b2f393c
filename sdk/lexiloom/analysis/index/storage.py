"""An index's file: a `.loom` file with arrays named `index.*` beside those of the model, if it carries one.

docs/search.md describes them.
"""

import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Annotated, Any, NamedTuple

import msgspec
import numpy as np
import safetensors

from lexiloom.analysis.index.rows import Packed, Places, Rows
from lexiloom.base.arguments import checks_keywords
from lexiloom.base.arrays import Floats, Longs
from lexiloom.base.errors import InputError, OutputError
from lexiloom.io.loom import Loom, is_safetensors
from lexiloom.io.paths import StrPath
from lexiloom.io.tensors import Arrays

_VERSION = 1
_PREFIX = "index."
_Float32 = Annotated[float, msgspec.Meta(ge=-3.4e38, le=3.4e38)]


class Location(msgspec.Struct, frozen=True):
    """Where a file or a folder was when its record was saved."""

    absolute: str
    relative: str
    """To the folder of the file that holds the record."""


class EmbedderRecord(msgspec.Struct, frozen=True, kw_only=True):
    """What identifies a file's embedder, and how to open it again if the file does not carry it."""

    name: str
    """For messages."""
    is_static: bool
    fingerprint: str = ""
    spec: str = ""
    paths: dict[str, Location] = {}
    """The spec's options that name files. For a model, the one key is `model`."""
    stamp: tuple[int, int] = (0, 0)
    """The size and date of a model's file. While they hold, the model need not be read whole to be recognised."""
    probe: list[list[_Float32]] = []
    """The vectors of one text as a document and as a query."""


class Contents(NamedTuple):
    rows: Rows
    vectors: Floats
    vector_rows: Longs
    """The text that each vector belongs to, in ascending order. One with no known token has none."""
    options: dict[str, Any]
    """For the embedder's `embed`."""
    check: Callable[[], object] = bool
    """Checks the large arrays of a file, which wait for this so that it opens at once."""


class _Version(msgspec.Struct):
    version: Annotated[int, msgspec.Meta(ge=1)]


class _About(_Version):
    embedder: EmbedderRecord
    options: dict[str, Any]
    columns: list[str]


@checks_keywords
def is_index(path: StrPath) -> bool:
    """Whether this is a file that `TextIndex.save` wrote."""
    place = os.path.expanduser(path) if isinstance(path, str | os.PathLike) else ""
    if os.path.isfile(place) and is_safetensors(place):
        with suppress(safetensors.SafetensorError, OSError), safetensors.safe_open(place, "numpy") as file:
            return f"{_PREFIX}about" in set(file.keys())
    return False


def write_index(path: StrPath, contents: Contents, record: EmbedderRecord, model: Loom | None) -> None:
    rows = contents.rows
    try:
        about = msgspec.json.encode(_About(_VERSION, record, contents.options, list(rows.columns)))
    except (TypeError, UnicodeEncodeError) as error:
        raise OutputError(f"Cannot write {path}: an index holds only plain options and names. {error}") from None
    arrays: Arrays = {
        "about": np.frombuffer(about, np.uint8),
        "vectors": contents.vectors,
        "vector_rows": contents.vector_rows,
        "file_numbers": rows.places.file_numbers,
        "lines": rows.places.lines,
    }
    files = Packed.of([name.encode("utf-8", "surrogatepass") for name in rows.places.files])
    columns = {f"column.{number}": packed for number, packed in enumerate(rows.columns.values())}
    for name, packed in ({"texts": rows.texts, "files": files} | columns).items():
        arrays |= {name: packed.data, f"{name}.offsets": packed.offsets}
    loom = model or Loom()
    replace(loom, arrays=loom.arrays | {_PREFIX + name: array for name, array in arrays.items()}).write(path)


def read_index(path: StrPath) -> tuple[Contents, EmbedderRecord, Loom | None]:
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"Expected the path of an index, not {path!r:.60}.")
    loom = Loom.read(path) if is_safetensors(path) else Loom()
    own = {name.removeprefix(_PREFIX): array for name, array in loom.arrays.items() if name.startswith(_PREFIX)}
    if "about" not in own:
        raise InputError(f"{path} is not an index of texts. Make one with TextIndex.save, or `lexiloom index`.")
    try:
        version = msgspec.json.decode(own["about"].tobytes(), type=_Version).version
        if version <= _VERSION:
            about = msgspec.json.decode(own["about"].tobytes(), type=_About)
            contents = _contents(own, about)
    except (KeyError, ValueError, RecursionError, msgspec.MsgspecError) as error:
        raise InputError(f"{path} is damaged: {error}") from error
    if version > _VERSION:
        raise InputError(f"{path} is an index of version {version}, from a later lexiloom. Upgrade to open it.")
    others = {name: array for name, array in loom.arrays.items() if not name.startswith(_PREFIX)}
    checked = contents._replace(check=partial(_check_arrays, loom, [_PREFIX + name for name in own]))
    return checked, about.embedder, replace(loom, arrays=others) if others else None


def _check_arrays(loom: Loom, names: list[str]) -> None:
    if loom.check:
        for name in names:
            loom.check(name)


def _contents(arrays: Arrays, about: _About) -> Contents:
    """A checksum shows only that a file is as it was written, so each array's shape and range is checked too."""

    def array(name: str, dtype: Any, size: int | None = None, dimensions: int = 1) -> Any:
        found = arrays[name]
        _expect(found.dtype == dtype and found.ndim == dimensions and size in (None, len(found)), name)
        return found

    def packed(name: str, size: int | None = None) -> Packed:
        data, offsets = array(name, np.uint8), array(f"{name}.offsets", np.int64, None if size is None else size + 1)
        _expect(len(offsets) > 1 and offsets[0] == 0 and offsets[-1] == len(data), name)
        _expect((offsets[1:] >= offsets[:-1]).all(), name)
        return Packed(data, offsets)

    texts, vector_rows = packed("texts"), array("vector_rows", np.int64)
    size, vectors = len(texts.offsets) - 1, array("vectors", np.float32, len(vector_rows), dimensions=2)
    _expect(vectors.size and vector_rows[0] >= 0 and vector_rows[-1] < size, "vector_rows")
    _expect((vector_rows[1:] > vector_rows[:-1]).all(), "vector_rows")
    files = [name.decode("utf-8", "surrogatepass") for name in packed("files").items()]
    places = Places(files, array("file_numbers", np.int32, size), array("lines", np.int64, size))
    _expect(places.file_numbers.min() >= 0 and places.file_numbers.max() < len(files), "file_numbers")
    _expect(not about.options.keys() & {"self", "texts", "on_empty", "report", "progress", "cancel"}, "options")
    _expect(all(len(vector) == vectors.shape[1] for vector in about.embedder.probe), "probe")
    columns = {name: packed(f"column.{number}", size) for number, name in enumerate(about.columns)}
    return Contents(Rows(texts, columns, places), vectors, vector_rows, about.options)


def _expect(holds: object, name: str) -> None:
    if not holds:
        raise ValueError(f"its {name!r} does not fit the rest.")
