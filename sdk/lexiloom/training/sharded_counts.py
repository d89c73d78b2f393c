"""Co-occurrence counts: each shard is counted where it lies, and each stripe is added up in a tree."""

from collections.abc import Iterator
from operator import getitem

import numpy as np

from lexiloom.base.arrays import Ints
from lexiloom.corpus.corpus import LINE_END
from lexiloom.corpus.shards import Shards
from lexiloom.training.pair_counting import CELL, STRIPES, Rows, add_stripe, places_by_word

_FAN_IN = 4


def count_on_cluster(shards: Shards, size: int, window: int) -> Iterator[Rows]:
    """Each stripe in turn."""
    executor = shards.executor
    counted = [executor.submit(_count, ids, size, window) for ids in shards.futures]
    totals = []
    for stripe in range(STRIPES):
        level = [executor.submit(getitem, shard, stripe) for shard in counted]
        while len(level) > 1:
            level = [executor.submit(_sum, size, *level[at : at + _FAN_IN]) for at in range(0, len(level), _FAN_IN)]
        totals += level
    return executor.results("Counting pairs", totals, STRIPES)


def _count(ids: Ints, size: int, window: int) -> list[Rows]:
    padded = np.pad(ids, 1, constant_values=LINE_END)
    places = places_by_word(padded, 1, 1 + len(ids), size)
    return [add_stripe(padded, *places, window, stripe, None) for stripe in range(STRIPES)]


def _sum(size: int, *parts: Rows) -> Rows:
    from scipy.sparse import csr_array

    first, *others = (
        csr_array((cells["count"].astype(np.float64), cells["column"].copy(), offsets), (len(offsets) - 1, size))
        for offsets, cells in parts
    )
    total = sum(others, first)
    cells = np.empty(total.nnz, CELL)
    cells["column"], cells["count"] = total.indices, total.data
    return Rows(total.indptr.astype(np.int64), cells)
