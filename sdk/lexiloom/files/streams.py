"""Opening a file, a compressed file or standard input as bytes."""

import lzma
import os
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO

from lexiloom.errors import InputError

StrPath = str | os.PathLike[str]

STDIN = "-"
_COMPRESSED = {".gz", ".bz2", ".xz", ".zst"}


def display_name(path: StrPath) -> str:
    return "standard input" if os.fspath(path) == STDIN else os.fspath(path)


def content_suffix(path: StrPath) -> str:
    """The suffix that tells what a file holds: `.csv` for `data.CSV.gz`."""
    name = Path(os.fspath(path).lower())
    return (name.with_suffix("") if name.suffix in _COMPRESSED else name).suffix


class InputFile:
    """An open file. `stream` gives its bytes, unpacked."""

    def __init__(self, name: str, stream: BinaryIO, stored: BinaryIO) -> None:
        self.name = name
        self.stream = stream
        self._stored = stored

    def position(self) -> int:
        """How many of the file's bytes, as stored, have been read. A pipe cannot tell, and gives 0."""
        return self._stored.tell() if self._stored.seekable() else 0


@contextmanager
def open_input(path: StrPath) -> Iterator[InputFile]:
    """Open a path, or `-` for standard input. A failure to read within the block becomes an `InputError`."""
    from xopen import xopen

    name = display_name(path)
    with reading(name), ExitStack() as stack:
        if os.fspath(path) == STDIN:
            stored = stack.enter_context(open(sys.stdin.fileno(), "rb", closefd=False))
        else:
            stored = stack.enter_context(open(os.path.expanduser(path), "rb"))
        yield InputFile(name, stack.enter_context(xopen(stored, "rb", threads=0)), stored)


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Report a failure to read as an `InputError` that names the file."""
    try:
        yield
    except FileNotFoundError:
        raise InputError(f"There is no file {name!r}.") from None
    except OSError as error:
        raise InputError(f"Cannot read {name}: {error.strerror or error}.") from error
    except Exception as error:
        # Each decompressor has an error class of its own, and xopen picks among them at run time.
        if isinstance(error, EOFError | lzma.LZMAError | zlib.error) or _is_from_decompressor(error):
            raise InputError(f"Cannot unpack {name}; it is damaged or cut short: {error}") from error
        raise


def _is_from_decompressor(error: Exception) -> bool:
    return any(library in type(error).__module__ for library in ("isal", "igzip", "zlib_ng", "zstd"))
