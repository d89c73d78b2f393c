"""A model's vocabulary and embedding matrix, and the look-up of a word in them."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple, Protocol, Self, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lexiloom.base.arguments import checks_keywords
from lexiloom.base.arrays import Bools, Floats, Ints, Longs
from lexiloom.base.errors import InputError, PluginError, UnknownWordError
from lexiloom.base.report import Report
from lexiloom.io.loom import Training
from lexiloom.io.matrix import Matrix, Precision
from lexiloom.io.paths import StrPath
from lexiloom.plugins.extensions import find
from lexiloom.plugins.registry import Registry, blaming, registry
from lexiloom.plugins.specs import EmbedderSpec
from lexiloom.tokens.encoding import Encoder
from lexiloom.tokens.tokenizer import Tokenizer
from lexiloom.tokens.tokenizer import tokenizer as make_tokenizer
from lexiloom.vectors.lexicon import Lexicon
from lexiloom.vectors.neighbours import Neighbours

Stored = Matrix | NDArray[Any]
"""One of an embedder's own arrays. Each float32 matrix among them is a `Matrix`."""

PLUGIN_PREFIX = "plugin."
# Another tool made such a vocabulary. It is likelier to hold `covid` and `19` than `covid-19`.
_IMPORTED_SPEC = "words(traditional=False, compounds=False)"


@runtime_checkable
class Subwords(Protocol):
    """A model that makes a word's vector from its parts, and so has vectors for words that it never saw."""

    def compose(self, words: list[str]) -> tuple[Floats, Bools]:
        """A vector for each word, and whether the word has any part that was trained."""

    def parts(self, word: str) -> list[tuple[str, float]]:
        """Each part, with its share of the word's vector. The shares add up to 1."""


class LazyVectors(NamedTuple):
    """A matrix that is slow to make. `rows(start, stop)` makes part of it, and all of it is made only on need."""

    shape: tuple[int, int]
    rows: Callable[[int, int], Floats]


