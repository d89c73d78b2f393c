"""Taking the heaviest few of many entries. Of equal weights, the earlier entry comes first."""

import numpy as np

from lexiloom.base.arrays import Doubles, Longs
from lexiloom.kernels.jit import helper, kernel


@kernel
def best_entries(weights: Doubles, offsets: Longs, k: int) -> tuple[Longs, Longs]:
    """Each text's `k` entries of highest positive weight, and offsets into them."""
    best, best_offsets = np.empty(len(weights), np.int64), np.zeros(len(offsets), np.int64)
    heap = np.empty(len(weights), np.int64)
    count = 0
    for text in range(len(offsets) - 1):
        size = make_heap(heap, weights, offsets[text], offsets[text + 1])
        while size and count - best_offsets[text] < k:
            best[count] = pop_heap(heap, weights, size)
            count, size = count + 1, size - 1
        best_offsets[text + 1] = count
    return best[:count], best_offsets


@helper
def make_heap(heap: Longs, weights: Doubles, first: int, past: int) -> int:
    """Fill a binary max-heap with the entries of positive weight, and give its size."""
    size = 0
    for entry in range(first, past):
        if weights[entry] > 0:
            heap[size] = entry
            size += 1
    for node in range(size // 2 - 1, -1, -1):
        _sift_down(heap, weights, node, size)
    return size


@helper
def pop_heap(heap: Longs, weights: Doubles, size: int) -> int:
    """Remove the heaviest entry. The heap is then one smaller."""
    heaviest: int = heap[0]
    heap[0] = heap[size - 1]
    _sift_down(heap, weights, 0, size - 1)
    return heaviest


@helper
def _sift_down(heap: Longs, weights: Doubles, node: int, size: int) -> None:
    entry = heap[node]
    while 2 * node + 1 < size:
        child = 2 * node + 1
        if child + 1 < size and _precedes(weights, heap[child + 1], heap[child]):
            child += 1
        if _precedes(weights, entry, heap[child]):
            break
        heap[node], node = heap[child], child
    heap[node] = entry


@helper
def _precedes(weights: Doubles, entry: int, other: int) -> bool:
    return bool(weights[entry] > weights[other] or (weights[entry] == weights[other] and entry < other))
