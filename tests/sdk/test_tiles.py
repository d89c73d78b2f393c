"""The tiled product and the linear layer on it, against numpy, in every form that a CPU can be given."""

import ctypes
import platform
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from llvmlite import binding, ir
from scipy.special import ndtr

from lexiloom.kernels import apply_linear, linear_input, pack_linear
from lexiloom.kernels.tiles import MAX_INT16, TARGET, Target, emit_tile, target_for

STEPS = 38
SIDES = {1: (np.float32, np.float32), 2: (np.int16, np.int16), 4: (np.int8, np.uint8)}


def height(target, per_word):
    return target.int16_rows if per_word == 2 else target.rows


def with_last_word(side):
    """[row or column, step, number in a word], and after the steps what an int16 side needs."""
    last = -(side[:, ::2].astype(np.int64) * side[:, 1::2].astype(np.int64)).sum(axis=(1, 2))
    return np.hstack([side.view(np.int32)[..., 0], last.astype(np.int32)[:, None]])


def compiled_tile(target, per_word, cpu):
    """`void tile(left, right, sums)` for `STEPS` steps, and the machine that it is optimised for."""
    word, index = ir.IntType(32), ir.IntType(64)
    function = ir.Function(ir.Module(), ir.FunctionType(ir.VoidType(), [word.as_pointer()] * 3), "tile")
    builder, (left, right, sums) = ir.IRBuilder(function.append_basic_block()), function.args

    def addresses(step):
        words = [
            builder.gep(left, [builder.add(step, index(row * (STEPS + 1)))]) for row in range(height(target, per_word))
        ]
        return words, builder.gep(right, [builder.mul(step, index(2 * target.lanes))])

    emit_tile(builder, target, per_word, index(STEPS), addresses, sums)
    builder.ret_void()
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    binding.initialize_native_asmparser()
    features = "" if cpu else binding.get_host_cpu_features().flatten()
    machine = binding.Target.from_default_triple().create_target_machine(cpu=cpu, features=features, opt=3)
    module = binding.parse_assembly(str(function.module))
    passes = binding.create_pass_builder(machine, binding.create_pipeline_tuning_options(speed_level=3))
    passes.getModulePassManager().run(module, passes)
    return module, machine


@pytest.mark.parametrize("per_word", SIDES)
@pytest.mark.parametrize(
    "target", [TARGET, Target(4, 6), Target(8, 6), Target(8, 6, winograd=True), Target(16, 8)], ids=str
)
def test_a_tile_of_any_width_equals_numpy(target, per_word):
    chance, columns = np.random.default_rng(0), 2 * target.lanes
    limits = {1: [(-99, 99)] * 2, 2: [(-5000, 5000)] * 2, 4: [(-128, 128), (0, target.max_right_byte + 1)]}[per_word]
    left = chance.integers(*limits[0], (height(target, per_word), STEPS, per_word)).astype(SIDES[per_word][0])
    right = chance.integers(*limits[1], (columns, STEPS, per_word)).astype(SIDES[per_word][1])
    if per_word == 2:  # The largest numbers, whose products with each other wrap around in Winograd's form.
        left[0], right[0] = MAX_INT16, MAX_INT16 * np.array([1, -1])
    sums, rows, lines = np.empty((len(left), columns), np.float32), with_last_word(left), with_last_word(right).T.copy()
    with binding.create_mcjit_compiler(*compiled_tile(target, per_word, "")) as engine:
        engine.finalize_object()
        tile = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 3)(engine.get_function_address("tile"))
        tile(rows.ctypes.data, lines.ctypes.data, sums.ctypes.data)
    expected = np.einsum("rsp,csp->rc", left.astype(np.int64), right.astype(np.int64))
    np.testing.assert_array_equal(sums, expected.astype(np.float32))


