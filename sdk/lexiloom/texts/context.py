"""Words through any embedder: one word in several sentences, and a list of words to query."""

import re
from collections.abc import Iterable

import numpy as np

from lexiloom.arrays import Floats
from lexiloom.errors import EmptyTextError, InputError, UnknownWordError
from lexiloom.plugins.abilities import find, require
from lexiloom.report import Report
from lexiloom.texts.abilities import TokenEmbedder
from lexiloom.texts.embedder import Embedder
from lexiloom.tokens.chunks import one_text, text_list
from lexiloom.vectors.model import Model
from lexiloom.vectors.neighbours import unit


def senses(embedder: Embedder, word: str, sentences: Iterable[str]) -> Floats:
    """The cosines between a word's vectors in each two sentences. A static model has one vector, so all are 1."""
    listed, word = text_list(sentences), one_text(word).strip()
    if not word or len(listed) < 2:
        raise InputError("Give a word, and at least two sentences that have it.")
    spans = [_place(word, sentence) for sentence in listed]
    if contextual := find(embedder, TokenEmbedder):
        _embed_word(embedder, word)  # The vector of [UNK] would say nothing about this word.
        read = contextual.embed_tokens_batch(listed)
        vectors = np.concatenate([tokens.over([span]) for tokens, span in zip(read, spans, strict=True)])
        if not vectors.any(axis=1).all():
            raise InputError(f"{word!r} lies past the place where a sentence was cut short.")
    else:
        vectors = np.array([require(embedder, Model)[word]] * len(listed))
    cosines: Floats = (unit(vectors) @ unit(vectors).T).clip(-1, 1)
    return cosines


def over_words(embedder: Embedder, words: Iterable[str]) -> Model:
    """A model of these words, each embedded alone, for `similar` and `analogy`. A query may be any other word too."""
    listed = list(dict.fromkeys(filter(None, map(str.strip, text_list(words)))))
    vectors = embedder.embed(listed, on_empty="zeros")
    known = vectors.any(axis=1)
    if not known.any():
        raise InputError("The list has no word that the model knows.")
    notes = (f"Left out {np.count_nonzero(~known):,} words that have no known token.",) * (not known.all())
    model = _WordList(np.array(listed, object)[known].tolist(), vectors[known], report=Report(notes=notes))
    model._embedder = embedder
    return model


class _WordList(Model):
    _embedder: Embedder

    def _look_up(self, word: str) -> tuple[Floats, list[int]]:
        try:
            return super()._look_up(word)
        except UnknownWordError:
            return _embed_word(self._embedder, word), []


def _embed_word(embedder: Embedder, word: str) -> Floats:
    try:
        vector: Floats = embedder.embed([word])[0]
    except EmptyTextError:
        raise UnknownWordError(word) from None
    return vector


def _place(word: str, sentence: str) -> tuple[int, int]:
    """The word's first place. `bank` is not found in `embankment`, though 苹果 needs no spaces around it."""
    before, after = (r"(?<![a-z])" * word[0].isascii(), r"(?![a-z])" * word[-1].isascii())
    if found := re.search(before + re.escape(word) + after, sentence, re.IGNORECASE):
        return found.span()
    raise InputError(f"The sentence {sentence[:60]!r} does not have the word {word!r}.")
