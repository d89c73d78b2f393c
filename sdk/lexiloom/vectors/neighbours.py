"""Exact nearest neighbours by cosine."""

from collections.abc import Iterator, Sequence

import numpy as np

from lexiloom.arrays import Floats, Longs
from lexiloom.errors import InputError

_SCORES_AT_ONCE = 1 << 25


def inverse_norms(vectors: Floats) -> Floats:
    """1 / length for each row, and 0 for a zero row, which therefore has cosine 0 with everything."""
    norms = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
    if not np.isfinite(norms).all():
        raise InputError("The vectors hold NaN, or numbers too large to square.")
    inverse: Floats = np.divide(1, norms, out=np.zeros_like(norms), where=norms > 0)
    return inverse


def unit(vectors: Floats) -> Floats:
    return vectors * inverse_norms(vectors)[:, None]


class Neighbours:
    def __init__(self, vectors: Floats) -> None:
        self._vectors = vectors
        self._inverse_norms = inverse_norms(vectors)

    def nearest(self, queries: Floats, k: int, exclude: Sequence[Sequence[int]]) -> Iterator[tuple[Longs, Floats]]:
        """For each query, the rows and cosines of its `k` nearest, best first, without its `exclude` rows."""
        step = max(1, _SCORES_AT_ONCE // len(self._vectors))
        for start in range(0, len(queries), step):
            cosines = unit(queries[start : start + step]) @ self._vectors.T
            cosines *= self._inverse_norms
            for scores, excluded in zip(cosines, exclude[start : start + step], strict=True):
                rows = best_rows(scores, k, excluded)
                yield rows, scores[rows].clip(-1, 1)


def best_rows(scores: Floats, k: int, excluded: Sequence[int] = ()) -> Longs:
    """The positions of the `k` highest scores, best first; of equal scores, the earlier. Overwrites the excluded."""
    scores[list(excluded)] = -np.inf
    k = min(k, len(scores) - len(set(excluded)))
    if k == 0:
        return np.zeros(0, np.int64)
    # The k-th best of any sample is a floor for the k-th best of all, and leaves few rows to sort.
    sample = scores[:: max(1, int((len(scores) / k) ** 0.5))]
    rows = np.flatnonzero(scores >= np.partition(sample, -k)[-k])
    return rows[np.argsort(-scores[rows], kind="stable")[:k]]
