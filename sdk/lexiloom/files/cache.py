"""The user's cache folder, for downloads and for tables that are slow to derive."""

import os
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import platformdirs

from lexiloom.errors import LexiloomError
from lexiloom.files.tensors import Arrays, map_tensors, write_tensors
from lexiloom.progress import Progress, advance


def cache_folder() -> Path:
    """`LEXILOOM_CACHE` if it is set, or else the platform's cache folder."""
    return Path(os.environ.get("LEXILOOM_CACHE") or platformdirs.user_cache_dir("lexiloom")).expanduser()


def cached_arrays(name: str, version: str, build: Callable[[], Arrays]) -> Arrays:
    """The arrays that `build` makes, kept between runs. Change `version` whenever their source or layout changes."""
    path = cache_folder() / "tables" / f"{name.replace(' ', '-')}-{zlib.crc32(version.encode()):08x}.safetensors"
    with suppress(LexiloomError):
        arrays, metadata = map_tensors(path)
        # Kernels follow these tables without bounds checks, so a damaged file must not reach them.
        if metadata.get("checksum") == _checksum(arrays):
            return {key: array.copy() for key, array in arrays.items()}
    stage = f"Preparing {name} (first run only)"
    advance(Progress(stage, first_run=True))
    arrays = build()
    with suppress(LexiloomError, OSError):  # Without a cache we are slower, and still right.
        path.parent.mkdir(parents=True, exist_ok=True)
        write_tensors(path, arrays, {"checksum": _checksum(arrays)})
    advance(Progress(stage, 1, 1, first_run=True))
    return arrays


def _checksum(arrays: Arrays) -> str:
    return repr([(key, array.dtype.str, array.shape, zlib.crc32(array.data)) for key, array in sorted(arrays.items())])
