"""A matrix that grows by blocks of rows, in any precision: in memory, or, once it is large, in a file with no name."""

import mmap
import os
import tempfile
import weakref
from contextlib import suppress
from pathlib import Path
from typing import IO

import numpy as np

from lexiloom.base.arrays import Floats, Longs
from lexiloom.base.progress import Progress, advance
from lexiloom.io import mapping
from lexiloom.io.atomic import writing
from lexiloom.io.matrix import Matrix, Precision, Values
from lexiloom.io.paths import StrPath

_NUMBERS_TO_MOVE = 1 << 20


class RowBuffer:
    """The file lies in the folder of the `output` that the rows are meant for. Without one, they stay in memory.

    The temporary folder would not do, since it is often held in memory itself.
    """

    def __init__(self, dim: int, precision: Precision = "float32", output: StrPath | None = None) -> None:
        self.dim = dim
        self.row_bytes = dim * np.dtype(precision).itemsize
        self._precision, self._output = precision, output
        self._values: Values = np.zeros((0, dim), precision)
        self._scales = bytearray()
        self._file: IO[bytes] | None = None
        self._rows = 0

    def __len__(self) -> int:
        return self._rows

    def reserve(self, rows: int) -> None:
        """Allocate at once, which is quicker than growing."""
        if not self._belongs_on_disk(rows):
            self._values = np.empty((rows, self.dim), self._precision)

    def append(self, rows: Floats) -> None:
        block = Matrix.narrowed(rows, self._precision)
        if block.scales is not None:
            self._scales += block.scales.tobytes()
        if self._file is None and self._belongs_on_disk(self._rows + len(rows)):
            self._move_to_disk()
        if self._file is None and self._rows + len(rows) > len(self._values):
            self._values.resize((self._rows + len(rows), self.dim), refcheck=False)
        self._write(self._rows, block.values)
        self._rows += len(rows)

    def finish(self, without: Longs | None = None) -> Matrix:
        """The read-only matrix, `without` some rows, which are given in ascending order."""
        values = self._values if self._file is None else self._mapped(self._file)
        scales = None if self._precision == "float32" else np.frombuffer(self._scales, np.float32)
        matrix = Matrix(values[: self._rows], scales)
        if without is not None and len(without):
            self._close_gaps(matrix.values, without)
            matrix = Matrix(values[: self._rows - len(without)], None if scales is None else np.delete(scales, without))
        for array in (matrix.values, matrix.scales):
            if array is not None:
                array.flags.writeable = False
        return matrix

    def _close_gaps(self, values: Values, gaps: Longs) -> None:
        """In place, to spare a second copy of the matrix."""
        is_kept = np.ones(len(values), np.bool_)
        is_kept[gaps] = False
        done = int(gaps[0])
        rest, is_kept = values[done:], is_kept[done:]
        for rows in mapping.row_blocks(rest, _NUMBERS_TO_MOVE):
            self._write(done, kept := rest[rows][is_kept[rows]])
            done += len(kept)
            advance(Progress("Leaving out repeated words", rows.stop, len(rest), "words"))

    def _belongs_on_disk(self, rows: int) -> bool:
        return self._output is not None and rows * self.row_bytes > mapping.MAPPED_ABOVE_BYTES

    def _move_to_disk(self) -> None:
        assert self._output is not None
        folder = Path(os.path.realpath(os.path.expanduser(self._output))).parent
        with writing(self._output):
            self._file = tempfile.TemporaryFile(prefix=".lexiloom-", dir=folder)  # noqa: SIM115 (it lives as long as we do)
        weakref.finalize(self, _discard, self._file)
        self._write(0, self._values[: self._rows])
        self._values = self._values[:0].copy()

    def _write(self, start: int, values: Values) -> None:
        if self._file is None or self._output is None:
            self._values[start : start + len(values)] = values
            return
        with writing(self._output):
            self._file.seek(start * self.row_bytes)
            self._file.write(np.ascontiguousarray(values, self._precision).reshape(-1).view(np.uint8).data)
            self._file.flush()

    def _mapped(self, file: IO[bytes]) -> Values:
        return np.frombuffer(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ), self._precision).reshape(
            -1, self.dim
        )


def converted(matrix: Matrix, precision: Precision, output: StrPath | None) -> Matrix:
    """The matrix in another precision, made a block at a time."""
    if matrix.precision == precision:
        return matrix
    buffer = RowBuffer(matrix.shape[1], precision, output)
    buffer.reserve(len(matrix))
    for block in matrix.blocks():
        buffer.append(block)
        advance(Progress(f"Converting to {precision}", len(buffer), len(matrix), "rows"))
    return buffer.finish()


def _discard(file: IO[bytes]) -> None:
    with suppress(OSError):  # After a full disk, closing tries to write once more.
        file.close()
