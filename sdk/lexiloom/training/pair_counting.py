"""Counting co-occurrences. Each time word k stands d places from word i on one line, X[i, k] grows by 1/d.

The corpus is taken a segment at a time. Within one, each word's places are listed together, so that its whole row
adds up in one small array that stays in the CPU's cache, with no hashing and no sorting of pairs.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lexiloom.base.arrays import Ints, Longs
from lexiloom.corpus.corpus import LINE_END
from lexiloom.kernels.jit import kernel
from lexiloom.kernels.simd import prefetch, steps

STRIPES = 32
"""Stripe s of the matrix holds the rows of the words s, s + 32, s + 64 and so on, so all are about as full."""
CELL = np.dtype([("column", np.int32), ("count", np.float32)], align=True)

_AHEAD = 8


class Rows(NamedTuple):
    """Sparse rows: row r has `cells[offsets[r]:offsets[r + 1]]`, in no particular order."""

    offsets: Longs
    cells: NDArray[Any]


def add_stripe(ids: Ints, starts: Longs, places: Ints, window: int, stripe: int, earlier: Rows | None) -> Rows:
    """A stripe's `earlier` counts, plus those of one segment."""
    occurrences = np.diff(starts)[stripe::STRIPES]
    earlier = earlier or Rows(np.zeros(len(occurrences) + 1, np.int64), np.zeros(0, CELL))
    cells = np.empty(np.minimum(occurrences * 2 * window + np.diff(earlier.offsets), len(starts) - 1).sum(), CELL)
    offsets = count_stripe(ids, starts, places, window, stripe, *earlier, cells)
    cells.resize(offsets[-1], refcheck=False)
    return Rows(offsets, cells)


@kernel
def places_by_word(ids: Ints, first: int, stop: int, size: int) -> tuple[Longs, Ints]:
    """A counting sort: word w stands at `places[starts[w]:starts[w + 1]]`."""
    starts = np.zeros(size + 2, np.int64)
    for at in range(first, stop):
        if ids[at] != LINE_END:
            starts[ids[at] + 2] += 1
    for word in range(size):
        starts[word + 2] += starts[word + 1]
    places = np.empty(starts[size + 1], np.int32)
    for at in range(first, stop):
        if ids[at] != LINE_END:
            places[starts[ids[at] + 1]] = at
            starts[ids[at] + 1] += 1
    return starts[: size + 1], places


@kernel
def count_stripe(
    ids: Ints,
    starts: Longs,
    places: Ints,
    window: int,
    stripe: int,
    earlier_offsets: Longs,
    earlier: NDArray[Any],
    cells: NDArray[Any],
) -> Longs:
    """Fill `cells` with the earlier segments' rows plus this one's, and return the rows' offsets."""
    sums = np.zeros(len(starts) - 1, np.float64)
    touched = np.empty(len(starts), np.int32)
    offsets = np.zeros(len(earlier_offsets), np.int64)
    for row in range(len(offsets) - 1):
        word, count = stripe + row * STRIPES, 0
        for cell in range(earlier_offsets[row], earlier_offsets[row + 1]):
            touched[count], sums[earlier[cell]["column"]] = earlier[cell]["column"], earlier[cell]["count"]
            count += 1
        for place in range(starts[word], starts[word + 1]):
            coming = places[min(place + _AHEAD, len(places) - 1)]
            prefetch(ids, coming - 8)
            prefetch(ids, coming + 8)
            for side in (-1, 1):
                for distance in steps(1, window + 1, 1):
                    other = ids[np.uint64(places[np.uint64(place)] + side * distance)]
                    if other == LINE_END:
                        break
                    touched[np.uint64(count)] = other
                    if sums[np.uint64(other)] == 0:
                        count += 1
                    sums[np.uint64(other)] += 1 / distance
        for index in range(count):
            cells[offsets[row] + index]["column"] = touched[index]
            cells[offsets[row] + index]["count"] = sums[touched[index]]
            sums[touched[index]] = 0
        offsets[row + 1] = offsets[row] + count
    return offsets
