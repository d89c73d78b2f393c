"""A strip of a row, held in registers while many rows are added to it, or it to many rows.

A strip has up to seven cache lines: fourteen of AVX2's sixteen registers, and a whole row of 100 dimensions. A loop
along each row would spend longer on loading and storing the sum, and on its own turns, than on the additions.

Each function takes the `count` of floats that are left in the row, a positive multiple of sixteen, and goes no further.
"""

from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from lexiloom.kernels.simd import SIXTEEN, broadcast, element_address, typed_intrinsic

_LINES = 7
STRIP = _LINES * SIXTEEN.lanes
"""The most floats in a strip."""

_STRIP = types.UniTuple(SIXTEEN, _LINES)


@typed_intrinsic
def zero_strip(_: Any) -> Any:
    return _STRIP(), lambda context, builder, *_: ir.Constant(context.get_value_type(_STRIP), None)


@typed_intrinsic
def strip_plus(_: Any, array: Any, offset: Any, count: Any, strip: Any, scale: Any) -> Any:
    """`strip + array[offset : offset + count] * scale`"""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        sums = [cgutils.alloca_once_value(builder, line) for line in cgutils.unpack_tuple(builder, arguments[3])]
        for line, address in _lines(context, builder, array, *arguments[:3]):
            added = _multiply_add(builder, builder.load(address, align=4), arguments[4], builder.load(sums[line]))
            builder.store(added, sums[line])
        return cgutils.pack_array(builder, [builder.load(line) for line in sums])

    return _STRIP(array, types.int64, types.int64, _STRIP, types.float32), build


@typed_intrinsic
def add_strip(_: Any, array: Any, offset: Any, count: Any, strip: Any, scale: Any) -> Any:
    """`array[offset : offset + count] += strip * scale`"""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        for line, address in _lines(context, builder, array, *arguments[:3]):
            own = builder.extract_value(arguments[3], line)
            builder.store(_multiply_add(builder, own, arguments[4], builder.load(address, align=4)), address, align=4)

    return types.void(array, types.int64, types.int64, _STRIP, types.float32), build


@typed_intrinsic
def store_strip(_: Any, array: Any, offset: Any, count: Any, strip: Any) -> Any:
    """`array[offset : offset + count] = strip`"""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        for line, address in _lines(context, builder, array, *arguments[:3]):
            builder.store(builder.extract_value(arguments[3], line), address, align=4)

    return types.void(array, types.int64, types.int64, _STRIP), build


def _lines(
    context: Any, builder: Any, array_type: Any, array: Any, offset: Any, count: Any
) -> Iterator[tuple[int, Any]]:
    """Each line's number and address. The code that the caller writes for a line runs only if the row has that line."""
    with ExitStack() as branches:
        for line in range(_LINES):
            start = offset.type(line * SIXTEEN.lanes)
            if line:
                branches.enter_context(builder.if_then(builder.icmp_signed(">", count, start), likely=True))
            address = element_address(context, builder, array_type, array, builder.add(offset, start), SIXTEEN.lanes)
            yield line, builder.bitcast(address, SIXTEEN.llvm.as_pointer())


def _multiply_add(builder: Any, line: Any, scale: Any, other: Any) -> Any:
    product = builder.fmul(line, broadcast(builder, scale, SIXTEEN.lanes), flags=("contract",))
    return builder.fadd(product, other, flags=("contract",))
