"""The kernels behind exact neighbours on large matrices."""

import numpy as np
from numpy.typing import NDArray

from lexiloom.base.arrays import Floats, Longs
from lexiloom.base.progress import Progress, advance
from lexiloom.base.threads import available_cores, threaded_map
from lexiloom.kernels.jit import helper, kernel
from lexiloom.kernels.simd import LANES, any_above, load, load_bytes, prefetch, splat, steps, total

Narrow = NDArray[np.int8]

_QUERIES_IN_BLOCK, _ROWS_IN_BLOCK = 1024, 2048  # Their scores stay in the CPU's cache until they are searched.
_ROUNDING = 1e-4  # More than float32 can lose in a dot product of unit vectors.
_BYTES_FOR_A_THREAD = 1 << 24
_PREFETCH_BYTES = 2048


def best_in_blocks(vectors: Floats, inverse_norms: Floats, queries: Floats, k: int) -> tuple[Longs, Floats]:
    """The rows and cosines of the `k` nearest to each of many unit queries."""
    rows = np.zeros((len(queries), k), np.int64)
    cosines = np.full((len(queries), k), -np.inf, np.float32)
    scratch = np.empty(min(len(queries), _QUERIES_IN_BLOCK) * _ROWS_IN_BLOCK, np.float32)
    for first in range(0, len(queries), _QUERIES_IN_BLOCK):
        some = slice(first, first + _QUERIES_IN_BLOCK)
        for start in range(0, len(vectors), _ROWS_IN_BLOCK):
            block = vectors[start : start + _ROWS_IN_BLOCK]
            dots = scratch[: len(queries[some]) * len(block)].reshape(-1, len(block))
            np.matmul(queries[some], block.T, out=dots)
            keep_best(dots, inverse_norms[start : start + len(block)], start, rows[some], cosines[some])
        advance(Progress("Searching", min(some.stop, len(queries)), len(queries), "queries"))
    return rows, cosines


class NarrowCopy:
    """The unit vectors in one byte a number. One query is bound by memory, so fewer bytes take less time.

    A unit row u is stored as `scale * bytes`, along with `error = |u - scale * bytes|`. By Cauchy-Schwarz, a unit
    query's true cosine then lies within `error` of the estimate, so no row that is ruled out can be among the best.
    """

    def __init__(self, vectors: Floats, inverse_norms: Floats) -> None:
        count, dim = vectors.shape
        self._bytes: Narrow = np.zeros((count, -(-dim // (2 * LANES)) * 2 * LANES), np.int8)
        self._scales, self._errors = np.empty(count, np.float32), np.empty(count, np.float32)
        threads = max(1, min(available_cores(), self._bytes.size // _BYTES_FOR_A_THREAD))
        self._parts = [slice(count * part // threads, count * (part + 1) // threads) for part in range(threads)]
        list(threaded_map(lambda part: narrow(vectors[part], inverse_norms[part], *self.arrays(part)), self._parts))
        self._bytes.flags.writeable = False

    def candidates(self, query: Floats, k: int) -> Longs:
        """In ascending order, the rows that could be among the `k` nearest to a unit query."""
        padded = np.zeros(self._bytes.shape[1], np.float32)
        padded[: len(query)] = query
        found = threaded_map(lambda part: scan(*self.arrays(part), padded, k) + part.start, self._parts)
        return np.concatenate(list(found))

    def arrays(self, part: slice = slice(None)) -> tuple[Narrow, Floats, Floats]:
        """The bytes, scales and errors."""
        return self._bytes[part], self._scales[part], self._errors[part]


@kernel
def narrow(vectors: Floats, inverse_norms: Floats, stored: Narrow, scales: Floats, errors: Floats) -> None:
    dim = vectors.shape[1]
    misses = np.zeros(stored.shape[1], np.float32)
    bits = vectors.view(np.int32)
    for row in range(len(vectors)):
        # Without its sign, a float's bits order as the float does, and integer maxima are vectorised.
        largest = np.int32(1)
        for d in range(dim):
            largest = max(largest, np.int32(bits[row, d] & 0x7FFFFFFF))
        step = max(np.int32(largest).view(np.float32), np.float32(1e-30)) / np.float32(127)
        for d in range(dim):
            rounded = np.rint(vectors[row, d] / step)
            stored[row, d] = rounded
            misses[d] = (vectors[row, d] - rounded * step) * inverse_norms[row]
        squares = splat(0)
        for d in steps(0, len(misses), LANES):
            squares += load(misses, d) * load(misses, d)
        scales[row], errors[row] = step * inverse_norms[row], np.sqrt(total(squares)) + _ROUNDING


@kernel
def scan(stored: Narrow, scales: Floats, errors: Floats, query: Floats, k: int) -> Longs:
    """The rows whose highest possible cosine reaches the k-th best of the lowest possible ones."""
    width = stored.shape[1]
    rows, ceilings = np.empty(len(stored), np.int64), np.empty(len(stored), np.float32)
    floor_rows, floors = np.zeros((1, k), np.int64), np.full((1, k), -np.inf, np.float32)
    count = 0
    for row in range(len(stored)):
        even = odd = splat(0)
        for d in steps(0, width, 2 * LANES):
            prefetch(stored, row * width + d + _PREFETCH_BYTES)
            even += load_bytes(stored, row * width + d) * load(query, d)
            odd += load_bytes(stored, row * width + d + LANES) * load(query, d + LANES)
        estimate = total(even + odd) * scales[row]
        if estimate + errors[row] >= floors[0, k - 1]:
            rows[count], ceilings[count] = row, estimate + errors[row]
            count += 1
            insert_best(floor_rows, floors, 0, row, estimate - errors[row])
    kept = 0
    for index in range(count):
        rows[kept] = rows[index]
        kept += ceilings[index] >= floors[0, k - 1]
    return rows[:kept]


@kernel
def keep_best(dots: Floats, inverse_norms: Floats, first_row: int, rows: Longs, cosines: Floats) -> None:
    """Merge a block's scores into each query's sorted list of the best so far."""
    width, last, stretch = dots.shape[1], cosines.shape[1] - 1, 4 * LANES
    for query in range(len(dots)):
        for start in steps(0, width, stretch):
            if start + stretch <= width:  # Nearly always, nothing in the stretch beats the last of the list.
                highest = splat(-np.inf)
                for d in range(start, start + stretch, LANES):
                    highest = max(highest, load(dots, query * width + d) * load(inverse_norms, d))
                if not any_above(highest, splat(cosines[query, last])):
                    continue
            for column in range(start, min(start + stretch, width)):
                insert_best(rows, cosines, query, first_row + column, dots[query, column] * inverse_norms[column])


@helper
def insert_best(rows: Longs, scores: Floats, query: int, row: int, score: float) -> None:
    at = scores.shape[1] - 1
    if score > scores[query, at]:
        while at > 0 and score > scores[query, at - 1]:
            rows[query, at], scores[query, at] = rows[query, at - 1], scores[query, at - 1]
            at -= 1
        rows[query, at], scores[query, at] = row, score
