"""Adding up rows of a table, for each of some texts."""

import numpy as np

from lexiloom.base.arrays import Floats, Ints, Longs
from lexiloom.kernels.jit import int64, kernel
from lexiloom.kernels.simd import prefetch

_BLOCK = 256  # Tokens in a partial sum. One running sum would drift over a long text.
_AHEAD = 4  # Most of the time goes in waiting for rows, so each is asked for this many tokens early.
_FLOATS_IN_A_LINE = 16


@kernel
def add_rows(table: Floats, row_of: Ints, weights: Floats, ids: Ints, offsets: Longs, sums: Floats) -> Longs:
    """sums[t] += weights[i] * table[row_of[i]], for each i in ids[offsets[t] : offsets[t + 1]] whose row is not -1.

    It returns how many rows each sum took.
    """
    counts, dim = np.zeros(len(sums), np.int64), table.shape[1]
    partial = np.zeros(dim, np.float32)
    for text in range(len(sums)):
        for start in range(offsets[text], offsets[text + 1], _BLOCK):
            before = counts[text]
            for token in range(start, min(start + _BLOCK, offsets[text + 1])):
                coming = int64(row_of[ids[min(token + _AHEAD, len(ids) - 1)]])
                for d in range(0, dim if coming >= 0 else 0, _FLOATS_IN_A_LINE):
                    prefetch(table, coming * dim + d)
                if row_of[ids[token]] >= 0:
                    row, weight = np.uint64(row_of[ids[token]]), weights[ids[token]]
                    counts[text] += 1
                    for d in range(dim):
                        partial[d] += weight * table[row, d]
            if counts[text] > before:
                for d in range(dim):
                    sums[text, d] += partial[d]
                    partial[d] = 0
    return counts
