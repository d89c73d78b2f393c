"""Self-attention within each row of a packed batch: softmax(Q K' / sqrt(d)) V, for each head.

The queries are taken a tile's width at a time, with one in each lane. So the softmax runs down the keys for all of them
at once, and never has to sum across a vector.
"""

import numpy as np

import lexiloom as lx
from lexiloom.kernels import (
    LANES,
    TILE_COLUMNS,
    TILE_ROWS,
    aligned_zeros,
    exp_of_negative,
    helper,
    kernel,
    load,
    load_some,
    multiply_tile,
    prefetch,
    splat,
    steps,
    store,
    store_some,
)


def attend(projected: lx.Floats, offsets: lx.Longs, size: int, heads: range, attended: lx.Floats) -> None:
    """A row of `projected` holds a token's query, key and value, each in heads of `size` numbers.

    Input `i` has the tokens from `offsets[i]` on. Only the columns of the given `heads` are written.
    """
    longest = int(np.diff(offsets).max())
    queries, scores = aligned_zeros(size, TILE_COLUMNS), aligned_zeros(longest + TILE_ROWS, TILE_COLUMNS)
    values = aligned_zeros(-(-size // TILE_COLUMNS), longest, TILE_COLUMNS)
    scratch = queries, scores, values, aligned_zeros(TILE_COLUMNS), aligned_zeros(TILE_ROWS * TILE_COLUMNS)
    attend_heads(projected, offsets, heads.start * size, heads.stop * size, scratch, attended)


@kernel
def attend_heads(
    projected: lx.Floats,
    offsets: lx.Longs,
    first_column: int,
    last_column: int,
    scratch: tuple[lx.Floats, lx.Floats, lx.Floats, lx.Floats, lx.Floats],
    attended: lx.Floats,
) -> None:
    queries, scores, values, inverse_sums, tile = scratch
    dim, stride, size, longest = attended.shape[1], projected.shape[1], len(queries), values.shape[1]
    scale = np.float32(1 / np.sqrt(size))
    for row in steps(0, len(offsets) - 1, 1):
        first, length = offsets[row], offsets[row + 1] - offsets[row]
        for head in steps(first_column, last_column, size):
            for token in steps(0, length, 1):
                for d in steps(0, size, LANES):
                    at = (first + token) * stride + head + d
                    for part in range(3):  # The next head's, which lie too far apart for the CPU to foresee.
                        prefetch(projected, at + part * dim + size)
                    value = load_some(projected, at + 2 * dim, size - d, splat(0))
                    store(values, (d // TILE_COLUMNS * longest + token) * TILE_COLUMNS + d % TILE_COLUMNS, value)
            for start in steps(first, first + length, TILE_COLUMNS):
                count = min(TILE_COLUMNS, first + length - start)
                _transpose(projected, start, count, head, queries)
                for key in steps(0, length, TILE_ROWS):
                    keys = projected, (first + key) * stride + dim + head, stride, 1
                    multiply_tile(keys, (queries, 0, TILE_COLUMNS), length - key, size, (scores, key * TILE_COLUMNS))
                _exponentiate(scores, length, count, scale, inverse_sums)
                for d in steps(0, size, TILE_COLUMNS):
                    for top in steps(0, count, TILE_ROWS):
                        weights, panel = (scores, top, 1, TILE_COLUMNS), (values, d * longest, TILE_COLUMNS)
                        multiply_tile(weights, panel, count - top, length, (tile, 0))
                        for query in steps(top, min(top + TILE_ROWS, count), 1):
                            for column in steps(d, min(d + TILE_COLUMNS, size), LANES):
                                mixed = load(tile, (query - top) * TILE_COLUMNS + column - d) * inverse_sums[query]
                                store_some(attended, (start + query) * dim + head + column, size - column, mixed)


@helper
def _transpose(projected: lx.Floats, start: int, count: int, head: int, queries: lx.Floats) -> None:
    for query in steps(0, count, 1):
        for d in range(len(queries)):
            queries[d, np.uint64(query)] = projected[np.uint64(start + query), np.uint64(head + d)]


@helper
def _exponentiate(scores: lx.Floats, length: int, count: int, scale: np.float32, inverse_sums: lx.Floats) -> None:
    """The softmax's numerators in place, and one over the denominator of each of the `count` queries."""
    for query in steps(0, count, LANES):
        highest, sums = splat(-np.inf), splat(0)
        for at in steps(query, length * TILE_COLUMNS, TILE_COLUMNS):
            highest = max(highest, load(scores, at))
        for at in steps(query, length * TILE_COLUMNS, TILE_COLUMNS):
            weights = exp_of_negative((load(scores, at) - highest) * scale)
            store(scores, at, weights)
            sums += weights
        store(inverse_sums, query, splat(1) / (sums + highest * 0))  # The exponential hides NaN, and this restores it.
