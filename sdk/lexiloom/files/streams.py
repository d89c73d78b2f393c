"""Opening a file, a compressed file or standard input as bytes."""

import lzma
import os
import re
import sys
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any, BinaryIO

from lexiloom.errors import InputError
from lexiloom.files.paths import STDIN, StrPath, display_name, split_archive


_MOST_GROWTH, _ANY_GROWTH_BYTES = 200, 1 << 26
_ZIP_START = b"PK\3\4"
_CLUTTER = re.compile(r"(^|/)(\.|__MACOSX/|readme|licen[cs]e)", re.IGNORECASE)


class InputFile:
    """An open file. `stream` gives its bytes, unpacked. `plain_path` is set if that is how they lie on disk."""

    def __init__(self, name: str, stream: BinaryIO, stored: BinaryIO) -> None:
        self.name = name
        self.stream = stream
        self.size = os.fstat(stored.fileno()).st_size if stored.seekable() else None
        self.plain_path = Path(stored.name) if stream is stored and self.size and isinstance(stored.name, str) else None
        self._stored = stored

    def position(self) -> int:
        """How many of the file's bytes, as stored, have been read. A pipe cannot tell, and gives 0."""
        return self._stored.tell() if self._stored.seekable() else 0

    def check_growth(self, unpacked: int) -> None:
        """Refuse text that unpacks as no real text does, and would take hours or fill the disk."""
        if self.size and unpacked > max(_ANY_GROWTH_BYTES, _MOST_GROWTH * self.position()):
            raise InputError(
                f"{self.name} unpacks to more than {_MOST_GROWTH} times its size, past {_ANY_GROWTH_BYTES >> 20} MB."
                " If it really is your text, unpack it first."
            )


@contextmanager
def open_input(path: StrPath) -> Iterator[InputFile]:
    """Open a path, or `-` for standard input. A failure to read within the block becomes an `InputError`."""
    from xopen import xopen

    if not isinstance(path, str | os.PathLike):
        raise InputError(f"Expected the path of a file, not {path!r:.60}.")
    name = display_name(path)
    with reading(name), ExitStack() as stack:
        file, member = split_archive(path)
        is_stdin = os.fspath(path) == STDIN
        stored = stack.enter_context(
            open(sys.stdin.fileno() if is_stdin else os.fspath(file), "rb", closefd=not is_stdin)
        )
        packed: Any = stored
        if stored.seekable() and stored.peek(4).startswith(_ZIP_START):
            packed = stack.enter_context(_open_member(zipfile.ZipFile(stored), member, file))
        yield InputFile(name, stack.enter_context(xopen(packed, "rb", threads=0)), stored)


def _open_member(archive: zipfile.ZipFile, member: str | None, path: Path) -> IO[bytes]:
    names = [name for name in archive.namelist() if not name.endswith("/") and not _CLUTTER.search(name)]
    if member is None and len(names) == 1:
        member = names[0]
    if member is None or member not in archive.namelist():
        example = f" Name one, as in {path / names[0]}." if names else ""
        raise InputError(f"{path} holds {len(names)} files: {', '.join(names[:20])}.{example}")
    try:
        return archive.open(member)
    except RuntimeError as error:  # It has a password, or a method of compression that Python lacks.
        raise InputError(f"Cannot unpack {path}: {error}") from None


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
        if isinstance(error, EOFError | lzma.LZMAError | zlib.error | zipfile.BadZipFile) or _is_from_decompressor(
            error
        ):
            raise InputError(f"Cannot unpack {name}; it is damaged or cut short: {error}") from error
        raise


def _is_from_decompressor(error: Exception) -> bool:
    return any(library in type(error).__module__ for library in ("isal", "igzip", "zlib_ng", "zstd"))
