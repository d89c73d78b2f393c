"""Strings as code points, and hashing and comparing up to `RUN` of those at once.

A loop over a word's characters ends at a place that the CPU cannot predict, which costs more than the work. A
masked vector load takes the whole word with no branch, and touches nothing past its end.
"""

import codecs
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from lexiloom.base.arrays import Codes
from lexiloom.kernels.simd import broadcast, call_llvm, element_address, typed_intrinsic

RUN = 16
HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
"""2^64 divided by the golden ratio, for Fibonacci hashing."""

_UINT32 = np.dtype(np.uint32)
_INT = ir.IntType(32)
_VECTOR = ir.VectorType(_INT, RUN)
_LANE_FACTORS = [pow(0x9E3779B1, lane + 1, 2**32) for lane in range(RUN)]
_FACTOR = 0x85EBCA6B


def code_points(text: str) -> Codes:
    """A read-only array with one element for each character."""
    return np.frombuffer(codecs.utf_32_le_encode(text, "surrogatepass")[0], _UINT32)


def _load_run(context: Any, builder: Any, array_type: Any, array: Any, offset: Any, count: Any) -> Any:
    """The first `count` code points at an offset, and zeros in the other lanes."""
    address = element_address(context, builder, array_type, array, offset, count)
    counts = broadcast(builder, builder.trunc(count, _INT), RUN)
    mask = builder.icmp_signed("<", ir.Constant(_VECTOR, list(range(RUN))), counts)
    pointer = builder.bitcast(address, _VECTOR.as_pointer())
    return call_llvm(
        builder, f"llvm.masked.load.v{RUN}i32.p0", _VECTOR, pointer, _INT(4), mask, ir.Constant(_VECTOR, None)
    )


@typed_intrinsic
def hash_run(_: Any, codes: Any, offset: Any, count: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        spread = builder.mul(_load_run(context, builder, codes, *arguments), ir.Constant(_VECTOR, _LANE_FACTORS))
        mixed = builder.mul(
            builder.xor(spread, builder.lshr(spread, ir.Constant(_VECTOR, 15))), ir.Constant(_VECTOR, _FACTOR)
        )
        return call_llvm(builder, f"llvm.vector.reduce.add.v{RUN}i32", _INT, mixed)

    return types.uint32(codes, types.int64, types.int64), build


@typed_intrinsic
def runs_differ(_: Any, codes: Any, offset: Any, others: Any, other_offset: Any, count: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = _load_run(context, builder, codes, arguments[0], arguments[1], arguments[4])
        unequal = builder.icmp_unsigned("!=", first, _load_run(context, builder, others, *arguments[2:]))
        return call_llvm(builder, f"llvm.vector.reduce.or.v{RUN}i1", ir.IntType(1), unequal)

    return types.boolean(codes, types.int64, others, types.int64, types.int64), build


@typed_intrinsic
def leading_letters(_: Any, codes: Any, offset: Any) -> Any:
    """How many of the `RUN` code points at an offset are ASCII letters, up to the first that is not."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lower_case = builder.or_(_load_whole_run(context, builder, codes, *arguments), ir.Constant(_VECTOR, 32))
        in_alphabet = builder.sub(lower_case, ir.Constant(_VECTOR, ord("a")))
        return _first_true(builder, builder.icmp_unsigned(">=", in_alphabet, ir.Constant(_VECTOR, 26)))

    return types.int64(codes, types.int64), build


@typed_intrinsic
def find_in_run(_: Any, codes: Any, offset: Any, code: Any) -> Any:
    """The place of a code point among the `RUN` at an offset, or else `RUN`."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        run = _load_whole_run(context, builder, codes, *arguments[:2])
        return _first_true(builder, builder.icmp_unsigned("==", run, broadcast(builder, arguments[2], RUN)))

    return types.int64(codes, types.int64, types.uint32), build


def _load_whole_run(context: Any, builder: Any, array_type: Any, array: Any, offset: Any) -> Any:
    address = element_address(context, builder, array_type, array, offset, RUN)
    return builder.load(builder.bitcast(address, _VECTOR.as_pointer()), align=4)


def _first_true(builder: Any, lanes: Any) -> Any:
    bits = builder.zext(builder.bitcast(lanes, ir.IntType(RUN)), ir.IntType(64))
    return builder.cttz(builder.or_(bits, bits.type(1 << RUN)), ir.IntType(1)(1))