@checks_keywords
class WordTable:
    """Without a `tokenizer`, texts go through `words`, and each token is tried as written and then in lower case.

    `arrays` are a plugin's own, such as context vectors, and are saved with the model. `plugins` stands in for the
    installed ones, for its tokenizer, its abilities and the formats that it is saved in.
    """

    def __init__(
        self,
        words: Iterable[str] | Lexicon,
        vectors: ArrayLike | Matrix | LazyVectors,
        *,
        counts: ArrayLike | None = None,
        tokenizer: StrPath | Tokenizer | None = None,
        training: Training | None = None,
        report: Report | None = None,
        arrays: Mapping[str, Stored] | None = None,
        plugins: Registry | None = None,
    ) -> None:
        self._plugins = plugins
        self._lexicon = words if isinstance(words, Lexicon) else Lexicon.of(words)
        self._vectors = vectors if isinstance(vectors, LazyVectors) else _frozen_matrix(vectors)
        self._widened: Floats | None = None
        self._counts: Longs | None = None if counts is None else _frozen(counts, np.int64)
        self._own_tokenizer = None if tokenizer is None else make_tokenizer(tokenizer, plugins=plugins)
        self._tokenizer = self._own_tokenizer
        self._training = training
        self._report = report or Report()
        self._arrays = {name: _stored(array) for name, array in (arrays or {}).items()}
        self._search: Neighbours | None = None
        self._extension: list[object] = []
        self._is_cut = False  # Whether it was loaded with a `limit` that it reached.
        self._origin: Any = None  # The file that a worker process can open in place of a copy.
        # A file's large arrays are checked when they are first used.
        self._check: Callable[..., object] = lambda *_: None
        size, shape = len(self._lexicon), self._vectors.shape
        if len(shape) != 2 or shape[0] != size or 0 in shape:
            raise InputError(f"{size:,} words need a matrix with a row for each, not one of shape {shape}.")
        if self._counts is not None and self._counts.shape != (size,):
            raise InputError(f"{size:,} words need a count each, not an array of shape {self._counts.shape}.")
        if self._counts is not None and self._counts.min() < 0:
            raise InputError(f"A word's count cannot be {self._counts.min():,}.")
        # This checks the numbers. A mapped file is checked at its first query instead, so that it opens at once.
        if not isinstance(words, Lexicon) and not isinstance(self._vectors, LazyVectors):
            self._search = Neighbours(self._vectors.values)

    @property
    def words(self) -> list[str]:
        return self._lexicon.words

    @property
    def vectors(self) -> Floats:
        """float32, with a row for each of `words`. For a float16 or int8 model, this makes and keeps a whole copy."""
        if self._widened is None:
            vectors = self.matrix()[:]
            vectors.flags.writeable = False
            self._widened = vectors
        return self._widened

    def matrix(self, name: str | None = None) -> Matrix:
        """The vectors, or the matrix of that name in `arrays`, as stored. Taking some rows widens only those."""
        if name is not None:
            self._check(PLUGIN_PREFIX + name)
            matrix = self._arrays.get(name)
            if not isinstance(matrix, Matrix):
                raise InputError(f"The model has no matrix {name!r}. Its file may be damaged.")
            return matrix
        self._check("vectors")
        stored = self._vectors
        if isinstance(stored, LazyVectors):
            self._vectors = stored = Matrix(stored.rows(0, len(self)))
            stored.values.flags.writeable = False
        return stored

    @property
    def precision(self) -> Precision:
        """How the vectors are stored: "float32", "float16" or "int8"."""
        stored = self._vectors
        return stored.precision if isinstance(stored, Matrix) else "float32"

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
            self._tokenizer = make_tokenizer(_IMPORTED_SPEC, plugins=self._plugins)
        return self._tokenizer

    @property
    def training(self) -> Training | None:
        """The embedder, options and losses, if they are known."""
        return self._training

    @property
    def report(self) -> Report:
        return self._report

    @property
    def arrays(self) -> Mapping[str, NDArray[Any]]:
        return _CheckedArrays(self._arrays, self._check)

    @property
    def extension(self) -> object:
        """What the model's embedder adds to it, where `lx.require` looks for optional abilities."""
        if not self._extension:
            plugins = self._plugins or registry()
            spec = plugins.specs(EmbedderSpec).get(self._training.embedder) if self._training else None
            with blaming(spec.name if spec else ""):
                self._extension.append(spec.extend(self) if spec and spec.extend else None)
        return self._extension[0]

    def __len__(self) -> int:
        return len(self._lexicon)

    def __iter__(self) -> Iterator[str]:
        return iter(self._lexicon)

    def __contains__(self, word: object) -> bool:
        return isinstance(word, str) and self._find(word) is not None

    def __getitem__(self, word: str) -> Floats:
        """A word's vector. A model with subwords has one for words outside the vocabulary too."""
        return self._look_up(word)[0]

    def index(self, word: str) -> int:
        """A word's row. It is looked up as written, and then as the tokenizer's rewriting stages leave it."""
        if not isinstance(word, str):
            raise InputError(f"A word must be a str, not {word!r:.60}.")
        row = self._find(word)
        if row is None:
            raise UnknownWordError(word, lambda: self._explain(word))
        return row

    def rows_of(self, words: Sequence[str]) -> Ints:
        """The row of each word exactly as it is written, or -1."""
        return np.fromiter(self._lexicon.find_all(words), np.int32, len(words))

    def words_at(self, rows: ArrayLike) -> list[str]:
        """The words of some rows. Unlike `words`, this does not unpack a large vocabulary."""
        return self._lexicon.at(np.asarray(rows, np.int64).reshape(-1))

    def completions(self, prefix: str, k: int = 10) -> list[str]:
        """The first, and so the commonest, words that start with `prefix`."""
        return self._lexicon.starting_with(prefix, k)

    def describe_oddities(self) -> list[str]:
        """What is unusual about the words and vectors. This reads all of them."""
        zeros = np.flatnonzero(self._neighbours.inverse_norms == 0)
        spaced = np.flatnonzero(np.fromiter((word.split() != [word] for word in self), np.bool_, len(self)))
        kinds = {"with a vector of zeros": zeros, "with spaces, or blank": spaced}
        return [
            f"Words {kind}: {len(rows):,}, such as {self.words_at(rows[:1])[0]!r:.60}."
            for kind, rows in kinds.items()
            if len(rows)
        ]

    def _changed(self, **attributes: object) -> Self:
        changed = object.__new__(type(self))
        vars(changed).update(vars(self), _extension=[], _fingerprint=None, **attributes)
        return changed

    def _check_all(self) -> None:
        """Check the arrays before they are copied, so that no damage gets a new checksum."""
        for name in ["vectors", *(PLUGIN_PREFIX + name for name in self._arrays)]:
            self._check(name, True)

    @property
    def _neighbours(self) -> Neighbours:
        if self._search is None:
            self._search = Neighbours(self.matrix().values)
        return self._search

    def _look_up(self, word: str) -> tuple[Floats, list[int]]:
        """A word's vector, and its row if it has one."""
        try:
            row = self.index(word)
        except UnknownWordError:
            if subwords := find(self, Subwords):
                vectors, known = subwords.compose(
                    [self._own_tokenizer.normalize(word) if self._own_tokenizer else word]
                )
                if known[0]:
                    return vectors[0], []
            raise
        stored = self._vectors
        vector = stored.rows(row, row + 1)[0] if isinstance(stored, LazyVectors) else stored[row]
        return vector, [row]

    def _find(self, word: str) -> int | None:
        row = self._lexicon.find(word)
        if row is None:
            row = next((row for form in self._forms(word) if (row := self._lexicon.find(form)) is not None), None)
        return row

    def _forms(self, word: str) -> Iterator[str]:
        yield self._normalize(word)
        # A subword vocabulary has a spelling of its own, such as `Ġking` or `▁king`.
        with suppress(PluginError, InputError):
            if self._own_tokenizer and find(self._own_tokenizer, Encoder):
                for tokens in map(self._own_tokenizer.words, [f" {word}", word]):
                    if len(tokens) == 1 and tokens[0] != self._own_tokenizer.unknown_token:
                        yield tokens[0]

    def _normalize(self, word: str) -> str:
        with suppress(PluginError):  # Without its plugin, a word is still found as it is written.
            return word.lower() if self._own_tokenizer is None else self._own_tokenizer.normalize(word)
        return word

    def _explain(self, word: str) -> tuple[list[str], list[str]]:
        pieces: list[str] = []
        with suppress(PluginError, InputError):
            pieces = [piece for piece in self.tokenizer.words(word) if piece.strip()]
        return self._lexicon.near(self._normalize(word)), pieces if len(pieces) > 1 else []


