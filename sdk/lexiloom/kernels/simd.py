"""Vectors of float32 lanes for kernels, as LLVM vectors, which LLVM lowers to whatever the CPU has.

A vector supports `+ - * /`, `min` and `max`, with another of its size or a number on its right. A product that is
added to something becomes one fused instruction. An offset counts elements from the start of a contiguous array,
whatever its shape.
"""

import operator
from collections.abc import Callable
from typing import Any

import numba
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.core.imputils import RefType, iternext_impl
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

Vector = Any
"""A vector exists only inside a kernel, so it has no Python type."""

FEATURES = binding.get_host_cpu_features().flatten() if numba.config.CPU_FEATURES is None else numba.config.CPU_FEATURES
LANES = 16 if "+avx512f" in FEATURES else 8
"""The floats in one register. Wider vectors would make a kernel spill its registers."""

_FLOAT = ir.FloatType()
_INT = ir.IntType(32)
typed_intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = intrinsic


class _VectorType(types.Type):  # type: ignore[misc]
    def __init__(self, lanes: int) -> None:
        self.lanes = lanes
        self.llvm = ir.VectorType(_FLOAT, lanes)
        super().__init__(f"float32x{lanes}")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: _VectorType) -> None:
        super().__init__(manager, vector, vector.llvm)


_FULL, _EIGHT, SIXTEEN = _VectorType(LANES), _VectorType(8), _VectorType(16)


def element_address(context: Any, builder: Any, array_type: Any, array: Any, offset: Any, count: Any = None) -> Any:
    """The address at an offset. With numba's bounds checks on, `count` elements must fit there."""
    fields = context.make_array(array_type)(context, builder, array)
    if count is not None and context.enable_boundscheck:
        for edge in (offset, builder.add(offset, offset.type(count) if isinstance(count, int) else count)):
            cgutils.do_boundscheck(context, builder, edge, builder.add(fields.nitems, offset.type(1)))
    return builder.gep(fields.data, [offset])


def call_llvm(builder: Any, name: str, result: Any, *arguments: Any, fastmath: tuple[str, ...] = ()) -> Any:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments, fastmath=fastmath)


def _shuffle(builder: Any, first: Any, second: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(_INT, len(lanes)), lanes))


def broadcast(builder: Any, number: Any, lanes: int) -> Any:
    single = builder.insert_element(ir.Constant(ir.VectorType(number.type, lanes), None), number, _INT(0))
    return _shuffle(builder, single, single, [0] * lanes)


def _widen(context: Any, builder: Any, value: Any, source: Any, vector: _VectorType) -> Any:
    """A vector as it is, or a number in every lane."""
    if source == vector:
        return value
    return broadcast(builder, context.cast(builder, value, source, types.float32), vector.lanes)


def _loader(vector: _VectorType, array: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = element_address(context, builder, array, arguments[0], arguments[1], vector.lanes)
        return builder.load(builder.bitcast(address, vector.llvm.as_pointer()), align=4)

    return vector(array, types.int64), build


@typed_intrinsic
def load(_: Any, array: Any, offset: Any) -> Any:
    """The `LANES` floats at an offset."""
    return _loader(_FULL, array)


@typed_intrinsic
def load_eight(_: Any, array: Any, offset: Any) -> Any:
    """The eight floats at an offset."""
    return _loader(_EIGHT, array)


@typed_intrinsic
def load_bytes(_: Any, array: Any, offset: Any) -> Any:
    """The `LANES` signed bytes at an offset, as floats."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = element_address(context, builder, array, arguments[0], arguments[1], LANES)
        narrow = builder.load(builder.bitcast(address, ir.VectorType(ir.IntType(8), LANES).as_pointer()), align=1)
        return builder.sitofp(narrow, _FULL.llvm)

    return _FULL(array, types.int64), build


@typed_intrinsic
def store(_: Any, array: Any, offset: Any, vector: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = element_address(context, builder, array, arguments[0], arguments[1], vector.lanes)
        builder.store(arguments[2], builder.bitcast(address, vector.llvm.as_pointer()), align=4)

    return types.void(array, types.int64, vector), build


@typed_intrinsic
def prefetch(_: Any, array: Any, offset: Any) -> Any:
    """Start to bring the cache line at an offset closer. Any offset is safe."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = builder.bitcast(
            element_address(context, builder, array, arguments[0], arguments[1]), cgutils.voidptr_t
        )
        for_writing, keep_close, data = _INT(int(array.mutable)), _INT(3), _INT(1)
        call_llvm(builder, "llvm.prefetch.p0", ir.VoidType(), address, for_writing, keep_close, data)

    return types.void(array, types.int64), build


@typed_intrinsic
def splat(_: Any, number: Any) -> Any:
    """A number in each of `LANES` lanes."""
    return _FULL(number), lambda context, builder, _, values: _widen(context, builder, values[0], number, _FULL)


@typed_intrinsic
def lane(_: Any, vector: Any, index: Any) -> Any:
    """The number in one lane. It is quick where the index is known when the kernel is compiled."""
    return types.float32(vector, types.int64), lambda context, builder, _, values: builder.extract_element(*values)