@pytest.mark.skipif(
    platform.machine().lower() not in ("x86_64", "amd64"), reason="LLVM is set up for this CPU's family."
)
@pytest.mark.parametrize(
    ("cpu", "features", "per_word", "instruction", "register"),
    [
        ("x86-64", "", 2, "pmaddwd", "xmm"),
        ("haswell", "+avx2,-avxvnni", 2, "vpmaddwd", "ymm"),
        ("nehalem", "+ssse3", 4, "pmaddubsw", "xmm"),
        ("haswell", "+avx2", 4, "vpmaddubsw", "ymm"),
        ("skylake-avx512", "+avx2,+avx512bw", 4, "vpmaddubsw", "zmm"),
        ("alderlake", "+avx2,+avxvnni", 2, "vpdpwssd", "ymm"),
        ("alderlake", "+avx2,+avxvnni", 4, "vpdpbusd", "ymm"),
        ("skylake-avx512", "+avx2,+avx512bw", 2, "vpmaddwd", "zmm"),
        *[
            (cpu, "+avx2,+avx512bw,+avx512vnni", per_word, instruction, "zmm")
            for cpu in ("cascadelake", "sapphirerapids", "znver4")
            for per_word, instruction in [(2, "vpdpwssd"), (4, "vpdpbusd")]
        ],
    ],
)
def test_each_cpu_gets_its_instruction_and_keeps_the_sums_in_registers(cpu, features, per_word, instruction, register):
    target = target_for(features, "x86_64")
    module, machine = compiled_tile(target, per_word, cpu)
    lines = machine.emit_assembly(module).splitlines()
    assert sum(instruction in line and register in line for line in lines) == 2 * height(target, per_word)
    spills = [line for line in lines if "(%rsp)" in line and "mm" in line]
    allowed = 2 if "pmaddubsw" in instruction else 0  # Its constant costs one operand a register.
    if sys.platform == "win32":  # There a function saves ten vector registers on entry, and restores them.
        allowed += 20
    assert len(spills) <= allowed


def test_other_families_have_no_integer_product():
    assert target_for("+neon", "arm64").multiply_pairs is None


@st.composite
def hard_rows(draw, count, depth):
    """Rows of any scale: even, heavy-tailed, all alike (which gives the largest sums), a lone spike, or zero."""
    chance = np.random.default_rng(draw(st.integers(0, 2**32)))
    kinds = np.array(
        [
            chance.normal(size=(count, depth)),
            chance.standard_cauchy((count, depth)),
            np.ones((count, depth)),
            -np.eye(1, depth).repeat(count, 0),
            np.zeros((count, depth)),
        ]
    )
    rows = kinds[chance.integers(0, len(kinds), count), np.arange(count)]
    return (rows * 10.0 ** chance.integers(-8, 8, (count, 1))).astype(np.float32)


def linear(x, weight, bias, int16, out=None, **epilogue):
    out = np.empty((len(x), len(weight)), np.float32) if out is None else out
    panels = pack_linear(weight, bias, int16)
    for part in (range(1), range(1, len(panels))):
        apply_linear(linear_input(x, int16), panels, out, part, **epilogue)
    return out


@pytest.mark.kernel
@pytest.mark.parametrize("int16", [True, False])
@settings(max_examples=50)
@given(st.data(), st.integers(1, 70), st.sampled_from([1, 2, 7, 16, 33, 768, 4097]), st.integers(1, 70))
def test_a_linear_layer_never_overflows_and_treats_each_row_alone(int16, data, count, depth, width):
    x, weight = data.draw(hard_rows(count, depth)), data.draw(hard_rows(width, depth))
    found = linear(x, weight, np.zeros(width, np.float32), int16)
    lengths = np.outer(np.linalg.norm(x.astype(float), axis=1), np.linalg.norm(weight.astype(float), axis=1))
    allowed = lengths * (depth**0.5 / 16_000 if int16 else 1e-4)
    assert (np.abs(found - x.astype(float) @ weight.astype(float).T) <= allowed).all()
    np.testing.assert_array_equal(found[-1:], linear(x[-1:], weight, np.zeros(width, np.float32), int16))


@pytest.mark.kernel
def test_bias_gelu_and_residual():
    x = np.append(np.linspace(-12, 12, 4001), [1e9, -1e9]).astype(np.float32)[:, None]
    weight, bias = np.ones((19, 1), np.float32), np.linspace(0, 1, 19, dtype=np.float32)
    y = (x + bias).astype(float)
    np.testing.assert_allclose(linear(x, weight, bias, False, gelu=True), y * ndtr(y), rtol=1e-6, atol=2e-6)
    np.testing.assert_array_equal(linear(x, weight, bias, False, x.repeat(19, 1), add=True), x + bias + x)


@pytest.mark.kernel
@pytest.mark.parametrize("bad", [np.nan, np.inf, 1e30])
def test_a_row_that_int16_cannot_hold_is_not_finite_and_spares_the_others(bad):
    x = np.ones((2, 20), np.float32)
    x[0, 3] = bad
    found = linear(x, np.ones((3, 20), np.float32), np.zeros(3, np.float32), True, gelu=True)
    assert not np.isfinite(found[0]).any()
    np.testing.assert_allclose(found[1], 20, rtol=1e-3)


def test_panels_of_another_shape_are_refused():
    x = np.ones((2, 8), np.float32)
    with pytest.raises(ValueError, match="do not map"):
        apply_linear(linear_input(x, True), pack_linear(x[:, :4], x[:, 0], True), x, range(1))
    with pytest.raises(ValueError, match="contiguous"):
        apply_linear(linear_input(x, True), pack_linear(x, x[:, 0], True), x[:, :2], range(1))
