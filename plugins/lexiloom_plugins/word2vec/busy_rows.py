"""Each thread's own copies of the rows that all threads use often.

A row that another core has just changed takes several times as long to fetch as any other, and for a Huffman tree's
root that can be three times all the rest of the work. So a thread works on copies for a slice, and then adds its
changes to the shared rows. If a slice moves a row a share a of the way to its goal, the changes of T threads are
divided by 1 + (T - 1) a. That gives their sum where a is small, and their mean where the sum would overshoot.
"""

from typing import NamedTuple

import numpy as np

import lexiloom as lx
from lexiloom.kernels import LANES, lean_kernel, load, steps, store
from lexiloom.training import Targets, row_width, zero_matrix

# For two threads. Rarer rows have left the other core's cache before they are used again.
_MOST_OUTPUTS, _MOST_INPUTS, _USUAL_WIDTH = 1024, 4096, 112
_AMPLE_UPDATES = 2000  # An input row that each thread meets so often in a run loses nothing by being averaged.


class Busy(NamedTuple):
    rows: lx.Ints = np.zeros(0, np.int32)
    strengths: lx.Doubles = np.zeros(0)
    """For each row, a for one token at a rate of 1."""


NOT_BUSY = Busy()


def busy_outputs(targets: Targets, strengths: lx.Doubles, dim: int, threads: int) -> Busy:
    """The output rows are in order of use. The very busiest are always averaged."""
    strengths = strengths[: max(_scaled(_MOST_OUTPUTS, dim, threads), targets.busy)].copy()
    strengths[: targets.busy] = np.finfo(np.float32).max
    return Busy(np.arange(len(strengths), dtype=np.int32), strengths)


def busy_inputs(updates: lx.Doubles, strengths: lx.Doubles, dim: int, threads: int) -> Busy:
    """`updates` says how often each row is trained in the whole run."""
    rows = np.flatnonzero(updates >= _AMPLE_UPDATES * threads)
    rows = np.sort(rows[np.argsort(-updates[rows])[: most_busy_inputs(dim, threads)]])
    return Busy(rows.astype(np.int32), strengths[rows])


def most_busy_inputs(dim: int, threads: int) -> int:
    return _scaled(_MOST_INPUTS, dim, threads)


def _scaled(rows: int, dim: int, threads: int) -> int:
    """Fewer rows fit in a cache if they are wide. With more threads a copy misses more changes, which costs quality."""
    return rows * _USUAL_WIDTH // max(row_width(dim), _USUAL_WIDTH) // max(threads - 1, 1)


class Copies:
    """One thread's copies of the busy rows of `matrix`, which it keeps in the same matrix from row `start`."""

    def __init__(self, matrix: lx.Floats, busy: Busy, start: int) -> None:
        self.start = start
        self._matrix, self._busy = matrix, busy
        self._before = zero_matrix(len(busy.rows), matrix.shape[1])

    def renumbered(self, rows: lx.Ints) -> lx.Ints:
        """`rows`, with this thread's copy in place of each busy one."""
        numbers = np.arange(len(self._matrix), dtype=np.int32)
        numbers[self._busy.rows] = self.start + np.arange(len(self._busy.rows))
        return numbers[rows]

    def fetch(self) -> None:
        if len(self._busy.rows):
            exchange_rows(self._matrix, self._busy.rows, self.start, self._before, self._busy.strengths[:0])

    def merge(self, summed_rate: float, threads: int) -> None:
        if len(self._busy.rows):
            progress = -np.expm1(-summed_rate * self._busy.strengths)
            exchange_rows(self._matrix, self._busy.rows, self.start, self._before, 1 / (1 + (threads - 1) * progress))


@lean_kernel
def exchange_rows(matrix: lx.Floats, rows: lx.Ints, start: int, before: lx.Floats, scales: lx.Doubles) -> None:
    """Add each copy's change, times its scale, to the shared row. Without scales, copy the shared rows afresh."""
    width = matrix.shape[1]
    for index in steps(0, len(rows), 1):
        shared, copy, old = rows[np.uint64(index)] * width, (start + index) * width, index * width
        if len(scales):
            scale = np.float32(scales[np.uint64(index)])
            for d in steps(0, width, LANES):
                change = load(matrix, copy + d) - load(before, old + d)
                store(matrix, shared + d, load(matrix, shared + d) + change * scale)
        else:
            for d in steps(0, width, LANES):
                values = load(matrix, shared + d)
                store(matrix, copy + d, values)
                store(before, old + d, values)
