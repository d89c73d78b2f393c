"""Vectors as text."""

from collections.abc import Iterator

from lexiloom.base.arrays import Floats
from lexiloom.base.threads import threaded_map
from lexiloom.io.matrix import Matrix

_NUMBERS_AT_ONCE = 1 << 19


def format_rows(vectors: Floats | Matrix, separator: str) -> Iterator[bytes]:
    """Each row's numbers, in the fewest digits that read back as the same float32."""
    import pyarrow
    import pyarrow.compute

    dim = vectors.shape[1]
    matrix = vectors if isinstance(vectors, Matrix) else Matrix(vectors)

    def format_block(block: Floats) -> list[bytes]:
        numbers = pyarrow.array(block.ravel()).cast(pyarrow.string())
        rows = pyarrow.ListArray.from_arrays(range(0, len(numbers) + 1, dim), numbers)
        lines: list[bytes] = pyarrow.compute.binary_join(rows, separator).cast(pyarrow.binary()).to_pylist()
        return lines

    for lines in threaded_map(format_block, matrix.blocks(_NUMBERS_AT_ONCE)):
        yield from lines
