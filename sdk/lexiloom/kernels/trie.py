"""A dictionary as a trie in one flat array.

A node is a slot of the array, and holds the edge that leads to it. The node for a word's first character sits at
that character's code; every other edge is found by hashing. A node's weight is its word's, or `NOT_A_WORD`.
"""

from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lexiloom.base.arrays import Codes, Doubles, Longs
from lexiloom.kernels.jit import helper, int64, kernel
from lexiloom.kernels.strings import HASH_MULTIPLIER, code_points

Trie = NDArray[Any]

# An edge packs a character (21 bits), its parent's slot (26 bits), and a 16-bit Bloom filter of the characters
# that lead onwards. The filter saves most look-ups that would fail, and those are the ones that miss the cache.
TRIE_NODE = np.dtype([("edge", np.int64), ("weight", np.float64)], align=True)
MAX_NODES = 1 << 24

ROOT = 0
MISSING = -1
NOT_A_WORD = -1.0

_DIRECT = 1 << 16  # Slots 1 to 65536 belong to first characters.
_EDGE_BITS = 47
_EDGE = (1 << _EDGE_BITS) - 1


def new_trie(nodes: int) -> Trie:
    """An empty trie with room for so many nodes."""
    trie = np.zeros(1 + _DIRECT + (1 << (nodes * 3 // 2 + 1).bit_length()), TRIE_NODE)
    trie["weight"] = NOT_A_WORD
    return trie


def trie_of(words: Sequence[str], weights: Sequence[float]) -> Trie:
    """A trie that is no larger than its words need."""
    trie = new_trie(count_nodes(words))
    if words:
        add_words(trie, words, weights)
    return trie


def count_nodes(words: Sequence[str]) -> int:
    """The room that the words take in a trie: their distinct prefixes, less the first characters that have a slot."""
    lengths = np.fromiter(map(len, words), np.int64, len(words))
    codes, ends = code_points("".join(words)), np.cumsum(lengths)[lengths > 0]
    at = ends - lengths[lengths > 0]
    count, parents = -len(np.unique(codes[at][codes[at] < _DIRECT])), np.zeros(len(at), np.int64)
    while len(at):
        edges = parents << 21 | codes[at]
        order = np.argsort(edges, kind="stable")  # Quick, as the words are in order up to their last character.
        at, ends, edges = at[order], ends[order], edges[order]
        nodes = np.cumsum(np.diff(edges, prepend=-1) != 0)
        count += int(nodes[-1])
        goes_on = at + 1 < ends
        at, ends, parents = at[goes_on] + 1, ends[goes_on], nodes[goes_on]
    return count


def room_in(trie: Trie) -> int:
    """How many more nodes fit before look-ups slow down."""
    hashed = trie["edge"][1 + _DIRECT :]
    return len(hashed) * 2 // 3 - int(np.count_nonzero(hashed))


def add_words(trie: Trie, words: Sequence[str], weights: Sequence[float] | Doubles, order: Longs | None = None) -> None:
    """Set each word's weight, in turn or in the given order. The caller sees to it that there is room."""
    starts = np.cumsum(np.fromiter(chain([0], map(len, words)), np.int64, len(words) + 1))
    order = np.arange(len(words)) if order is None else order
    insert_words(trie, code_points("".join(words)), starts, np.array(weights, np.float64), order)


@helper
def child(trie: Trie, node: int, code: int) -> int:
    """The node that a character leads to, or `MISSING`."""
    if node == ROOT and code < _DIRECT:
        return 1 + code
    if not trie[np.uint64(node)]["edge"] & _filter_bit(code):
        return MISSING
    slot = _slot(trie, node, code)
    return slot if trie[np.uint64(slot)]["edge"] else MISSING


@helper
def weight_of(trie: Trie, codes: Codes, start: int, end: int) -> float:
    """The weight of the slice."""
    node = int64(ROOT)
    for at in range(start, end):
        node = child(trie, node, int64(codes[at]))
        if node == MISSING:
            return NOT_A_WORD
    return float(trie[node]["weight"])


@helper
def longest_word(trie: Trie, codes: Codes, start: int, end: int) -> tuple[float, int]:
    """The weight of the longest word that the slice starts with, and where it ends. With none, that is `start`."""
    weight, past, node = NOT_A_WORD, start, int64(ROOT)
    for at in range(start, end):
        node = child(trie, node, int64(codes[np.uint64(at)]))
        if node == MISSING:
            break
        if trie[np.uint64(node)]["weight"] != NOT_A_WORD:
            weight, past = trie[np.uint64(node)]["weight"], at + 1
    return weight, past


@kernel
def insert_words(trie: Trie, codes: Codes, starts: Longs, weights: Doubles, order: Longs) -> None:
    for turn in range(len(order)):
        set_weight(trie, codes, starts[order[turn]], starts[order[turn] + 1], weights[order[turn]])


@helper
def set_weight(trie: Trie, codes: Codes, start: int, end: int, weight: float) -> None:
    """Add the slice as a word. The caller sees to it that there is room."""
    node = int64(ROOT)
    for at in range(start, end):
        code = int64(codes[at])
        slot = 1 + code if node == ROOT and code < _DIRECT else _slot(trie, node, code)
        trie[node]["edge"] |= _filter_bit(code)
        trie[slot]["edge"] |= _edge(node, code)
        node = slot
    trie[node]["weight"] = weight


@helper
def _edge(node: int, code: int) -> int:
    return node << 21 | code


@helper
def _filter_bit(code: int) -> int:
    return 1 << (_EDGE_BITS + (code & 15))


@helper
def _slot(trie: Trie, node: int, code: int) -> int:
    """Where the edge is, or the free slot where it would go."""
    edge = _edge(node, code)
    mask = len(trie) - _DIRECT - 2
    probe = int64((np.uint64(edge) * HASH_MULTIPLIER) >> np.uint64(38))
    while True:
        slot = 1 + _DIRECT + (probe & mask)
        found = trie[np.uint64(slot)]["edge"] & _EDGE
        if found == edge or found == 0:
            return int(slot)
        probe += 1
