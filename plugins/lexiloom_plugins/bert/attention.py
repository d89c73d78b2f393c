"""Self-attention within each row of a packed batch: softmax(Q K' / sqrt(d)) V, for each head.

torch's own takes two fifths of the time on long texts. This takes four queries at a time against two vectors of
keys, so that the eight sums stay in registers.
"""

import numpy as np

import lexiloom as lx
from lexiloom.kernels import LANES, exp_of_negative, helper, kernel, load, splat, steps, store, total

_QUERIES, _TILE_WIDTH = 4, 2 * LANES


@kernel
def attend(projected: lx.Floats, offsets: lx.Longs, heads: int, attended: lx.Floats) -> None:
    """A row of `projected` holds a token's query, key and value. Input `i` has the tokens from `offsets[i]` on."""
    dim = attended.shape[1]
    size, longest = dim // heads, _round_up_to_tile(len(projected))
    queries, mixed = np.zeros((_QUERIES, size), np.float32), np.zeros((_QUERIES, _round_up_to_tile(size)), np.float32)
    values = np.zeros((longest, mixed.shape[1]), np.float32)
    key_space, score_space = np.zeros(size * longest, np.float32), np.zeros(_QUERIES * longest, np.float32)
    lanes = np.zeros(LANES, np.float32)
    for row in range(len(offsets) - 1):
        first, length = offsets[row], offsets[row + 1] - offsets[row]
        width = _round_up_to_tile(length)
        keys, scores = (
            key_space[: size * width].reshape(size, width),
            score_space[: _QUERIES * width].reshape(-1, width),
        )
        for head in range(0, dim, size):
            for token in range(length):
                key, value = projected[first + token, dim + head :], projected[first + token, 2 * dim + head :]
                for d in range(size):
                    keys[d, token], values[token, d] = key[d] / np.float32(size**0.5), value[d]
            for start in range(0, length, _QUERIES):
                count = min(_QUERIES, length - start)
                for query in range(count):
                    for d in range(size):
                        queries[query, d] = projected[first + start + query, np.uint64(head + d)]
                _multiply(queries, keys, size, scores)
                for query in range(count):
                    _softmax(scores, query, length, lanes)
                _multiply(scores, values, length, mixed)
                for query in range(count):
                    for d in range(size):
                        attended[first + start + query, np.uint64(head + d)] = mixed[query, d]


@helper
def _multiply(left: lx.Floats, right: lx.Floats, inner: int, product: lx.Floats) -> None:
    """`product = left[:, :inner] @ right[:inner]`, for four rows."""
    width = right.shape[1]
    for column in steps(0, width, _TILE_WIDTH):
        a0 = a1 = b0 = b1 = c0 = c1 = d0 = d1 = splat(0)
        for k in steps(0, inner, 1):
            low, high = load(right, k * width + column), load(right, k * width + column + LANES)
            at = np.uint64(k)
            a, b, c, d = left[0, at], left[1, at], left[2, at], left[3, at]
            a0, a1, b0, b1 = a0 + low * a, a1 + high * a, b0 + low * b, b1 + high * b
            c0, c1, d0, d1 = c0 + low * c, c1 + high * c, d0 + low * d, d1 + high * d
        for row, (low, high) in enumerate(((a0, a1), (b0, b1), (c0, c1), (d0, d1))):
            store(product, row * width + column, low)
            store(product, row * width + column + LANES, high)


@helper
def _softmax(scores: lx.Floats, row: int, length: int, lanes: lx.Floats) -> None:
    width = scores.shape[1]
    for padding in range(length, width):
        scores[row, padding] = -np.inf
    highest = splat(-np.inf)
    for at in steps(row * width, (row + 1) * width, LANES):
        highest = max(highest, load(scores, at))
    store(lanes, 0, highest)
    peak = lanes[0]
    for lane in range(1, LANES):
        peak = max(peak, lanes[lane])
    sums = splat(0)
    for at in steps(row * width, (row + 1) * width, LANES):
        weights = exp_of_negative(load(scores, at) - peak)
        store(scores, at, weights)
        sums += weights
    scale = 1 / total(sums)
    for at in steps(row * width, (row + 1) * width, LANES):
        store(scores, at, load(scores, at) * scale)


@helper
def _round_up_to_tile(count: int) -> int:
    return -(-count // _TILE_WIDTH) * _TILE_WIDTH
