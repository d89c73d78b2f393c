"""Counting words exactly, in bounded memory however long the tail of rare ones is.

Words are numbered a segment at a time. A full segment goes to disk, sorted into buckets by hash, so that all the
counts of one word can later be added up with only a few buckets in memory.
"""

from collections.abc import Container, Iterator, Sequence
from itertools import compress, repeat
from typing import NamedTuple

import numpy as np

from lexiloom.base.arrays import Ints, Longs
from lexiloom.base.progress import Progress, advance
from lexiloom.io.scratch import ScratchArray
from lexiloom.kernels.strings import code_points
from lexiloom.tokens.batch import TextBatch, row_offsets
from lexiloom.tokens.interner import Interner
from lexiloom.tokens.spans import split_joined

SEGMENT_BYTES = 1 << 28
_BYTES_A_WORD, _BYTES_A_CHARACTER = 150, 16  # At the peak, as a string and in the arrays.
_BUCKETS = 4096
_ENTRY = np.dtype([("length", np.int64), ("count", np.int64), ("number", np.int64)])


class Frequent(NamedTuple):
    """Words in order of first appearance, and what was left out."""

    words: list[str]
    counts: Longs
    rare_words: int
    rare_tokens: int
    commonest: tuple[int, str]


class _Spilled(NamedTuple):
    """Where each bucket of a segment starts in the two files."""

    entries: Longs
    codes: Longs


class WordCounts:
    def __init__(self) -> None:
        self._segment = Interner()
        self._counts: Longs = np.zeros(0, np.int64)
        self._spilled: list[_Spilled] = []
        self._files: tuple[ScratchArray, ScratchArray] | None = None

    @property
    def is_full(self) -> bool:
        return _BYTES_A_WORD * len(self._segment) + _BYTES_A_CHARACTER * self._segment.characters > SEGMENT_BYTES

    def add(self, words: Sequence[str], counts: Longs) -> Ints:
        """Returns each word's number in the current segment."""
        texts = TextBatch(words)
        numbers = self._segment.add(texts.codes, texts.spans)
        if len(self._segment) > len(self._counts):
            self._counts = np.pad(self._counts, (0, len(self._segment)))
        np.add.at(self._counts, numbers, counts)
        return numbers

    def current(self) -> tuple[list[str], Longs]:
        return self._segment.strings(), self._counts[: len(self._segment)]

    def next_segment(self) -> None:
        words, counts = self.current()
        self._segment, self._counts = Interner(), np.zeros(0, np.int64)
        entries_file, codes_file = self._files = self._files or (ScratchArray(_ENTRY), ScratchArray(np.uint32))
        buckets = np.fromiter(map(hash, words), np.int64, len(words)) % _BUCKETS
        order = np.argsort(buckets, kind="stable")
        words = [words[number] for number in order.tolist()]
        entries = np.empty(len(words), _ENTRY)
        entries["length"], entries["count"], entries["number"] = list(map(len, words)), counts[order], order
        starts = row_offsets(np.bincount(buckets, minlength=_BUCKETS))
        code_starts = row_offsets(entries["length"] + 1)[starts]
        self._spilled.append(_Spilled(len(entries_file) + starts, len(codes_file) + code_starts))
        entries_file.write(len(entries_file), entries)
        codes_file.write(len(codes_file), code_points("\0".join([*words, ""])))

    def frequent(self, min_count: int, also: Container[str]) -> Frequent:
        """The words that reach `min_count`, or are in `also`. Blank ones do not count."""
        if self._spilled:
            self.next_segment()
        words: list[str] = []
        kept_counts, kept_places = [], []
        rare_words = rare_tokens = 0
        commonest = 0, ""
        for some, counts, places in self._totals():
            counts = counts * np.fromiter(map(str.strip, some), np.bool_, len(some))
            wanted = (counts >= min_count) | (
                np.fromiter(map(also.__contains__, some), np.bool_, len(some)) if also else False
            )
            words += compress(some, wanted.tolist())
            kept_counts.append(counts[wanted])
            kept_places.append(places[wanted])
            rare_words += int(np.count_nonzero(counts[~wanted]))
            rare_tokens += int(counts[~wanted].sum())
            commonest = max(commonest, (int(counts.max()), some[counts.argmax()])) if some else commonest
        order = np.argsort(np.concatenate(kept_places))
        words = [words[at] for at in order.tolist()]
        return Frequent(words, np.concatenate(kept_counts)[order], rare_words, rare_tokens, commonest)

    def positions(self, words: Sequence[str]) -> Iterator[Ints]:
        """For each segment: where the word of each number stands in `words`."""
        position = dict(zip(words, range(len(words)), strict=True))
        if not self._spilled:
            yield positions_of(self._segment.strings(), position)
        for segment in self._spilled:
            some, entries = self._read(segment, 0, _BUCKETS)
            yield positions_of(some, position)[np.argsort(entries["number"])]

    def _totals(self) -> Iterator[tuple[list[str], Longs, Longs]]:
        """Groups of distinct words, with each one's whole count and the place of its first appearance."""
        if not self._spilled:
            yield *self.current(), np.arange(len(self._segment))
            return
        step = max(1, _BUCKETS // len(self._spilled))
        for first in range(0, _BUCKETS, step):
            group, places = WordCounts(), []
            for index, segment in enumerate(self._spilled):
                some, entries = self._read(segment, first, min(first + step, _BUCKETS))
                known = len(group._segment)
                places.append((index << 32) + entries["number"][group.add(some, entries["count"]) >= known])
            yield *group.current(), np.concatenate(places)
            advance(Progress("Adding up counts", min(first + step, _BUCKETS), _BUCKETS))

    def _read(self, segment: _Spilled, first: int, past: int) -> tuple[list[str], np.ndarray]:
        assert self._files is not None
        entries, codes = (file.read(at[first], at[past]) for file, at in zip(self._files, segment, strict=True))
        return split_joined(codes, len(entries), lambda: entries["length"]), entries


DROPPED = -2


def positions_of(words: Sequence[str], position: dict[str, int]) -> Ints:
    return np.fromiter(map(position.get, words, repeat(DROPPED)), np.int32, len(words))
