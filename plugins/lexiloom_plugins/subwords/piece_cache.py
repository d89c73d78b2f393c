"""The ids of short pieces that a kernel has met lately, in a direct-mapped cache that one thread uses at a time.

A piece's hash chooses its one entry, and it takes that from whichever piece was there. An entry is the piece's length,
its count of ids, a note of the caller's, its code points and its ids. Most fit in one line of the CPU's cache.
"""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

import lexiloom as lx
from lexiloom.kernels import HASH_MULTIPLIER, RUN, hash_run, helper, int64, prefetch, runs_differ, steps

LONGEST_CACHED = RUN
IDS_AT_ONCE = 4
"""So many ids are copied whatever the piece has, which saves a branch. The output needs that much room to spare."""

_LENGTH, _COUNT, NOTE, _CODES = range(4)
_ENTRY = 32
_ENTRY_BITS = 18
_LINE_BYTES = 64
_KEPT_CACHES = 4
_QUEUED_PIECES = 128


class PieceCaches:
    """Lends each thread a cache. It takes no lock, and so is safe across a fork."""

    def __init__(self) -> None:
        self._idle: deque[lx.Codes] = deque(maxlen=_KEPT_CACHES)

    @contextmanager
    def borrow(self) -> Iterator[lx.Codes]:
        try:
            cache = self._idle.pop()
        except IndexError:
            cache = np.zeros(_ENTRY << _ENTRY_BITS | _ENTRY, np.uint32)
            cache = cache[-cache.ctypes.data % _LINE_BYTES // cache.itemsize :]
        yield cache
        self._idle.append(cache)


def new_queue() -> lx.Longs:
    """Room for the length and the entry of the next pieces, whose entries are fetched from memory side by side."""
    return np.empty((_QUEUED_PIECES, 2), np.int64)


@helper
def announce(cache: lx.Codes, codes: lx.Codes, start: int, length: int, queue: lx.Longs, place: int) -> None:
    """Put a piece in the queue, and start to fetch its entry."""
    mixed = hash_run(codes, start, min(length, LONGEST_CACHED)) * HASH_MULTIPLIER
    entry = int64(mixed >> np.uint64(64 - _ENTRY_BITS)) * _ENTRY
    queue[np.uint64(place), 0], queue[np.uint64(place), 1] = length, entry
    prefetch(cache, entry)
    prefetch(cache, entry + _ENTRY // 2)


@helper
def holds(cache: lx.Codes, entry: int, codes: lx.Codes, start: int, length: int) -> bool:
    return cache[np.uint64(entry + _LENGTH)] == length and not runs_differ(codes, start, cache, entry + _CODES, length)


@helper
def recall(cache: lx.Codes, entry: int, length: int, ids: lx.Ints, filled: int) -> int:
    """Write the entry's ids at `filled`, and return where they end."""
    count, stored = int64(cache[np.uint64(entry + _COUNT)]), entry + _CODES + length
    for index in range(IDS_AT_ONCE):
        ids[np.uint64(filled + index)] = cache[np.uint64(stored + index)]
    for index in steps(IDS_AT_ONCE, count, 1):
        ids[np.uint64(filled + index)] = cache[np.uint64(stored + index)]
    return filled + count


@helper
def remember(
    cache: lx.Codes, entry: int, codes: lx.Codes, start: int, length: int, ids: lx.Ints, count: int, note: int
) -> None:
    """Keep the first `count` of `ids`, if they fit."""
    if length <= LONGEST_CACHED and _CODES + length + count <= _ENTRY:
        cache[entry + _LENGTH], cache[entry + _COUNT], cache[entry + NOTE] = length, count, note
        for index in steps(0, length, 1):
            cache[np.uint64(entry + _CODES + index)] = codes[np.uint64(start + index)]
        for index in steps(0, count, 1):
            cache[np.uint64(entry + _CODES + length + index)] = ids[np.uint64(index)]
