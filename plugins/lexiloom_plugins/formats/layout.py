"""Telling the three layouts apart by a file's first bytes."""

import codecs
import re
from collections import Counter
from itertools import islice, takewhile
from typing import NamedTuple

LARGEST = 1e16
"""The largest number that is accepted. Beyond it, a vector's squared length could overflow float32."""
UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)

_HEADER = re.compile(rb"\s*(\d{1,18})[ \t]+(\d{1,18})[ \t]*(?:\r\n?|\n|\Z)")
_NUMBER = re.compile(rb"[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|nan|inf|infinity)", re.IGNORECASE)
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x1a]")
_ROWS_TO_SEE = 15


class Layout(NamedTuple):
    format: str | None
    dim: int = 0
    promised: int = 0
    """The number of words in the header."""
    start: int = 0
    """Where the rows begin."""


def layout_of(head: bytes) -> Layout:
    if head.startswith(UTF16_MARKS):
        head = head.decode("utf-16", "ignore").encode()
    start = len(codecs.BOM_UTF8) * head.startswith(codecs.BOM_UTF8)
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


def _widths(text: bytes) -> list[int]:
    """How many numbers end each of the first lines. The first field is a word, whatever it looks like."""
    lines = islice((found[0] for found in re.finditer(rb"[^\r\n]+", text) if found[0].strip()), _ROWS_TO_SEE)
    return [sum(1 for _ in takewhile(_NUMBER.fullmatch, line.split()[:0:-1])) for line in lines]
