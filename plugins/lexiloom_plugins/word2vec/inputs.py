"""The input layer: the rows that each word's vector is made of."""

from typing import NamedTuple

import numpy as np

import lexiloom as lx
from lexiloom import LINE_END
from lexiloom.kernels import helper, prefetch
from lexiloom.training import LINE, Rows


class Parts(NamedTuple):
    """Word `i` is made of the input rows `rows[offsets[i]:offsets[i + 1]]`: in fastText, its own and its n-grams'."""

    offsets: lx.Longs
    rows: lx.Ints
    shares: lx.Floats = np.zeros(0, np.float32)
    """How many times its word's change each part takes. Over a word they average 1. If empty, all are 1."""


WHOLE_WORDS = Parts(np.zeros(0, np.int64), np.zeros(0, np.int32))
"""Each word is the one row of its own number."""
FULL_RATE = np.zeros(0, np.float32)
"""No input row's learning rate is scaled."""


class InputLayer(NamedTuple):
    """A word's vector is the mean of its parts' rows in `matrix`."""

    matrix: lx.Floats
    parts: Parts = WHOLE_WORDS
    rate_scales: lx.Floats = FULL_RATE
    """A factor on each row's learning rate."""
    private_rows: lx.Ints = np.zeros(0, np.int32)
    """The start of `parts.rows`, with one thread's copy in place of each busy row."""


def sum_by_row(parts: Parts, values: lx.Doubles, rows: int) -> lx.Doubles:
    """For each input row, the sum of `values` over the words that it is a part of."""
    if not len(parts.rows):
        return values
    by_part = np.repeat(values, np.diff(parts.offsets))
    if len(parts.shares):
        by_part *= np.minimum(parts.shares, 1)  # A share above 1 only makes up for the mean's division.
    return np.asarray(np.bincount(parts.rows, by_part, rows), np.float64)


@helper
def rows_of(inputs: InputLayer, text: lx.Ints, position: int) -> Rows:
    """The rows of the word at a position. There are none at a line's end, or outside the text.

    The result holds arrays, so the caller must be a `lean_kernel`.
    """
    parts = inputs.parts
    numbers, first, past = text, 0, 0
    if 0 <= position < len(text) and text[np.uint64(position)] != LINE_END:
        first, past = position, position + 1
        if len(parts.rows):
            word = text[np.uint64(position)]
            first, past = parts.offsets[np.uint64(word)], parts.offsets[np.uint64(word + 1)]
            numbers = inputs.private_rows if past <= len(inputs.private_rows) else parts.rows
    return Rows(inputs.matrix, numbers, first, past)


@helper
def prefetch_parts(inputs: InputLayer, word: int, later_word: int) -> None:
    """Start to fetch the list of a word's parts, and the place of a later word's list."""
    parts = inputs.parts
    if len(parts.rows):
        first = parts.offsets[np.uint64(word)]
        numbers = inputs.private_rows if first < len(inputs.private_rows) else parts.rows
        prefetch(numbers, first)
        prefetch(numbers, first + LINE)
        prefetch(parts.offsets, later_word)
