"""Product quantization (Jégou et al. 2011), as in Facebook's .ftz files.

A row is cut into runs of columns, and each run is stored as one byte, which chooses among 256 centroids of that run.
The rows' norms may be quantized apart, in the same way.
"""

from typing import NamedTuple, Self

import numpy as np

import lexiloom as lx
from lexiloom.kernels import int64, kernel

CENTROIDS = 256


class Quantized(NamedTuple):
    codes: lx.Bytes
    """A row for each row of the matrix, and a column for each run."""
    centroids: lx.Floats
    """Those of each run in turn. Every run but the last has `run` columns."""
    run: int
    norms: lx.Floats

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.codes), len(self.centroids) // CENTROIDS

    def take(self, rows: lx.Longs) -> Self:
        return self._replace(codes=self.codes[rows], norms=self.norms[rows])

    def means(self, offsets: lx.Longs, rows: lx.Ints) -> lx.Floats:
        """For each i, the mean of `rows[offsets[i]:offsets[i + 1]]`."""
        means = np.zeros((len(offsets) - 1, self.shape[1]), np.float32)
        average_quantized_rows(*self, offsets, rows, means)
        return means


def dense(matrix: lx.Floats | Quantized, name: str) -> lx.Floats:
    """The matrix as floats. `name` is its file's."""
    if not isinstance(matrix, Quantized):
        return matrix
    rows, dim = matrix.shape
    lx.check_memory(4 * rows * dim, f"Unpacking {name}", "Quantize it with a `cutoff`, to leave it fewer rows.")
    return matrix.means(np.arange(rows + 1), np.arange(rows, dtype=np.int32))


@kernel
def average_quantized_rows(
    codes: lx.Bytes,
    centroids: lx.Floats,
    run: int,
    norms: lx.Floats,
    offsets: lx.Longs,
    rows: lx.Ints,
    means: lx.Floats,
) -> None:
    """`means` must start as zeros. The sums run in Facebook's order, and so round as its do."""
    dim = means.shape[1]
    for text in range(len(means)):
        for at in range(offsets[text], offsets[text + 1]):
            row = np.uint64(rows[at])
            norm = norms[row]
            for part in range(codes.shape[1]):
                first = part * run
                width = min(run, dim - first)
                centroid = first * CENTROIDS + int64(codes[row, part]) * width
                for d in range(width):
                    means[text, np.uint64(first + d)] += norm * centroids[np.uint64(centroid + d)]
        scale = np.float32(1 / max(offsets[text + 1] - offsets[text], 1))
        for d in range(dim):
            means[text, d] *= scale
