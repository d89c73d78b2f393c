"""The user's cache folder, for downloads and for tables that are slow to derive."""

from __future__ import annotations

import os
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import platformdirs

from lexiloom.base.arguments import checks_keywords
from lexiloom.base.errors import LexiloomError
from lexiloom.base.progress import Progress, advance

if TYPE_CHECKING:
    from lexiloom.io.tensors import Arrays


@checks_keywords
def cache_folder() -> Path:
    """`LEXILOOM_CACHE` if it is set, or else the platform's cache folder."""
    return Path(os.environ.get("LEXILOOM_CACHE") or platformdirs.user_cache_dir("lexiloom")).expanduser()


def cached_arrays(name: str, version: str, build: Callable[[], Arrays]) -> Arrays:
    """The arrays that `build` makes, kept between runs. Change `version` whenever their source or layout changes."""
    path = cache_folder() / "tables" / f"{name.replace(' ', '-')}-{zlib.crc32(version.encode()):08x}.safetensors"
    if (stored := read_checked(path)) is not None:
        return {key: array.copy() for key, array in stored.items()}
    stage = f"Preparing {name} (first run only)"
    advance(Progress(stage, first_run=True))
    arrays = build()
    write_checked(path, arrays)
    advance(Progress(stage, 1, 1, first_run=True))
    return arrays


def read_checked(path: Path) -> Arrays | None:
    """The arrays, unless the file is absent or damaged. Kernels follow some of them without bounds checks."""
    from lexiloom.io.tensors import Tensors  # This brings numpy, which the cache's path alone does not need.

    with suppress(LexiloomError):
        tensors = Tensors(path)
        tensors.check_header()
        return dict(tensors)
    return None


def write_checked(path: Path, arrays: Arrays) -> None:
    from lexiloom.io.tensors import write_tensors

    with suppress(LexiloomError, OSError):  # Without a cache we are slower, and still right.
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)  # Some arrays derive from users' text.
        write_tensors(path, arrays, {})


def keep_newest(folder: Path, count: int) -> None:
    """Delete a cache folder's other files."""
    with suppress(OSError):  # Another process may be doing the same.
        for old in sorted(folder.glob("[!.]*"), key=lambda file: -file.stat().st_mtime)[count:]:
            old.unlink()
