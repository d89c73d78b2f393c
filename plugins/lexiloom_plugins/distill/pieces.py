"""The pieces of a distilled model: the characters and subwords in which it spells the words that it lacks."""

import string
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import chain, islice
from typing import Any

import numpy as np
import regex

import lexiloom as lx

_PIECE = regex.compile(r"[\p{L}\p{M}]+|\d+|[^\s\p{C}\uFFFD]")


def choose_pieces(corpus: lx.Corpus, word_count: int, teacher: lx.Embedder, most: int) -> list[str]:
    """The corpus's characters, ASCII's digits and letters, and then the teacher's subwords.

    They are in lower case, and as the corpus's tokenizer would rewrite them. A subword that is among the first
    `word_count` words is left out. A character is not, since `limit` may drop the word, and nothing else can spell it.
    """
    texts = [text.lower() for text in plain_texts(corpus.words, corpus.tokenizer)]
    taken = {text for text in texts[:word_count] if len(text) > 1}

    def new_pieces() -> Iterator[str]:
        characters = dict.fromkeys("".join([*texts, string.digits, string.ascii_lowercase]))
        for candidate in chain(characters, _subwords(teacher, texts, corpus.counts)):
            piece = (corpus.tokenizer.normalize(candidate) if corpus.tokenizer else candidate).lower()
            if piece not in taken and _PIECE.fullmatch(piece):
                taken.add(piece)
                yield piece

    return list(islice(new_pieces(), most))


def plain_texts(tokens: Sequence[str], tokenizer: lx.Tokenizer | None) -> list[str]:
    """The tokens without the marks of a subword vocabulary, as in `##ing`, `Ġking` and `▁king`."""
    encoder = lx.find(tokenizer, lx.Encoder)
    if encoder is None:
        return list(tokens)
    decoded = (encoder.decode([encoder.vocab[token]]) if token in encoder.vocab else token for token in tokens)
    return [text.strip().removeprefix("##") for text in decoded]


def piece_arrays(pieces: list[str], vectors: lx.Floats) -> dict[str, Any]:
    if not pieces:
        return {}
    return {"piece_texts": np.frombuffer("\n".join(pieces).encode(), np.uint8), "piece_rows": vectors}


def stored_pieces(model: lx.Model) -> list[str]:
    """The reverse of `piece_arrays`, for the texts."""
    if "piece_texts" not in list(model.arrays):
        return []
    pieces: list[str] = model.arrays["piece_texts"].tobytes().decode(errors="replace").split()
    if model.matrix("piece_rows").shape != (len(pieces), model.dim):
        raise lx.InputError("The model is damaged: its pieces do not fit their vectors.")
    return pieces


def _subwords(teacher: lx.Embedder, texts: list[str], counts: lx.Longs) -> Iterator[str]:
    """The teacher's vocabulary, commonest first, with each script taking turns in proportion to its use in the corpus.

    A vocabulary lists its commonest tokens first. A multilingual one is mostly in scripts that the corpus lacks.
    """
    tokenizer = getattr(teacher, "tokenizer", None)
    encoder = lx.find(tokenizer, lx.Encoder)
    if encoder is None:
        return
    uses: Counter[str] = Counter()
    for text, count in zip(texts, counts.tolist(), strict=True):
        uses[_script(text[:1])] += count
    uses["DIGIT"] = max(uses["DIGIT"], uses.total() // 100 + 1)  # Many corpora have had their numbers taken out.
    ranks: Counter[str] = Counter()
    turns: dict[str, float] = {}
    for text in plain_texts(sorted(encoder.vocab, key=encoder.vocab.__getitem__), tokenizer):
        if (script := _script(text[:1])) in uses and text not in turns:
            ranks[script] += 1
            turns[text] = ranks[script] / uses[script]
    yield from sorted(turns, key=turns.__getitem__)


@cache
def _script(character: str) -> str:
    """The first word of a letter's or a digit's name in Unicode, such as LATIN, CJK or DIGIT."""
    return unicodedata.name(character, "").partition(" ")[0] if character.isalnum() else ""
