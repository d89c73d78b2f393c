"""Learning merges with the tokenizers library, for WordPiece and BPE alike."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import tokenizers

import lexiloom as lx
from lexiloom_plugins.subwords.splitting import Scheme, Splitter
from lexiloom_plugins.subwords.stage import check_unicode

_LONGEST_WORD = 256  # The library's time grows with the square of a word's length, so longer ones are divided.
_REPEATS_AT_ONCE = 2000


def count_words(source: lx.Source, library: Any, scheme: Scheme) -> Counter[str]:
    """The corpus's words, as the library's normalizer and pre-tokenizer make them. Each distinct piece is seen once."""
    split = Splitter(scheme)
    pieces: Counter[str] = Counter()

    def count(chunk: list[str]) -> dict[str, int]:
        tokens = (
            source.tokenizer.tokenize_batch(chunk, offsets=False) if source.tokenizer else split(lx.TextBatch(chunk))
        )
        counted: Counter[str] = Counter()
        for piece, times in zip(tokens.lexicon, np.bincount(tokens.ids).tolist(), strict=False):
            counted[piece] += times
        return +counted

    for counted in lx.threaded_map(count, lx.text_chunks(source.texts())):
        pieces.update(counted)
    words: Counter[str] = Counter()
    for done, (piece, times) in enumerate(pieces.items(), 1):
        check_unicode(piece)
        normalized = library.normalizer.normalize_str(piece) if library.normalizer else piece
        for word, _ in library.pre_tokenizer.pre_tokenize_str(normalized):
            for start in range(0, len(word), _LONGEST_WORD):
                words[word[start : start + _LONGEST_WORD]] += times
        if done % 5000 == 0 or done == len(pieces):
            lx.advance(lx.Progress("Finding words", done, len(pieces), "pieces"))
    if not words:
        raise lx.TrainingError("The corpus has no text.")
    return words


def learn_merges(
    words: Counter[str], symbols: Iterable[str], size: int, prefix: str = ""
) -> tuple[dict[str, int], list[tuple[str, str]]]:
    """A vocabulary of at most `size` that starts with `symbols`, and its merges.

    The library breaks ties between pairs by their ids, and would number `prefix`ed symbols in the order of a hash
    table. Numbering every symbol here makes the same corpus give the same vocabulary.
    """
    first = list(symbols)
    if size < len(first):
        raise lx.OptionError(f"vocab_size={size} is too small: the symbols alone need {len(first):,}.")
    learner = tokenizers.Tokenizer(tokenizers.models.BPE())
    learner.pre_tokenizer = tokenizers.pre_tokenizers.CharDelimiterSplit(" ")
    settings = {"continuing_subword_prefix": prefix} if prefix else {}
    trainer = tokenizers.trainers.BpeTrainer(vocab_size=size, special_tokens=first, show_progress=False, **settings)
    lx.run_watched("Learning merges", lambda: learner.train_from_iterator(_repeated(words), trainer))
    model = json.loads(learner.to_str())["model"]
    return model["vocab"], [(left, right) for left, right in model["merges"]]


def _repeated(words: Counter[str]) -> Iterator[str]:
    """The library takes only text, so the counts are spelt out again."""
    for word, times in words.items():
        for done in range(0, times, _REPEATS_AT_ONCE):
            yield f"{word} " * min(_REPEATS_AT_ONCE, times - done)
