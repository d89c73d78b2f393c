"""Making a word's vector: the mean of its own row, if it has one, and of its n-grams' rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

import lexiloom as lx
from lexiloom.kernels import kernel
from lexiloom_plugins.word2vec.fasttext import MAX_N
from lexiloom_plugins.word2vec.fasttext.hashing import hash_words, ngram_texts

_WORDS_AT_ONCE = 1 << 14


@dataclass(frozen=True)
class Tables:
    """A model's rows. Facebook's files have a row for every bucket. Ours have rows only for `used` buckets, where
    the rest count as zeros, and also know the full `hashes` of the n-grams that were trained.
    """

    word_rows: lx.Floats
    ngram_rows: lx.Floats
    used: lx.Codes | None
    hashes: lx.Codes | None
    min_n: int
    max_n: int
    buckets: int
    encoding: str

    @classmethod
    def of(cls, arrays: Mapping[str, NDArray[Any]], options: Mapping[str, Any]) -> Self:
        rows = arrays["word_rows"], arrays["ngram_rows"]
        min_n, max_n, buckets = (int(options[name]) for name in ("min_n", "max_n", "buckets"))
        encoding = options.get("encoding", "utf-8")
        tables = cls(*rows, arrays.get("used"), arrays.get("hashes"), min_n, max_n, buckets, encoding)
        expected = tables.buckets if tables.used is None else len(tables.used)
        fits = tables.ngram_rows.shape == (expected, *tables.word_rows.shape[1:]) and 0 <= tables.min_n <= MAX_N
        lists = [codes for codes in (tables.used, tables.hashes) if codes is not None]
        fits = (
            fits and tables.word_rows.ndim == 2 and all(codes.ndim == 1 and codes.dtype == np.uint32 for codes in lists)
        )
        fits = fits and (tables.used is None or bool((tables.used[1:] > tables.used[:-1]).all()))
        if not (fits and 0 <= tables.max_n <= MAX_N and all(matrix.dtype == np.float32 for matrix in rows)):
            raise lx.InputError("The model is damaged: its n-gram rows do not fit its options.")
        return tables

    def rows_of(self, words: Sequence[str]) -> tuple[lx.Longs, lx.Longs, lx.Bools]:
        """Each word's n-grams as offsets and rows, with -1 for a row of zeros; and whether each n-gram was trained."""
        offsets, hashes = hash_words(words, self.min_n, self.max_n if self.buckets else 0, self.encoding)
        buckets = hashes % np.uint32(self.buckets or 1)
        rows = buckets.astype(np.int64) if self.used is None else positions_in(self.used, buckets)
        return offsets, rows, rows >= 0 if self.hashes is None else positions_in(self.hashes, hashes) >= 0

    def compose(self, words: Sequence[str], own: lx.Ints) -> tuple[lx.Floats, lx.Bools]:
        """`own` has each word's own row, or -1."""
        vectors, known = np.zeros((len(words), self.word_rows.shape[1]), np.float32), own >= 0

        def fill(part: slice) -> None:
            offsets, rows, trained = self.rows_of(words[part])
            average_rows(self.word_rows, self.ngram_rows, own[part], offsets, rows, vectors[part])
            # An n-gram that only shares a bucket with a trained one says nothing about the word.
            known[part] |= (np.diff(lx.row_offsets(trained.view(np.uint8))[offsets]) > 0) & vectors[part].any(axis=1)

        parts = [slice(start, start + _WORDS_AT_ONCE) for start in range(0, len(words), _WORDS_AT_ONCE)]
        for done, _ in enumerate(lx.threaded_map(fill, parts), 1):
            if len(parts) > 1:
                lx.advance(
                    lx.Progress("Composing vectors", min(done * _WORDS_AT_ONCE, len(words)), len(words), "words")
                )
        return vectors, known


class Ngrams:
    """A fastText model's `Subwords` ability."""

    def __init__(self, model: lx.Model) -> None:
        assert model.training is not None
        self._model = model
        self.tables = Tables.of(model.arrays, model.training.options)
        if len(self.tables.word_rows) < len(model) or self.tables.word_rows.shape[1] != model.dim:
            raise lx.InputError("The model is damaged: its word rows do not fit its words.")

    def compose(self, words: list[str]) -> tuple[lx.Floats, lx.Bools]:
        return self.tables.compose(words, self._model.rows_of(words))

    def parts(self, word: str) -> list[tuple[str, float]]:
        vector, tables = self._model[word], self.tables
        word = (
            self._model.words[self._model.index(word)] if word in self._model else self._model.tokenizer.normalize(word)
        )
        _, rows, _ = tables.rows_of([word])
        names = ngram_texts(word, tables.min_n, tables.max_n)
        if len(names) != len(rows):  # The model's words are not UTF-8, so its n-grams are not runs of characters.
            names = [f"n-gram {number}" for number in range(len(rows))]
        along = [float(tables.ngram_rows[row] @ vector) if row >= 0 else 0.0 for row in rows.tolist()]
        if word in self._model:
            names, along = [word, *names], [float(tables.word_rows[self._model.index(word)] @ vector), *along]
        return [(name, length / (sum(along) or 1)) for name, length in zip(names, along, strict=True)]


def positions_in(ascending: lx.Codes, values: lx.Codes) -> lx.Longs:
    """Where each value stands, or -1."""
    if not len(ascending):
        return np.full(len(values), -1, np.int64)
    order = np.argsort(values)  # Searching in order is several times quicker, as it stays in the cache.
    positions = np.empty(len(values), np.int64)
    positions[order] = np.searchsorted(ascending, values[order]).clip(max=len(ascending) - 1)
    return np.where(ascending[positions] == values, positions, -1)


@kernel
def average_rows(
    word_rows: lx.Floats, ngram_rows: lx.Floats, own: lx.Ints, offsets: lx.Longs, rows: lx.Longs, means: lx.Floats
) -> None:
    """`means` must start as zeros. The sums run in Facebook's order, and so round as its do."""
    dim = means.shape[1]
    for word in range(len(means)):
        count = offsets[word + 1] - offsets[word]
        if own[word] >= 0:
            count += 1
            for d in range(dim):
                means[word, d] = word_rows[own[word], d]
        for ngram in range(offsets[word], offsets[word + 1]):
            row = rows[ngram]
            if row >= 0:
                for d in range(dim):
                    means[word, d] += ngram_rows[row, d]
        scale = np.float32(1 / max(count, 1))
        for d in range(dim):
            means[word, d] *= scale
