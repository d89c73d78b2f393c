"""What a name stands for, and what its suffix says.

A name is the first of these that fits: `-` for standard input, a file or folder, a member of an archive
(`glove.6B.zip/glove.6B.50d.txt`), a download's name, or a model's id on the Hugging Face hub. So whatever is on the
disk always wins. Only calls that can use a download or a checkpoint go on to those.
"""

import os
import re
from pathlib import Path

StrPath = str | os.PathLike[str]
STDIN = "-"

COMPRESSED_SUFFIXES = frozenset({".gz", ".bz2", ".xz", ".zst"})
ARCHIVE_SUFFIXES = frozenset({".zip", ".tar", ".tgz"})
WORKBOOK_SUFFIXES = frozenset({".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"})
JSON_SUFFIXES = frozenset({".json", ".jsonl", ".ndjson"})
TABLE_SUFFIXES = WORKBOOK_SUFFIXES | JSON_SUFFIXES | {".csv", ".tsv", ".parquet"}
MODEL_SUFFIXES = frozenset({".loom", ".vec", ".bin", ".ftz", ".model", ".kv", ".npy", ".safetensors"})
KNOWN_SUFFIXES = COMPRESSED_SUFFIXES | ARCHIVE_SUFFIXES | TABLE_SUFFIXES | MODEL_SUFFIXES | {".txt"}

_HUB_ID = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*", re.ASCII)


def display_name(path: StrPath) -> str:
    return "standard input" if os.fspath(path) == STDIN else os.fspath(path)


def content_suffix(path: StrPath) -> str:
    """The suffix that tells what a file holds: `.csv` for `data.CSV.gz`."""
    name = Path(os.fspath(path).lower())
    return (name.with_suffix("") if name.suffix in COMPRESSED_SUFFIXES else name).suffix


def is_compressed_name(path: StrPath) -> bool:
    return Path(path).suffix.lower() in COMPRESSED_SUFFIXES


def split_archive(path: StrPath) -> tuple[Path, str | None]:
    """A path that runs through a file, as that file and the member's name in it. Other paths have no member."""
    whole = Path(os.path.expanduser(path))
    archive = None if os.path.exists(whole) else next((up for up in whole.parents if os.path.isfile(up)), None)
    return (archive, whole.relative_to(archive).as_posix()) if archive else (whole, None)


def is_local(name: StrPath) -> bool:
    """Whether the name is a file, a folder or a path into an archive."""
    return os.path.exists(split_archive(name)[0])


def is_hub_id(name: StrPath) -> bool:
    """Whether to ask the hub. A mistyped path is not sent there: it may be private, and a stranger may own the name."""
    if not isinstance(name, str) or not _HUB_ID.fullmatch(name):
        return False
    path = Path(name)
    return not os.path.lexists(path.parts[0]) and path.suffix.lower() not in KNOWN_SUFFIXES
