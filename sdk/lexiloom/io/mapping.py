"""A file's bytes as one array: a copy for a file of ordinary size, and a memory map for a large one."""

import mmap
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lexiloom.base.arrays import Bytes
from lexiloom.io.paths import StrPath

MAPPED_ABOVE_BYTES = 1 << 28
"""A map opens at once, but the process dies of SIGBUS if another program shortens the file, as `cp` does."""

_RELEASED_EVERY_BYTES = 1 << 26


def read_or_map(path: StrPath, *, writable: bool = False) -> Bytes:
    """A change to a `writable` array never reaches the file."""
    with open(path, "rb", buffering=0, opener=_open_renamable) as file:
        size = os.fstat(file.fileno()).st_size
        if size > MAPPED_ABOVE_BYTES:
            access = mmap.ACCESS_COPY if writable else mmap.ACCESS_READ
            return np.frombuffer(mmap.mmap(file.fileno(), 0, access=access), np.uint8)
        data = np.fromfile(file, np.uint8, size)
    data.flags.writeable = writable
    return data


def row_blocks(array: NDArray[Any], numbers: int) -> Iterator[slice]:
    """The array's rows, about so many numbers at a time. If it is mapped, memory does not fill as the pass goes on."""
    step = max(1, numbers * len(array) // max(array.size, 1))
    held = 0
    for start in range(0, len(array), step):
        yield (rows := slice(start, min(start + step, len(array))))
        held += array[rows].nbytes
        if held >= _RELEASED_EVERY_BYTES:
            release(array)
            held = 0


def release(array: NDArray[Any]) -> None:
    """If the array lies in a read-only map, take that map's pages out of our memory. They come back on need."""
    base: Any = array
    while isinstance(base, np.ndarray):
        base = base.base
    is_map = isinstance(base, memoryview) and base.readonly and isinstance(base.obj, mmap.mmap)
    if is_map and sys.platform != "win32":
        with suppress(OSError):  # The process has locked its memory.
            base.obj.madvise(mmap.MADV_DONTNEED)


def _open_renamable(path: str, flags: int) -> int:
    """On Windows, a file that Python opens cannot be renamed, and so cannot be saved over while its map lives."""
    if sys.platform == "win32":
        import _winapi
        import msvcrt

        share_read_and_delete = 0x1 | 0x4
        handle = _winapi.CreateFile(path, _winapi.GENERIC_READ, share_read_and_delete, 0, _winapi.OPEN_EXISTING, 0, 0)
        return msvcrt.open_osfhandle(handle, flags)
    return os.open(path, flags)
