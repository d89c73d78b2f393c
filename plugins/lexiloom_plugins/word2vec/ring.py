"""A ring buffer of the vectors of the words in the window.

A word's vector is made when the word enters the window, and its change goes back to its input rows when it leaves.
That keeps the window in this core's cache, where other threads cannot take it away, and fastText averages a word's
n-grams once instead of once for each pair.

A word that stands m times in a window has m copies, and none sees the others' changes. In a narrow window each change
is small, and they simply add up. In a wide one each copy goes a large share a of the way to the word's goal, and the
sum would overshoot it many times. So there the changes are divided by 1 + (m - 1) a, which gives their mean at a = 1.
"""

from typing import NamedTuple

import numpy as np

import lexiloom as lx
from lexiloom.kernels import STRIP, add_strip, helper, steps, store_strip, strip_plus, zero_strip
from lexiloom.training import Rows, zero_matrix
from lexiloom_plugins.word2vec.inputs import InputLayer

WIDEST_NARROW_WINDOW = 10
# a, for each word of the window's reach and at a rate of 1. In CBOW one word's overshoot is diluted in the mean.
SKIPGRAM_PROGRESS, CBOW_PROGRESS = 0.3, 0.075


class Ring(NamedTuple):
    """The word at a position of the text has the slot `position & mask`. The last slot is for CBOW's mean."""

    vectors: lx.Floats
    on_entry: lx.Floats
    """Each vector as it was when it took its slot."""
    mask: int
    progress: float
    """The share a, at a rate of 1."""
    copies: lx.Floats
    """How many vectors each input row is a part of, here and in other threads' rings. Empty in a narrow window."""
    scales: lx.Floats
    """For each part of the word that leaves, the factor on its change."""
    ones: lx.Floats
    """The factors for CBOW's context, whose words take the whole of the mean's change, as in the original word2vec."""


def new_ring(window: int, cbow: bool, inputs: InputLayer, elsewhere: lx.Doubles | float) -> Ring:
    """`elsewhere` is how many copies of each input row the other threads hold, on average."""
    slots, (rows, width) = 1 << (2 * window).bit_length(), inputs.matrix.shape
    vectors, on_entry = zero_matrix(slots + 1, width), zero_matrix(slots + 1, width)
    copies = np.full(rows, elsewhere, np.float32) if window > WIDEST_NARROW_WINDOW else np.zeros(0, np.float32)
    scales = np.ones(np.diff(inputs.parts.offsets).max(initial=1), np.float32)
    progress = window * (CBOW_PROGRESS if cbow else SKIPGRAM_PROGRESS)
    return Ring(vectors, on_entry, slots - 1, progress, copies, scales, np.ones(2 * window, np.float32))


@helper
def put_mean(ring: Ring, slot: int, rows: Rows) -> None:
    """Fill a slot with the mean of a word's parts, or of CBOW's context."""
    matrix, numbers, first, past = rows
    width, share = matrix.shape[1], np.float32(1) / np.float32(past - first)
    for d in steps(0, width, STRIP):
        mean = zero_strip()
        for i in steps(first, past, 1):
            mean = strip_plus(matrix, numbers[np.uint64(i)] * width + d, width - d, mean, share)
        store_strip(ring.vectors, slot * width + d, width - d, mean)
        store_strip(ring.on_entry, slot * width + d, width - d, mean)


@helper
def spread_change(ring: Ring, slot: int, rows: Rows, scales: lx.Floats) -> None:
    """Add a slot's change since it was filled to each of the rows, times the row's place in `scales`."""
    matrix, numbers, first, past = rows
    width = matrix.shape[1]
    for d in steps(0, width, STRIP):
        change = strip_plus(ring.vectors, slot * width + d, width - d, zero_strip(), 1)
        change = strip_plus(ring.on_entry, slot * width + d, width - d, change, -1)
        for i in steps(first, past, 1):
            add_strip(matrix, numbers[np.uint64(i)] * width + d, width - d, change, scales[np.uint64(i - first)])


@helper
def enter(ring: Ring, position: int, word: Rows) -> None:
    put_mean(ring, position & ring.mask, word)
    if len(ring.copies):
        for part in steps(word.first, word.past, 1):
            ring.copies[np.uint64(word.numbers[np.uint64(part)])] += np.float32(1)


@helper
def leave(ring: Ring, position: int, word: Rows, inputs: InputLayer, rate: float) -> None:
    """The parts take the whole of the word's change on average, so that their mean does too."""
    if len(inputs.rate_scales) or len(inputs.parts.shares) or len(ring.copies):
        for part in steps(word.first, word.past, 1):
            row = np.uint64(word.numbers[np.uint64(part)])
            scale = inputs.rate_scales[row] if len(inputs.rate_scales) else np.float32(1)
            if len(inputs.parts.shares):
                scale *= inputs.parts.shares[np.uint64(part)]
            if len(ring.copies):
                ring.copies[row] = others = ring.copies[row] - np.float32(1)
                scale /= np.float32(1 + others * min(ring.progress * rate * scale, 1.0))
            ring.scales[np.uint64(part - word.first)] = scale
    spread_change(ring, position & ring.mask, word, ring.scales)
