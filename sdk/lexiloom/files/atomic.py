"""Writing a file so that it is either whole or not there at all."""

import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from lexiloom.errors import OutputError
from lexiloom.files.streams import StrPath, is_compressed_name, split_archive


@contextmanager
def replacing(path: StrPath) -> Iterator[Path]:
    """A temporary path to write to. It takes the place of `path` if the block ends without an error."""
    with _scratch(path) as (target, scratch):
        mode = (target if target.exists() else scratch).stat().st_mode
        yield scratch
        with scratch.open("r+b") as file:
            os.fsync(file.fileno())
        scratch.chmod(mode)
        scratch.replace(target)


@contextmanager
def open_output(path: StrPath) -> Iterator[BinaryIO]:
    """`replacing`, as an open file. A name that ends in .gz, .bz2, .xz or .zst is compressed."""
    with replacing(path) as scratch:
        if is_compressed_name(path):
            from xopen import xopen

            opened: Any = xopen(scratch, "wb", threads=0, format=Path(path).suffix[1:].lower())
        else:
            opened = scratch.open("wb")
        with opened as file:
            yield file


def check_writable(path: StrPath, inputs: Iterable[StrPath] = ()) -> None:
    """Raise `OutputError` now, before any work, if `path` cannot be written or is one of the `inputs`."""
    with _scratch(path) as (target, _):
        sources = (split_archive(source)[0] for source in inputs if target.exists())
        if any(os.path.exists(source) and target.samefile(source) for source in sources):
            raise OutputError(f"The output {path} is also an input. Choose another name.")


@contextmanager
def _scratch(path: StrPath) -> Iterator[tuple[Path, Path]]:
    target = Path(os.path.realpath(os.path.expanduser(path)))
    try:
        if os.fspath(path).endswith(("/", os.sep)) or (target.exists() and not target.is_file()):
            raise OutputError(f"Cannot write {path}: it is a folder or a device. Give a file name.")
        if not target.parent.is_dir():
            raise OutputError(f"Cannot write {path}: there is no folder {target.parent}.")
        if target.exists() and not os.access(target, os.W_OK):
            raise OutputError(f"Cannot write {path}: the file is read-only.")
        scratch = target.with_name(f".{secrets.token_hex(6)}.lexiloom.tmp")
        scratch.touch(exist_ok=False)
        try:
            yield target, scratch
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        raise OutputError(f"Cannot write {path}: {error.strerror or error}.") from error
