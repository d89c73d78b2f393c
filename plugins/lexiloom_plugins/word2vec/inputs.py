"""The input layer: the rows that each word's vector is made of."""

from typing import NamedTuple

import numpy as np

import lexiloom as lx
from lexiloom.kernels import helper, int64, steps
from lexiloom.training import prefetch_row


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


def sum_by_row(parts: Parts, values: lx.Doubles, rows: int) -> lx.Doubles:
    """For each input row, the sum of `values` over the words that it is a part of."""
    if not len(parts.rows):
        return values
    by_part = np.repeat(values, np.diff(parts.offsets))
    if len(parts.shares):
        by_part *= np.minimum(parts.shares, 1)  # A share above 1 only makes up for the mean's division.
    return np.asarray(np.bincount(parts.rows, by_part, rows), np.float64)


@helper
def part_range(parts: Parts, word: int) -> tuple[int, int]:
    return (parts.offsets[word], parts.offsets[word + 1]) if len(parts.rows) else (word, word + 1)


@helper
def part_row(parts: Parts, part: int) -> int:
    return int64(parts.rows[np.uint64(part)]) if len(parts.rows) else part


@helper
def prefetch_word(inputs: InputLayer, word: int) -> None:
    first, past = part_range(inputs.parts, word)
    for part in steps(first, past, 1):
        prefetch_row(inputs.matrix, part_row(inputs.parts, part))
