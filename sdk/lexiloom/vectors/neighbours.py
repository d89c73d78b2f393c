"""Exact nearest neighbours by cosine.

There are four ways to the same answer: numpy alone for small jobs, which need not wait for a kernel to load; a
blocked matrix product for batches; and, with an int8 copy of a large matrix, a scan for one query or screening
for many. A matrix that is stored as int8 or float16 gets no copy, and is widened a block at a time.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from lexiloom.base.arrays import Floats, Longs
from lexiloom.base.errors import InputError
from lexiloom.base.threads import threaded_map
from lexiloom.io.matrix import Values, widen

if TYPE_CHECKING:
    from lexiloom.vectors.int8_index import Int8Index

_SCORES_AT_ONCE = 1 << 23
_LARGE_MATRIX = 1 << 22  # A matrix with fewer elements lies in the CPU's cache, and gains nothing from an int8 copy.
_QUERIES_BEFORE_INDEXING = 2  # A program that asks once or twice should not pay for the copy.
_BATCH_BEFORE_INDEXING = 256
_MAX_KERNEL_K = 128  # Up to this k, the kernels keep the best so far in a sorted list.
_NUMBERS_TO_WIDEN = 1 << 17  # So many stay in the CPU's cache.
_BLOCKS_FOR_A_THREAD = 64
_SHORTEST_SQUARED = 1e-15  # The squares in a shorter vector underflow float32.
_SHORTEST = np.finfo(np.float32).tiny


def inverse_norms(vectors: Values) -> Floats:
    """1 / length for each row. A zero row, or one shorter than 1e-38, gets 0, and so has cosine 0 with everything."""
    if vectors.itemsize < 4:
        norms = np.empty(len(vectors), np.float32)
        _for_blocks(vectors, lambda rows, block: np.einsum("ij,ij->i", block, block, out=norms[rows]))
    else:
        norms = np.einsum("ij,ij->i", vectors, vectors)
    np.sqrt(norms, out=norms)
    if not np.isfinite(norms).all():
        raise InputError(f"Vector {np.isfinite(norms).argmin():,} holds NaN, or numbers too large to square.")
    short = (norms < _SHORTEST_SQUARED).nonzero()[0]
    for start in range(0, len(short), 1024):
        rows = short[start : start + 1024]
        norms[rows] = np.linalg.norm(vectors[rows].astype(np.float64), axis=1)
        norms[rows[norms[rows] < _SHORTEST]] = np.inf
    inverse: Floats = np.divide(1, norms, out=norms)
    return inverse


def _for_blocks(values: Values, work: Callable[[slice, Floats], object]) -> None:
    """Call `work` on all cores, with each block of rows and its values as float32."""
    step = max(1, _NUMBERS_TO_WIDEN // values.shape[1])
    starts = range(0, len(values), step)

    def run(first: int) -> None:
        for start in starts[first : first + _BLOCKS_FOR_A_THREAD]:
            work(slice(start, start + step), widen(values[start : start + step]))

    list(threaded_map(run, range(0, len(starts), _BLOCKS_FOR_A_THREAD)))


def unit(vectors: Floats) -> Floats:
    """Each row scaled to length 1. Rows of zeros stay."""
    return vectors * inverse_norms(vectors)[:, None]


class Neighbours:
    """If `vectors` are only some `rows` of a matrix, `nearest` takes and gives the whole matrix's row numbers."""

    def __init__(self, vectors: Values, rows: Longs | None = None) -> None:
        self._rows = rows
        self.vectors = vectors
        self.inverse_norms = inverse_norms(vectors)
        self._is_narrow = vectors.itemsize < 4
        self._index: Int8Index | None = None
        self._single_queries = 0

    def among(self, rows: Longs) -> "Neighbours":
        """The search among some rows, in ascending order. The first rows, the commonest words, need no copy."""
        if len(rows) == len(self.vectors):
            return self
        return (
            Neighbours(self.vectors[: len(rows)]) if rows[-1] == len(rows) - 1 else Neighbours(self.vectors[rows], rows)
        )

    def rows_at(self, positions: Longs) -> Longs:
        """The whole matrix's numbers for some of `vectors`."""
        return positions if self._rows is None else self._rows[positions]

    def cosines(self, queries: Floats) -> Floats:
        """Each query against every row."""
        queries = unit(queries)
        if self._is_narrow:
            scores = np.empty((len(queries), len(self.vectors)), np.float32)
            _for_blocks(self.vectors, lambda rows, block: np.copyto(scores[:, rows], queries @ block.T))
        else:
            scores = queries @ self.vectors.T
        scores *= self.inverse_norms
        return scores

    def nearest(self, queries: Floats, k: int, exclude: Sequence[Sequence[int]]) -> Iterator[tuple[Longs, Floats]]:
        """For each query, the rows and cosines of its `k` nearest, best first, without its `exclude` rows."""
        wanted = k + max(map(len, exclude), default=0)
        for (positions, scores), excluded in zip(self._best(queries, wanted), exclude, strict=True):
            rows = self.rows_at(positions)
            kept = [at for at, row in enumerate(rows.tolist()) if row not in excluded][:k]
            yield rows[kept], scores[kept].clip(-1, 1)

    def top(self, queries: Floats, k: int) -> Longs:
        """The rows of each query's `k` nearest, as a matrix."""
        return np.array([rows for rows, _ in self._best(queries, k)], np.int64).reshape(len(queries), -1)

    def _best(self, queries: Floats, k: int) -> Iterator[tuple[Longs, Floats]]:
        k = min(k, len(self.vectors))
        if len(queries) == 1:
            self._single_queries += 1
        if k <= _MAX_KERNEL_K and len(queries) > 1 and len(queries) * len(self.vectors) > _SCORES_AT_ONCE:
            yield from zip(*self._best_of_batch(unit(queries), k), strict=True)
        elif k <= _MAX_KERNEL_K and len(queries) == 1 and self._worth_indexing():
            yield self._best_by_scan(unit(queries)[0], k)
        else:
            step = max(1, _SCORES_AT_ONCE // len(self.vectors))
            for start in range(0, len(queries), step):
                for scores in self.cosines(queries[start : start + step]):
                    yield (rows := best_rows(scores, k)), scores[rows]

    def _worth_indexing(self) -> bool:
        return self.vectors.size >= _LARGE_MATRIX and self._single_queries > _QUERIES_BEFORE_INDEXING

    def _int8_index(self) -> "Int8Index":
        if self._index is None:
            from lexiloom.vectors.int8_index import Int8Index

            self._index = Int8Index(self.vectors, self.inverse_norms)
        return self._index

    def _best_of_batch(self, queries: Floats, k: int) -> tuple[Longs, Floats]:
        from lexiloom.vectors.int8_index import as_quantized, best_in_blocks
        from lexiloom.vectors.screening import CAN_SCREEN, best_by_screening

        pays_back = self._index is not None or len(queries) >= _BATCH_BEFORE_INDEXING
        if CAN_SCREEN and pays_back and self.vectors.size >= _LARGE_MATRIX:
            if not self._is_narrow:
                return best_by_screening(self._int8_index().arrays(), self.vectors, self.inverse_norms, queries, k)
            if self.vectors.dtype == np.int8 and self.vectors.shape[1] % 4 == 0:  # Codes are read four at a time.
                own_codes = as_quantized(self.vectors, self.inverse_norms)
                return best_by_screening(own_codes, self.vectors, self.inverse_norms, queries, k)
        return best_in_blocks(self.vectors, self.inverse_norms, queries, k)

    def _best_by_scan(self, query: Floats, k: int) -> tuple[Longs, Floats]:
        if self._is_narrow:
            from lexiloom.vectors.narrow_scan import dot_products

            scores = dot_products(self.vectors, query)
            scores *= self.inverse_norms
            return (best := best_rows(scores, k)), scores[best]
        rows = self._int8_index().candidates(query, k)
        scores = np.einsum("ij,j->i", self.vectors[rows], query) * self.inverse_norms[rows]
        best = best_rows(scores, k)
        return rows[best], scores[best]


def best_rows(scores: Floats, k: int) -> Longs:
    """The positions of the `k` highest scores, best first; of equal scores, the earlier."""
    k = min(k, len(scores))
    # The k-th best of any sample is a lower bound for the k-th best of all, and leaves few rows to sort.
    sample = scores[:: max(1, int((len(scores) / k) ** 0.5))]
    rows = np.flatnonzero(scores >= np.partition(sample, -k)[-k])
    return rows[np.argsort(-scores[rows], kind="stable")[:k]]
