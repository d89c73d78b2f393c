"""Exact top-k search of a large matrix: by blocked matrix products, or by a scan of an int8 copy and rescoring."""

import numpy as np
from numpy.typing import NDArray

from lexiloom.base.arrays import Floats, Longs
from lexiloom.base.progress import Progress, advance
from lexiloom.base.threads import available_cores, threaded_map
from lexiloom.io.matrix import Values, widen
from lexiloom.kernels.jit import helper, kernel
from lexiloom.kernels.simd import LANES, any_above, load, load_bytes, prefetch, splat, steps, total

Int8s = NDArray[np.int8]
Quantized = tuple[Int8s, Floats, Floats]
"""The codes of unit rows, and each row's scale and quantization error."""

_QUERIES_IN_BLOCK, _ROWS_IN_BLOCK = 1024, 2048  # Their scores stay in the CPU's cache until they are searched.
_ROUNDING = 1e-4  # More than float32 can lose in a dot product of unit vectors.
_BYTES_FOR_A_THREAD = 1 << 24
_PREFETCH_BYTES = 2048


def best_in_blocks(vectors: Values, inverse_norms: Floats, queries: Floats, k: int) -> tuple[Longs, Floats]:
    """The rows and cosines of the `k` nearest to each of many unit queries."""
    rows = np.zeros((len(queries), k), np.int64)
    cosines = np.full((len(queries), k), -np.inf, np.float32)
    scratch = np.empty(min(len(queries), _QUERIES_IN_BLOCK) * _ROWS_IN_BLOCK, np.float32)
    for first in range(0, len(queries), _QUERIES_IN_BLOCK):
        some = slice(first, first + _QUERIES_IN_BLOCK)
        for start in range(0, len(vectors), _ROWS_IN_BLOCK):
            block = widen(vectors[start : start + _ROWS_IN_BLOCK])
            dots = scratch[: len(queries[some]) * len(block)].reshape(-1, len(block))
            np.matmul(queries[some], block.T, out=dots)
            keep_best(dots, inverse_norms[start : start + len(block)], start, rows[some], cosines[some])
        advance(Progress("Searching", min(some.stop, len(queries)), len(queries), "queries"))
    return rows, cosines


def as_quantized(codes: Int8s, inverse_norms: Floats) -> Quantized:
    """A matrix that is stored as int8 is its own index, with no error but that of rounding."""
    return codes, inverse_norms, np.full(len(codes), _ROUNDING, np.float32)


class Int8Index:
    """An int8 copy of the unit vectors. One query is bound by memory bandwidth, so fewer bytes take less time.

    A unit row u is held as `scale * codes`, along with `error = |u - scale * codes|`. By Cauchy-Schwarz, a unit
    query's true cosine then lies within `error` of the estimate, so no row that is ruled out can be among the best.
    """

    def __init__(self, vectors: Floats, inverse_norms: Floats, max_code: int = 127) -> None:
        count, dim = vectors.shape
        self._codes: Int8s = np.zeros((count, -(-dim // (2 * LANES)) * 2 * LANES), np.int8)
        self._scales, self._errors = np.empty(count, np.float32), np.empty(count, np.float32)
        threads = max(1, min(available_cores(), self._codes.size // _BYTES_FOR_A_THREAD))
        self._parts = [slice(count * part // threads, count * (part + 1) // threads) for part in range(threads)]

        def quantize(part: slice) -> None:
            quantize_int8(vectors[part], inverse_norms[part], max_code, *self.arrays(part))

        list(threaded_map(quantize, self._parts))
        self._codes.flags.writeable = False

    def candidates(self, query: Floats, k: int) -> Longs:
        """In ascending order, the rows that could be among the `k` nearest to a unit query."""
        padded = np.zeros(self._codes.shape[1], np.float32)
        padded[: len(query)] = query
        found = threaded_map(lambda part: scan(*self.arrays(part), padded, k) + part.start, self._parts)
        return np.concatenate(list(found))

    def arrays(self, part: slice = slice(None)) -> Quantized:
        return self._codes[part], self._scales[part], self._errors[part]


@kernel
def quantize_int8(
    vectors: Floats, inverse_norms: Floats, max_code: int, codes: Int8s, scales: Floats, errors: Floats
) -> None:
    """Symmetric quantization of each row v: codes = round(v / step), where step = max |v| / max_code.

    The scale and the error are those of the row times its inverse norm.
    """
    dim = vectors.shape[1]
    residuals = np.zeros(codes.shape[1], np.float32)
    bits = vectors.view(np.int32)
    for row in range(len(vectors)):
        # Without its sign, a float's bits order as the float does, and integer maxima are vectorised.
        largest = np.int32(1)
        for d in range(dim):
            largest = max(largest, np.int32(bits[row, d] & 0x7FFFFFFF))
        step = max(np.int32(largest).view(np.float32), np.float32(1e-30)) / np.float32(max_code)
        for d in range(dim):
            rounded = np.rint(vectors[row, d] / step)
            codes[row, d] = rounded
            residuals[d] = (vectors[row, d] - rounded * step) * inverse_norms[row]
        squares = splat(0)
        for d in steps(0, len(residuals), LANES):
            squares += load(residuals, d) * load(residuals, d)
        scales[row], errors[row] = step * inverse_norms[row], np.sqrt(total(squares)) + _ROUNDING


@kernel
def scan(codes: Int8s, scales: Floats, errors: Floats, query: Floats, k: int) -> Longs:
    """The rows whose cosine has an upper bound that reaches the k-th best lower bound."""
    width = codes.shape[1]
    rows, upper_bounds = np.empty(len(codes), np.int64), np.empty(len(codes), np.float32)
    best_rows, lower_bounds = np.zeros((1, k), np.int64), np.full((1, k), -np.inf, np.float32)
    count = 0
    for row in range(len(codes)):
        even = odd = splat(0)
        for d in steps(0, width, 2 * LANES):
            prefetch(codes, row * width + d + _PREFETCH_BYTES)
            even += load_bytes(codes, row * width + d) * load(query, d)
            odd += load_bytes(codes, row * width + d + LANES) * load(query, d + LANES)
        estimate = total(even + odd) * scales[row]
        if estimate + errors[row] >= lower_bounds[0, k - 1]:
            rows[count], upper_bounds[count] = row, estimate + errors[row]
            count += 1
            insert_best(best_rows, lower_bounds, 0, row, estimate - errors[row])
    kept = 0
    for index in range(count):
        if upper_bounds[index] >= lower_bounds[0, k - 1]:
            rows[kept] = rows[index]
            kept += 1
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
    """Insert a row into the query's top k, which is sorted best first, if its score is high enough."""
    at = scores.shape[1] - 1
    if score > scores[query, at]:
        while at > 0 and score > scores[query, at - 1]:
            rows[query, at], scores[query, at] = rows[query, at - 1], scores[query, at - 1]
            at -= 1
        rows[query, at], scores[query, at] = row, score
