"""The files of a corpus, and the rows in each."""

import os
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from lexiloom.errors import InputError
from lexiloom.files.paths import STDIN, StrPath, content_suffix, split_archive
from lexiloom.files.streams import InputFile, open_input, reading
from lexiloom.files.tables import TABLE_SUFFIXES, parquet_column, text_column
from lexiloom.files.text import TextReader, check_encoding


def list_files(path: StrPath) -> list[StrPath]:
    """A file as it is, or a folder's files at any depth, in sorted order and without hidden ones."""
    if os.fspath(path) == STDIN:
        return [path]
    place = os.path.expanduser(path)
    if not os.path.exists(place) and split_archive(place)[1] is None:
        hint = " A str is taken as a path; to train on text itself, pass [text]." * (" " in place or len(place) > 100)
        raise InputError(f"There is no file or folder {os.fspath(path)[:200]!r}.{hint}")
    if not os.path.isdir(place):
        return [place]
    with reading(place):
        if files := list(_walk(Path(place), set())):
            return files
    raise InputError(f"The folder {path} has no files.")


def _walk(folder: Path, visited: set[Path]) -> Iterator[StrPath]:
    if folder.resolve() not in visited:  # A link may lead back up.
        visited.add(folder.resolve())
        for entry in sorted(folder.iterdir()):
            if not entry.name.startswith("."):
                yield from _walk(entry, visited) if entry.is_dir() else [entry]


class RowReader:
    """Reads files as rows of text: their lines, or the cells of one column. It counts the encodings that it met."""

    def __init__(self, column: str | int | None = None, encoding: str | None = None) -> None:
        self.column = column
        self.encodings: Counter[str] = Counter()
        self.empty_cells = 0
        self._encoding = encoding and check_encoding(encoding)
        self._file: InputFile | None = None
        self._finished_bytes = 0

    @property
    def bytes_read(self) -> int:
        return self._finished_bytes + (self._file.position() if self._file else 0)

    def rows(self, path: StrPath) -> Iterator[str]:
        """One string for each line or table row, empty ones included."""
        return self._read(path, by_line=True)

    def blocks(self, path: StrPath) -> Iterator[str]:
        """The same text in pieces of bounded size, with a newline after each row."""
        if self.column is not None:
            yield from (cell + "\n" for cell in self.rows(path))
        else:
            yield from self._read(path, by_line=False)
            yield "\n"

    def _read(self, path: StrPath, by_line: bool) -> Iterator[str]:
        suffix = content_suffix(path)
        if self.column is None and suffix in TABLE_SUFFIXES:
            raise InputError(f"{path} is a table. Say which column holds the text, with `column`.")
        with open_input(path) as file:
            self._file = file
            try:
                text = TextReader(file.stream, file.name, self._encoding, file.check_growth)
                if self.column is None:
                    yield from text.lines() if by_line else text.blocks()
                else:
                    for cell in (
                        parquet_column(file, self.column)
                        if suffix == ".parquet"
                        else text_column(file.name, text.lines(), self.column, suffix)
                    ):
                        self.empty_cells += not cell.strip()
                        yield cell
                self.encodings[text.encoding or "utf-8"] += 1
            finally:
                self._finished_bytes, self._file = self.bytes_read, None


def read_rows(path: StrPath, *, column: str | int | None = None, encoding: str | None = None) -> Iterator[str]:
    """Stream the lines of a file, a folder or standard input (`-`), or one column of a table. Empty rows stay."""
    reader = RowReader(column, encoding)
    files = list_files(path)
    return (row for file in files for row in reader.rows(file))
