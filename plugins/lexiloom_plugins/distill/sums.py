"""Adding up rows of a table."""

from typing import Any

from scipy.sparse import csr_array

import lexiloom as lx


def weighted_sums(table: lx.Floats, rows: Any, weights: lx.Floats, offsets: lx.Longs) -> lx.Floats:
    """Sum `i` is that of `weights[j] * table[rows[j]]`, for `j` from `offsets[i]` up to `offsets[i + 1]`."""
    sums: lx.Floats = csr_array((weights, rows, offsets), (len(offsets) - 1, len(table))) @ table
    return sums
