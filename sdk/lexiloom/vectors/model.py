"""Word vectors with their vocabulary and tokenizer."""

import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from numbers import Integral
from types import MappingProxyType
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lexiloom.arrays import Floats, Ints, Longs
from lexiloom.errors import InputError, OptionError, PluginError, UnknownWordError
from lexiloom.files.streams import StrPath
from lexiloom.loom import Training
from lexiloom.progress import ProgressCallback, watch
from lexiloom.report import Report
from lexiloom.tokens.tokenizer import Tokenizer
from lexiloom.tokens.tokenizer import tokenizer as make_tokenizer
from lexiloom.vectors.lexicon import Lexicon
from lexiloom.vectors.neighbours import Neighbours, unit
from lexiloom.vectors.query import Query, parse_query

Ranking = list[tuple[str, float]]


class Model:
    """One vector for each word. It is immutable, and safe to share between threads.

    Without a `tokenizer`, texts go through `words`, and each token is tried as written and then in lower case.
    `arrays` are a plugin's own, such as context vectors, and are saved with the model.
    """

    def __init__(
        self,
        words: Iterable[str] | Lexicon,
        vectors: ArrayLike,
        *,
        counts: ArrayLike | None = None,
        tokenizer: StrPath | Tokenizer | None = None,
        training: Training | None = None,
        report: Report | None = None,
        arrays: Mapping[str, NDArray[Any]] | None = None,
    ) -> None:
        self._lexicon = words if isinstance(words, Lexicon) else Lexicon.of(words)
        self._vectors: Floats = _frozen(vectors, np.float32)
        self._counts: Longs | None = None if counts is None else _frozen(counts, np.int64)
        self._own_tokenizer = None if tokenizer is None else make_tokenizer(tokenizer)
        self._tokenizer = self._own_tokenizer
        self._training = training
        self._report = report or Report()
        self._arrays = {name: _frozen(array, array.dtype) for name, array in (arrays or {}).items()}
        self._neighbours: Neighbours | None = None
        size = len(self._lexicon)
        if self._vectors.ndim != 2 or len(self._vectors) != size or not self._vectors.size:
            raise InputError(f"{size:,} words need a matrix with a row for each, not of shape {self._vectors.shape}.")
        if self._counts is not None and self._counts.shape != (size,):
            raise InputError(f"{size:,} words need a count each, not an array of shape {self._counts.shape}.")
        if not isinstance(words, Lexicon):  # A mapped file is checked at its first query, so that it opens at once.
            self._neighbours = Neighbours(self._vectors)

    @property
    def words(self) -> list[str]:
        return self._lexicon.words

    @property
    def vectors(self) -> Floats:
        """float32, with a row for each of `words`."""
        return self._vectors

    @property
    def dim(self) -> int:
        return int(self._vectors.shape[1])

    @property
    def counts(self) -> Longs | None:
        """How often each word occurred in training, if that is known."""
        return self._counts

    @property
    def tokenizer(self) -> Tokenizer:
        if self._tokenizer is None:
            self._tokenizer = make_tokenizer("words")
        return self._tokenizer

    @property
    def training(self) -> Training | None:
        """The embedder, options and losses, for a model that lexiloom trained."""
        return self._training

    @property
    def report(self) -> Report:
        return self._report

    @property
    def arrays(self) -> Mapping[str, NDArray[Any]]:
        return MappingProxyType(self._arrays)

    def __len__(self) -> int:
        return len(self._lexicon)

    def __iter__(self) -> Iterator[str]:
        return iter(self.words)

    def __contains__(self, word: object) -> bool:
        return isinstance(word, str) and self._find(word) is not None

    def __getitem__(self, word: str) -> Floats:
        vector: Floats = self._vectors[self.index(word)]
        return vector

    def index(self, word: str) -> int:
        """A word's row. It is looked up as written, and then as the tokenizer's rewriting stages leave it."""
        if not isinstance(word, str):
            raise InputError(f"A word must be a str, not {word!r:.60}.")
        row = self._find(word)
        if row is None:
            raise UnknownWordError(word, lambda: self._explain(word))
        return row

    def similar(
        self,
        word: str | None = None,
        k: int = 10,
        *,
        positive: str | Iterable[str] = (),
        negative: str | Iterable[str] = (),
    ) -> Ranking:
        """The `k` words nearest by cosine, without the query's own. Several words are summed as unit vectors."""
        added = [*([] if word is None else [word]), *_listed(positive)]
        rows = [self.index(term) for term in [*added, *_listed(negative)]]
        if not rows:
            raise OptionError("Give a word to find the neighbours of, or positive and negative words.")
        signs = np.where(np.arange(len(rows)) < len(added), 1, -1).astype(np.float32)
        return self._rank((signs @ unit(self._vectors[rows]))[None], k, [rows])[0]

    def similar_batch(self, words: Iterable[str], k: int = 10) -> list[Ranking]:
        """`similar` for each word, and much faster than a loop."""
        if isinstance(words, str):
            raise InputError("Expected a list of words, not one str. For a single word, use similar.")
        rows = [self.index(word) for word in words]
        return self._rank(self._vectors[rows], k, [[row] for row in rows])

    def analogy(self, a: str, b: str, c: str, k: int = 10) -> Ranking:
        """`a` is to `b` as `c` is to what? The three words are left out of the answer."""
        return self.similar(positive=[b, c], negative=[a], k=k)

    def parse_query(self, text: str) -> Query:
        """Read a word, arithmetic (`king - man + woman`) or an analogy (`man : woman = king : ?`)."""
        return parse_query(text, self.__contains__)

    def query(self, text: str, k: int = 10) -> Ranking:
        """The answer to a query written as text; see `parse_query`."""
        query = self.parse_query(text)
        return self.similar(positive=query.positive, negative=query.negative, k=k)

    def embed(
        self,
        texts: Iterable[str],
        *,
        on_empty: Literal["error", "zeros"] = "error",
        report: Callable[[Report], object] | None = None,
        progress: ProgressCallback | None = None,
        cancel: threading.Event | None = None,
    ) -> Floats:
        """A row for each text: the mean of its tokens' vectors. `report` is told of the tokens that had none."""
        from lexiloom.vectors.pooling import pool_texts

        if on_empty not in ("error", "zeros"):
            raise OptionError(f"on_empty must be 'error' or 'zeros', not {on_empty!r}.")
        with watch(progress, cancel):
            vectors, outcome = pool_texts(texts, self.tokenizer, self._rows_of, self._vectors, on_empty == "zeros")
        if report is not None:
            report(outcome)
        return vectors

    def save(self, path: StrPath, format: str | None = None) -> None:
        """Write a `.loom` file, or another `format`. A file already there stays whole until the new one is."""
        from lexiloom.vectors.storage import save

        save(self, path, format)

    def _find(self, word: str) -> int | None:
        row = self._lexicon.find(word)
        return row if row is not None else self._lexicon.find(self._normalize(word))

    def _normalize(self, word: str) -> str:
        return word.lower() if self._own_tokenizer is None else self._own_tokenizer.normalize(word)

    def _rows_of(self, tokens: list[str]) -> Ints:
        find = self._lexicon.positions.get
        rows = np.array([find(token, -1) for token in tokens], np.int32)
        if self._own_tokenizer is None:
            missing = np.flatnonzero(rows < 0)
            rows[missing] = [find(tokens[index].lower(), -1) for index in missing.tolist()]
        return rows

    def _explain(self, word: str) -> tuple[list[str], list[str]]:
        pieces: list[str] = []
        with suppress(PluginError):
            pieces = [piece for piece in self.tokenizer.words(word) if piece.strip()]
        return self._lexicon.near(self._normalize(word)), pieces if len(pieces) > 1 else []

    def _rank(self, queries: Floats, k: int, exclude: Sequence[Sequence[int]]) -> list[Ranking]:
        if not isinstance(k, Integral) or k < 1:
            raise OptionError(f"k must be a whole number, at least 1, not {k!r}.")
        if self._neighbours is None:
            self._neighbours = Neighbours(self._vectors)
        words = self.words
        return [
            [(words[row], score) for row, score in zip(rows.tolist(), scores.tolist(), strict=True)]
            for rows, scores in self._neighbours.nearest(queries, k, exclude)
        ]

    def __repr__(self) -> str:
        return f"<Model: {len(self):,} words, {self.dim} dimensions>"

    def __reduce__(self) -> tuple[Any, ...]:
        from lexiloom.vectors.storage import from_loom, to_loom

        return from_loom, (to_loom(self),)


def _frozen(values: ArrayLike, dtype: Any) -> NDArray[Any]:
    """A read-only array. One that the caller could still change is copied."""
    shared = isinstance(values, np.ndarray) and not values.flags.writeable
    try:
        array = np.array(values, dtype, order="C", copy=None if shared else True)
    except (TypeError, ValueError) as error:
        raise InputError(f"Expected an array of numbers: {error}") from None
    array.flags.writeable = False
    return array


def _listed(words: str | Iterable[str]) -> Iterable[str]:
    return [words] if isinstance(words, str) else words