class _CheckedArrays(Mapping[str, NDArray[Any]]):
    def __init__(self, arrays: Mapping[str, Stored], check: Callable[[str], object]) -> None:
        self._arrays = arrays
        self._check = check

    def __getitem__(self, name: str) -> NDArray[Any]:
        self._check(PLUGIN_PREFIX + name)
        array = self._arrays[name]
        return array[:] if isinstance(array, Matrix) else array

    def __contains__(self, name: object) -> bool:
        return name in self._arrays

    def __iter__(self) -> Iterator[str]:
        return iter(self._arrays)

    def __len__(self) -> int:
        return len(self._arrays)


def _stored(array: Stored) -> Stored:
    if isinstance(array, Matrix) or (array.ndim == 2 and array.dtype == np.float32 and array.shape[1]):
        return _frozen_matrix(array)
    return _frozen(array, array.dtype)


def _frozen_matrix(rows: ArrayLike | Matrix) -> Matrix:
    if not isinstance(rows, Matrix):
        return Matrix(_frozen(rows, np.float32))
    rows.check()
    return Matrix(_frozen(rows.values, None), None if rows.scales is None else _frozen(rows.scales, None))


def _frozen(values: ArrayLike, dtype: Any) -> NDArray[Any]:
    """A read-only array. One that the caller could still change is copied."""
    shared = isinstance(values, np.ndarray) and not values.flags.writeable
    try:
        array = np.array(values, dtype, order="C", copy=None if shared else True)
    except (TypeError, ValueError) as error:
        raise InputError(f"Expected an array of numbers: {error}") from None
    array.flags.writeable = False
    return array
