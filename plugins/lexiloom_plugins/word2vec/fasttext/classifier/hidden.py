"""A text's hidden vector: the mean of its features' input rows."""

import numpy as np

import lexiloom as lx
from lexiloom.kernels import LANES, helper, int64, kernel, load_some, prefetch, splat, steps, store_some

_LINE = 16  # The floats in a cache line.


@kernel
def average_rows(inputs: lx.Floats, offsets: lx.Longs, rows: lx.Ints, sizes: lx.Longs) -> lx.Floats:
    """A row for each text. Features that have no input row count as zeros, through `sizes`."""
    hidden = np.empty((len(sizes), inputs.shape[1]), np.float32)
    for text in range(len(sizes)):
        if text + 1 < len(sizes):
            prefetch_rows(inputs, rows, offsets[text + 1], offsets[text + 2])
        average(inputs, rows, offsets[text], offsets[text + 1], sizes[text], hidden, text)
    return hidden


@helper
def average(inputs: lx.Floats, rows: lx.Ints, start: int, end: int, size: int, hidden: lx.Floats, text: int) -> None:
    """The sums run in Facebook's order, and so round as its do."""
    dim = inputs.shape[1]
    for d in steps(0, dim, LANES):
        sums = splat(0)
        for at in steps(start, end, 1):
            # Lanes past a row's end are not stored, so they may come from the next row.
            offset = int64(rows[np.uint64(at)]) * dim + d
            sums += load_some(inputs, offset, inputs.size - offset, splat(0))
        store_some(hidden, text * dim + d, dim - d, sums * np.float32(1 / max(size, 1)))


@helper
def prefetch_rows(inputs: lx.Floats, rows: lx.Ints, start: int, end: int) -> None:
    dim = inputs.shape[1]
    for at in steps(start, end, 1):
        for d in steps(0, dim, _LINE):
            prefetch(inputs, int64(rows[np.uint64(at)]) * dim + d)
