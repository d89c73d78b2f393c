"""Several runs of one training, joined into one model.

Runs from different seeds learn the same relations, each with noise of its own and in a space that is rotated at random.
The rotation R that brings a run's rows A nearest to the first run's rows B is U V', where U S V' is the singular value
decomposition of A' B (orthogonal Procrustes). After it the runs can be averaged, and much of the noise cancels.
"""

from collections.abc import Sequence
from itertools import zip_longest

import numpy as np

from lexiloom.base.arrays import Floats
from lexiloom.base.progress import Progress, advance

_ROWS_AT_ONCE = 1 << 14


def run_seeds(seed: int, runs: int) -> list[int]:
    """The user's seed, and for the other runs seeds that no other seed's runs share."""
    return [seed, *np.random.default_rng([seed, runs]).integers(2**63, size=runs - 1).tolist()]


def side_by_side[Piece](plans: Sequence[Sequence[Sequence[Piece]]]) -> list[list[tuple[int, Piece]]]:
    """Join each run's rounds of an epoch into rounds for a `Job`, whose pieces also have their run's number."""
    return [
        [(run, piece) for run, pieces in enumerate(rounds) for piece in pieces]
        for rounds in zip_longest(*plans, fillvalue=())
    ]


def average_runs(runs: Sequence[Sequence[Floats]], align: bool = True) -> None:
    """Replace the first run's matrices by the mean of all runs'.

    To `align` a run, one rotation is fitted on its first matrix and applied to all, which keeps the dot products
    between them. Runs that started from one model are in its space already.
    """
    first, *others = runs
    if not others:
        return
    dim = first[0].shape[1]
    rotations = [_best_rotation(run[0], first[0]) if align else np.eye(dim, dtype=np.float32) for run in others]
    for done, (run, rotation) in enumerate(zip(others, rotations, strict=True), 2):
        for summed, matrix in zip(first, run, strict=True):
            for start in range(0, len(matrix), _ROWS_AT_ONCE):
                summed[start : start + _ROWS_AT_ONCE] += matrix[start : start + _ROWS_AT_ONCE] @ rotation
        advance(Progress("Averaging", done, len(runs), "runs"))
    for summed in first:
        summed /= len(runs)


def _best_rotation(rows: Floats, reference: Floats) -> Floats:
    left, _, right = np.linalg.svd((rows.T @ reference).astype(np.float64))
    rotation: Floats = (left @ right).astype(np.float32)
    return rotation
