"""One query against a large matrix of int8 or float16, which is widened a few rows at a time, in the CPU's cache."""

import numpy as np

from lexiloom.base.arrays import Floats
from lexiloom.base.threads import available_cores, threaded_map
from lexiloom.io.matrix import HALF_BIAS, HALF_MASK, HALF_SHIFT, Values
from lexiloom.kernels.jit import kernel
from lexiloom.kernels.simd import LANES, load, prefetch, splat, steps, total

_NUMBERS_AT_ONCE = 2048
_CACHE_LINE_BYTES = 64


def dot_products(values: Values, query: Floats) -> Floats:
    """The query times each row. float16 values must be finite."""
    padded = np.pad(query, (0, -len(query) % (2 * LANES)))
    integers = values.view(f"i{values.itemsize}")  # numba has no float16.
    dots = np.empty(len(values), np.float32)
    step = -(-len(values) // available_cores())
    parts = [slice(start, start + step) for start in range(0, len(values), step)]
    list(threaded_map(lambda part: scan_narrow(integers[part].reshape(-1), len(query), padded, dots[part]), parts))
    return dots


@kernel
def scan_narrow(integers: Values, dim: int, query: Floats, dots: Floats) -> None:
    """`integers` are the rows' codes or float16 bits. The zeros that pad `query` cancel what is read past a row."""
    height = max(1, _NUMBERS_AT_ONCE // dim)
    floats = np.zeros(height * dim + len(query), np.float32)
    for first in range(0, len(dots), height):
        count = min(height, len(dots) - first)
        block = integers[first * dim : (first + count) * dim]
        if integers.itemsize == 1:
            for at in range(len(block)):
                floats[at] = block[at]
        else:
            for at in range(len(block)):
                floats[at] = np.int32((np.int32(block[at]) << HALF_SHIFT) & HALF_MASK).view(np.float32) * HALF_BIAS
        for row in steps(0, count, 1):
            for ahead in steps(0, dim, _CACHE_LINE_BYTES // integers.itemsize):
                prefetch(integers, (first + count + row) * dim + ahead)
            even = odd = splat(0)
            for d in steps(0, len(query), 2 * LANES):
                even += load(floats, row * dim + d) * load(query, d)
                odd += load(floats, row * dim + d + LANES) * load(query, d + LANES)
            dots[first + row] = total(even + odd)
