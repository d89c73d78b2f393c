"""Exact neighbours for many queries, on CPUs that multiply bytes four times as fast as floats (AVX-512 VNNI).

Rows and queries are both quantized to int8. Their product and their errors give an upper bound for each cosine, and
only a row whose bound beats a query's k-th best so far is rescored in float32.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from lexiloom.base.arrays import Floats, Ints, Longs
from lexiloom.base.progress import Progress, advance
from lexiloom.base.threads import available_cores, threaded_map
from lexiloom.kernels.jit import helper, kernel
from lexiloom.kernels.simd import (
    FEATURES,
    LANES,
    any_above,
    broadcast,
    call_llvm,
    element_address,
    load,
    load_bytes,
    splat,
    steps,
    store,
    total,
    typed_intrinsic,
)
from lexiloom.vectors.int8_index import Int8Index, Int8s, best_in_blocks, insert_best

CAN_SCREEN = LANES == 16 and "+avx512vnni" in FEATURES

_ROWS, _QUERIES = 4, 64  # A tile, whose sums fill 16 registers.
_DOT_BYTES = "llvm.x86.avx512.vpdpbusd.512"
_ZERO_POINT = 128  # Added to the queries' codes to make them unsigned; its share of each product is subtracted again.
_MAX_QUERY_GROUPS = 4  # One pass over the rows serves this many tiles of queries.
_MAX_RESCORED_SHARE = 1 / 10  # Scoring more pairs than this one by one is slower than a matrix product.


def best_by_screening(
    index: Int8Index, vectors: Floats, inverse_norms: Floats, queries: Floats, k: int
) -> tuple[Longs, Floats]:
    """As `best_in_blocks`, which takes over where the rows lie too close together for int8 to tell apart."""

    def search(first: int) -> tuple[Longs, Floats]:
        some = queries[first : first + size]
        padded = np.pad(some, [(0, -len(some) % _QUERIES), (0, 0)])
        codes, scales, errors = Int8Index(padded, np.ones(len(padded), np.float32)).arrays()
        # The instruction wants one side unsigned, and four bytes of each query in turn.
        quads = (codes.view(np.uint8) + _ZERO_POINT).view(np.int32)
        packed = quads.reshape(len(padded) // _QUERIES, _QUERIES, -1).transpose(0, 2, 1).copy()
        rows, cosines = np.zeros((len(some), k), np.int64), np.full((len(some), k), -np.inf, np.float32)
        budget = int(len(some) * (len(vectors) * _MAX_RESCORED_SHARE + 20 * k))
        if screen(index.arrays(), (packed, scales, errors), vectors, inverse_norms, some, budget, rows, cosines):
            return rows, cosines
        return best_in_blocks(vectors, inverse_norms, some, k)

    size = _QUERIES * min(-(-len(queries) // (_QUERIES * available_cores())), _MAX_QUERY_GROUPS)
    found = []
    for part in threaded_map(search, range(0, len(queries), size)):
        found.append(part)
        advance(Progress("Searching", min(size * len(found), len(queries)), len(queries), "queries"))
    return np.concatenate([rows for rows, _ in found]), np.concatenate([cosines for _, cosines in found])


@kernel
def screen(
    quantized_rows: tuple[Int8s, Floats, Floats],
    quantized_queries: tuple[Ints, Floats, Floats],
    vectors: Floats,
    inverse_norms: Floats,
    queries: Floats,
    budget: int,
    rows: Longs,
    cosines: Floats,
) -> bool:
    """Fill in each query's top k. Give up and return False after more than `budget` rescorings in float32."""
    codes, scales, errors = quantized_rows
    packed, query_scales, query_errors = quantized_queries
    tile, kth_best = np.empty(_ROWS * _QUERIES, np.float32), np.full(len(query_scales), np.inf, np.float32)
    kth_best[: len(queries)] = -np.inf
    corrections, width = np.empty(_ROWS, np.float32), codes.shape[1]
    for first in range(0, len(codes), _ROWS):
        top = min(first, len(codes) - _ROWS)  # The last tile overlaps the one before.
        for row in range(top, top + _ROWS):
            sums = splat(0)
            for d in steps(0, width, LANES):
                sums += load_bytes(codes, row * width + d)
            corrections[row - top] = _ZERO_POINT * total(sums)
        for group in range(len(packed)):
            _multiply_bytes(codes, top, packed, group, tile)
            for row in steps(first, top + _ROWS, 1):
                scale, error, base = scales[row], errors[row], (row - top - group) * _QUERIES
                for start in range(group * _QUERIES, (group + 1) * _QUERIES, LANES):
                    estimates = (load(tile, base + start) - corrections[row - top]) * load(query_scales, start) * scale
                    upper_bounds = estimates + load(query_errors, start) * (1 + error) + error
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
def _dot(vectors: Floats, row: int, queries: Floats, query: int) -> np.float32:
    dim, sums = vectors.shape[1], splat(0)
    for d in steps(0, dim - LANES + 1, LANES):
        sums += load(vectors, row * dim + d) * load(queries, query * dim + d)
    result: np.float32 = total(sums)
    for d in steps(dim - dim % LANES, dim, 1):
        result += vectors[row, d] * queries[query, d]
    return result


@typed_intrinsic
def _multiply_bytes(_: Any, codes: Any, top: Any, packed: Any, group: Any, tile: Any) -> Any:
    """Write to `tile` the dot products of the rows from `top` on with a group of queries."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        index, word = ir.IntType(64), ir.IntType(32)
        words, floats = ir.VectorType(word, LANES), ir.VectorType(ir.FloatType(), LANES)

        def pointer(argument: int, kind: Any, count: int, major: Any, stride: Any, minor: Any) -> Any:
            at = builder.add(builder.mul(major, stride), minor)
            address = element_address(context, builder, signature.args[argument], arguments[argument], at, count)
            return builder.bitcast(address, kind.as_pointer())

        width = builder.extract_value(context.make_array(codes)(context, builder, arguments[0]).shape, 1)
        quads, starts = builder.lshr(width, index(2)), [index(start) for start in range(0, _QUERIES, LANES)]
        sums = [[cgutils.alloca_once_value(builder, words(None)) for _ in starts] for _ in range(_ROWS)]
        with cgutils.for_range(builder, quads) as quad:
            line = builder.add(builder.mul(arguments[3], quads), quad.index)
            query_quads = [builder.load(pointer(2, words, LANES, line, index(_QUERIES), at), align=4) for at in starts]
            for row, row_sums in enumerate(sums):
                place = builder.add(arguments[1], index(row)), width, builder.shl(quad.index, index(2))
                signed = broadcast(builder, builder.load(pointer(0, word, 4, *place), align=1), LANES)
                for held, unsigned in zip(row_sums, query_quads, strict=True):
                    builder.store(call_llvm(builder, _DOT_BYTES, words, builder.load(held), unsigned, signed), held)
        for row, row_sums in enumerate(sums):
            for held, at in zip(row_sums, starts, strict=True):
                target = pointer(4, floats, LANES, index(row), index(_QUERIES), at)
                builder.store(builder.sitofp(builder.load(held), floats), target, align=4)

    return types.void(codes, types.int64, packed, types.int64, tile), build
