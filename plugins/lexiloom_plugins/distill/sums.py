"""Adding up rows of a table."""

import numpy as np

import lexiloom as lx
from lexiloom.kernels import kernel


@kernel
def add_rows(table: lx.Floats, rows: lx.Ints, weights: lx.Floats, targets: lx.Ints, sums: lx.Floats) -> None:
    """sums[targets[i]] += weights[i] * table[rows[i]], for each i."""
    for term in range(len(rows)):
        row, weight, target = np.uint64(rows[term]), weights[term], np.uint64(targets[term])
        for d in range(sums.shape[1]):
            sums[target, d] += weight * table[row, d]
