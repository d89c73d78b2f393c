"""Making a word's vector: the mean of its own row, if it has one, and of its n-grams' rows."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any, Protocol, Self

import numpy as np

import lexiloom as lx
from lexiloom.kernels import kernel
from lexiloom_plugins.word2vec.fasttext import MAX_N
from lexiloom_plugins.word2vec.fasttext.hashing import hash_words, ngram_texts

_WORDS_AT_ONCE = 1 << 14
_WORDS_TO_WIDEN = 1 << 9


class Rows(Protocol):
    """An array, or anything else that gives float32 rows when it is indexed."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    def __len__(self) -> int: ...

    def __getitem__(self, rows: Any, /) -> lx.Floats: ...


@dataclass(frozen=True)
class Tables:
    """A model's rows. Facebook's files have a row for every bucket. Ours have rows only for `used` buckets, where
    the rest count as zeros, and also know the full `hashes` of the n-grams that were trained.
    """

    word_rows: Rows
    ngram_rows: lx.Floats | lx.Matrix
    used: lx.Codes | None
    hashes: lx.Codes | None
    min_n: int
    max_n: int
    buckets: int
    encoding: str
    pruned: bool = False
    """Facebook's .ftz may lack some n-grams, which its library then leaves out of the mean."""

    @classmethod
    def of(cls, arrays: Mapping[str, Any], options: Mapping[str, Any]) -> Self:
        rows = arrays["word_rows"], arrays["ngram_rows"]
        min_n, max_n, buckets = (int(options[name]) for name in ("min_n", "max_n", "buckets"))
        encoding, pruned = options.get("encoding", "utf-8"), bool(options.get("pruned"))
        "<>".encode(encoding)  # A name that is no encoding fails now, and not at some later query.
        tables = cls(*rows, arrays.get("used"), arrays.get("hashes"), min_n, max_n, buckets, encoding, pruned)
        expected = tables.buckets if tables.used is None else len(tables.used)
        fits = tables.ngram_rows.shape == (expected, *tables.word_rows.shape[1:]) and 0 <= tables.min_n <= MAX_N
        lists = [codes for codes in (tables.used, tables.hashes) if codes is not None]
        fits = fits and all(codes.ndim == 1 and codes.dtype == np.uint32 for codes in lists)
        fits = fits and (tables.used is None or bool((tables.used[1:] > tables.used[:-1]).all()))
        if not (fits and 0 <= tables.max_n <= MAX_N and 0 <= buckets < 2**32):
            raise lx.InputError("The model is damaged: its n-gram rows do not fit its options.")
        return tables

    def rows_of(self, words: Sequence[str]) -> tuple[lx.Longs, lx.Longs, lx.Bools]:
        """Each word's n-grams as offsets and rows, with -1 for a row of zeros; and whether each n-gram was trained."""
        offsets, hashes = hash_words(words, self.min_n, self.max_n if self.buckets else 0, self.encoding)
        buckets = hashes % np.uint32(self.buckets or 1)
        rows = buckets.astype(np.int64) if self.used is None else positions_in(self.used, buckets)
        if self.pruned:
            kept = rows >= 0
            offsets, rows, hashes = lx.row_offsets(kept.view(np.uint8))[offsets], rows[kept], hashes[kept]
        return offsets, rows, rows >= 0 if self.hashes is None else positions_in(self.hashes, hashes) >= 0

    def compose(self, words: Sequence[str], own: lx.Ints) -> tuple[lx.Floats, lx.Bools]:
        """`own` has each word's own row, or -1."""
        vectors, known = np.zeros((len(words), self.word_rows.shape[1]), np.float32), own >= 0

        def fill(part: slice) -> None:
            offsets, rows, trained = self.rows_of(words[part])
            (word_rows, own_rows), (ngram_rows, rows) = (
                _widened(self.word_rows, own[part]),
                _widened(self.ngram_rows, rows),
            )
            average_rows(word_rows, ngram_rows, own_rows, offsets, rows, vectors[part])
            _check_finite(vectors[part])
            # An n-gram that only shares a bucket with a trained one says nothing about the word.
            known[part] |= (np.diff(lx.row_offsets(trained.view(np.uint8))[offsets]) > 0) & vectors[part].any(axis=1)

        step = _WORDS_AT_ONCE if isinstance(self.ngram_rows, np.ndarray) else _WORDS_TO_WIDEN
        parts = [slice(start, start + step) for start in range(0, len(words), step)]
        for done, _ in enumerate(lx.threaded_map(fill, parts), 1):
            if len(words) > _WORDS_AT_ONCE:
                lx.advance(lx.Progress("Composing vectors", min(done * step, len(words)), len(words), "words"))
        return vectors, known


