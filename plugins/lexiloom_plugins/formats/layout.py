"""Telling the layouts apart by a file's first bytes."""

import codecs
import re
from collections import Counter
from itertools import islice, takewhile
from pathlib import Path
from typing import NamedTuple

LARGEST = 1e16
"""The largest number that is accepted. Beyond it, a vector's squared length could overflow float32."""
UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)

_HEADER = re.compile(rb"\s*(\d{1,18})[ \t]+(\d{1,18})[ \t]*(?:\r\n?|\n|\Z)")
NUMBER = re.compile(rb"[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|nan|inf|infinity)", re.IGNORECASE)
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x1a]")
_ROWS_TO_SEE = 15
_SORTED_ROWS_TO_SEE = 5000  # A vocabulary in alphabetical order starts with its numbers.


class Layout(NamedTuple):
    format: str | None
    dim: int = 0
    promised: int = 0
    """The number of words in the header."""
    start: int = 0
    """Where the rows begin."""


def layout_of(head: bytes) -> Layout:
    head = as_utf8(head)
    start = len(codecs.BOM_UTF8) if head.startswith(codecs.BOM_UTF8) else 0
    if dim := _width_without_words(head[start:]):
        return Layout("projector", dim, 0, start)
    if header := _HEADER.match(head, start):
        count, dim = int(header[1]), int(header[2])
        rest = head[header.end() :]
        # Random bytes hardly ever spell a whole row of numbers, and hardly ever go on without a control character.
        is_text = _widths(rest)[:1] == [dim] or (
            not _CONTROL.search(rest[:4096]) and (any(_widths(rest)) or not rest.strip())
        )
        return Layout("word2vec" if is_text else "word2vec-binary", dim, count, header.end())
    # A word may itself end in a number, so the width that most rows share is the true one.
    widths = Counter(_widths(head[start:])).most_common(1)
    return Layout("glove", widths[0][0], 0, start) if widths and widths[0][0] else Layout(None)


def metadata_path(vectors: Path) -> Path:
    """The file that holds the words of the projector's vectors."""
    return vectors.with_name(f"{vectors.stem}.metadata.tsv")


def has_id_column(head: bytes) -> bool:
    """Whether whole numbers stand before fractions, as in the vectors of a graph's nodes or a shop's items."""
    rows = [line.split() for line in _first_lines(as_utf8(head).removeprefix(codecs.BOM_UTF8))]
    return all(row[0].isdigit() and not all(field.lstrip(b"-").isdigit() for field in row[1:]) for row in rows)


def as_utf8(data: bytes) -> bytes:
    return data.decode("utf-16", "ignore").encode() if data.startswith(UTF16_MARKS) else data


def _first_lines(text: bytes, count: int = _ROWS_TO_SEE) -> list[bytes]:
    return list(islice((found[0] for found in re.finditer(rb"[^\r\n]+", text) if found[0].strip()), count))


def _width_without_words(text: bytes) -> int:
    """The width of rows that start with a number where a word should be, and 0 for any others."""
    lines = _first_lines(text)
    rows = [line.split() for line in lines]
    if not _mostly_start_with_numbers(lines):
        return 0
    has_tabs = b"\t" in lines[0]
    if _HEADER.match(lines[0]) and not (has_tabs and all(len(row) == 2 for row in rows)):
        return 0
    if not has_tabs and len(rows[0]) > 1 and all(row[0].isdigit() for row in rows):
        return 0  # The projector has tabs, so these whole numbers are words.
    if not _mostly_start_with_numbers(_first_lines(text, _SORTED_ROWS_TO_SEE)):
        return 0
    return len(rows[0]) if any(all(map(NUMBER.fullmatch, row)) for row in rows) else 0


def _mostly_start_with_numbers(lines: list[bytes]) -> bool:
    """A few may not, and are then reported as damaged rows."""
    return 4 * sum(1 for line in lines if NUMBER.fullmatch(line.split(maxsplit=1)[0])) > 3 * len(lines)


def _widths(text: bytes) -> list[int]:
    """How many numbers end each of the first lines. The first field is a word, whatever it looks like."""
    return [sum(1 for _ in takewhile(NUMBER.fullmatch, line.split()[:0:-1])) for line in _first_lines(text)]
