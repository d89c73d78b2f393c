"""Packed weights in the cache folder. They are mapped, so that processes share them and a checkpoint is packed once.

A file holds the float32 arrays end to end, and then a CRC of each. It appears only when it is whole, and is never
written to again, so a process that is killed, or two that pack at once, do no harm.
"""

import math
import mmap
import os
import zlib
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

import lexiloom as lx

MAX_BYTES = 2 << 30
"""Beyond this, the files that were used longest ago are deleted."""
MIN_BYTES = 1 << 23
"""Less is packed again as quickly as it is checked."""
_VERSION = 2  # Of the file's layout and of the packing.

Shapes = Sequence[tuple[int, ...]]


def cached_panels(identity: str, shapes: Shapes, pack: Callable[[], Iterable[lx.Floats]]) -> list[lx.Floats]:
    """The arrays that `pack` gives, which have these `shapes`. `identity` changes whenever their source does."""
    size = 4 * sum(map(math.prod, shapes))
    if not MIN_BYTES <= size <= MAX_BYTES:
        return list(pack())
    path = lx.cache_folder() / "weights" / f"{lx.digest(_VERSION, identity, shapes)}.panels"
    if (found := _mapped(path, shapes)) is None:
        with suppress(lx.OutputError, OSError):  # Without a cache we hold a copy of our own, and are still right.
            _write(path, pack())
        found = _mapped(path, shapes)
        _trim(path.parent)
    return found or list(pack())


def _mapped(path: Path, shapes: Shapes) -> list[lx.Floats] | None:
    """None if the file is absent or damaged."""
    ends = np.cumsum([math.prod(shape) for shape in shapes])
    try:
        with path.open("rb") as file:
            words = np.frombuffer(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY), np.float32)
    except OSError, ValueError:
        return None
    *arrays, checksums = np.split(words, ends)
    if list(lx.threaded_map(lambda array: zlib.crc32(array.data), arrays)) != checksums.view(np.uint32).tolist():
        return None
    with suppress(OSError):
        os.utime(path)
    return [array.reshape(shape) for array, shape in zip(arrays, shapes, strict=True)]


def _write(path: Path, arrays: Iterable[lx.Floats]) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with lx.open_output(path) as file:
        checksums = []
        for array in arrays:
            file.write(array.data)
            checksums.append(zlib.crc32(array.data))
        file.write(np.array(checksums, np.uint32).data)


def _trim(folder: Path) -> None:
    """A process that has mapped a deleted file keeps its contents."""
    with suppress(OSError):  # Another process may be doing the same.
        kept = 0
        for file in sorted(folder.glob("*.panels"), key=lambda file: -file.stat().st_mtime_ns):
            kept += file.stat().st_size
            if kept > MAX_BYTES:
                with suppress(OSError):
                    file.unlink()
