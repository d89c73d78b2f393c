"""BPE's training loop: merge the most frequent pair of adjacent symbols, again and again.

The words lie end to end as a doubly linked list of nodes. A merge makes a new symbol, so all the occurrences of a
pair arise in one step, and can be indexed side by side once. An occurrence that a later merge has changed is skipped.
"""

import heapq
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import lexiloom as lx
from lexiloom.kernels import HASH_MULTIPLIER, helper, int64, kernel

BYTES_PER_SYMBOL = 50
"""About how much memory training takes, measured on Chinese."""

_NO_NODE = -1
_NO_PAIR = 0

_NODE = np.dtype([(field, np.int32) for field in ("symbol", "previous", "next", "pair", "word")], align=True)
"""One symbol of a word. `pair` is the pair that it forms with the next node."""
_PAIR = np.dtype([(field, np.int64) for field in ("key", "count", "end")], align=True)
"""`key` is `left << 32 | right`. Its occurrences run from the previous pair's `end` to its own."""


class _State(NamedTuple):
    nodes: NDArray[Any]
    word_counts: lx.Longs
    pairs: NDArray[Any]
    """Row `_NO_PAIR` stays empty."""
    occurrences: lx.Ints
    """The nodes at which each pair starts, pair by pair."""


def commonest_pairs(
    symbols: lx.Ints, starts: lx.Longs, word_counts: lx.Longs, new_symbol: int
) -> Iterator[tuple[int, int]]:
    """The merges in order, which make the symbols from `new_symbol` on. Of pairs that tie, the lowest ids go first.

    Word `i` is `symbols[starts[i]:starts[i + 1]]`, and occurs `word_counts[i]` times.
    """
    # A merge removes a node and makes two occurrences. Pages that stay untouched take no memory.
    capacity = 3 * len(symbols)
    state = _State(_linked_words(symbols, starts), word_counts, np.zeros(capacity, _PAIR), np.empty(capacity, np.int32))
    pair_count = index_pairs(state, 1, np.arange(len(symbols), dtype=np.int32))
    # Only the pairs near the top need a heap, and each band of counts is a short call.
    while pair_count > 1 and (top := int(state.pairs["count"][1:pair_count].max())):
        keys, pair_count = merge_down_to(state, pair_count, new_symbol, max(top * 4 // 5, 1))
        new_symbol += len(keys)
        yield from (divmod(key, 1 << 32) for key in keys)


def _linked_words(symbols: lx.Ints, starts: lx.Longs) -> NDArray[Any]:
    nodes, positions = np.zeros(len(symbols), _NODE), np.arange(len(symbols), dtype=np.int32)
    nodes["symbol"], nodes["previous"], nodes["next"] = symbols, positions - 1, positions + 1
    nodes["word"] = np.repeat(np.arange(len(starts) - 1, dtype=np.int32), np.diff(starts))
    nodes["previous"][starts[:-1]] = nodes["next"][starts[1:] - 1] = _NO_NODE
    return nodes


@kernel
def merge_down_to(state: _State, pair_count: int, new_symbol: int, min_count: int) -> tuple[list[int], int]:
    """Make the merges whose count is at least `min_count`. Returns their keys, and the new number of pairs.

    Counts only fall, so the max-heap is updated lazily: an entry that is stale when it is popped is pushed again.
    """
    pairs, merged = state.pairs, [int64(0) for _ in range(0)]
    heap, pushed = [(int64(0), int64(0), int64(_NO_PAIR))], 1  # A sentinel, which is popped after every real pair.
    while True:
        for pair in range(pushed, pair_count):
            if pairs[pair]["count"] >= min_count:
                heapq.heappush(heap, (-pairs[pair]["count"], pairs[pair]["key"], pair))
        pushed = pair_count
        negated_count, key, pair = heapq.heappop(heap)
        if pair == _NO_PAIR:
            return merged, pair_count
        if pairs[pair]["count"] == -negated_count:
            occurrences = state.occurrences[pairs[pair - 1]["end"] : pairs[pair]["end"]]
            changed = np.empty(2 * len(occurrences), np.int32)
            changed_count = _merge(state, pair, occurrences, new_symbol + len(merged), changed)
            pair_count = index_pairs(state, pair_count, changed[:changed_count])
            merged.append(key)
        elif pairs[pair]["count"] >= min_count:
            heapq.heappush(heap, (-pairs[pair]["count"], key, pair))


@kernel
def index_pairs(state: _State, pair_count: int, changed: lx.Ints) -> int:
    """Count and index the pairs, all new, that start at the `changed` nodes. Returns the new number of pairs."""
    size = 2
    while size < 2 * len(changed):
        size *= 2
    new_count = _count_pairs(state, pair_count, changed, np.zeros(size, np.int32))
    _list_occurrences(state, pair_count, new_count, changed)
    return new_count


@helper
def _count_pairs(state: _State, pair_count: int, changed: lx.Ints, slots: lx.Ints) -> int:
    """Number the pairs through `slots`, an empty hash table. Each `end` is left as the pair's number of occurrences."""
    nodes, pairs, slot_mask = state.nodes, state.pairs, len(slots) - 1
    for at in changed:
        node = nodes[at]
        if node["next"] != _NO_NODE:
            key = (int64(node["symbol"]) << 32) | nodes[node["next"]]["symbol"]
            slot = int64((np.uint64(key) * HASH_MULTIPLIER) >> np.uint64(32)) & slot_mask
            while slots[slot] != _NO_PAIR and pairs[slots[slot]]["key"] != key:
                slot = (slot + 1) & slot_mask
            if slots[slot] == _NO_PAIR:
                slots[slot], pairs[pair_count]["key"] = pair_count, key
                pair_count += 1
            pair = node["pair"] = slots[slot]
            pairs[pair]["count"] += state.word_counts[node["word"]]
            pairs[pair]["end"] += 1
    return pair_count


@helper
def _list_occurrences(state: _State, first_pair: int, pair_count: int, changed: lx.Ints) -> None:
    """A counting sort of the `changed` nodes by pair. Each `end` starts at its pair's beginning, and moves on."""
    pairs = state.pairs
    start = pairs[first_pair - 1]["end"]
    for new in range(first_pair, pair_count):
        length = pairs[new]["end"]
        pairs[new]["end"] = start
        start += length
    for at in changed:
        pair = state.nodes[at]["pair"]
        if pair != _NO_PAIR:
            state.occurrences[pairs[pair]["end"]] = at
            pairs[pair]["end"] += 1


@helper
def _merge(state: _State, pair: int, occurrences: lx.Ints, symbol: int, changed: lx.Ints) -> int:
    """Replace the pair by `symbol`. Fills `changed` with the nodes at which a new pair starts, and counts them."""
    nodes, count = state.nodes, 0
    for left in occurrences:
        if nodes[left]["pair"] == pair:
            before, right = nodes[left]["previous"], nodes[left]["next"]
            after, word_count = nodes[right]["next"], state.word_counts[nodes[left]["word"]]
            for at in (before, left):
                if at != _NO_NODE and nodes[at]["pair"] != _NO_PAIR:
                    _remove_pair(state, at, word_count)
                    changed[count] = at
                    count += 1
            if nodes[right]["pair"] != _NO_PAIR:
                _remove_pair(state, right, word_count)
            nodes[left]["symbol"], nodes[left]["next"] = symbol, after
            if after != _NO_NODE:
                nodes[after]["previous"] = left
    return count


@helper
def _remove_pair(state: _State, at: int, word_count: int) -> None:
    state.pairs[state.nodes[at]["pair"]]["count"] -= word_count
    state.nodes[at]["pair"] = _NO_PAIR
