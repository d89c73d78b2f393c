"""Changes to a matrix, small enough to send between machines."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lexiloom.base.arrays import Floats, Ints
from lexiloom.kernels.jit import kernel
from lexiloom.training.matrices import row_width
from lexiloom.vectors.int8_index import quantize_int8

_ROWS_AT_ONCE = 1024  # Their floats stay in the cache until they are quantized.


class RowChanges(NamedTuple):
    """Row `rows[i]` moves by `scales[i] * steps[i]`. The rows ascend.

    int8 steps are a quarter of the traffic, and precise enough. Every copy of a model takes the same rounded change,
    so the copies never drift apart.
    """

    rows: Ints
    scales: Floats
    steps: NDArray[np.int8]

    @classmethod
    def between(cls, before: Floats, after: Floats, span: range) -> "RowChanges":
        """The rows in `span` that differ. Any columns that `after` has beyond those of `before` are padding."""
        writer = _Writer(len(span), before.shape[1])
        for start in span[::_ROWS_AT_ONCE]:
            stop = min(start + _ROWS_AT_ONCE, span.stop)
            writer.keep(_subtract(before, after, start, stop, writer.rows, writer.values))
        return writer.written()

    @classmethod
    def sum(cls, changes: Sequence["RowChanges"], span: range) -> "RowChanges":
        """All the `changes` lie in `span`."""
        is_changed = np.zeros(len(span), np.bool_)
        for change in changes:
            is_changed[change.rows - span.start] = True
        rows = (np.flatnonzero(is_changed) + span.start).astype(np.int32)
        place = (np.cumsum(is_changed, dtype=np.int32) - 1) % _ROWS_AT_ONCE
        writer = _Writer(len(rows), changes[0].steps.shape[1])
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            some = rows[start : start + _ROWS_AT_ONCE]
            writer.rows[: len(some)], writer.values[:] = some, 0
            for change in changes:
                part = slice(change.rows.searchsorted(some[0]), change.rows.searchsorted(some[-1], "right"))
                places = place[change.rows[part] - span.start]
                _add_rows(writer.values, places, change.scales[part], change.steps[part], None)
            writer.keep(len(some))
        return writer.written()

    @property
    def nbytes(self) -> int:
        return self.rows.nbytes + self.scales.nbytes + self.steps.nbytes

    def part(self, start: int, stop: int) -> "RowChanges":
        return RowChanges(self.rows[start:stop], self.scales[start:stop], self.steps[start:stop])

    def add_to(self, matrix: Floats, copy: Floats | None = None) -> None:
        """The rows that change are also written to `copy`."""
        _add_rows(matrix, *self, copy)


class _Writer:
    """Makes changes to at most `size` rows, a few at a time: fill `rows` and `values`, and `keep` them."""

    def __init__(self, size: int, dim: int) -> None:
        self.rows, self.values = np.empty(_ROWS_AT_ONCE, np.int32), np.empty((_ROWS_AT_ONCE, dim), np.float32)
        self._padded_steps = np.zeros((_ROWS_AT_ONCE, row_width(dim)), np.int8)
        self._ones, self._errors = np.ones((2, _ROWS_AT_ONCE), np.float32)
        self._all = RowChanges(np.empty(size, np.int32), np.empty(size, np.float32), np.empty((size, dim), np.int8))
        self._count = 0

    def keep(self, count: int) -> None:
        rows, scales, steps = self._all.part(self._count, self._count + count)
        quantize_int8(self.values[:count], self._ones, np.iinfo(np.int8).max, self._padded_steps, scales, self._errors)
        rows[:], steps[:] = self.rows[:count], self._padded_steps[:count, : steps.shape[1]]
        self._count += count

    def written(self) -> RowChanges:
        return self._all.part(0, self._count)


@kernel
def _subtract(before: Floats, after: Floats, start: int, stop: int, rows: Ints, values: Floats) -> int:
    """Fill `rows` and `values` with the rows that differ and their differences. Returns how many there are."""
    count = 0
    for row in range(start, stop):
        old, new, difference = before[row], after[row], values[count]
        differing = np.int32(0)
        for d in range(len(old)):
            difference[d] = new[d] - old[d]
            differing |= np.int32(new[d] != old[d])
        if differing:
            rows[count] = row
            count += 1
    return count


@kernel
def _add_rows(matrix: Floats, rows: Ints, scales: Floats, steps: NDArray[np.int8], copy: Floats | None) -> None:
    for index in range(len(rows)):
        row, scale = rows[index], scales[index]
        for d in range(steps.shape[1]):
            matrix[row, d] += scale * np.float32(steps[index, d])
        if copy is not None:
            for d in range(steps.shape[1]):
                copy[row, d] = matrix[row, d]
