"""N-grams as rows of TF-IDF: (1 + ln count) * (1 + ln((1 + texts) / (1 + texts that have it))).

The word n-grams of a text are scaled to length 1, and so are its character n-grams. These are the weights of two of
scikit-learn's `TfidfVectorizer(sublinear_tf=True)`, side by side.
"""

from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np

import lexiloom as lx
from lexiloom.kernels import kernel, prefetch
from lexiloom_plugins.linear.ngrams import Ngrams

_AHEAD = 16


class SparseRows(NamedTuple):
    """Compressed sparse rows. A column of -1 is an n-gram that the vocabulary lacks, and has the value 0."""

    values: lx.Floats
    columns: lx.Ints
    rows: lx.Longs


class KeyTable:
    """Numbers the distinct keys in the order of their coming. A slot holds a key and its number plus one, or zeros."""

    def __init__(self, keys: lx.Longs | None = None) -> None:
        self._slots = np.zeros(2, np.int64)
        self.size = 0
        if keys is not None:
            self.add(keys)

    def add(self, keys: lx.Longs) -> lx.Ints:
        if 3 * (self.size + len(keys)) > len(self._slots):
            earlier = self.keys()
            self._slots, self.size = np.zeros(2 << (3 * (self.size + len(keys)) // 2).bit_length(), np.int64), 0
            self.size = self._look_up(earlier, True)[1]
        numbers, self.size = self._look_up(keys, True)
        return numbers

    def find(self, keys: lx.Longs) -> lx.Ints:
        """Each key's number, or -1."""
        return self._look_up(keys, False)[0]

    def keys(self) -> lx.Longs:
        filled = self._slots.reshape(-1, 2)[self._slots[1::2] > 0]
        keys = np.empty(self.size, np.int64)
        keys[filled[:, 1] - 1] = filled[:, 0]
        return keys

    def _look_up(self, keys: lx.Longs, may_add: bool) -> tuple[lx.Ints, int]:
        numbers = np.empty(len(keys), np.int32)
        return numbers, look_up_keys(
            np.require(keys, requirements=["C", "W"]), self._slots, self.size, may_add, numbers
        )


class Vocabulary:
    def __init__(self, keys: lx.Longs, idf: lx.Floats) -> None:
        self.keys, self.idf = keys, np.array(idf, np.float32)
        self._table = KeyTable(keys)

    @classmethod
    def learn(cls, batches: Iterable[Ngrams], min_count: int | None, most: int) -> tuple[Self, SparseRows, int]:
        """The vocabulary, the texts' rows, and the `min_count`. By default that is the least that leaves `most`."""
        table = KeyTable()
        parts = [(table.add(batch.keys), batch.counts.copy(), np.diff(batch.rows)) for batch in batches]
        columns, counts, lengths = map(np.concatenate, zip(*parts, strict=True))
        del parts
        texts_with = np.bincount(columns, minlength=table.size)
        if min_count is None:
            min_count = int(np.partition(texts_with, -most - 1)[-most - 1]) + 1 if table.size > most else 1
        is_kept = texts_with >= min_count
        keys, rows = table.keys()[is_kept], lx.row_offsets(lengths)
        vocabulary = cls(keys, 1 + np.log((1 + len(lengths)) / (1 + texts_with[is_kept])))
        if not is_kept.all():
            columns = np.where(is_kept, np.cumsum(is_kept) - 1, -1).astype(np.int32)[columns]
        kinds = np.append(keys & 1, 0).astype(np.int8)[columns]
        return vocabulary, vocabulary._weighed(columns, counts, kinds, rows), min_count

    def rows_of(self, ngrams: Ngrams) -> SparseRows:
        kinds = ngrams.keys.astype(np.int8) & 1
        return self._weighed(self._table.find(ngrams.keys), ngrams.counts, kinds, ngrams.rows)

    def _weighed(self, columns: lx.Ints, counts: lx.Ints, kinds: np.ndarray, rows: lx.Longs) -> SparseRows:
        values = np.empty(len(columns), np.float32)
        weigh_ngrams(columns, counts, kinds, rows, self.idf, values)
        return SparseRows(values, columns, rows)


@kernel
def look_up_keys(keys: lx.Longs, slots: lx.Longs, size: int, may_add: bool, numbers: lx.Ints) -> int:
    mask = len(slots) - 2  # Even, and so it drops the key's lowest bit too.
    for at in range(len(keys)):
        prefetch(slots, keys[min(at + _AHEAD, len(keys) - 1)] & mask)
        slot = keys[at] & mask
        while slots[slot + 1] and slots[slot] != keys[at]:
            slot = (slot + 2) & mask
        if may_add and not slots[slot + 1]:
            size += 1
            slots[slot], slots[slot + 1] = keys[at], size
        numbers[at] = slots[slot + 1] - 1
    return size


@kernel
def weigh_ngrams(
    columns: lx.Ints, counts: lx.Ints, kinds: np.ndarray, rows: lx.Longs, idf: lx.Floats, values: lx.Floats
) -> None:
    for row in range(len(rows) - 1):
        word_squares = character_squares = 0.0
        for at in range(rows[row], rows[row + 1]):
            value = idf[columns[at]] if columns[at] >= 0 else 0.0
            if counts[at] > 1:
                value *= 1 + np.log(counts[at])
            values[at] = value
            character_squares += value * value if kinds[at] else 0.0
            word_squares += 0.0 if kinds[at] else value * value
        word_scale, character_scale = 1 / np.sqrt(max(word_squares, 1.0)), 1 / np.sqrt(max(character_squares, 1.0))
        for at in range(rows[row], rows[row + 1]):
            values[at] *= character_scale if kinds[at] else word_scale
