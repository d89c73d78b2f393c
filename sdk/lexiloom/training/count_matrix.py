"""The co-occurrence matrix of a corpus, counted a segment at a time within a budget of memory."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np

from lexiloom.base.arrays import Ints, Longs
from lexiloom.base.capacity import check_disk, check_memory
from lexiloom.base.progress import Progress, advance
from lexiloom.base.threads import threaded_map
from lexiloom.corpus.corpus import LINE_END, Corpus
from lexiloom.corpus.shards import Shards
from lexiloom.tokens.batch import ranges, row_offsets
from lexiloom.training.pair_counting import CELL, STRIPES, Rows, add_stripe, places_by_word
from lexiloom.training.sharded_counts import count_on_cluster
from lexiloom.training.spill_store import SpillStore

_SEGMENT_BYTES_A_TOKEN = 32  # Eight are the segment's own, which leaves three quarters of the budget to the counts.
_MOST_PAIRS_AT_ONCE = 1 << 31  # A stripe of these takes a few tenths of a second, which Ctrl-C must wait for.


class CountMatrix:
    """The matrix X of a corpus, in stripes in a `store` that spills to disk beyond `budget` bytes.

    `cell_bytes` is the most that the caller will keep in the store for each cell, for the estimate of disk space.
    """

    def __init__(
        self, corpus: Corpus, window: int, budget: int, threads: int | None, cell_bytes: int = CELL.itemsize
    ) -> None:
        self.size = len(corpus.words)
        needed = _expected_cells(corpus, window) * cell_bytes
        advice = "Lower window, or raise min_count."
        check_memory(min(needed, budget), "The co-occurrence counts", "Lower `memory`, so that they go to disk.")
        check_disk(Path(tempfile.gettempdir()), needed - budget, "The co-occurrence counts", f"{advice} Or set TMPDIR.")
        self.store = SpillStore(budget * 3 // 4)
        self._offsets: dict[int, Longs] = {}
        if isinstance(corpus.ids, Shards):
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
        """A stripe, which leaves the store."""
        return Rows(self._offsets[stripe], self.store.take(stripe))

    def whole(self) -> Rows:
        """All the rows, in memory and in order."""
        check_memory(len(self) * CELL.itemsize, "Keeping the counts", "Lower window, or raise min_count.")
        lengths = np.zeros(self.size, np.int64)
        for stripe, offsets in self._offsets.items():
            lengths[stripe::STRIPES] = np.diff(offsets)
        rows = Rows(row_offsets(lengths), np.empty(len(self), CELL))
        for stripe in self._offsets:
            rows.cells[ranges(rows.offsets[:-1][stripe::STRIPES], lengths[stripe::STRIPES])] = self.store.read(stripe)
        return rows

    def _count(self, ids: Ints, starts: Longs, places: Ints, window: int, stripe: int) -> None:
        earlier = self.take(stripe) if stripe in self._offsets else None
        self._put(stripe, add_stripe(ids, starts, places, window, stripe, earlier))

    def _put(self, stripe: int, rows: Rows) -> None:
        self.store.put(stripe, rows.cells)
        self._offsets[stripe] = rows.offsets


def _expected_cells(corpus: Corpus, window: int) -> float:
    """Half of what words in random order would give: real text repeats its pairs, and lines cut windows short."""
    groups, sizes = np.unique(np.round(4 * np.log(corpus.counts)), return_counts=True)
    meetings = 2 * window * np.exp((groups[:, None] + groups) / 4) / corpus.tokens
    return float(sizes @ -np.expm1(-meetings) @ sizes) / 2
