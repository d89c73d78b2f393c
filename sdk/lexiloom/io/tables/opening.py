"""Telling a table from plain text, by its content and its suffix."""

from collections.abc import Iterator
from itertools import chain
from typing import Literal

from lexiloom.base.errors import OptionError
from lexiloom.io.paths import JSON_SUFFIXES, TABLE_SUFFIXES, content_suffix
from lexiloom.io.streams import ZIP_START, InputFile
from lexiloom.io.tables.binary import parquet_table, workbook_table
from lexiloom.io.tables.delimited import delimited_table
from lexiloom.io.tables.json_records import json_table, starts_as_json
from lexiloom.io.tables.table import Column, Table
from lexiloom.io.text import Errors, TextReader, split_lines

Format = Literal["parquet", "workbook", "json", "delimited", "text"]

_PARQUET_START = b"PAR1\x15"
_OLD_OFFICE_START = b"\xd0\xcf\x11\xe0"


class TextOrTable:
    """An open file, to be read once: as `blocks` or `lines` of text, or as a `table`.

    A file whose `format` is "text" may still be a delimited table, if the user names a column.
    """

    def __init__(self, file: InputFile, encoding: str | None = None, errors: Errors | None = None) -> None:
        self.name = file.name
        self.text = TextReader(file, encoding, errors)
        self.blocks = self.text.blocks()
        self._file = file
        self._suffix = content_suffix(file.name)
        self.start = ""
        """The first block, if the file is text."""
        self.format = self._detect()

    def lines(self) -> Iterator[str]:
        return split_lines(self.blocks, self.name)

    def table(
        self,
        column: Column | None = None,
        *,
        sheet: str | int | None = None,
        separator: str | None = None,
        rest_of_line: bool = False,
        all_columns: bool = True,
    ) -> Table:
        if self.format == "workbook":
            return workbook_table(self._file, column, sheet)
        if sheet is not None:
            raise OptionError(f"`sheet` chooses a sheet of a workbook, and {self.name} is not one.")
        if self.format == "parquet":
            return parquet_table(self._file, column, all_columns)
        if self.format == "json":
            return json_table(self.name, self.lines(), column, is_by_line=self._suffix in JSON_SUFFIXES - {".json"})
        return delimited_table(self.name, self.lines(), column, separator, rest_of_line)

    def _detect(self) -> Format:
        start = self._file.peek(8)
        if start.startswith(_PARQUET_START) or self._suffix == ".parquet":
            return "parquet"
        if start.startswith((ZIP_START, _OLD_OFFICE_START)):
            return "workbook"
        self.start = next(self.blocks, "")
        self.blocks = chain([self.start], self.blocks)
        if self._suffix in JSON_SUFFIXES or starts_as_json(self.start):
            return "json"
        return "delimited" if self._suffix in TABLE_SUFFIXES else "text"
