"""A linear layer, `x @ weight.T + bias`, in int16 or float32, with a GELU or a residual sum applied tile by tile.

In int16, each row of both sides is scaled on its own, so that no element exceeds `MAX_INT16` and, after rounding, its
length is at most 46,340. By Cauchy-Schwarz, a dot product is then at most 46,340^2 < 2^31, and so fits in an int32,
whatever the numbers are. A row's result does not depend on the other rows.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from lexiloom.base.arrays import Floats, Ints
from lexiloom.kernels.edges import load_some, store_some
from lexiloom.kernels.jit import helper, kernel
from lexiloom.kernels.simd import LANES, Vector, load, prefetch, splat, steps, store, total
from lexiloom.kernels.tiles import INT16_TILE_ROWS, MAX_INT16, TILE_COLUMNS, TILE_ROWS, multiply_tile, to_panels

_MAX_LENGTH = 46_000  # What is left to 46,340 covers float32's error in the length.
_ROUNDER = 1.5 * 2**23  # Adding this to a float32 leaves the nearest integer in its low bits.
_SPARE_LINES = 2  # A panel ends with its columns' scales and their biases.
_BLOCK_BYTES = 1 << 17  # So many bytes of rows stay in the second-level cache while the panels pass by.
_FLOATS_IN_CACHE_LINE = 16
_MAX_PREFETCHED = 16 * _FLOATS_IN_CACHE_LINE  # Each tile fetches some of the next panel. Asking for more stalls it.


def linear_input(x: Floats, int16: bool) -> tuple[NDArray[Any], Floats]:
    """The rows as `apply_linear` reads them, and the scale of each."""
    x = np.ascontiguousarray(x, np.float32)
    if not int16:
        return x, np.ones(len(x), np.float32)
    words, scales = np.empty((len(x), _words(x.shape[1], int16)), np.int32), np.empty(len(x), np.float32)
    words[:, -3:] = 0  # A row's numbers may stop short of these.
    codes = words.view(np.int16)
    quantize_int16(x, codes, words, scales, np.empty(LANES, np.float32))
    return codes, scales


def pack_linear(weight: Floats, bias: Floats, int16: bool) -> Floats:
    """A layer's panels. `weight` has a row for each output, as in torch."""
    rows, scales = linear_input(weight, int16)
    panels = to_panels(rows, _SPARE_LINES)
    for line, values in enumerate((scales, bias), -_SPARE_LINES):
        panels[:, line] = np.pad(values, (0, -len(values) % TILE_COLUMNS)).reshape(-1, TILE_COLUMNS)
    return panels


