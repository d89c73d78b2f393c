"""safetensors files: written atomically with checksums, and mapped rather than copied if they are large."""

import json
import zlib
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy
from numpy.typing import NDArray

from lexiloom.base.errors import InputError
from lexiloom.io.atomic import replacing
from lexiloom.io.mapping import read_or_map
from lexiloom.io.paths import StrPath
from lexiloom.io.streams import reading

Arrays = dict[str, NDArray[Any]]

_DTYPES = {
    "BOOL": "?",
    **{f"{kind}{bits}": f"<{kind.lower()}{bits // 8}" for kind in "IU" for bits in (8, 16, 32, 64)},
    **{f"F{bits}": f"<f{bits // 8}" for bits in (16, 32, 64)},
}


_CHECKSUMS = "checksums"
_BLOCK_WORDS = 512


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

    def __getitem__(self, name: str) -> NDArray[Any]:
        array = self.unchecked[name]
        if (expected := self._waiting.get(name)) is not None and expected != _checksum(array):
            raise InputError(f"{self._path} is damaged: its array {name!r} does not match its checksum.")
        self._waiting.pop(name, None)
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
    # The library writes an array's buffer as it lies, so a strided view would be saved scrambled.
    dense = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    checksums = [_header_checksum(dense, metadata), *(_checksum(dense[name]) for name in sorted(dense))]
    with replacing(path) as scratch:
        try:
            safetensors.numpy.save_file(
                {**dense, _CHECKSUMS: np.array(checksums, np.uint32)}, scratch, metadata or None
            )
        except safetensors.SafetensorError as error:
            raise OSError(str(error)) from error


def _header_checksum(arrays: Arrays, metadata: dict[str, str]) -> int:
    layout = {name: [array.dtype.str, array.shape] for name, array in arrays.items()}
    return zlib.crc32(json.dumps([layout, metadata], sort_keys=True).encode())


def _checksum(array: NDArray[Any]) -> int:
    """The CRC of each 4 KB block's sum, and of the bytes left over. Sums run at the speed of memory."""
    data = array.reshape(-1).view(np.uint8)
    whole = len(data) - len(data) % (8 * _BLOCK_WORDS)
    sums = data[:whole].view("<u8").reshape(-1, _BLOCK_WORDS).sum(axis=1, dtype=np.uint64)
    return zlib.crc32(data[whole:].data, zlib.crc32(sums.astype("<u8").data))
