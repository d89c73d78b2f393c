"""Kernels over spans: `[start, end)` pairs of positions in an array of code points."""

import numpy as np

from lexiloom.arrays import Bools, Codes, Ints, Longs
from lexiloom.kernels.jit import helper, kernel

_MIX = np.uint64(0x9E3779B97F4A7C15)


@kernel
def intern_spans(codes: Codes, spans: Ints) -> tuple[Ints, Ints]:
    """Number the distinct slices in order of appearance. Returns each span's number, and each number's first span."""
    bits = 4
    while 1 << bits < 2 * len(spans):
        bits += 1
    slots = np.zeros(1 << bits, np.int32)  # Open addressing: a slice's number plus one, or 0 where free.
    ids = np.empty(len(spans), np.int32)
    distinct = np.empty((len(spans), 2), np.int32)
    count = 0
    for token in range(len(spans)):
        start, end = spans[token, 0], spans[token, 1]
        _check(start, end, codes)
        hashed = np.uint64(end - start)
        for at in range(start, end):
            hashed = (hashed + codes[np.uint32(at)]) * _MIX
        slot = np.int64(((hashed ^ (hashed >> np.uint64(32))) * _MIX) >> np.uint64(64 - bits))
        while slots[slot] and not _equal(codes, start, end, distinct[slots[slot] - 1, 0], distinct[slots[slot] - 1, 1]):
            slot = (slot + 1) & (len(slots) - 1)
        if not slots[slot]:
            distinct[count, 0], distinct[count, 1] = start, end
            count += 1
            slots[slot] = count
        ids[token] = slots[slot] - 1
    return ids, distinct[:count]


@kernel
def join_spans(codes: Codes, spans: Ints) -> Codes:
    """The slices one after another, each followed by NUL."""
    size = 0
    for token in range(len(spans)):
        _check(spans[token, 0], spans[token, 1], codes)
        size += spans[token, 1] - spans[token, 0] + 1
    joined = np.empty(size, np.uint32)
    size = 0
    for token in range(len(spans)):
        for at in range(spans[token, 0], spans[token, 1]):
            joined[np.uint64(size)] = codes[np.uint32(at)]
            size += 1
        joined[size] = 0
        size += 1
    return joined


@kernel
def select_tokens(keep: Bools, ids: Ints, spans: Ints, rows: Longs) -> tuple[Ints, Ints, Longs]:
    """The ids, spans and row offsets that remain of the tokens whose id is marked in `keep`."""
    kept_ids = np.empty(len(ids), np.int32)
    kept_spans = np.empty((len(ids), 2), np.int32)
    kept_rows = np.zeros(len(rows), np.int64)
    count = 0
    for row in range(1, len(rows)):
        for token in range(rows[row - 1], rows[row]):
            kept_ids[count] = ids[token]
            kept_spans[count, 0], kept_spans[count, 1] = spans[token, 0], spans[token, 1]
            count += keep[ids[token]]
        kept_rows[row] = count
    return kept_ids[:count], kept_spans[:count], kept_rows


@helper
def _check(start: int, end: int, codes: Codes) -> None:
    if not 0 <= start <= end <= len(codes):
        raise IndexError("A tokenizer returned a span that lies outside its text.")


@helper
def _equal(codes: Codes, start: int, end: int, other_start: int, other_end: int) -> bool:
    if end - start != other_end - other_start:
        return False
    step = 0
    while start + step < end and codes[np.uint32(start + step)] == codes[np.uint32(other_start + step)]:
        step += 1
    return start + step == end
