"""Counting co-occurrences. Each time word k stands d places from word i on one line, X[i, k] grows by 1/d.

The corpus is taken a segment at a time. Within one, each word's places are listed together, so that its whole row
adds up in one small array that stays in the CPU's cache, with no hashing and no sorting of pairs.
"""

import tempfile
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lexiloom.arrays import Ints, Longs
from lexiloom.cluster.shards import Shards
from lexiloom.corpus.corpus import LINE_END, Corpus
from lexiloom.kernels.jit import kernel
from lexiloom.kernels.simd import prefetch, steps
from lexiloom.progress import Progress, advance
from lexiloom.room import check_disk, check_memory
from lexiloom.threads import threaded_map
from lexiloom.tokens.batch import ranges, row_offsets
from lexiloom.training.shelf import Shelf

STRIPES = 32
"""Stripe s of the matrix holds the rows of the words s, s + 32, s + 64 and so on, so all are about as full."""
CELL = np.dtype([("column", np.int32), ("count", np.float32)], align=True)

_SEGMENT_BYTES_A_TOKEN = 32  # Eight are the segment's own, which leaves three quarters of the budget to the counts.
_MOST_PAIRS_AT_ONCE = 1 << 31  # A stripe of these takes a few tenths of a second, which Ctrl-C must wait for.
_AHEAD = 8


class Rows(NamedTuple):
    """Sparse rows: row r has `cells[offsets[r]:offsets[r + 1]]`, in no particular order."""

    offsets: Longs
    cells: NDArray[Any]


class CountMatrix:
    """The matrix X of a corpus, in stripes on a `shelf` that spills to disk beyond `budget` bytes.

    `cell_bytes` is the most that the caller will keep on the shelf for each cell, for the estimate of disk space.
    """

    def __init__(
        self, corpus: Corpus, window: int, budget: int, threads: int | None, cell_bytes: int = CELL.itemsize
    ) -> None:
        self.size = len(corpus.words)
        needed = _expected_cells(corpus, window) * cell_bytes
        advice = "Lower window, or raise min_count."
        check_memory(min(needed, budget), "The co-occurrence counts", "Lower `memory`, so that they go to disk.")
        check_disk(Path(tempfile.gettempdir()), needed - budget, "The co-occurrence counts", f"{advice} Or set TMPDIR.")
        self.shelf = Shelf(budget * 3 // 4)
        self._offsets: dict[int, Longs] = {}
        if isinstance(corpus.ids, Shards):
            from lexiloom.cluster.pairs import count_on_cluster

            for stripe, rows in enumerate(count_on_cluster(corpus.ids, self.size, window)):
                self._put(stripe, rows)
            return
        step = max(min(budget // _SEGMENT_BYTES_A_TOKEN, _MOST_PAIRS_AT_ONCE // (2 * window)), 1024)
        for start in range(0, len(corpus), step):
            stop = min(start + step, len(corpus))
            before = min(start, window)
            ids = np.pad(corpus.read(start - before, stop + window), 1, constant_values=LINE_END)
            places = places_by_word(ids, 1 + before, 1 + before + stop - start, self.size)
            for done, _ in enumerate(
                threaded_map(partial(self._count, ids, *places, window), range(STRIPES), threads), 1
            ):
                advance(Progress("Counting pairs", start + (stop - start) * done // STRIPES, len(corpus), "words"))

    def __len__(self) -> int:
        """The cells that are not zero."""
        return sum(int(offsets[-1]) for offsets in self._offsets.values())

    def take(self, stripe: int) -> Rows:
        """A stripe, which leaves the shelf."""
        return Rows(self._offsets[stripe], self.shelf.take(stripe))

    def whole(self) -> Rows:
        """All the rows, in memory and in order."""
        check_memory(len(self) * CELL.itemsize, "Keeping the counts", "Lower window, or raise min_count.")
        lengths = np.zeros(self.size, np.int64)
        for stripe, offsets in self._offsets.items():
            lengths[stripe::STRIPES] = np.diff(offsets)
        rows = Rows(row_offsets(lengths), np.empty(len(self), CELL))
        for stripe in self._offsets:
            rows.cells[ranges(rows.offsets[:-1][stripe::STRIPES], lengths[stripe::STRIPES])] = self.shelf.read(stripe)
        return rows

    def _count(self, ids: Ints, starts: Longs, places: Ints, window: int, stripe: int) -> None:
        earlier = self.take(stripe) if stripe in self._offsets else None
        self._put(stripe, add_stripe(ids, starts, places, window, stripe, earlier))

    def _put(self, stripe: int, rows: Rows) -> None:
        self.shelf.put(stripe, rows.cells)
        self._offsets[stripe] = rows.offsets


def add_stripe(ids: Ints, starts: Longs, places: Ints, window: int, stripe: int, earlier: Rows | None) -> Rows:
    """A stripe's `earlier` counts, plus those of one segment."""
    occurrences = np.diff(starts)[stripe::STRIPES]
    earlier = earlier or Rows(np.zeros(len(occurrences) + 1, np.int64), np.zeros(0, CELL))
    cells = np.empty(np.minimum(occurrences * 2 * window + np.diff(earlier.offsets), len(starts) - 1).sum(), CELL)
    offsets = count_stripe(ids, starts, places, window, stripe, *earlier, cells)
    cells.resize(offsets[-1], refcheck=False)
    return Rows(offsets, cells)


def _expected_cells(corpus: Corpus, window: int) -> float:
    """Half of what words in random order would give: real text repeats its pairs, and lines cut windows short."""
    groups, sizes = np.unique(np.round(4 * np.log(corpus.counts)), return_counts=True)
    meetings = 2 * window * np.exp((groups[:, None] + groups) / 4) / corpus.tokens
    return float(sizes @ -np.expm1(-meetings) @ sizes) / 2


@kernel
def places_by_word(ids: Ints, first: int, stop: int, size: int) -> tuple[Longs, Ints]:
    """A counting sort: word w stands at `places[starts[w]:starts[w + 1]]`."""
    starts = np.zeros(size + 2, np.int64)
    for at in range(first, stop):
        starts[ids[at] + 2] += ids[at] != LINE_END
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
                    count += sums[np.uint64(other)] == 0
                    sums[np.uint64(other)] += 1 / distance
        for index in range(count):
            cells[offsets[row] + index]["column"] = touched[index]
            cells[offsets[row] + index]["count"] = sums[touched[index]]
            sums[touched[index]] = 0
        offsets[row + 1] = offsets[row] + count
    return offsets
