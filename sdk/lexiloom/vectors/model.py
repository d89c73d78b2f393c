"""The word-vector model: neighbours, analogies, and sentence vectors by pooling."""

from __future__ import annotations

import hashlib
import threading
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import compress
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from lexiloom.base.arguments import check_k, checks_keywords
from lexiloom.base.arrays import Bools, Floats, Ints, Longs
from lexiloom.base.errors import InputError, OptionError, check_choice
from lexiloom.base.notebook import html_table
from lexiloom.base.progress import ProgressCallback, watch
from lexiloom.base.report import Report
from lexiloom.io.matrix import Precision
from lexiloom.io.paths import StrPath
from lexiloom.io.tensors import Arrays
from lexiloom.plugins.extensions import find
from lexiloom.plugins.registry import Registry, registry, registry_with_key
from lexiloom.tokens.tokenizer import Tokenizer
from lexiloom.tokens.tokenizer import tokenizer as make_tokenizer
from lexiloom.vectors.embedder import cosine, embed_compared
from lexiloom.vectors.neighbours import Neighbours, best_rows, unit
from lexiloom.vectors.query import Query, parse_query
from lexiloom.vectors.storage import kept_arrays, save, stored_arrays, table_arguments
from lexiloom.vectors.table import LazyVectors, Subwords, WordTable
from lexiloom.vectors.texts import is_text

if TYPE_CHECKING:
    from lexiloom.tokens.batch import TokenBatch
    from lexiloom.vectors.pooling import TokenRows

Ranking = list[tuple[str, float]]
Term = str | ArrayLike
"""A word, or a vector."""
Pooling = Literal["mean", "sif"]

_COSMUL_EPSILON = 1e-6


