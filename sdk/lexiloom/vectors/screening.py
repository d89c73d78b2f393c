"""Exact neighbours for many queries, on CPUs that multiply bytes faster than floats, as x86 CPUs do.

Rows and queries are both quantized to int8. A unit row is u = u' + e and a unit query is q = q' + f, where u' and q'
are what the codes stand for. So u.q = u'.q' + u'.f + e.q, which by Cauchy-Schwarz is at most

    u'.q' + |f| (1 + |e|) + |e|

Only a row whose bound beats a query's k-th best so far is rescored in float32.
"""

import numpy as np

from lexiloom.base.arrays import Floats, Longs
from lexiloom.base.progress import Progress, advance
from lexiloom.base.threads import available_cores, threaded_map
from lexiloom.io.matrix import Values
from lexiloom.kernels.jit import helper, kernel
from lexiloom.kernels.simd import LANES, any_above, load, load_bytes, splat, steps, store, total
from lexiloom.kernels.tiles import (
    HAS_INT8_PRODUCT,
    TARGET,
    TILE_COLUMNS,
    TILE_ROWS,
    multiply_tile,
    to_panels,
)
from lexiloom.vectors.int8_index import Int8Index, Quantized, best_in_blocks, insert_best

CAN_SCREEN = HAS_INT8_PRODUCT

# This is added to the queries' codes to make them unsigned, and its share of each product is subtracted again.
_ZERO_POINT = (TARGET.max_right_byte + 1) // 2
_MAX_DIM = 2**31 // (127 * 255)  # Up to here, no sum of products overflows an int32.
_QUERIES_IN_PASS = 256  # So many stay in the second-level cache while the rows pass by.
_BLOCK_ROWS = 4 * TILE_ROWS  # So many stay in the first-level cache, with one panel of queries.
_MAX_RESCORED_SHARE = 1 / 10 if TARGET.add_quads else 1 / 20  # Rescoring more pairs is slower than a float product.


def best_by_screening(
    quantized: Quantized, vectors: Values, inverse_norms: Floats, queries: Floats, k: int
) -> tuple[Longs, Floats]:
    """As `best_in_blocks`, which takes over where the rows lie too close together for int8 to tell apart."""
    if vectors.shape[1] > _MAX_DIM:
        return best_in_blocks(vectors, inverse_norms, queries, k)

    def search(first: int) -> tuple[Longs, Floats]:
        some = queries[first : first + size]
        padded = np.pad(some, [(0, -len(some) % TILE_COLUMNS), (0, 0)])
        codes, scales, errors = Int8Index(padded, np.ones(len(padded), np.float32), _ZERO_POINT - 1).arrays()
        panels = to_panels(codes.view(np.uint8) + _ZERO_POINT)
        kth_best = np.full(len(padded), np.inf, np.float32)
        kth_best[: len(some)] = -np.inf
        scratch = np.empty(_BLOCK_ROWS, np.float32), np.empty(TILE_ROWS * TILE_COLUMNS, np.float32), kth_best
        rows, cosines = np.zeros((len(some), k), np.int64), np.full((len(some), k), -np.inf, np.float32)
        budget = int(len(some) * (len(vectors) * _MAX_RESCORED_SHARE + 20 * k))
        if screen(quantized, (panels, scales, errors), vectors, inverse_norms, some, budget, scratch, rows, cosines):
            return rows, cosines
        return best_in_blocks(vectors, inverse_norms, some, k)

    size = min(-(-len(queries) // (TILE_COLUMNS * available_cores())) * TILE_COLUMNS, _QUERIES_IN_PASS)
    found = []
    for part in threaded_map(search, range(0, len(queries), size)):
        found.append(part)
        advance(Progress("Searching", min(size * len(found), len(queries)), len(queries), "queries"))
    return np.concatenate([rows for rows, _ in found]), np.concatenate([cosines for _, cosines in found])


@kernel
def screen(
    quantized_rows: Quantized,
    quantized_queries: tuple[Floats, Floats, Floats],
    vectors: Values,
    inverse_norms: Floats,
    queries: Floats,
    budget: int,
    scratch: tuple[Floats, Floats, Floats],
    rows: Longs,
    cosines: Floats,
) -> bool:
    """Fill in each query's top k. Give up and return False after more than `budget` rescorings in float32."""
    codes, scales, errors = quantized_rows
    panels, query_scales, query_errors = quantized_queries
    corrections, tile, kth_best = scratch
    width, words = codes.shape[1], -(-vectors.shape[1] // 4)
    for first in steps(0, len(codes), _BLOCK_ROWS):
        count = min(_BLOCK_ROWS, len(codes) - first)
        for place in steps(0, count, 1):
            sums = splat(0)
            for d in steps(0, width - LANES + 1, LANES):
                sums += load_bytes(codes, (first + place) * width + d)
            summed = total(sums)
            for d in steps(width - width % LANES, width, 1):
                summed += np.float32(codes[first + place, d])
            corrections[place] = _ZERO_POINT * summed
        for panel in steps(0, len(panels), 1):
            right = panels, panel * panels.shape[1] * TILE_COLUMNS, TILE_COLUMNS
            for top in steps(0, count, TILE_ROWS):
                multiply_tile((codes, (first + top) * width, width, 4), right, count - top, words, (tile, 0))
                for place in steps(top, min(top + TILE_ROWS, count), 1):
                    row, base = first + place, (place - top - panel) * TILE_COLUMNS
                    scale, error, correction = (
                        scales[np.uint64(row)],
                        errors[np.uint64(row)],
                        corrections[np.uint64(place)],
                    )
                    for column in range(0, TILE_COLUMNS, LANES):
                        start = panel * TILE_COLUMNS + column
                        estimates = (load(tile, base + start) - correction) * load(query_scales, start) * scale
                        upper_bounds = estimates + load(query_errors, start) * (error + np.float32(1)) + error
                        if not any_above(upper_bounds, load(kth_best, start)):
                            continue
                        store(tile, base + start, upper_bounds)
                        for query in steps(start, start + LANES, 1):
                            if tile[base + query] > kth_best[query]:
                                cosine = _dot(vectors, row, queries, query) * inverse_norms[row]
                                insert_best(rows, cosines, query, row, cosine)
                                kth_best[query] = cosines[query, -1]
                                budget -= 1
        if budget < 0:
            return False
    return True


@helper
def _dot(vectors: Values, row: int, queries: Floats, query: int) -> np.float32:
    """`vectors` are float32 or int8."""
    dim, sums = vectors.shape[1], splat(0)
    for d in steps(0, dim - LANES + 1, LANES):
        values = load_bytes(vectors, row * dim + d) if vectors.itemsize == 1 else load(vectors, row * dim + d)
        sums += values * load(queries, query * dim + d)
    result: np.float32 = total(sums)
    for d in steps(dim - dim % LANES, dim, 1):
        result += np.float32(vectors[row, d]) * queries[query, d]
    return result
