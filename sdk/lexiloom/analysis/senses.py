"""Word vectors from any embedder: one word compared across sentences, and a `Model` made from a list of words."""

import re
from collections.abc import Iterable
from contextlib import suppress

import numpy as np

from lexiloom.base.arguments import checks_keywords
from lexiloom.base.arrays import Floats
from lexiloom.base.errors import EmptyTextError, InputError, UnknownWordError
from lexiloom.base.report import Report
from lexiloom.plugins.extensions import find, require
from lexiloom.tokens.chunks import one_text, text_list
from lexiloom.vectors.contextual import TokenEmbedder
from lexiloom.vectors.embedder import Embedder, similarity
from lexiloom.vectors.model import Model, Pooling, Term
from lexiloom.vectors.neighbours import unit

_MAX_NAMED_WORDS = 100


@checks_keywords
def senses(embedder: Embedder, word: str, sentences: Iterable[str]) -> Floats:
    """The cosines between a word's vectors in each two sentences. A static model has one vector, so all are 1."""
    check_embedder(embedder)
    listed, word = text_list(sentences), one_text(word).strip()
    if not word or len(listed) < 2:
        raise InputError("Give a word, and at least two sentences that have it.")
    spans = [_first_span(word, sentence) for sentence in listed]
    if contextual := find(embedder, TokenEmbedder):
        _word_vector(embedder, word)  # The vector of [UNK] would say nothing about this word.
        read = contextual.embed_tokens_batch(listed)
        vectors = np.concatenate([tokens.over([span]) for tokens, span in zip(read, spans, strict=True)])
        if not vectors.any(axis=1).all():
            raise InputError(f"{word!r} lies past the place where a sentence was cut short.")
    else:
        vectors = np.array([require(embedder, Model)[word]] * len(listed))
    cosines: Floats = (unit(vectors) @ unit(vectors).T).clip(-1, 1)
    return cosines


@checks_keywords
def over_words(embedder: Embedder, words: Iterable[str]) -> Model:
    """A model of these words, for `similar` and `analogy`. Its report names those that the embedder has no vector for.

    A `Model` looks each word up, and any other embedder embeds it alone. A query may be a word outside the list.
    """
    listed = np.array(list(dict.fromkeys(filter(None, map(str.strip, text_list(words))))), object)
    vectors = word_vectors(embedder, listed.tolist())
    known = vectors.any(axis=1)
    if not known.any():
        raise InputError(f"The list has no word that the model knows. It holds: {_named(listed.tolist())}.")
    notes: tuple[str, ...] = ()
    if lacking := listed[~known].tolist():
        notes = (f"The model lacks {len(lacking):,} of the listed words, which were left out: {_named(lacking)}.",)
    plugins = embedder._plugins if isinstance(embedder, Model) else None
    model = _WordList(listed[known].tolist(), vectors[known], report=Report(notes=notes), plugins=plugins)
    model._embedder = embedder
    return model


class _WordList(Model):
    _embedder: Embedder

    def similarity(self, first: Term, second: Term, *, pooling: Pooling | None = None) -> float:
        """A list of words cannot pool a sentence, so its embedder compares texts."""
        if isinstance(first, str) and isinstance(second, str):
            return similarity(self._embedder, first, second, pooling=pooling)
        return super().similarity(first, second)

    def _look_up(self, word: str) -> tuple[Floats, list[int]]:
        try:
            return super()._look_up(word)
        except UnknownWordError:
            return _word_vector(self._embedder, word), []


def check_embedder(embedder: object) -> None:
    if not hasattr(embedder, "embed"):
        raise InputError(f"Expected a model or an embedder, not {embedder!r:.80}. Open one with lx.embedder.")


def word_vectors(embedder: Embedder, words: list[str]) -> Floats:
    """A row for each word, with zeros for one that has no vector."""
    check_embedder(embedder)
    if not isinstance(embedder, Model):
        return embedder.embed(words, on_empty="zeros")
    vectors = np.zeros((len(words), embedder.dim), np.float32)
    for row, word in enumerate(words):
        with suppress(UnknownWordError):
            vectors[row] = embedder[word]
    return vectors


def _word_vector(embedder: Embedder, word: str) -> Floats:
    if isinstance(embedder, Model):  # Its `embed` would cut an unknown word up, and give the mean of the pieces.
        return embedder[word]
    try:
        vector: Floats = embedder.embed([word])[0]
    except EmptyTextError:
        raise UnknownWordError(word) from None
    return vector


def _named(words: list[str]) -> str:
    names = ", ".join(f"{word!r:.60}" for word in words[:_MAX_NAMED_WORDS]) or "nothing"
    return names if len(words) <= _MAX_NAMED_WORDS else f"{names} and {len(words) - _MAX_NAMED_WORDS:,} more"


def _first_span(word: str, sentence: str) -> tuple[int, int]:
    """Where the word first occurs. `bank` is not found in `embankment`, though 苹果 needs no spaces around it."""
    before = r"(?<![a-z])" if word[0].isascii() else ""
    after = r"(?![a-z])" if word[-1].isascii() else ""
    if found := re.search(before + re.escape(word) + after, sentence, re.IGNORECASE):
        return found.span()
    raise InputError(f"The sentence {sentence[:60]!r} does not have the word {word!r}.")
