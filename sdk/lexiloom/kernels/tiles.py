"""A tile of a matrix product, with its sums held in registers. Every such product in a kernel is made of these.

The numbers of both sides come in 32-bit words: one float32, two int16 or four bytes. Each step takes a word of each of
the left side's `TILE_ROWS` rows, and a line with a word of each of the right side's `TILE_COLUMNS` columns:

    sums[row, column] += dot(left[row, step], right[step, column])

That is done for a whole register of columns at once, so the narrower the numbers, the faster the product.
Integer sums are exact as long as they fit in an int32, which is for the caller to ensure.

Plain AVX2 has fewer multipliers than adders. There, int16 takes two steps with one multiplication (Winograd, 1968):

    x0 w0 + x1 w1 = (x0 + w1) (x1 + w0) - x0 x1 - w0 w1

The last two terms each belong to one side, and are summed beforehand. So on every CPU an int16 row or column has an
even number of words, with numbers up to `MAX_INT16`, and then one more word: minus the sum of the dot products of its
words, taken two by two. Sums may wrap around on the way, and still end exact.
"""

import math
import platform
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numpy.typing import NDArray

from lexiloom.kernels.simd import FEATURES, broadcast, call_llvm, element_address, typed_intrinsic

_WORD, _INDEX, _FLOAT = ir.IntType(32), ir.IntType(64), ir.FloatType()
_CACHE_LINE_BYTES = 64
MAX_INT16 = 2**14 - 1
"""The sum of two such numbers is still an int16."""


class Target(NamedTuple):
    """What a CPU offers. Where it has no instruction, the same sums are written out in plain arithmetic."""

    lanes: int
    """The words in a register. A tile is two registers wide."""
    rows: int
    multiply_pairs: str | None = None
    """pmaddwd. On a CPU with VNNI, LLVM may fuse it with the addition that follows, as vpdpwssd."""
    multiply_bytes: str | None = None
    """pmaddubsw, whose int16 sums of two products are then added by pmaddwd."""
    add_quads: str | None = None
    """VNNI's vpdpbusd, which does all of that at once."""
    winograd: bool = False

    @property
    def int16_rows(self) -> int:
        """Winograd's form holds twice as many operands in registers, which leaves fewer for sums."""
        return 4 if self.winograd else self.rows

    @property
    def max_right_byte(self) -> int:
        """pmaddubsw saturates at int16's limits, which 2 x 128 x 127 stays within."""
        return 255 if self.add_quads else 127


def target_for(features: str, machine: str) -> Target:
    has = {feature[1:] for feature in features.split(",") if feature.startswith("+")}
    if machine.lower() not in ("x86_64", "amd64"):
        return Target(8, 6)
    if "avx512bw" in has:
        quads = "llvm.x86.avx512.vpdpbusd.512" if "avx512vnni" in has else None
        return Target(16, 8, "llvm.x86.avx512.pmaddw.d.512", "llvm.x86.avx512.pmaddubs.w.512", quads)
    if "avx2" in has:
        quads = "llvm.x86.avx512.vpdpbusd.256" if "avxvnni" in has else None
        return Target(8, 6, "llvm.x86.avx2.pmadd.wd", "llvm.x86.avx2.pmadd.ub.sw", quads, winograd=quads is None)
    return Target(4, 6, "llvm.x86.sse2.pmadd.wd", "llvm.x86.ssse3.pmadd.ub.sw.128" if "ssse3" in has else None)


TARGET = target_for(FEATURES, platform.machine())
TILE_ROWS, INT16_TILE_ROWS, TILE_COLUMNS = TARGET.rows, TARGET.int16_rows, 2 * TARGET.lanes
HAS_INT16_PRODUCT = TARGET.multiply_pairs is not None
HAS_INT8_PRODUCT = TARGET.multiply_bytes is not None


@typed_intrinsic
def multiply_tile(_: Any, left: Any, right: Any, rows: Any, steps: Any, sums: Any) -> Any:
    """Write `TILE_ROWS` (or `INT16_TILE_ROWS`) lines of float32 sums. Only the first `rows` of `left` are read.

    `left` is (array, start, stride of a row, stride of a step), `right` is (array, start, stride of a step) and `sums`
    is (array, start), each counted in its own array's elements. The left array's type says what both sides' words
    hold: float32, int16, or int8, whose bytes on the right side are unsigned, up to `TARGET.max_right_byte`.
    """
    per_word = 32 // left[0].dtype.bitwidth
    height = INT16_TILE_ROWS if per_word == 2 else TILE_ROWS
    line_length = TILE_COLUMNS * 32 // right[0].dtype.bitwidth

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        (x, x_start, row_stride, x_stride), (w, w_start, w_stride), (out, out_start) = (
            cgutils.unpack_tuple(builder, arguments[at]) for at in (0, 1, 4)
        )
        last_row = builder.sub(arguments[2], _INDEX(1))
        clamped = [call_llvm(builder, "llvm.smin.i64", _INDEX, _INDEX(row), last_row) for row in range(height)]
        row_starts = [builder.add(x_start, builder.mul(row, row_stride)) for row in clamped]

        def addresses(step: Any) -> tuple[list[Any], Any]:
            along, line = builder.mul(step, x_stride), builder.add(w_start, builder.mul(step, w_stride))
            words = [
                element_address(context, builder, left[0], x, builder.add(at, along), per_word) for at in row_starts
            ]
            return words, element_address(context, builder, right[0], w, line, line_length)

        address = element_address(context, builder, sums[0], out, out_start, height * TILE_COLUMNS)
        emit_tile(builder, TARGET, per_word, arguments[3], addresses, address)

    def with_indices(operand: Any) -> Any:
        return types.Tuple([operand[0], *[types.int64] * (len(operand) - 1)])

    return types.void(with_indices(left), with_indices(right), types.int64, types.int64, with_indices(sums)), build


