"""Opening a file, a compressed file, an archive or standard input as bytes."""

import lzma
import os
import sys
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Generator, Iterator
from contextlib import ExitStack, contextmanager
from io import BufferedReader
from pathlib import Path
from typing import Any, BinaryIO

from lexiloom.base.capacity import check_disk
from lexiloom.base.errors import InputError
from lexiloom.base.progress import Progress, advance
from lexiloom.io.archives import Members, choose_members, tar_members, zip_members
from lexiloom.io.paths import STDIN, StrPath, content_suffix, display_name, split_archive

ZIP_START = b"PK\3\4"
_MAX_GROWTH, _ANY_GROWTH_BYTES = 200, 1 << 26
_TAR_MARK_AT, _TAR_MARK = 257, b"ustar"
_DOCUMENT_PARTS = {"[Content_Types].xml", "mimetype"}  # Workbooks, Word files and e-books are zips too.
_UNPACKED_AT_ONCE = 1 << 22


class InputFile:
    """An open file. `stream` gives its bytes, unpacked. `plain_path` is set if that is how they lie on disk."""

    def __init__(self, name: str, stream: BinaryIO, stored: BinaryIO) -> None:
        self.name = name
        self.stream = stream
        self.size = os.fstat(stored.fileno()).st_size if stored.seekable() else None
        self.plain_path = Path(stored.name) if stream is stored and self.size and isinstance(stored.name, str) else None
        self._stored = stored

    def peek(self, size: int) -> bytes:
        """The next few bytes, which stay to be read."""
        stream: Any = self.stream
        return bytes(stream.peek(size)[:size])

    def position(self) -> int:
        """How many of the file's bytes, as stored, have been read. A pipe cannot tell, and gives 0."""
        return self._stored.tell() if self._stored.seekable() else 0

    def check_growth(self, unpacked: int, packed: int | None = None) -> None:
        """Refuse a decompression bomb, which would take hours or fill the disk."""
        if self.size and unpacked > max(_ANY_GROWTH_BYTES, _MAX_GROWTH * (packed or self.position())):
            raise InputError(
                f"{self.name} unpacks to more than {_MAX_GROWTH} times its size, past {_ANY_GROWTH_BYTES >> 20} MB."
                " If it really is your text, unpack it first."
            )


@contextmanager
def open_input(path: StrPath) -> Iterator[InputFile]:
    """Open a path, or `-` for standard input. A failure to read within the block becomes an `InputError`."""
    with open_inputs(path, just_one=True) as files:
        yield next(files)


@contextmanager
def open_inputs(path: StrPath, *, just_one: bool = False) -> Iterator[Iterator[InputFile]]:
    """As `open_input`, for each file of an archive in turn. Anything else is one file."""
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"Expected the path of a file, not {path!r:.60}.")
    name, is_stdin = display_name(path), os.fspath(path) == STDIN
    with reading(name), ExitStack() as stack:
        place, member = split_archive(path)
        stored = stack.enter_context(open(sys.stdin.fileno() if is_stdin else str(place), "rb", closefd=not is_stdin))
        whole = InputFile(str(place) if member else name, stack.enter_context(_unpacked(stored)), stored)
        members, stored = _members(whole, stored, stack)
        if members is None:
            if member:
                raise InputError(f"There is no file {name!r}: {place} is not a folder or an archive.")
            yield iter([whole])
            return
        chosen = choose_members(members, member, whole.name)
        if just_one and len(chosen) > 1:
            raise InputError(
                f"{name} holds {len(chosen)} files: {', '.join(chosen[:20])}. Name one, as in {whole.name}/{chosen[0]}."
            )
        files = _open_each({f"{whole.name}/{each}": members[each] for each in chosen}, stored)
        stack.callback(files.close)
        yield files


def _open_each(members: Members, stored: BinaryIO) -> Generator[InputFile]:
    for name, open_member in members.items():
        with open_member() as packed, _unpacked(packed) as stream:
            yield InputFile(name, stream, stored)


def _unpacked(packed: BinaryIO) -> Any:
    from xopen import xopen

    return xopen(packed, "rb", threads=0)


def _members(file: InputFile, stored: BufferedReader, stack: ExitStack) -> tuple[Members | None, BufferedReader]:
    """An archive's members, or None for another file; and the file that they lie in."""
    head = file.peek(_TAR_MARK_AT + len(_TAR_MARK))
    if head.startswith(ZIP_START) and file.stream is stored and stored.seekable():
        members, size = zip_members(stored)
        stored.seek(0)
        is_document = bool(_DOCUMENT_PARTS & members.keys())
        if is_document or len(members) > 1:  # A lone member is checked as it is read.
            file.check_growth(size, file.size)
        return None if is_document else members, stored
    if head[_TAR_MARK_AT:] == _TAR_MARK or content_suffix(file.name) in (".tar", ".tgz"):
        if not file.plain_path:  # Members are read in sorted order, and a compressed stream cannot go back.
            stored = stack.enter_context(_scratch_file())
            _copy(file, stored)
        return tar_members(stack.enter_context(tarfile.open(fileobj=stored, mode="r:"))), stored
    return None, stored


def _scratch_file() -> Any:
    return tempfile.TemporaryFile(prefix="lexiloom-")


def _copy(file: InputFile, target: BinaryIO) -> None:
    stage = f"Unpacking {Path(file.name).name}"
    while block := file.stream.read(_UNPACKED_AT_ONCE):
        check_disk(Path(tempfile.gettempdir()), len(block), stage, "Set TMPDIR.")
        target.write(block)
        file.check_growth(target.tell())
        advance(Progress(stage, min(file.position(), (file.size or 1) - 1), file.size, "bytes"))
    advance(Progress(stage, 1, 1))
    target.seek(0)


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
        if isinstance(
            error, EOFError | lzma.LZMAError | zlib.error | zipfile.BadZipFile | tarfile.TarError
        ) or _is_from_decompressor(error):
            raise InputError(f"Cannot unpack {name}; it is damaged or cut short: {error}") from error
        raise


def _is_from_decompressor(error: Exception) -> bool:
    return any(library in type(error).__module__ for library in ("isal", "igzip", "zlib_ng", "zstd"))
