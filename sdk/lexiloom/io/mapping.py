"""A file's bytes as one array: a copy for a file of ordinary size, and a memory map for a large one."""

import mmap
import os
import sys

import numpy as np

from lexiloom.base.arrays import Bytes
from lexiloom.io.paths import StrPath

MAPPED_ABOVE_BYTES = 1 << 28
"""A map opens at once, but the process dies of SIGBUS if another program shortens the file, as `cp` does."""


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


def _open_renamable(path: str, flags: int) -> int:
    """On Windows, a file that Python opens cannot be renamed, and so cannot be saved over while its map lives."""
    if sys.platform == "win32":
        import _winapi
        import msvcrt

        share_read_and_delete = 0x1 | 0x4
        handle = _winapi.CreateFile(path, _winapi.GENERIC_READ, share_read_and_delete, 0, _winapi.OPEN_EXISTING, 0, 0)
        return msvcrt.open_osfhandle(handle, flags)
    return os.open(path, flags)