def packed_shape(outputs: int, inputs: int, int16: bool) -> tuple[int, int, int]:
    """The shape of what `pack_linear` gives."""
    return -(-outputs // TILE_COLUMNS), _words(inputs, int16) + _SPARE_LINES, TILE_COLUMNS


def _words(inputs: int, int16: bool) -> int:
    """In int16, an even number of pairs, and the word that `multiply_tile` wants after them."""
    return -(-inputs // 4) * 2 + 1 if int16 else inputs


def apply_linear(
    x: tuple[NDArray[Any], Floats], panels: Floats, out: Floats, part: range, gelu: bool = False, add: bool = False
) -> None:
    """Write the columns of the panels in `part` to `out`, or `add` them to it. Threads can each take a part."""
    rows, scales = x
    words, height = rows.shape[1] * rows.itemsize // 4, INT16_TILE_ROWS if rows.dtype == np.int16 else TILE_ROWS
    if panels.shape != packed_shape(out.shape[1], words, False) or len(out) != len(rows):
        raise ValueError(f"Panels of shape {panels.shape} do not map rows of shape {rows.shape} to {out.shape}.")
    if out.dtype != np.float32 or not out.flags.c_contiguous:
        raise ValueError("The output must be a contiguous float32 array.")
    blocks = max(1, round(rows.nbytes / _BLOCK_BYTES))
    block = max(1, -(-len(rows) // (blocks * height))) * height
    tile = np.empty(TILE_ROWS * TILE_COLUMNS, np.float32)
    multiply_panels(rows, scales, panels, part.start, min(part.stop, len(panels)), block, gelu, add, tile, out)


@kernel
def quantize_int16(x: Floats, codes: NDArray[np.int16], words: Ints, scales: Floats, lanes: Floats) -> None:
    """codes = round(row / scale). A row with NaN, or too large to square, gets a scale that is not finite.

    `words` is a view of `codes`, whose last column gets the sum that `multiply_tile` wants after each row.
    """
    depth, zero = x.shape[1], splat(0)
    max_length = _MAX_LENGTH - np.sqrt(depth) / 2  # Rounding moves each element by up to a half.
    for row in steps(0, len(x), 1):
        squares = largest = splat(1e-32)  # Squares below this could underflow.
        for d in steps(0, depth, LANES):
            values = load_some(x, row * depth + d, depth - d, zero)
            squares, largest = squares + values * values, max(largest, values * values)
        store(lanes, 0, largest)
        scale = np.sqrt(total(squares)) / max_length
        peak = lanes[0]
        for lane in range(1, LANES):
            peak = lanes[lane] if lanes[lane] > peak else peak
        if np.sqrt(peak) > scale * MAX_INT16:
            scale = np.sqrt(peak) / MAX_INT16
        scales[row], inverse = scale, splat(1 / scale)
        for d in steps(0, depth, LANES):
            values = load_some(x, row * depth + d, depth - d, zero)
            store_some(codes, row * codes.shape[1] + d, depth - d, values * inverse + _ROUNDER)
        product, last = np.int32(0), words.shape[1] - 1
        for pair in range(last // 2):
            first, second = words[row, np.uint64(2 * pair)], words[row, np.uint64(2 * pair + 1)]
            product = np.int32(product - np.int16(first) * np.int16(second) - (first >> 16) * (second >> 16))
        words[row, last] = product


@kernel
def multiply_panels(
    x: NDArray[Any],
    scales: Floats,
    panels: Floats,
    first_panel: int,
    last_panel: int,
    block: int,
    with_gelu: bool,
    add: bool,
    tile: Floats,
    out: Floats,
) -> None:
    depth, width, words = x.shape[1], out.shape[1], panels.shape[1] - _SPARE_LINES
    panel_size, per_word = panels.shape[1] * TILE_COLUMNS, 4 // x.itemsize
    height, count_of_steps = (INT16_TILE_ROWS, words - 1) if per_word == 2 else (TILE_ROWS, words)
    share = min(panel_size * height // block + 1, _MAX_PREFETCHED)
    for first in steps(0, len(x), block):
        for panel in steps(first_panel, last_panel, 1):
            start, first_column = panel * panel_size, panel * TILE_COLUMNS
            scales_at, ahead = start + words * TILE_COLUMNS, start + panel_size
            for top in steps(first, min(first + block, len(x)), height):
                for at in steps(ahead, ahead + share, _FLOATS_IN_CACHE_LINE):
                    prefetch(panels, at)
                ahead += share
                rows = min(height, len(x) - top)
                left, right = (x, top * depth, depth, per_word), (panels, start, TILE_COLUMNS)
                multiply_tile(left, right, rows, count_of_steps, (tile, 0))
                for column in range(0, TILE_COLUMNS, LANES):  # LLVM unrolls these two loops of constant length.
                    if first_column + column >= width:
                        break
                    column_scales = load(panels, scales_at + column)
                    bias = load(panels, scales_at + TILE_COLUMNS + column)
                    for row in range(height):
                        if row == rows:
                            break
                        y = load(tile, row * TILE_COLUMNS + column) * scales[top + row] * column_scales + bias
                        at, count = (top + row) * width + first_column + column, width - first_column - column
                        if with_gelu:
                            y = gelu(y)
                        if add:
                            y += load_some(out, at, count, y)
                        store_some(out, at, count, y)


@helper
def gelu(x: Vector) -> Vector:
    """x Phi(x) = max(x, 0) - |x| Phi(-|x|), within 1e-6, by formula 26.2.19 of Abramowitz and Stegun."""
    a = min(max(x, x * -1), 10)
    p = (((a * 0.0000053830 + 0.0000488906) * a + 0.0000380036) * a + 0.0032776263) * a + 0.0211410061
    p = (p * a + 0.0498673470) * a + 1
    p = p * p
    p = p * p
    p = p * p
    return max(splat(0), x) - a * 0.5 / (p * p)  # In this order, `max` lets NaN through.