def emit_tile(builder: Any, target: Target, per_word: int, steps: Any, addresses: Any, out: Any) -> None:
    """The tile's loop in LLVM's language. `addresses(step)` gives those of the left's words and of the right's line."""
    floats = ir.VectorType(_FLOAT, target.lanes)
    vector = floats if per_word == 1 else ir.VectorType(_WORD, target.lanes)

    def register(address: Any, number: int, kind: Any) -> Any:
        return builder.gep(builder.bitcast(address, kind.as_pointer()), [_INDEX(number)], source_etype=kind)

    def operands(step: Any) -> tuple[Iterator[Any], list[Any]]:
        """Each row's word in every lane, loaded only when its turn comes, and the line's two registers."""
        words, line = addresses(step)
        loaded = (builder.load(builder.bitcast(address, vector.element.as_pointer()), align=1) for address in words)
        halves = [builder.load(register(line, half, vector), align=4, typ=vector) for half in range(2)]
        return (broadcast(builder, word, target.lanes) for word in loaded), halves

    def add_int16(first: Any, second: Any) -> Any:
        shorts = ir.VectorType(ir.IntType(16), 2 * target.lanes)
        return builder.add(builder.bitcast(first, shorts), builder.bitcast(second, shorts))

    is_paired = target.winograd and per_word == 2
    if is_paired:
        words, halves = operands(steps)
        starts = [[builder.add(word, half) for half in halves] for word in words]
    else:
        starts = [[vector(None)] * 2] * target.rows
    sums = [[cgutils.alloca_once_value(builder, start) for start in row] for row in starts]
    # An empty piece of assembly hides the 1. LLVM would unroll a loop of single steps, and run out of registers.
    hiding = ir.FunctionType(_INDEX, [_INDEX]), "", "=r,0"
    stride = _INDEX(2) if is_paired else builder.asm(*hiding, [_INDEX(1)], side_effect=True)
    with cgutils.for_range_slice(builder, _INDEX(0), steps, stride) as (step, _):
        words, halves = operands(step)
        if is_paired:
            later_words, later_halves = operands(builder.add(step, _INDEX(1)))
        for word, row_sums in zip(words, sums, strict=True):
            factors = [(word, half) for half in halves]
            if is_paired:
                later_word, both = next(later_words), zip(halves, later_halves, strict=True)
                factors = [(add_int16(word, later), add_int16(later_word, half)) for half, later in both]
            for held, pair in zip(row_sums, factors, strict=True):
                builder.store(_add_products(builder, target, per_word, builder.load(held), *pair), held)
    for number, held in enumerate(held for row_sums in sums for held in row_sums):
        result = builder.load(held) if per_word == 1 else builder.sitofp(builder.load(held), floats)
        builder.store(result, register(out, number, floats), align=4)


def _add_products(builder: Any, target: Target, per_word: int, sums: Any, left: Any, right: Any) -> Any:
    """`sums + dot(left, right)`, word by word."""
    if per_word == 1:
        return builder.fadd(sums, builder.fmul(left, right, flags=("contract",)), flags=("contract",))
    if per_word == 4 and target.add_quads:
        return call_llvm(builder, target.add_quads, sums.type, sums, right, left)
    shorts, octets = ir.VectorType(ir.IntType(16), 2 * target.lanes), ir.VectorType(ir.IntType(8), 4 * target.lanes)
    if per_word == 4 and target.multiply_bytes:
        pairs = call_llvm(
            builder, target.multiply_bytes, shorts, *(builder.bitcast(side, octets) for side in (right, left))
        )
        return _add_products(builder, target, 2, sums, pairs, shorts(1))
    if per_word == 2 and target.multiply_pairs:
        sides = (builder.bitcast(side, shorts) for side in (left, right))
        return builder.add(sums, call_llvm(builder, target.multiply_pairs, sums.type, *sides))
    bits = 32 // per_word
    left, right = (builder.bitcast(side, sums.type) for side in (left, right))
    down, extend_right = sums.type(32 - bits), builder.ashr if per_word == 2 else builder.lshr
    for up in map(sums.type, range(0, 32, bits)):
        factors = builder.ashr(builder.shl(left, up), down), extend_right(builder.shl(right, up), down)
        sums = builder.add(sums, builder.mul(*factors))
    return sums


def to_panels(columns: NDArray[Any], spare_lines: int = 0) -> NDArray[np.float32]:
    """A product's right side, given with a row for each column, as [panel, step, column of the panel].

    The result is typed float32 whatever its words hold. Each panel ends in `spare_lines` lines of zeros.
    """
    words = np.ascontiguousarray(columns).view(np.int32)
    count, steps = -(-len(words) // TILE_COLUMNS), words.shape[1]
    panels = aligned_zeros(count, steps + spare_lines, TILE_COLUMNS)
    for panel, first in zip(panels.view(np.int32), range(0, len(words), TILE_COLUMNS), strict=True):
        some = words[first : first + TILE_COLUMNS]
        panel[:steps, : len(some)] = some.T
    return panels


def aligned_zeros(*shape: int) -> NDArray[np.float32]:
    """An array that starts on a cache line. A load that straddles two lines costs as much as two loads."""
    size = 4 * math.prod(shape)
    space = np.zeros(size + _CACHE_LINE_BYTES, np.uint8)
    start = -space.ctypes.data % _CACHE_LINE_BYTES
    return space[start : start + size].view(np.float32).reshape(shape)
