"""Writing a file so that it is either whole or not there at all."""

import io
import os
import shutil
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

from lexiloom.base.arguments import checks_keywords
from lexiloom.base.errors import OutputError
from lexiloom.io.paths import StrPath, is_compressed_name, split_archive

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
        _replace(scratch, target)


@contextmanager
def open_output(path: StrPath) -> Iterator[BinaryIO]:
    """`replacing`, as an open file. A name that ends in .gz, .bz2, .xz or .zst is compressed."""
    with replacing(path) as scratch, _open_for(path, scratch) as file:
        yield file


def _open_for(name: StrPath, scratch: Path) -> Any:
    if not is_compressed_name(name):
        return scratch.open("wb")
    method = Path(name).suffix[1:].lower()
    if method != "zst":
        from xopen import xopen

        return xopen(scratch, "wb", threads=0, format=method)
    from compression import zstd

    # The other methods always carry a checksum. In zstd it is optional, and xopen leaves it out.
    options: dict[int, int] = {zstd.CompressionParameter.checksum_flag: 1}
    return io.BufferedWriter(zstd.ZstdFile(scratch, "wb", options=options))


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
                _replace(file, target / file.name)


def _replace(new: Path, target: Path) -> None:
    try:
        new.replace(target)
    except PermissionError:
        if sys.platform != "win32" or not target.is_file():
            raise
        # Windows lets a mapped file be renamed, but not replaced. It goes with the scratch folder, or a later sweep.
        old = target.replace(new.with_name(f".{new.name}.old"))
        try:
            new.replace(target)
        except BaseException:
            old.replace(target)
            raise


def _sweep(parent: Path) -> None:
    """Delete what killed processes left behind. Nothing that is being written stays untouched for a day."""
    with suppress(OSError):
        for old in parent.glob(f".*{_SCRATCH_SUFFIX}"):
            if time.time() - max(path.stat().st_mtime for path in [old, *old.iterdir()]) > 24 * 3600:
                shutil.rmtree(old, ignore_errors=True)


def _flush(path: Path) -> None:
    with path.open("r+b") as file:
        os.fsync(file.fileno())


@checks_keywords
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
    folder = parent / f".{os.urandom(6).hex()}{_SCRATCH_SUFFIX}"
    # On Windows, a file keeps the permissions of the folder that it was made in, so there the folder is not private.
    folder.mkdir(0o777 if sys.platform == "win32" else 0o700)
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def writing(path: StrPath) -> Iterator[None]:
    """Report a failure to write as an `OutputError` that names the file."""
    try:
        yield
    except OSError as error:
        raise OutputError(f"Cannot write {path}: {error.strerror or error}.") from error
