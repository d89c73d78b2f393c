"""Learning a vocabulary of merges, for WordPiece and BPE alike."""

import sys
from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np

import lexiloom as lx
from lexiloom_plugins.subwords.pairs import BYTES_PER_SYMBOL, commonest_pairs
from lexiloom_plugins.subwords.splitting import Scheme, Splitter
from lexiloom_plugins.subwords.stage import check_unicode

_MAX_WORD_CHARACTERS = 4096  # Longer ones are divided, so that a row of one character cannot become a huge token.


def count_words(source: lx.Source, library: Any, scheme: Scheme) -> Counter[str]:
    """The corpus's words, as the library's normalizer and pre-tokenizer make them. Each distinct piece is seen once."""
    split = Splitter(scheme)
    pieces: Counter[str] = Counter()

    def count(chunk: list[str]) -> dict[str, int]:
        tokens = (
            source.tokenizer.tokenize_batch(chunk, offsets=False) if source.tokenizer else split(lx.TextBatch(chunk))
        )
        counted: Counter[str] = Counter()
        for piece, frequency in zip(tokens.lexicon, np.bincount(tokens.ids).tolist(), strict=False):
            counted[piece] += frequency
        return +counted

    for counted in lx.threaded_map(count, lx.text_chunks(source.texts())):
        pieces.update(counted)
    words: Counter[str] = Counter()
    for done, (piece, frequency) in enumerate(pieces.items(), 1):
        check_unicode(piece)
        normalized = library.normalizer.normalize_str(piece) if library.normalizer else piece
        for word, _ in library.pre_tokenizer.pre_tokenize_str(normalized):
            for start in range(0, len(word), _MAX_WORD_CHARACTERS):
                words[word[start : start + _MAX_WORD_CHARACTERS]] += frequency
        if done % 5000 == 0 or done == len(pieces):
            lx.advance(lx.Progress("Finding words", done, len(pieces), "pieces"))
    if not words:
        raise lx.TrainingError("The corpus has no text.")
    return words


def learn_merges(
    source: lx.Source, words: Counter[str], symbols: Iterable[str], size: int, prefix: str = ""
) -> tuple[dict[str, int], list[tuple[str, str]]]:
    """A vocabulary of at most `size` that starts with `symbols`, and its merges, as the library would learn them.

    Within a word, a character's symbol has the `prefix`. The order of `symbols` breaks ties.
    """
    spellings = list(symbols)
    vocab = {symbol: number for number, symbol in enumerate(spellings)}
    if size < len(vocab):
        raise lx.OptionError(f"vocab_size={size} is too small: the symbols alone need {len(vocab):,}.")
    starts = lx.row_offsets(map(len, words))
    source.check_room(BYTES_PER_SYMBOL * int(starts[-1]), advice="Train on a part of the corpus.")
    codes = lx.TextBatch(["".join(words)]).codes
    numbers = _numbering(vocab, prefix)[codes]
    numbers[starts[:-1]] = _numbering(vocab, "")[codes[starts[:-1]]]
    pairs = commonest_pairs(numbers, starts, np.fromiter(words.values(), np.int64), len(spellings))
    merges: list[tuple[str, str]] = []
    while len(vocab) < size and (pair := next(pairs, None)):
        lx.advance(lx.Progress("Learning merges", len(vocab), size, "tokens"))
        left, right = spellings[pair[0]], spellings[pair[1]]
        merges.append((left, right))
        spellings.append(left + right.removeprefix(prefix))
        vocab.setdefault(spellings[-1], len(vocab))
    lx.advance(lx.Progress("Learning merges", len(vocab), len(vocab), "tokens"))
    return vocab, merges


def _numbering(vocab: dict[str, int], prefix: str) -> lx.Ints:
    """For each code point, the number of that character's symbol."""
    numbers = np.zeros(sys.maxunicode + 1, np.int32)
    for symbol, number in vocab.items():
        if symbol[:-1] == prefix:
            numbers[ord(symbol[-1])] = number
    return numbers