@checks_keywords
class Model(WordTable):
    """One vector for each word. It is immutable, and safe to share between threads."""

    _fingerprint: str | None = None
    _common_words: tuple[int, Neighbours] | None = None

    def similar(
        self,
        word: Term | None = None,
        k: int = 10,
        *,
        positive: Term | Iterable[Term] = (),
        negative: Term | Iterable[Term] = (),
        method: Literal["add", "mul"] = "add",
        min_count: int | None = None,
    ) -> Ranking:
        """The `k` words nearest by cosine, without the query's own.

        Several words are summed as unit vectors (3CosAdd), and a vector counts as it is. With `method="mul"`, the
        score is the product of the cosines to the positive terms over that to the negative ones (3CosMul). With
        `min_count`, only words that occurred at least so often in the corpus are answers.
        """
        check_choice("method", method, ["add", "mul"])
        check_k(k)
        added = [*([] if word is None else [word]), *_listed(positive)]
        terms = [*added, *_listed(negative)]
        if not terms:
            raise OptionError("Give a word to find the neighbours of, or positive and negative words.")
        vectors, rows = self._terms(terms)
        query_rows = [row for some in rows for row in some]
        candidates = self._candidates(min_count)
        if method == "add":
            query = vectors[: len(added)].sum(axis=0) - vectors[len(added) :].sum(axis=0)
            return self._ranking(*next(candidates.nearest(query[None], k, [query_rows])))
        scores = _cosmul(candidates.cosines(vectors), len(added))
        best = best_rows(scores, k + len(query_rows))
        best = best[~np.isin(candidates.rows_at(best), query_rows)][:k]
        return self._ranking(candidates.rows_at(best), scores[best])

    def similar_batch(self, words: Iterable[Term], k: int = 10, *, min_count: int | None = None) -> list[Ranking]:
        """`similar` for each word or vector, and much faster than a loop."""
        if isinstance(words, str):
            raise InputError("Expected a list of words, not one str. For a single word, use similar.")
        check_k(k)
        vectors, rows = self._terms(list(words))
        return [self._ranking(*found) for found in self._candidates(min_count).nearest(vectors, k, rows)]

    def analogy(
        self,
        a: str,
        b: str,
        c: str,
        k: int = 10,
        *,
        method: Literal["add", "mul"] = "add",
        min_count: int | None = None,
    ) -> Ranking:
        """`a` is to `b` as `c` is to what? The three words are left out of the answer."""
        return self.similar(positive=[b, c], negative=[a], k=k, method=method, min_count=min_count)

    def similarity(self, first: Term, second: Term, *, pooling: Pooling | None = None) -> float:
        """The cosine of two words, texts or vectors. A text is embedded, and an unknown word is an error.

        With `pooling`, every string is taken as a text.
        """
        pair = [
            embed_compared(self, [term], pooling)[0]
            if isinstance(term, str) and (pooling is not None or is_text(self, term, other))
            else self._term(term)[0]
            for term, other in ((first, second), (second, first))
        ]
        return cosine(np.array(pair, np.float32))

    def odd_one_out(self, words: Iterable[str]) -> str:
        """The word that is farthest from the mean of them all."""
        listed = [words] if isinstance(words, str) else list(words)
        if len(listed) < 3:
            raise OptionError("An odd one out needs a list of at least three words.")
        vectors, _ = self._terms(listed)
        return listed[int((vectors @ vectors.mean(axis=0)).argmin())]

    def parse_query(self, text: str) -> Query:
        """Read a word, arithmetic (`king - man + woman`) or an analogy (`man : woman = king : ?`)."""
        return parse_query(text, self.__contains__)

    def query(
        self, text: str, k: int = 10, *, method: Literal["add", "mul"] = "add", min_count: int | None = None
    ) -> Ranking:
        """The answer to a query written as text; see `parse_query`."""
        query = self.parse_query(text)
        return self.similar(positive=query.positive, negative=query.negative, k=k, method=method, min_count=min_count)

    @property
    def pooling(self) -> Pooling:
        """How `embed` pools unless told otherwise: by the mean, or as the trainer's option `pooling` says."""
        return "sif" if self.training and self.training.options.get("pooling") == "sif" else "mean"

    def embed(
        self,
        texts: Iterable[str],
        *,
        pooling: Pooling | None = None,
        on_empty: Literal["error", "zeros"] = "error",
        report: Callable[[Report], object] | None = None,
        progress: ProgressCallback | None = None,
        cancel: threading.Event | None = None,
    ) -> Floats:
        """A row for each text: the mean of its tokens' vectors. With `pooling="sif"`, common words weigh less.

        `report` is told of the tokens that had no vector.
        """
        from lexiloom.vectors.pooling import pool_texts

        pooling = self.pooling if pooling is None else pooling
        check_choice("pooling", pooling, ["mean", "sif"])
        check_choice("on_empty", on_empty, ["error", "zeros"])
        look_up = partial(self._token_rows, sif=pooling == "sif")
        with watch(progress, cancel):
            vectors, outcome = pool_texts(texts, self.tokenizer, look_up, self.dim, on_empty == "zeros")
        if report is not None:
            report(outcome)
        return vectors

    def encode_ids(self, texts: Iterable[str], *, unknown: int | None = None) -> tuple[Ints, Longs]:
        """The row of each token, and offsets: text `i` has `ids[offsets[i]:offsets[i + 1]]`.

        A token outside the vocabulary is an error, unless it is given the id `unknown`.
        """
        from lexiloom.tokens.batch import row_offsets

        def encode(tokens: TokenBatch) -> tuple[Ints, Longs]:
            tokens = tokens.select(str.strip)
            ids = self._rows_of_tokens(tokens.lexicon)[tokens.ids]
            if unknown is None and (ids < 0).any():
                word = tokens.lexicon[tokens.ids[ids.argmin()]]
                raise InputError(f"{word!r} is not in the vocabulary. To give such tokens an id, pass `unknown`.")
            return np.where(ids < 0, unknown or 0, ids).astype(np.int32), np.diff(tokens.rows)

        parts = [(np.zeros(0, np.int32), np.zeros(0, np.int64)), *self.tokenizer.map_batches(encode, texts)]
        return np.concatenate([ids for ids, _ in parts]), row_offsets(np.concatenate([sizes for _, sizes in parts]))

    def with_tokenizer(self, tokenizer: StrPath | Tokenizer) -> Self:
        """The same vectors with another pipeline."""
        pipeline = make_tokenizer(tokenizer, plugins=self._plugins)
        return self._changed(_tokenizer=pipeline, _own_tokenizer=pipeline)

    def _with_plugins(self, plugins: Registry) -> Self:
        """Bind a model to the caller's registry, which the plugin that made it does not know."""
        if plugins is (self._plugins or registry()):
            return self
        return self._changed(_plugins=plugins, _tokenizer=self._own_tokenizer)

    def fingerprint(self) -> str:
        """A hash of all that `embed` depends on."""
        if self._fingerprint is None:
            stages = [(stage.name, stage.options, stage.resources) for stage in self.tokenizer.stages]
            # The vectors were made from the rows of a word's parts, so it is enough to notice when some are left out.
            parts = kept_arrays(self, training_state=False, prune=False) if find(self, Subwords) else {}
            shapes = sorted((name, array.shape) for name, array in parts.items())
            facts = self._own_tokenizer is None, stages, self.dim, self.pooling, shapes
            digest, matrix = hashlib.sha256(repr(facts).encode()), self.matrix()
            digest.update(self._lexicon.packed)
            for array in (matrix.values, matrix.scales, self.counts):
                digest.update(b"" if array is None else array.data)
            self._fingerprint = digest.hexdigest()
        return self._fingerprint

    def save(
        self,
        path: StrPath,
        format: str | None = None,
        *,
        precision: Precision | None = None,
        training_state: bool = True,
    ) -> None:
        """Write a `.loom` file, or another `format`, which a suffix such as `.vec` implies.

        A `.loom` file keeps the model's own precision, unless `precision` is "float32", "float16" or "int8". Without
        `training_state`, it holds only what queries need. A file that is there stays whole until the new one is.
        """
        save(self, path, format, precision, training_state)

    def _candidates(self, min_count: int | None) -> Neighbours:
        """The search among the words that are common enough. The last one is kept, with any index that it builds."""
        if min_count is None:
            return self._neighbours
        check_k(min_count, "min_count")
        if (kept := self._common_words) and kept[0] == min_count:
            return kept[1]
        if self.counts is None:
            raise OptionError(
                "min_count needs word counts, which vector files and word lists do not have. Leave it out; to keep only"
                " a file's commonest words, load it with `limit`."
            )
        rows = np.flatnonzero(self.counts >= min_count)
        if not len(rows):
            raise OptionError(f"No word has min_count={min_count:,}: the highest count is {self.counts.max():,}.")
        candidates = self._neighbours.among(rows)
        self._common_words = min_count, candidates
        return candidates

    def _terms(self, terms: Sequence[Term]) -> tuple[Floats, list[list[int]]]:
        """The terms as a matrix, in which words are scaled to unit length, and each term's vocabulary row, if any."""
        found = list(map(self._term, terms))
        vectors = np.array([vector for vector, _ in found], np.float32).reshape(len(terms), self.dim)
        is_word = np.array([isinstance(term, str) for term in terms], np.bool_)
        return np.where(is_word[:, None], unit(vectors), vectors), [rows for _, rows in found]

    def _term(self, term: Term) -> tuple[Floats, list[int]]:
        return self._look_up(term) if isinstance(term, str) else (self._raw_vector(term), [])

    def _raw_vector(self, term: ArrayLike) -> Floats:
        vector = np.asarray(term)
        if vector.shape != (self.dim,) or vector.dtype.kind not in "fiu":
            raise InputError(f"A query is a word, or a vector of {self.dim} numbers; not {term!r:.60}.")
        narrowed = vector.astype(np.float32)
        if not narrowed.any():
            raise InputError("The query is a vector of zeros, which has no direction.")
        return narrowed

    def _ranking(self, rows: Longs, scores: Floats) -> Ranking:
        return list(zip(self._lexicon.at(rows), scores.tolist(), strict=True))

    def _rows_of_tokens(self, tokens: list[str]) -> Ints:
        rows = self.rows_of(tokens)
        if self._own_tokenizer is None:
            missing = np.flatnonzero(rows < 0)
            rows[missing] = self.rows_of([tokens[index].lower() for index in missing.tolist()])
        return rows

    def _token_rows(self, tokens: list[str], sif: bool) -> TokenRows:
        from lexiloom.vectors.pooling import TokenRows, sif_weights

        rows = self._rows_of_tokens(tokens)
        weights = sif_weights(rows, self.counts, len(self)) if sif else np.ones(len(rows), np.float32)
        subwords, known = find(self, Subwords), rows >= 0
        if subwords and isinstance(self._vectors, LazyVectors):
            tables = [_numbered(subwords.compose(self.words_at(rows[known]))[0], known)]
        elif self.precision == "float32":
            tables = [(self.vectors, rows)]
        else:
            tables = [_numbered(self.matrix()[rows[known]], known)]
        if subwords and len(lacking := np.flatnonzero(~known)):
            words = [word if word.strip() else "" for word in compress(tokens, (~known).tolist())]
            composed, has_parts = subwords.compose(words)
            tables.append(_numbered(composed, ~known))
            tables[-1][1][lacking[~has_parts]] = -1
        if unknown := self.tokenizer.unknown_token:
            for _, numbers in tables:
                numbers[[token == unknown for token in tokens]] = -1
        return TokenRows(tables, weights)

    def __repr__(self) -> str:
        precision = "" if self.precision == "float32" else f", {self.precision}"
        return f"<Model: {len(self):,} words, {self.dim} dimensions{precision}>"

    def _repr_html_(self) -> str:
        rows = [("words", f"{len(self):,}"), ("dimensions", self.dim), ("precision", self.precision)]
        rows += [("first words", "  ".join(self.completions("", 10)))]
        rows += [("tokenizer", self._own_tokenizer.spec)] if self._own_tokenizer else []
        rows += [("trained by", self.training.embedder)] if self.training else []
        return html_table("Model", rows)

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        described = {"tokenizer": self._own_tokenizer, "training": self.training, "report": self.report}
        self._check_all()
        return _unpickled, (stored_arrays(self, self._arrays), described, self._plugins and self._plugins.key)


