"""String interning in a hash table of arrays. Unlike a dict, kernels can use it without the interpreter lock."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from lexiloom.base.arrays import Codes, Ints, Longs
from lexiloom.kernels.jit import helper, int64, kernel
from lexiloom.kernels.simd import prefetch, steps
from lexiloom.kernels.strings import HASH_MULTIPLIER, RUN, hash_run, runs_differ
from lexiloom.tokens.spans import check_span, split_joined

_NUMBER_BITS = 32
_NUMBER = (1 << _NUMBER_BITS) - 1
_FIRST_SLOTS = 1 << 17
_AHEAD = 12
# These have no room, so nothing is ever written to them, and a new interner need not make its own.
_NOTHING: tuple[Codes, Longs, Longs] = np.empty(0, np.uint32), np.zeros(1, np.int64), np.zeros(0, np.int64)


class Interner:
    """Gives each distinct string the next number.

    String `n` starts at `_store[_starts[n]]` and is followed by NUL. `_slots` is a hash table with open addressing,
    at most half full; a slot holds a string's hash above its number plus one, or 0.
    """

    def __init__(self) -> None:
        self._store, self._starts, self._slots = _NOTHING
        self._count = 0

    def __len__(self) -> int:
        return self._count

    @property
    def characters(self) -> int:
        return int(self._starts[self._count])

    def add(self, codes: Codes, spans: Ints) -> Ints:
        """The number of each slice."""
        ids = np.empty(len(spans), np.int32)  # Each holds its slice's hash until the slice has a number.
        # Room for the case that every slice is new costs nothing until it is written to.
        characters = hash_spans(codes, spans, ids)
        if self._count:
            self._store = _with_room(self._store, self.characters, characters)
            self._starts = _with_room(self._starts, self._count + 1, len(spans))
        else:
            self._store, self._starts = np.empty(characters, np.uint32), np.zeros(len(spans) + 1, np.int64)
        done = 0
        while done < len(spans):
            if 2 * self._count >= len(self._slots):
                slots = np.zeros(
                    max(2 * len(self._slots), min(1 << (2 * len(spans) - 1).bit_length(), _FIRST_SLOTS)), np.int64
                )
                if self._count:
                    rehash(self._slots, slots)
                self._slots = slots
            done, self._count = add_until_full(
                codes, spans, done, ids, self._store, self._starts, self._slots, self._count
            )
        return ids

    def merge(self, other: "Interner") -> Ints:
        """Add all of another's strings, and return the number that each has here."""
        starts = other._starts[: len(other) + 1].astype(np.int32)
        codes = other._store.view()
        codes.flags.writeable = False  # Read-only like a text's codes, so that one compiled kernel serves both.
        return self.add(codes, np.stack([starts[:-1], starts[1:] - 1], axis=1))

    def strings(self, first: int = 0) -> list[str]:
        """The strings numbered from `first` on."""
        starts = self._starts[first : self._count + 1]
        return split_joined(self._store[starts[0] : starts[-1]], len(starts) - 1, lambda: np.diff(starts) - 1)


def _with_room(array: NDArray[Any], used: int, more: int) -> NDArray[Any]:
    if used + more <= len(array):
        return array
    larger = np.empty(used + more + len(array), array.dtype)
    larger[:used] = array[:used]
    return larger


@kernel
def hash_spans(codes: Codes, spans: Ints, hashes: Ints) -> int:
    """Returns the room that the slices would take in the store."""
    characters = 0
    for token in range(len(spans)):
        start, end = int64(spans[token, 0]), int64(spans[token, 1])
        check_span(start, end, codes)
        hashes[token] = _hash(codes, start, end)
        characters += end - start + 1
    return characters


@kernel
def add_until_full(
    codes: Codes, spans: Ints, token: int, ids: Ints, store: Codes, starts: Longs, slots: Longs, count: int
) -> tuple[int, int]:
    mask = len(slots) - 1
    while token < len(spans) and 2 * count < len(slots):
        start, end = int64(spans[np.uint64(token), 0]), int64(spans[np.uint64(token), 1])
        if token + 2 * _AHEAD < len(spans):  # A look-up misses the cache twice: for its slot, and for its string.
            prefetch(slots, ids[np.uint64(token + 2 * _AHEAD)] & mask)
            likely = slots[np.uint64(ids[np.uint64(token + _AHEAD)] & mask)] & _NUMBER
            prefetch(store, starts[np.uint64(max(likely - 1, 0))])
        hashed = int64(ids[np.uint64(token)])
        slot = hashed & mask
        entry = slots[np.uint64(slot)]
        while entry and not (
            entry >> _NUMBER_BITS == hashed and _equal(codes, start, end, store, starts, (entry & _NUMBER) - 1)
        ):
            slot = (slot + 1) & mask
            entry = slots[np.uint64(slot)]
        if not entry:
            for step in steps(0, end - start, 1):
                store[np.uint64(starts[count] + step)] = codes[np.uint64(start + step)]
            starts[count + 1] = starts[count] + end - start + 1
            store[starts[count + 1] - 1] = 0
            count += 1
            entry = slots[slot] = hashed << _NUMBER_BITS | count
        ids[np.uint64(token)] = (entry & _NUMBER) - 1
        token += 1
    return token, count


@helper
def _hash(codes: Codes, start: int, end: int) -> int:
    """31 bits."""
    hashed = np.uint64(end - start) * HASH_MULTIPLIER
    for at in steps(start, end, RUN):
        hashed = (hashed ^ (hashed >> np.uint64(29)) ^ hash_run(codes, at, min(end - at, RUN))) * HASH_MULTIPLIER
    return int64(hashed >> np.uint64(33))


@helper
def _equal(codes: Codes, start: int, end: int, store: Codes, starts: Longs, number: int) -> bool:
    stored = starts[np.uint64(number)]
    if starts[np.uint64(number + 1)] - stored != end - start + 1:
        return False
    differ = False
    for at in steps(start, end, RUN):
        differ |= runs_differ(codes, at, store, stored + at - start, min(end - at, RUN))
    return not differ


@kernel
def rehash(old: Longs, new: Longs) -> None:
    for index in range(len(old)):
        if old[index]:
            slot = old[index] >> _NUMBER_BITS & len(new) - 1
            while new[slot]:
                slot = (slot + 1) & len(new) - 1
            new[slot] = old[index]
