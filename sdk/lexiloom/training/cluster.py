"""What a trainer needs on a cluster: the corpus's shards, and changes to a matrix that are small enough to send."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lexiloom.base.arrays import Floats, Longs
from lexiloom.base.executor import Future
from lexiloom.corpus.shards import Shards
from lexiloom.kernels.jit import kernel
from lexiloom.training.matrices import row_width
from lexiloom.vectors.int8_index import quantize_int8

__all__ = ["Future", "RowChanges", "Shards"]


class RowChanges(NamedTuple):
    """Row `rows[i]` moves by `scales[i] * steps[i]`. int8 steps are a quarter of the traffic, and precise enough.

    Every copy of a model takes the same rounded change, so the copies never drift apart.
    """

    rows: Longs
    scales: Floats
    steps: NDArray[np.int8]

    @classmethod
    def of(cls, rows: Longs, values: Floats) -> "RowChanges":
        steps = np.zeros((len(rows), row_width(values.shape[1])), np.int8)
        ones, scales, errors = np.ones((3, len(rows)), np.float32)
        quantize_int8(values, ones, np.iinfo(np.int8).max, steps, scales, errors)
        return cls(rows, scales, steps)

    def add_to(self, matrix: Floats) -> None:
        _add_rows(matrix, *self)


@kernel
def _add_rows(matrix: Floats, rows: Longs, scales: Floats, steps: NDArray[np.int8]) -> None:
    for index in range(len(rows)):
        for d in range(matrix.shape[1]):
            matrix[rows[index], d] += scales[index] * steps[index, d]
