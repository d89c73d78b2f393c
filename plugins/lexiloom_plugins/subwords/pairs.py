"""Merging the commonest pair of neighbouring symbols, again and again.

The words lie end to end as a linked list. A merge makes a new symbol, so all of a pair's places come into being in
one step, and can be listed side by side once. A place that a later merge has changed is skipped.
"""

import heapq
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

import lexiloom as lx
from lexiloom.kernels import helper, int64, kernel

BYTES_FOR_A_SYMBOL = 50
"""About how much memory it takes, measured on Chinese."""

_NONE = -1
_SYMBOL, _BEFORE, _AFTER, _PAIR, _WORD = range(5)
_KEY, _COUNT, _END = range(3)  # A key is the left symbol above the right. Places start at the last pair's end.
_MIX = np.uint64(0x9E3779B97F4A7C15)


class _Tables(NamedTuple):
    cells: lx.Ints
    times: lx.Longs
    pairs: lx.Longs
    """Row 0 stands for no pair."""
    places: lx.Ints


def commonest_pairs(symbols: lx.Ints, starts: lx.Longs, times: lx.Longs, unused: int) -> Iterator[tuple[int, int]]:
    """The merges in order, which make the symbols from `unused` on. Of pairs that tie, the lowest numbers go first.

    Word `i` is `symbols[starts[i]:starts[i + 1]]`, and occurs `times[i]` times.
    """
    cells, everywhere = np.zeros((len(symbols), 5), np.int32), np.arange(len(symbols), dtype=np.int32)
    cells[:, _SYMBOL], cells[:, _BEFORE], cells[:, _AFTER] = symbols, everywhere - 1, everywhere + 1
    cells[:, _WORD] = np.repeat(np.arange(len(times), dtype=np.int32), np.diff(starts))
    cells[starts[:-1], _BEFORE] = cells[starts[1:] - 1, _AFTER] = _NONE
    most = 3 * len(symbols)  # A merge removes a cell and makes two places. Room costs nothing until it is used.
    tables = _Tables(cells, times, np.zeros((most, 3), np.int64), np.empty(most, np.int32))
    known = list_pairs(tables, 1, everywhere)
    # Only the pairs near the top need a heap, and each band of counts is a short call.
    while known > 1 and (top := int(tables.pairs[1:known, _COUNT].max())):
        keys, known = merge_down_to(tables, known, unused, max(top * 4 // 5, 1))
        unused += len(keys)
        yield from (divmod(key, 1 << 32) for key in keys)


@kernel
def merge_down_to(tables: _Tables, known: int, unused: int, least: int) -> tuple[list[int], int]:
    """Make the merges whose count is at least `least`. Returns their keys, and the number of pairs now known."""
    pairs, merged = tables.pairs, [int64(0) for _ in range(0)]
    heap, seen = [(int64(0), int64(0), int64(0))], 1  # No pair's entry comes after this one.
    while True:
        for pair in range(seen, known):
            if pairs[pair, _COUNT] >= least:
                heapq.heappush(heap, (-pairs[pair, _COUNT], pairs[pair, _KEY], pair))
        seen = known
        negated, key, pair = heapq.heappop(heap)
        if not pair:
            return merged, known
        if pairs[pair, _COUNT] == -negated:
            places = tables.places[pairs[pair - 1, _END] : pairs[pair, _END]]
            changed = np.empty(2 * len(places) + 1, np.int32)
            known = list_pairs(tables, known, changed[: _merge(tables, pair, places, unused + len(merged), changed)])
            merged.append(key)
        elif pairs[pair, _COUNT] >= least:
            heapq.heappush(heap, (-pairs[pair, _COUNT], key, pair))


@kernel
def list_pairs(tables: _Tables, known: int, changed: lx.Ints) -> int:
    """Count and list the pairs, all new, that start at the `changed` cells. Returns the number of pairs now known."""
    cells, pairs, first, size = tables.cells, tables.pairs, known, 2
    while size < 2 * len(changed):
        size *= 2
    slots = np.zeros(size, np.int32)
    for at in changed:
        if cells[at, _AFTER] != _NONE:
            key = int64(cells[at, _SYMBOL]) << 32 | cells[cells[at, _AFTER], _SYMBOL]
            slot = int64(np.uint64(key) * _MIX >> np.uint64(32)) & size - 1
            while slots[slot] and pairs[slots[slot], _KEY] != key:
                slot = slot + 1 & size - 1
            if not slots[slot]:
                slots[slot], pairs[known, _KEY] = known, key
                known += 1
            pair = cells[at, _PAIR] = slots[slot]
            pairs[pair, _COUNT] += tables.times[cells[at, _WORD]]
            pairs[pair, _END] += 1
    start = pairs[first - 1, _END]
    for new in range(first, known):  # Each end starts at the beginning, and moves on as places are listed.
        length = pairs[new, _END]
        pairs[new, _END] = start
        start += length
    for at in changed:
        pair = cells[at, _PAIR]
        if pair:
            tables.places[pairs[pair, _END]] = at
            pairs[pair, _END] += 1
    return known


@helper
def _merge(tables: _Tables, pair: int, places: lx.Ints, symbol: int, changed: lx.Ints) -> int:
    """Fills `changed`, in order, with the cells at which a new pair starts, and returns their number."""
    cells, count = tables.cells, 0
    for at in places:
        if cells[at, _PAIR] == pair:
            before, right = cells[at, _BEFORE], cells[at, _AFTER]
            after, times = cells[right, _AFTER], tables.times[cells[at, _WORD]]
            for old in (before, at, right):
                if old != _NONE and cells[old, _PAIR]:
                    tables.pairs[cells[old, _PAIR], _COUNT] -= times
                    cells[old, _PAIR] = 0
                    changed[count] = old
                    count += old != right
            cells[at, _SYMBOL], cells[at, _AFTER] = symbol, after
            if after != _NONE:
                cells[after, _BEFORE] = at
    return count
