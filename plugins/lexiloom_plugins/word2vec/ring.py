"""A ring buffer of the vectors of the words in the window.

A word's vector is made when the word enters the window, and its change goes back to its input rows when it leaves.
That keeps the window in this core's cache, where other threads cannot take it away, and fastText averages a word's
n-grams once instead of once for each pair. A word that stands twice in a window has two copies, whose changes add up.
"""

from typing import NamedTuple

import numpy as np

import lexiloom as lx
from lexiloom.kernels import LANES, helper, load, splat, steps, store
from lexiloom.training import zero_matrix
from lexiloom_plugins.word2vec.inputs import InputLayer, part_range, part_row


class Ring(NamedTuple):
    """The word at a position of the text has the slot `position & mask`. One more slot holds CBOW's mean."""

    vectors: lx.Floats
    on_entry: lx.Floats
    """Each vector as it was when it took its slot."""
    mask: int
    mean_slot: int


def new_ring(window: int, dim: int) -> Ring:
    slots = 1 << (2 * window).bit_length()
    return Ring(zero_matrix(slots + 1, dim), zero_matrix(slots + 1, dim), mask=slots - 1, mean_slot=slots)


@helper
def enter(ring: Ring, position: int, inputs: InputLayer, word: int) -> None:
    """A word's vector is the mean of its parts' rows."""
    width = ring.vectors.shape[1]
    slot = (position & ring.mask) * width
    first, past = part_range(inputs.parts, word)
    scale = 1 / (past - first)
    for d in steps(0, width, LANES):
        summed = splat(0)
        for part in steps(first, past, 1):
            summed += load(inputs.matrix, part_row(inputs.parts, part) * width + d)
        store(ring.vectors, slot + d, summed * scale)
        store(ring.on_entry, slot + d, summed * scale)


@helper
def leave(ring: Ring, position: int, inputs: InputLayer, word: int) -> None:
    """The parts take the whole of the word's change on average, so that their mean does too."""
    width = ring.vectors.shape[1]
    slot = (position & ring.mask) * width
    first, past = part_range(inputs.parts, word)
    for part in steps(first, past, 1):
        row = part_row(inputs.parts, part)
        scale = inputs.rate_scales[np.uint64(row)] if len(inputs.rate_scales) else np.float32(1)
        if len(inputs.parts.shares):
            scale *= inputs.parts.shares[np.uint64(part)]
        for d in steps(0, width, LANES):
            change = load(ring.vectors, slot + d) - load(ring.on_entry, slot + d)
            store(inputs.matrix, row * width + d, load(inputs.matrix, row * width + d) + change * scale)


@helper
def average(ring: Ring, slots: lx.Ints, count: int) -> None:
    """Put the mean of the vectors in `slots[:count]` in the mean's slot."""
    width = ring.vectors.shape[1]
    mean = ring.mean_slot * width
    for d in steps(0, width, LANES):
        summed = splat(0)
        for index in steps(0, count, 1):
            summed += load(ring.vectors, slots[index] * width + d)
        store(ring.vectors, mean + d, summed * (1 / count))
        store(ring.on_entry, mean + d, summed * (1 / count))


@helper
def spread_mean_change(ring: Ring, slots: lx.Ints, count: int) -> None:
    """Each vector in `slots[:count]` takes the whole of the mean's change, as in the original word2vec."""
    width = ring.vectors.shape[1]
    mean = ring.mean_slot * width
    for d in steps(0, width, LANES):
        change = load(ring.vectors, mean + d) - load(ring.on_entry, mean + d)
        for index in steps(0, count, 1):
            at = slots[index] * width + d
            store(ring.vectors, at, load(ring.vectors, at) + change)
