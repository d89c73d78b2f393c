"""Strings as 64-bit polynomial hashes, and a hash table of numbers under them.

hash(s + t) = hash(s) * BASE^len(t) + hash(t), so a phrase's hash comes from its words' without its being spelt.
It depends only on the spelling: as in gensim, `new_york` + `city` and `new` + `york_city` share one count.
"""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import lexiloom as lx
from lexiloom.kernels import helper, int64, kernel

_BASE = -0x61C8864680B583EB  # 2^64 divided by the golden ratio, as a signed number. Products wrap around.
_MIXER = np.uint64(0xBF58476D1CE4E5B9)

PREFETCH_DISTANCE = 16
"""How many keys ahead a slot is asked for, since it is seldom in the CPU's cache."""

HASH, POWER, LENGTH, IS_CONNECTOR = range(4)
"""The columns of a row that describes a string. POWER is BASE^LENGTH."""

Table = NDArray[np.int64]
"""Slot `i` has its key at `2 * i` and its value after it. A free slot's value is 0. Collisions go to the next slot."""


class Rules(NamedTuple):
    """The delimiter's row, and the connector words' hashes in order."""

    delimiter: lx.Longs
    connectors: lx.Longs

    @classmethod
    def of(cls, delimiter: str, connector_words: Collection[str]) -> "Rules":
        bare = cls(np.zeros(0, np.int64), np.zeros(0, np.int64))
        return cls(bare.describe([delimiter])[0], np.sort(bare.describe(list(connector_words))[:, HASH]))

    def describe(self, words: Sequence[str]) -> lx.Longs:
        texts = lx.TextBatch(words)
        return describe_slices(texts.codes, texts.spans, self.connectors)


@kernel
def describe_slices(codes: lx.Codes, spans: lx.Ints, connectors: lx.Longs) -> lx.Longs:
    rows = np.empty((len(spans), 4), np.int64)
    for word in range(len(spans)):
        start, end = int64(spans[word, 0]), int64(spans[word, 1])
        hashed, power = hash_slice(codes, start, end), 1
        for _ in range(start, end):
            power *= _BASE
        rows[word, HASH], rows[word, POWER], rows[word, LENGTH] = hashed, power, end - start
        rows[word, IS_CONNECTOR] = is_among(hashed, connectors)
    return rows


@helper
def hash_slice(codes: lx.Codes, start: int, end: int) -> int:
    hashed = 0
    for at in range(start, end):
        hashed = hashed * _BASE + int64(codes[at]) + 1
    return hashed


@helper
def extend(hashed: int, delimiter: lx.Longs, words: lx.Longs, word: Any) -> int:
    """The hash of a string once the delimiter and a word follow it."""
    return int64((hashed * delimiter[POWER] + delimiter[HASH]) * words[word, POWER] + words[word, HASH])


@helper
def split_key(hashed: int, first_length: int, last_length: int) -> int:
    """Tells apart the ways in which one spelling divides into a first word, connectors and a last word."""
    return (hashed * _BASE + first_length) * _BASE + last_length


@helper
def is_among(hashed: int, ordered: lx.Longs) -> bool:
    low, high = 0, len(ordered)
    while low < high:
        middle = (low + high) // 2
        if ordered[middle] < hashed:
            low = middle + 1
        else:
            high = middle
    return low < len(ordered) and bool(ordered[low] == hashed)


def new_table(keys: int) -> Table:
    """A table that so many keys fill to three quarters at most."""
    return np.zeros(2 << (keys * 4 // 3 + 1).bit_length(), np.int64)


def room_in(table: Table) -> int:
    return len(table) // 2 * 3 // 4


@helper
def home(table: Table, key: int) -> int:
    """Where the search for a key starts. Keys keep their order in a larger table, so growing writes sequentially."""
    return 2 * scatter(key, len(table) // 2)


@helper
def scatter(key: int, size: int) -> int:
    """A number below `size` that depends on all of the key's bits."""
    mixed = (np.uint64(key) ^ np.uint64(key) >> np.uint64(32)) * _MIXER
    return int64((mixed >> np.uint64(32)) * np.uint64(size) >> np.uint64(32))


@helper
def place_of(table: Table, key: int) -> int:
    """Where the key is, or the free slot where it would go."""
    at = home(table, key)
    while table[np.uint64(at + 1)] and table[np.uint64(at)] != key:
        at = (at + 2) & (len(table) - 1)
    return at


@helper
def value_of(table: Table, key: int) -> int:
    return int64(table[np.uint64(place_of(table, key) + 1)])


@kernel
def copy_entries(pairs: lx.Longs, table: Table, least: int) -> int:
    """Put keys with their values, laid out as in a table, into another. Returns how many had `least` or more."""
    copied = 0
    for at in range(0, len(pairs), 2):
        if pairs[at + 1] >= least:
            place = place_of(table, pairs[at])
            table[place], table[place + 1] = pairs[at], pairs[at + 1]
            copied += 1
    return copied