@typed_intrinsic
def total(_: Any, vector: Any) -> Any:
    """The sum of a vector's lanes."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        name = f"llvm.vector.reduce.fadd.v{vector.lanes}f32"
        return call_llvm(builder, name, _FLOAT, _FLOAT(0), arguments[0], fastmath=("reassoc",))

    return types.float32(vector), build


@typed_intrinsic
def totals(_: Any, vectors: Any) -> Any:
    """Eight lanes that hold the sums of a tuple of up to eight vectors; any lanes left over are zero.

    Adding up the lanes of two vectors at a time takes a third of the work of separate sums.
    """

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def fold(first: Any, second: Any, run: int) -> Any:
            """Runs of lanes from each vector in turn. Each is the sum of two runs, and short ones stay in 128 bits."""
            block = max(4, 2 * run)
            low = [
                side + start + at + offset
                for start in range(0, LANES, block)
                for at in range(0, block // 2, run)
                for side in (0, LANES)
                for offset in range(run)
            ]
            halves = (_shuffle(builder, first, second, [at + shift for at in low]) for shift in (0, block // 2))
            return builder.fadd(*halves, flags=("nsz",))

        parts = [*cgutils.unpack_tuple(builder, arguments[0]), *[ir.Constant(_FULL.llvm, None)] * (8 - len(vectors))]
        for run in (1, 2, 4):
            parts = [fold(*pair, run) for pair in zip(parts[::2], parts[1::2], strict=True)]
        eights = [_shuffle(builder, parts[0], parts[0], list(range(at, at + 8))) for at in range(0, LANES, 8)]
        return eights[0] if LANES == 8 else builder.fadd(*eights)

    return _EIGHT(vectors), build


@typed_intrinsic
def where_negative(_: Any, test: Any, if_negative: Any, otherwise: Any) -> Any:
    """Lane by lane, `if_negative if test < 0 else otherwise`."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        value, *choices = (
            _widen(context, builder, *pair, test) for pair in zip(arguments, signature.args, strict=True)
        )
        return builder.select(builder.fcmp_ordered("<", value, ir.Constant(test.llvm, None)), *choices)

    return test(test, if_negative, otherwise), build


@typed_intrinsic
def any_above(_: Any, values: Any, floors: Any) -> Any:
    """Whether any lane of one vector is greater than that of another."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        above = builder.fcmp_ordered(">", *arguments)
        return call_llvm(builder, f"llvm.vector.reduce.or.v{values.lanes}i1", ir.IntType(1), above)

    return types.boolean(values, floors), build


@typed_intrinsic
def truncate(_: Any, vector: Any) -> Any:
    """Each lane rounded towards zero."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return call_llvm(builder, f"llvm.trunc.v{vector.lanes}f32", vector.llvm, arguments[0])

    return vector(vector), build


@typed_intrinsic
def inverse_sqrt(_: Any, vector: Any) -> Any:
    """1 / sqrt(x), by the CPU's quick estimate and a step of refinement where it has one."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        root = call_llvm(builder, f"llvm.sqrt.v{vector.lanes}f32", vector.llvm, arguments[0], fastmath=("fast",))
        return builder.fdiv(ir.Constant(vector.llvm, 1.0), root, flags=("fast",))

    return vector(vector), build


@typed_intrinsic
def power_of_two(_: Any, exponents: Any) -> Any:
    """2 ** n for whole numbers from -126 to 127, written straight into the floats' exponent bits."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        whole = ir.VectorType(_INT, exponents.lanes)
        biased = builder.add(builder.fptosi(arguments[0], whole), ir.Constant(whole, 127))
        return builder.bitcast(builder.shl(biased, ir.Constant(whole, 23)), exponents.llvm)

    return exponents(exponents), build


class _Steps(types.SimpleIteratorType):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__("steps", types.int64)


@register_model(_Steps)
class _StepsModel(models.StructModel):  # type: ignore[misc]
    def __init__(self, manager: Any, steps: _Steps) -> None:
        super().__init__(
            manager, steps, [("at", types.EphemeralPointer(types.int64)), ("stop", types.int64), ("step", types.int64)]
        )


@typed_intrinsic
def steps(_: Any, start: Any, stop: Any, step: Any) -> Any:
    """`range(start, stop, step)` for short loops, which LLVM is kept from unrolling.

    Unrolling a loop of a few turns adds branches that the CPU mispredicts, and much compile time.
    """

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first, *rest = arguments
        return cgutils.pack_struct(builder, [cgutils.alloca_once_value(builder, first), *rest])

    return _Steps()(types.int64, types.int64, types.int64), build


@lower_builtin("iternext", _Steps)  # type: ignore[untyped-decorator]
@iternext_impl(RefType.UNTRACKED)  # type: ignore[untyped-decorator]
def _next_step(context: Any, builder: Any, signature: Any, arguments: Any, result: Any) -> None:
    place, stop, step = cgutils.unpack_tuple(builder, arguments[0], 3)
    at = builder.load(place)
    result.set_valid(builder.icmp_signed("<", at, stop))
    result.yield_(at)
    # An empty piece of assembly hides the counter, and with it the number of turns, from the optimiser.
    hidden = builder.asm(ir.FunctionType(at.type, [at.type]), "", "=r,0", [step], side_effect=True)
    builder.store(builder.add(at, hidden), place)


def _define(function: Callable[..., Any], instruction: Callable[..., Any]) -> None:
    """Let a built-in of two arguments take a vector, and another vector or a number."""

    def result_type(left: Any, right: Any) -> Any:
        return left if isinstance(left, _VectorType) and (right == left or isinstance(right, types.Number)) else None

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return instruction(builder, arguments[0], _widen(context, builder, arguments[1], *signature.args[::-1]))

    type_callable(function)(lambda context: result_type)
    for right in (_VectorType, types.Number):
        lower_builtin(function, _VectorType, right)(build)


for _function in (operator.add, operator.iadd):
    _define(_function, lambda builder, a, b: builder.fadd(a, b, flags=("contract",)))
_define(operator.sub, lambda builder, a, b: builder.fsub(a, b, flags=("contract",)))
_define(operator.mul, lambda builder, a, b: builder.fmul(a, b, flags=("contract",)))
_define(operator.truediv, lambda builder, a, b: builder.fdiv(a, b))
_define(min, lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
_define(max, lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
