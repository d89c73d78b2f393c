"""Weight matrices laid out for vector instructions, and operations on their rows."""

import numpy as np

from lexiloom.arrays import Floats
from lexiloom.kernels.jit import helper
from lexiloom.kernels.simd import LANES, load, prefetch, steps, store

LINE = 16
"""The floats in a cache line. Rows are padded with zeros to whole lines, and start on one."""


def zero_matrix(rows: int, dim: int) -> Floats:
    width = -(-dim // LINE) * LINE
    buffer = np.zeros(rows * width + LINE, np.float32)
    start = -buffer.ctypes.data // buffer.itemsize % LINE
    return buffer[start : start + rows * width].reshape(rows, width)


def random_matrix(rows: int, dim: int, seed: int) -> Floats:
    """Uniform between -1/dim and 1/dim, with zeros in the padding."""
    matrix = zero_matrix(rows, dim)
    np.random.default_rng(seed).random(dtype=np.float32, out=matrix)
    matrix -= 0.5
    matrix *= 2 / dim
    matrix[:, dim:] = 0
    return matrix


@helper
def prefetch_row(matrix: Floats, row: int) -> None:
    width = matrix.shape[1]
    for d in steps(0, width, LINE):
        prefetch(matrix, row * width + d)


@helper
def copy_row(target: Floats, target_row: int, source: Floats, source_row: int) -> None:
    width = target.shape[1]
    for d in steps(0, width, LANES):
        store(target, target_row * width + d, load(source, source_row * width + d))


@helper
def add_change(target: Floats, target_row: int, source: Floats, after: int, before: int) -> None:
    """target[target_row] += source[after] - source[before]"""
    width = target.shape[1]
    for d in steps(0, width, LANES):
        change = load(source, after * width + d) - load(source, before * width + d)
        store(target, target_row * width + d, load(target, target_row * width + d) + change)
