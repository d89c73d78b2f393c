"""A second cache of pieces, for nearly all those of English: up to 15 ASCII characters that give up to 4 ids.

Such a piece is its own key, in two numbers, and its entry is a quarter of the size of one in piece_cache.py. So it is
compared in two instructions, and more entries stay near the core. An entry is four int64: the first 8 characters; the
other 7, with the length and the count of ids above them; and two pairs of ids.
"""

import numpy as np

import lexiloom as lx
from lexiloom.kernels import HASH_MULTIPLIER, RUN, helper, int64, prefetch, run_as_bytes
from lexiloom_plugins.subwords.piece_cache import IDS_AT_ONCE, PieceCaches

NO_KEY = -1

_ENTRY = 4
_ENTRY_BITS = 19
_LENGTH_SHIFT, _COUNT_SHIFT = 56, 60
_KEY_BITS = (1 << _COUNT_SHIFT) - 1
_HIGH_BITS = np.uint64(0x8080808080808080)


def ascii_caches() -> PieceCaches:
    return PieceCaches(_ENTRY << _ENTRY_BITS, np.int64)


@helper
def ascii_key(codes: lx.Codes, start: int, length: int) -> tuple[int, int]:
    """The second number is `NO_KEY` if the piece is too long, or is not ASCII."""
    low, high = run_as_bytes(codes, start, min(length, RUN))
    has_key = (length < RUN) & (np.uint64(low | high) & _HIGH_BITS == 0)
    return low, high | length << _LENGTH_SHIFT if has_key else NO_KEY


@helper
def fetch_entry(cache: lx.Longs, low: int, high: int) -> int:
    """Start to fetch the key's entry from memory, and return where it is."""
    mixed = (np.uint64(high) * HASH_MULTIPLIER ^ np.uint64(low ^ low >> 29)) * HASH_MULTIPLIER
    entry = int64(mixed >> np.uint64(64 - _ENTRY_BITS)) * _ENTRY
    prefetch(cache, entry)
    return entry


@helper
def recall_ascii(cache: lx.Longs, entry: int, low: int, high: int, ids: lx.Ints, filled: int) -> int:
    """Write the key's ids at `filled`, and return their count, or 0 if the entry is another key's."""
    stored = int64(cache[np.uint64(entry + 1)])
    first, second = cache[np.uint64(entry + 2)], cache[np.uint64(entry + 3)]
    is_same = (cache[np.uint64(entry)] == low) & (stored & _KEY_BITS == high)
    ids[np.uint64(filled)], ids[np.uint64(filled + 1)] = first, first >> 32
    ids[np.uint64(filled + 2)], ids[np.uint64(filled + 3)] = second, second >> 32
    return stored >> _COUNT_SHIFT if is_same else 0


@helper
def remember_ascii(cache: lx.Longs, entry: int, low: int, high: int, ids: lx.Ints, count: int) -> None:
    """Keep the first `count` of `ids`, if they fit. `ids` has at least four elements."""
    if count <= IDS_AT_ONCE:
        cache[entry], cache[entry + 1] = low, high | count << _COUNT_SHIFT
        cache[entry + 2] = int64(ids[1]) << 32 | int64(np.uint32(ids[0]))
        cache[entry + 3] = int64(ids[3]) << 32 | int64(np.uint32(ids[2]))
