"""Applying BPE's merges to one piece: while any pair of neighbours has a rank, the lowest merges, leftmost first.

The pairs' ranks are the leaves of a tournament tree, in which a node holds the least of its two children. So the
root names the next merge, and a piece of n symbols takes O(n log n) steps, few of them branches.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

import lexiloom as lx
from lexiloom.kernels import HASH_MULTIPLIER, helper, int64, kernel, steps

_LOW = (1 << 32) - 1
_NEVER = (1 << 63) - 1
_FREE = -1


class MergeSpace(NamedTuple):
    """Working memory. Each array but the tree is indexed by a symbol's first position."""

    following: lx.Ints
    preceding: lx.Ints
    merged: lx.Ints
    """What the symbol and the one that follows it would become."""
    tree: lx.Longs

    @classmethod
    def for_symbols(cls, count: int) -> "MergeSpace":
        following, preceding, merged = np.empty((3, count + 1), np.int32)
        return cls(following, preceding, merged, np.empty(4 * count + 4, np.int64))


def is_plain_bpe(model: Mapping[str, Any]) -> bool:
    """Whether the `model` of a tokenizer.json does nothing but merge."""
    settings = ("continuing_subword_prefix", "end_of_word_suffix", "ignore_merges")
    return model["type"] == "BPE" and not any(map(model.get, settings))


def pair_table(left: lx.Longs, right: lx.Longs, ranks: lx.Longs, merged: lx.Longs) -> lx.Longs:
    """A hash table with open addressing. A row is two ids, and their rank above the id that they merge into."""
    table = np.full((2 << (2 * len(ranks)).bit_length(), 2), (_FREE, _NEVER), np.int64)
    insert_pairs(table, left << 32 | right, ranks << 32 | merged)
    return table


@kernel
def insert_pairs(table: lx.Longs, keys: lx.Longs, values: lx.Longs) -> None:
    for pair in range(len(keys)):
        row = _row_of(table, keys[pair])
        table[row, 0], table[row, 1] = keys[pair], values[pair]


@helper
def merge_symbols(symbols: lx.Ints, count: int, pairs: lx.Longs, space: MergeSpace) -> int:
    """Merge the first `count` symbols in place, and return how many are left. A negative one never merges."""
    following, preceding, merged, tree = space
    leaves = 1
    while leaves < count:
        leaves *= 2
    for at in steps(0, count, 1):
        following[np.uint64(at)], preceding[np.uint64(at + 1)] = at + 1, at
    for at in steps(0, leaves, 1):
        tree[np.uint64(leaves + at)] = _ranked_pair(symbols, at, at + 1, count, pairs, merged)
    for back in steps(1, leaves, 1):
        node = leaves - back
        tree[np.uint64(node)] = min(tree[np.uint64(2 * node)], tree[np.uint64(2 * node + 1)])
    while tree[1] != _NEVER:
        at = tree[1] & _LOW
        right = int64(following[np.uint64(at)])
        after = int64(following[np.uint64(right)])
        symbols[np.uint64(at)] = merged[np.uint64(at)]
        following[np.uint64(at)], preceding[np.uint64(after)] = after, at
        _set_leaf(tree, leaves + right, int64(_NEVER))
        _set_leaf(tree, leaves + at, _ranked_pair(symbols, at, after, count, pairs, merged))
        if at:
            before = int64(preceding[np.uint64(at)])
            _set_leaf(tree, leaves + before, _ranked_pair(symbols, before, at, count, pairs, merged))
    kept = at = 0
    while at < count:
        symbols[np.uint64(kept)] = symbols[np.uint64(at)]
        kept, at = kept + 1, int64(following[np.uint64(at)])
    return kept


@helper
def _ranked_pair(symbols: lx.Ints, left: int, right: int, count: int, pairs: lx.Longs, merged: lx.Ints) -> int:
    """The leaf for the symbols at two positions: their rank above the left position."""
    if right >= count:
        return _NEVER
    found = int64(pairs[_row_of(pairs, int64(symbols[np.uint64(left)]) << 32 | symbols[np.uint64(right)]), 1])
    merged[np.uint64(left)] = found & _LOW
    return _NEVER if found == _NEVER else found & ~_LOW | left


@helper
def _row_of(table: lx.Longs, key: int) -> np.uint64:
    """Where the key is, or the free row where it would go."""
    mask = np.uint64(len(table) - 1)
    row = np.uint64(key) * HASH_MULTIPLIER >> np.uint64(36) & mask
    while (table[row, 0] != key) & (table[row, 0] != _FREE):
        row = row + np.uint64(1) & mask
    return row


@helper
def _set_leaf(tree: lx.Longs, node: int, least: int) -> None:
    while node > 1:
        tree[np.uint64(node)] = least
        least = min(least, tree[np.uint64(node ^ 1)])
        node >>= 1
    tree[1] = least
