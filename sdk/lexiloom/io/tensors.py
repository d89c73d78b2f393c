"""safetensors files: written atomically with checksums, and mapped rather than copied if they are large."""

import json
import zlib
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, BinaryIO

import numpy as np
import safetensors
from numpy.typing import NDArray

from lexiloom.base.arrays import Bytes
from lexiloom.base.errors import InputError, OutputError
from lexiloom.io.atomic import replacing
from lexiloom.io.mapping import read_or_map, row_blocks
from lexiloom.io.paths import StrPath
from lexiloom.io.streams import reading

Arrays = dict[str, NDArray[Any]]

_DTYPES = {
    "BOOL": "?",
    **{f"{kind}{bits}": f"<{kind.lower()}{bits // 8}" for kind in "IU" for bits in (8, 16, 32, 64)},
    **{f"F{bits}": f"<f{bits // 8}" for bits in (16, 32, 64)},
}
_DTYPE_NAMES = {np.dtype(dtype): name for name, dtype in _DTYPES.items()}

_CHECKSUMS = "checksums"
_BLOCK_WORDS = 512
_BYTES_AT_ONCE = 1 << 22
_MAX_HEADER_BYTES = 100_000_000 - 8  # The library reads no longer one.


class Tensors(Mapping[str, NDArray[Any]]):
    """Read-only views of a file's arrays. Each is checked when it is first taken, unless from `unchecked`."""

    def __init__(self, path: StrPath) -> None:
        self._path = path
        with reading(str(path)):
            data = read_or_map(path)
            try:
                # The library checks the header against the file's size, but can only hand out copies.
                with safetensors.safe_open(path, "numpy"):
                    data_start = 8 + int.from_bytes(data[:8].tobytes(), "little")
                header = json.loads(data[8:data_start].tobytes())
                self.metadata: dict[str, str] = header.pop("__metadata__", None) or {}
                self.unchecked: Arrays = {
                    name: np.ndarray(info["shape"], _DTYPES[info["dtype"]], data, data_start + info["data_offsets"][0])
                    for name, info in header.items()
                }
                checksums = self.unchecked.pop(_CHECKSUMS, np.zeros(0)).ravel().tolist()
                self._waiting: dict[str, int] = dict(zip(["", *sorted(self.unchecked)], checksums, strict=False))
            except (safetensors.SafetensorError, KeyError, TypeError, ValueError) as error:
                raise InputError(f"{path} is damaged or cut short: {error}") from error

    def check_header(self) -> None:
        """Call this before reading arrays. It is separate so that callers can first refuse a later version."""
        unlisted = any(self._waiting.get(name) is None for name in self)
        if unlisted or self._waiting.get("") != _header_checksum(self.unchecked, self.metadata):
            raise InputError(f"{self._path} is damaged: its header does not match its checksum.")

    def check(self, name: str, passing: bool = False) -> None:
        """Check the named array, if there is one. If it is only `passing` through, it does not stay in memory."""
        if (expected := self._waiting.get(name)) is not None:
            data = _bytes_of(self.unchecked[name])
            if expected != _checksum(_blocks(data) if passing else [data]):
                raise InputError(f"{self._path} is damaged: its array {name!r} does not match its checksum.")
            self._waiting.pop(name, None)

    def __getitem__(self, name: str) -> NDArray[Any]:
        array = self.unchecked[name]
        self.check(name)
        return array

    def __iter__(self) -> Iterator[str]:
        return iter(self.unchecked)

    def __len__(self) -> int:
        return len(self.unchecked)


def read_metadata(path: StrPath) -> dict[str, str]:
    """A file's metadata, unchecked, without reading its arrays."""
    with reading(str(path)):
        try:
            with safetensors.safe_open(path, "numpy") as file:
                return dict(file.metadata() or {})
        except safetensors.SafetensorError as error:
            raise InputError(f"{path} is damaged or cut short: {error}") from error


def write_tensors(path: StrPath, arrays: Mapping[str, Any], metadata: dict[str, str]) -> None:
    """The library's own writer would bring all of a mapped array into memory, so this one goes by blocks."""
    dense = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    dense = {name: dense[name].astype(dense[name].dtype.newbyteorder("<"), copy=False) for name in sorted(dense)}
    checksums = np.zeros(1 + len(dense), "<u4")
    header, starts = _header({**dense, _CHECKSUMS: checksums}, metadata)
    checksums[0] = _header_checksum(dense, metadata)
    with replacing(path) as scratch, scratch.open("wb") as file:
        file.write(header)
        for place, (name, array) in enumerate(dense.items(), 1):
            file.seek(len(header) + starts[name])
            checksums[place] = _checksum(_written(file, _blocks(_bytes_of(array))))
        file.seek(len(header) + starts[_CHECKSUMS])
        file.write(checksums.data)


def _header(arrays: Arrays, metadata: dict[str, str]) -> tuple[bytes, dict[str, int]]:
    """The file's start, and where each array starts after it. The widest types come first, so that all are aligned."""
    entries: dict[str, object] = {"__metadata__": metadata} if metadata else {}
    starts, end = {}, 0
    for name, array in sorted(arrays.items(), key=lambda item: -item[1].itemsize):
        if array.dtype not in _DTYPE_NAMES:
            raise OutputError(f"The array {name!r} cannot be saved, since it holds {array.dtype} and not numbers.")
        starts[name], end = end, end + array.nbytes
        entries[name] = {"dtype": _DTYPE_NAMES[array.dtype], "shape": array.shape, "data_offsets": [starts[name], end]}
    text = json.dumps(entries, ensure_ascii=False, separators=(",", ":")).encode()
    if len(text) > _MAX_HEADER_BYTES:
        raise OutputError(f"A file's description of itself may take {_MAX_HEADER_BYTES:,} bytes, not {len(text):,}.")
    text += b" " * (-len(text) % 8)
    return len(text).to_bytes(8, "little") + text, starts


def _written(file: BinaryIO, blocks: Iterable[Bytes]) -> Iterator[Bytes]:
    for block in blocks:
        file.write(block.data)
        yield block


def _header_checksum(arrays: Arrays, metadata: dict[str, str]) -> int:
    layout = {name: [array.dtype.str, array.shape] for name, array in arrays.items()}
    return zlib.crc32(json.dumps([layout, metadata], sort_keys=True).encode())


def _checksum(parts: Iterable[Bytes]) -> int:
    """The CRC of each 4 KB block's sum, and of the bytes left over. Sums run at the speed of memory."""
    checksum = 0
    for data in parts:
        whole = len(data) - len(data) % (8 * _BLOCK_WORDS)
        sums = data[:whole].view("<u8").reshape(-1, _BLOCK_WORDS).sum(axis=1, dtype=np.uint64)
        checksum = zlib.crc32(data[whole:].data, zlib.crc32(sums.astype("<u8").data, checksum))
    return checksum


def _bytes_of(array: NDArray[Any]) -> Bytes:
    return array.reshape(-1).view(np.uint8)


def _blocks(data: Bytes) -> Iterator[Bytes]:
    return (data[part] for part in row_blocks(data, _BYTES_AT_ONCE))
