"""Loads and stores for the end of a row, where fewer than `LANES` numbers may be left."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from lexiloom.kernels.simd import LANES, call_llvm, element_address, typed_intrinsic


@typed_intrinsic
def load_some(_: Any, array: Any, offset: Any, count: Any, filler: Any) -> Any:
    """The floats at an offset, but no more than `count`. The other lanes are those of the vector `filler`."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address, is_whole, size = _place(context, builder, array, *arguments[:3])
        result, spare = (cgutils.alloca_once(builder, filler.llvm) for _ in range(2))
        with builder.if_else(is_whole, likely=True) as (whole, partial):
            with whole:
                builder.store(builder.load(builder.bitcast(address, result.type), align=4), result)
            with partial:
                builder.store(arguments[3], spare)
                cgutils.raw_memcpy(builder, spare, address, size, 1)
                builder.store(builder.load(spare), result)
        return builder.load(result)

    return filler(array, types.int64, types.int64, filler), build


@typed_intrinsic
def store_some(_: Any, array: Any, offset: Any, count: Any, vector: Any) -> Any:
    """Store a vector's lanes, but no more than `count`. An int16 array gets the low half of each lane's bits."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address, is_whole, size = _place(context, builder, array, *arguments[:3])
        value = arguments[3]
        if array.dtype == types.int16:
            words = builder.bitcast(value, ir.VectorType(ir.IntType(32), LANES))
            value = builder.trunc(words, ir.VectorType(ir.IntType(16), LANES))
        spare = cgutils.alloca_once(builder, value.type)
        with builder.if_else(is_whole, likely=True) as (whole, partial):
            with whole:
                builder.store(value, builder.bitcast(address, spare.type), align=2)
            with partial:
                builder.store(value, spare)
                cgutils.raw_memcpy(builder, address, spare, size, 1)

    return types.void(array, types.int64, types.int64, vector), build


def _place(context: Any, builder: Any, array_type: Any, array: Any, offset: Any, count: Any) -> tuple[Any, Any, Any]:
    """The address, whether a whole vector fits there, and the bytes that do. `count` is positive."""
    index = count.type
    fitting = call_llvm(builder, "llvm.smin.i64", index, count, index(LANES))
    address = element_address(context, builder, array_type, array, offset, fitting)
    is_whole = builder.icmp_signed(">=", count, index(LANES))
    return address, is_whole, builder.mul(fitting, index(array_type.dtype.bitwidth // 8))
