"""Writing a file so that it is either whole or not there at all."""

import os
import shutil
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

from lexiloom.errors import OutputError
from lexiloom.files.paths import StrPath, is_compressed_name, split_archive

FOLDER_MARK = "lexiloom.json"
_SCRATCH_SUFFIX = ".lexiloom.tmp"


@contextmanager
def replacing(path: StrPath) -> Iterator[Path]:
    """A temporary path to write to. It takes the place of `path` if the block ends without an error."""
    with _scratch(path) as (target, scratch):
        mode = (target if target.exists() else scratch).stat().st_mode
        _sweep(target.parent)
        yield scratch
        _flush(scratch)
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


@contextmanager
def replacing_folder(path: StrPath) -> Iterator[Path]:
    """A temporary folder, whose files move into `path` once all are whole.

    Only a new folder, an empty one or one that has a file named `FOLDER_MARK` is written to. Its other files stay.
    """
    target = Path(os.path.realpath(os.path.expanduser(path)))
    with writing(path):
        if target.exists() and not (
            target.is_dir() and ((target / FOLDER_MARK).exists() or not any(target.glob("[!.]*")))
        ):
            raise OutputError(f"Cannot write the folder {path}: something else is there. Give a new name.")
        beside = target if target.exists() else target.parent
        with _scratch_folder(beside) as scratch:
            yield scratch
            files = sorted(scratch.glob("[!.]*"), key=lambda file: file.name != FOLDER_MARK)
            for file in files:
                _flush(file)
            for file in files:
                target.mkdir(exist_ok=True)
                file.replace(target / file.name)


def _sweep(parent: Path) -> None:
    """Delete what killed processes left behind. Nothing that is being written stays untouched for a day."""
    with suppress(OSError):
        for old in parent.glob(f".*{_SCRATCH_SUFFIX}"):
            if time.time() - max(path.stat().st_mtime for path in [old, *old.iterdir()]) > 24 * 3600:
                shutil.rmtree(old)


def _flush(path: Path) -> None:
    with path.open("r+b") as file:
        os.fsync(file.fileno())


def check_writable(path: StrPath, inputs: Iterable[StrPath] = ()) -> None:
    """Raise `OutputError` now, before any work, if `path` cannot be written or is one of the `inputs`."""
    with _scratch(path) as (target, _):
        sources = (split_archive(source)[0] for source in inputs if target.exists())
        if any(os.path.exists(source) and target.samefile(source) for source in sources):
            raise OutputError(f"The output {path} is also an input. Choose another name.")


@contextmanager
def _scratch(path: StrPath) -> Iterator[tuple[Path, Path]]:
    target = Path(os.path.realpath(os.path.expanduser(path)))
    with writing(path):
        if os.fspath(path).endswith(("/", os.sep)) or (target.exists() and not target.is_file()):
            raise OutputError(f"Cannot write {path}: it is a folder or a device. Give a file name.")
        if not target.parent.is_dir():
            raise OutputError(f"Cannot write {path}: there is no folder {target.parent}.")
        if target.exists() and not os.access(target, os.W_OK):
            raise OutputError(f"Cannot write {path}: the file is read-only.")
        # A folder of our own also catches the temporary files that libraries make beside their output.
        with _scratch_folder(target.parent) as folder:
            (folder / "new").touch()
            yield target, folder / "new"


@contextmanager
def _scratch_folder(parent: Path) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(_SCRATCH_SUFFIX, ".", parent, ignore_cleanup_errors=True) as folder:
        yield Path(folder)


@contextmanager
def writing(path: StrPath) -> Iterator[None]:
    """Report a failure to write as an `OutputError` that names the file."""
    try:
        yield
    except OSError as error:
        raise OutputError(f"Cannot write {path}: {error.strerror or error}.") from error
