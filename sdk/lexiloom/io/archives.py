"""The files in a zip or a tar archive."""

import re
import tarfile
import zipfile
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from pathlib import PurePosixPath
from typing import IO, Any

from lexiloom.base.errors import InputError
from lexiloom.io.encodings import detect_encoding

Members = dict[str, Callable[[], Any]]
"""Each file's name, and a function that opens it."""

_HIDDEN = re.compile(r"(^|/)(\.|__MACOSX(/|$)|(Thumbs\.db|desktop\.ini)$|~\$)")  # Excel's lock files start with ~$.
_ABOUT = re.compile(r"(^|/)(readme|licen[cs]e)", re.IGNORECASE)
_UTF8_FLAG = 0x800


def is_hidden(name: str) -> bool:
    """Whether a file manager would hide this file, or a folder above it."""
    return bool(_HIDDEN.search(name))


def zip_members(stored: IO[bytes]) -> tuple[Members, int]:
    """The members, and their total size."""
    archive = zipfile.ZipFile(stored)
    # Windows and macOS write names in their own encoding without saying which, and zipfile then assumes cp437.
    unmarked = [info.filename.encode("cp437") for info in archive.infolist() if not info.flag_bits & _UTF8_FLAG]
    if not (names := b"\n".join(unmarked)).isascii():
        with suppress(InputError, UnicodeError):
            archive = zipfile.ZipFile(stored, metadata_encoding=detect_encoding(names, ""))
    files = [info for info in archive.infolist() if not info.is_dir()]
    members: Members = {_tidy(info.filename): partial(_open_zipped, archive, info) for info in files}
    return members, sum(info.file_size for info in files)


def tar_members(archive: tarfile.TarFile) -> Members:
    return {_tidy(info.name): partial(archive.extractfile, info) for info in archive if info.isfile() or info.islnk()}


def choose_members(names: Iterable[str], member: str | None, archive: str) -> list[str]:
    """The named file, or those of the named folder or of the whole archive, in the order of a folder on disk.

    A single file with a README or a licence beside it is taken alone, as that is how vectors are published.
    """
    everything = sorted(names, key=lambda name: name.split("/"))
    if member in everything:
        return [member]
    folder = f"{member}/" if member else ""
    chosen = [name for name in everything if name.startswith(folder) and not is_hidden(name.removeprefix(folder))]
    if not chosen:
        listed = ", ".join([name for name in everything if not is_hidden(name)][:20]) or "no files"
        raise InputError(f"{archive} has no {member!r}. It holds {listed}." if member else f"{archive} holds no files.")
    content = [name for name in chosen if not _ABOUT.search(name)]
    return content if len(content) == 1 else chosen


def _open_zipped(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> IO[bytes]:
    try:
        return archive.open(info)
    except RuntimeError as error:  # It has a password, or a method of compression that Python lacks.
        raise InputError(f"Cannot unpack {info.filename} from {archive.filename}: {error}") from None


def _tidy(name: str) -> str:
    return PurePosixPath(name.replace("\\", "/")).as_posix().lstrip("/")