def _unpickled(arrays: Arrays, described: dict[str, Any], registry_key: str | None) -> Model:
    """In another process, a model of a private registry uses the installed plugins."""
    for array in arrays.values():
        array.flags.writeable = False
    return Model(**table_arguments(arrays), **described, plugins=registry_with_key(registry_key))


def _numbered(matrix: Floats, chosen: Bools) -> tuple[Floats, Ints]:
    """A matrix that has a row for each chosen token, with each token's row in it, or -1."""
    return matrix, np.where(chosen, np.cumsum(chosen) - 1, -1).astype(np.int32)


def _cosmul(cosines: Floats, positives: int) -> Floats:
    """Levy and Goldberg (2014), equation 4. It overwrites `cosines`, whose rows are as long as the vocabulary."""
    cosines.clip(-1, 1, out=cosines)
    cosines += 1
    cosines /= 2
    for rows in (cosines[:positives], cosines[positives:]):
        for row in rows[1:]:
            rows[0] *= row
    above = cosines[0] if positives else 1
    below = cosines[positives] if positives < len(cosines) else np.ones(1, np.float32)
    below += _COSMUL_EPSILON
    scores: Floats = np.divide(above, below, out=cosines[0])
    return scores


def _listed(terms: Any) -> list[Term]:
    return (
        [terms]
        if isinstance(terms, str) or (isinstance(terms, np.ndarray) and terms.ndim == 1 and terms.dtype.kind in "fiu")
        else list(terms)
    )
