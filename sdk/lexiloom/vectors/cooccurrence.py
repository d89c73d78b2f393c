"""Asking how often words stand near each other. Ratios of these probabilities are what GloVe's vectors encode."""

from __future__ import annotations

import math

import numpy as np

from lexiloom.base.arguments import check_k, checks_keywords
from lexiloom.base.arrays import Floats, Ints, Longs
from lexiloom.base.errors import InputError
from lexiloom.vectors.model import Ranking
from lexiloom.vectors.neighbours import best_rows
from lexiloom.vectors.table import WordTable


@checks_keywords
class Cooccurrence:
    """Distance-weighted counts. Row i of the matrix has `counts[offsets[i]:offsets[i + 1]]` in those `columns`."""

    def __init__(self, vocabulary: WordTable, offsets: Longs, columns: Ints, counts: Floats) -> None:
        shapes_fit = (
            offsets.ndim == counts.ndim == 1 and columns.shape == counts.shape and len(offsets) > len(vocabulary)
        )
        if not (shapes_fit and offsets.dtype.kind == columns.dtype.kind == "i"):
            raise InputError("The model is damaged: its counts do not fit its words.")
        self._vocabulary = vocabulary
        self._offsets, self._columns, self._counts = offsets, columns, counts

    def count(self, word: str, other: str) -> float:
        """The sum of 1 / distance over all the times that the two stand within a window of each other."""
        columns, counts = self._row(word)
        return float(counts[columns == self._vocabulary.index(other)].sum())

    def probability(self, word: str, given: str) -> float:
        """P(word | given): the share of all that stands near `given` which is `word`."""
        return self.count(given, word) / (float(self._row(given)[1].sum(dtype=np.float64)) or 1)

    def ratio(self, probe: str, first: str, second: str) -> float:
        """P(probe | first) / P(probe | second). It is infinite if only the second is 0, and NaN if both are."""
        above, below = self.probability(probe, first), self.probability(probe, second)
        return above / below if below else math.inf if above else math.nan

    def likeliest(self, given: str, k: int = 10) -> Ranking:
        """The words of highest P(word | given), with those probabilities."""
        check_k(k)
        columns, counts = self._row(given)
        words, total = self._vocabulary.words, float(counts.sum(dtype=np.float64))
        best = [at for at in best_rows(counts, len(counts)).tolist() if columns[at] < len(words)][:k] if total else []
        return [(words[columns[at]], float(counts[at]) / total) for at in best]

    def _row(self, word: str) -> tuple[Ints, Floats]:
        row = self._vocabulary.index(word)
        cells = slice(self._offsets[row], self._offsets[row + 1])
        return self._columns[cells], self._counts[cells]