class Ngrams:
    """A fastText model's `Subwords` ability."""

    def __init__(self, model: lx.Model) -> None:
        assert model.training is not None
        self._model = model
        arrays: dict[str, Any] = {name: model.arrays[name] for name in ("used", "hashes") if name in model.arrays}
        arrays["ngram_rows"] = ngram_rows = _rows(model, "ngram_rows")
        has_word_rows = "word_rows" in model.arrays
        arrays["word_rows"] = _rows(model, "word_rows") if has_word_rows else ngram_rows[:0]
        tables = Tables.of(arrays, model.training.options)
        self.tables = tables if has_word_rows else replace(tables, word_rows=_RecoveredRows(model, tables))
        if len(self.tables.word_rows) < len(model) or tables.word_rows.shape[1] != model.dim:
            raise lx.InputError("The model is damaged: its word rows do not fit its words.")

    def compose(self, words: list[str]) -> tuple[lx.Floats, lx.Bools]:
        own = self._model.rows_of(words)
        if isinstance(self.tables.word_rows, np.ndarray):
            return self.tables.compose(words, own)
        # A word has its stored vector. One made anew from rounded rows would differ from it.
        vectors, known = np.empty((len(words), self._model.dim), np.float32), own >= 0
        vectors[known] = self._model.matrix()[own[known]]
        if unknown := np.flatnonzero(~known).tolist():
            vectors[unknown], known[unknown] = self.tables.compose([words[at] for at in unknown], own[unknown])
        return vectors, known

    def parts(self, word: str) -> list[tuple[str, float]]:
        model, tables = self._model, self.tables
        vector = model[word]
        word = model.words_at(model.index(word))[0] if word in model else model.tokenizer.normalize(word)
        _, rows, _ = replace(tables, pruned=False).rows_of([word])
        names = ngram_texts(word, tables.min_n, tables.max_n)
        if len(names) != len(rows):  # The model's words are not UTF-8, so its n-grams are not runs of characters.
            names = [f"n-gram {number}" for number in range(len(rows))]
        if tables.pruned:
            names, rows = list(compress(names, rows >= 0)), rows[rows >= 0]
        with np.errstate(all="ignore"):  # Damaged rows are reported below.
            along = [float(tables.ngram_rows[row] @ vector) if row >= 0 else 0.0 for row in rows.tolist()]
            if word in model:
                names, along = [word, *names], [float(tables.word_rows[[model.index(word)]][0] @ vector), *along]
        _check_finite(along)
        return [(name, length / (sum(along) or 1)) for name, length in zip(names, along, strict=True)]

    def shrink(self, arrays: dict[str, Any], training_state: bool, prune: bool) -> dict[str, Any]:
        """The words' own rows are training state, since their vectors are stored too."""
        size = len(self._model)
        if prune:
            arrays = arrays | self._own_ngrams(arrays["ngram_rows"])
        if "word_rows" in arrays:
            arrays = arrays | {"word_rows": arrays["word_rows"].take(slice(size))}
        return {name: array for name, array in arrays.items() if training_state or name != "word_rows"}

    def _own_ngrams(self, ngram_rows: lx.Matrix) -> dict[str, Any]:
        """The arrays for only those n-grams that the model's words have."""
        tables, size = self.tables, len(self._model)
        found = [np.zeros(0, np.uint32)]
        for start in range(0, size if tables.buckets else 0, _WORDS_AT_ONCE):
            words = self._model.words_at(range(start, min(start + _WORDS_AT_ONCE, size)))
            found.append(distinct(hash_words(words, tables.min_n, tables.max_n, tables.encoding).hashes))
        hashes = distinct(np.concatenate(found))
        used = distinct(hashes % np.uint32(tables.buckets or 1))
        rows = used.astype(np.int64) if tables.used is None else positions_in(tables.used, used)
        return {"ngram_rows": ngram_rows.take(rows[rows >= 0]), "used": used[rows >= 0], "hashes": hashes}


class _RecoveredRows:
    """The words' own rows, for a file that left them out: what must be added to a word's n-grams to give its vector."""

    def __init__(self, model: lx.Model, tables: Tables) -> None:
        self._model, self._tables = model, tables
        self.shape = len(model), model.dim

    def __len__(self) -> int:
        return len(self._model)

    def __getitem__(self, rows: Any) -> lx.Floats:
        rows = np.arange(*rows.indices(len(self))) if isinstance(rows, slice) else np.asarray(rows)
        words = self._model.words_at(rows)
        ngrams = np.diff(self._tables.rows_of(words)[0]).astype(np.float32)[:, None]
        means, _ = self._tables.compose(words, np.full(len(words), -1, np.int32))
        return (ngrams + 1) * self._model.matrix()[rows] - ngrams * means


def _check_finite(numbers: Any) -> None:
    if not np.isfinite(numbers).all():
        raise lx.InputError("The model is damaged: some of its rows hold NaN or infinity.")


def _rows(model: lx.Model, name: str) -> lx.Floats | lx.Matrix:
    matrix = model.matrix(name)
    return matrix[:] if matrix.precision == "float32" else matrix


def _widened(matrix: Rows, rows: Any) -> tuple[lx.Floats, Any]:
    """A float32 array that has these rows, and their places in it. A row of -1 stays so."""
    if isinstance(matrix, np.ndarray):
        return matrix, rows
    is_row = rows >= 0
    widened = matrix[rows[is_row]] if is_row.any() else np.zeros((0, matrix.shape[1]), np.float32)
    widened.flags.writeable = False  # As a model's arrays are, so that one compiled kernel serves both.
    return widened, np.where(is_row, np.cumsum(is_row) - 1, -1).astype(rows.dtype)


def distinct(values: lx.Codes) -> lx.Codes:
    ascending = np.sort(values)
    return np.compress(np.diff(ascending, prepend=-1) != 0, ascending)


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
