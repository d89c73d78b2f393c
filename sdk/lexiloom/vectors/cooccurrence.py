"""Asking how often words stand near each other. Ratios of these probabilities are what GloVe's vectors encode."""

from __future__ import annotations

import math

import numpy as np

from lexiloom.base.arguments import check_k, checks_keywords
from lexiloom.base.arrays import Floats, Ints, Longs
from lexiloom.base.errors import InputError
from lexiloom.vectors.model import Ranking
from lexiloom.vectors.neighbours import best_rows
from lexiloom.vectors.table import Stored, WordTable

_STANDARD_ERRORS = 1.5  # About 95% confidence, since counts that are weighted by distance vary less than whole ones.
_LEAST_RATIO = 3  # Function words are common enough to differ surely, but seldom by this much.
_MOST_COUNT = np.float64(1e15)
_DAMAGED = "The model is damaged: its counts do not fit its words."


@checks_keywords
class Cooccurrence:
    """Distance-weighted counts. Row i of the matrix has `counts[offsets[i]:offsets[i + 1]]` in those `columns`."""

    def __init__(self, vocabulary: WordTable, offsets: Longs, columns: Ints, counts: Floats) -> None:
        shapes_fit = (
            offsets.ndim == counts.ndim == 1 and columns.shape == counts.shape and len(offsets) > len(vocabulary)
        )
        if not (shapes_fit and offsets.dtype.kind == columns.dtype.kind == "i" and counts.dtype.kind in "fiu"):
            raise InputError(_DAMAGED)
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

    def contrast(self, first: str, second: str, k: int = 10) -> Ranking:
        """Words that tell the two apart, half for each, with their `ratio`. The most telling are at the two ends.

        A word must be three times as likely near one as near the other. It is ranked by the lower end of a confidence
        interval for its log ratio, so that a few chance meetings count for little, and that end must be above zero.
        """
        check_k(k)
        words = self._vocabulary.words
        rows = [self._vocabulary.index(word) for word in (first, second)]
        near_first, near_second = (
            np.bincount(columns, counts, len(self._offsets)) for columns, counts in map(self._row, (first, second))
        )
        if not (near_first.any() and near_second.any()):
            return []
        # Each side gets a share of one more count, so that a zero has a logarithm and the same share changes nothing.
        share = near_first.sum() / (near_first.sum() + near_second.sum())
        smoothed_first, smoothed_second = near_first + share, near_second + 1 - share
        log_ratio = np.log(smoothed_first / share) - np.log(smoothed_second / (1 - share))
        margin = _STANDARD_ERRORS * np.sqrt(1 / (near_first + 0.5) + 1 / (near_second + 0.5))
        evidence = np.where(np.abs(log_ratio) >= math.log(_LEAST_RATIO), np.abs(log_ratio) - margin, 0)[: len(words)]
        evidence[rows] = 0
        ranked = np.argsort(-evidence, kind="stable")[: np.count_nonzero(evidence > 0)].tolist()
        of_first, of_second = [at for at in ranked if log_ratio[at] > 0], [at for at in ranked if log_ratio[at] < 0]
        of_first = of_first[: max(k - k // 2, k - len(of_second))]
        chosen = [*of_first, *reversed(of_second[: k - len(of_first)])]
        return [(words[at], self.ratio(words[at], first, second)) for at in chosen]

    def shrink(self, arrays: dict[str, Stored], training_state: bool, prune: bool) -> dict[str, Stored]:
        """The counts are what the vectors were fitted to, so they are training state."""
        counts = () if training_state else ("offsets", "columns", "counts")
        return {name: array for name, array in arrays.items() if name not in counts}

    def _row(self, word: str) -> tuple[Ints, Floats]:
        row = self._vocabulary.index(word)
        start, end = self._offsets[row : row + 2].tolist()
        columns, counts = self._columns[start:end], self._counts[start:end]
        fits = 0 <= start <= end <= len(self._columns) and ((columns >= 0) & (columns < len(self._offsets) - 1)).all()
        if not (fits and ((counts >= 0) & (counts < _MOST_COUNT)).all()):
            raise InputError(_DAMAGED)
        return columns, counts.astype(np.promote_types(counts.dtype, np.float32), copy=False)
