"""What a search finds."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from lexiloom.analysis.index.rows import ID_COLUMN, Rows, decode_cell, decode_text


class _Found(NamedTuple):
    row: int
    text: str
    score: float


class Hit(_Found):
    """A text that a search found: its `row` from 0, `text` and `score`, and also its `id` and `columns`."""

    columns: Mapping[str, Any] = {}

    @property
    def id(self) -> Any:
        """None if the index has no ids."""
        return self.columns.get(ID_COLUMN)


class FileHit(Hit):
    """A hit that also has its `file`, and its `line` there from 1: in a table, the row that a spreadsheet shows."""

    file: str
    line: int


def hit_at(rows: Rows, row: int, score: float) -> Hit:
    file = rows.places.files[rows.places.file_numbers[row]]
    hit = (FileHit if file else Hit)(row, decode_text(rows.texts.at(row)), score)
    hit.columns = {name: decode_cell(cells.at(row)) for name, cells in rows.columns.items()}
    if isinstance(hit, FileHit):
        hit.file, hit.line = file, int(rows.places.lines[row])
    return hit
