"""Weight matrices laid out for vector instructions, and operations on their rows."""

from typing import NamedTuple

import numpy as np

from lexiloom.base.arrays import Floats, Ints, Longs
from lexiloom.kernels.jit import helper
from lexiloom.kernels.simd import prefetch, steps

LINE = 16
"""The floats in a cache line. Rows are padded with zeros to whole lines, and start on one."""
_ROWS_TO_MOVE = 1024


class Rows(NamedTuple):
    """The rows `matrix[numbers[first:past]]`."""

    matrix: Floats
    numbers: Ints
    first: int
    past: int


def row_width(dim: int) -> int:
    return -(-dim // LINE) * LINE


def zero_matrix(rows: int, dim: int) -> Floats:
    width = row_width(dim)
    buffer = np.zeros(rows * width + LINE, np.float32)
    start = -buffer.ctypes.data // buffer.itemsize % LINE
    return buffer[start : start + rows * width].reshape(rows, width)


def random_matrix(rows: int, dim: int, seed: int, spare_rows: int = 0) -> Floats:
    """Uniform between -1/dim and 1/dim, with zeros in the padding, and in any spare rows at the end."""
    whole = zero_matrix(rows + spare_rows, dim)
    matrix = whole[:rows]
    np.random.default_rng(seed).random(dtype=np.float32, out=matrix)
    matrix -= 0.5
    matrix *= 2 / dim
    matrix[:, dim:] = 0
    return whole


def reorder_rows(matrix: Floats, order: Longs) -> None:
    """`matrix[:] = matrix[order]`, a cache line of each row at a time, which spares a copy of the whole."""
    lines = matrix.view((np.void, LINE * matrix.itemsize))
    for column in lines.T:
        column[:] = column[order]


def without_padding(matrix: Floats, dim: int) -> Floats:
    """The matrix, read-only, with its rows moved together in place, which spares a copy. The original is spoilt."""
    dense = matrix.reshape(-1)[: len(matrix) * dim].reshape(-1, dim)
    for start in range(0, len(matrix), _ROWS_TO_MOVE):
        dense[start : start + _ROWS_TO_MOVE] = matrix[start : start + _ROWS_TO_MOVE, :dim]
    dense.flags.writeable = False
    return dense


@helper
def prefetch_row(matrix: Floats, row: int) -> None:
    width = matrix.shape[1]
    for d in steps(0, width, LINE):
        prefetch(matrix, row * width + d)


@helper
def prefetch_rows(rows: Rows, first: int, count: int) -> None:
    """Start to fetch up to `count` of the rows from memory, from place `first` of their numbers."""
    for i in steps(first, min(first + count, rows.past), 1):
        prefetch_row(rows.matrix, rows.numbers[np.uint64(i)])
