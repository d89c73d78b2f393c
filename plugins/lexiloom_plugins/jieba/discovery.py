"""Finding a corpus's own words, and the false words that jieba would give it.

1. A repeated string is a candidate if it has high cohesion, and high branching entropy on both sides (ngrams.py).
2. It must also be far commoner than the dictionary expects, which is what marks a name or a term of this corpus:

       surprise(w) = log( p_corpus(w) / p_dictionary(the likeliest cut of w) )

3. It must not be a phrase. Lengths go from short to long, so that 玄德 is a word by the time that 玄德曰 is judged.
4. The text is cut with the new words. Each gets a frequency in proportion to its count as a token.
5. A false word is a token with a free character at one end: a guess of the HMM (操曰), or a found word with such a
   character stuck to it (孔明笑). It gets the frequency 0.
"""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

import lexiloom as lx
from lexiloom_plugins.jieba import FittingOptions
from lexiloom_plugins.jieba.dictionary import NONE_WHOLE, Dictionary
from lexiloom_plugins.jieba.hmm import FIRST_HAN
from lexiloom_plugins.jieba.morphemes import (
    COMPOUND_SURNAMES,
    FUNCTION_CHARACTERS,
    SPEECH_VERBS,
    SURNAMES,
    guess_tag,
    is_like_a_name,
)
from lexiloom_plugins.jieba.ngrams import NGramTable
from lexiloom_plugins.jieba.user_words import Entry

LONGEST_WORD = 6

_HAN_WORD = re.compile(f"[\u4e00-\u9fd5]{{2,{LONGEST_WORD}}}")
_CHARACTERS_PER_WORD = 1.5
_RAREST_SHARE = 2e-6  # In a large sample, chance alone repeats a string `min_count` times.
_MIN_SURPRISE = 4.0
_MIN_EVIDENCE = 11.0  # Cohesion plus surprise.
_NAME_BONUS = 1.0  # Surnames are shared by many, which lowers the cohesion of every name.
_COMMON_WORD_SLACK = 1.6  # Cohesion cannot exceed -log p(w), so the commonest words need only come this close to that.
_FREE_ENTROPY = 2.5
_COMMON_FREQUENCY = 100
_BOUND_SHARE, _MOSTLY = 0.15, 0.5  # Of a part's occurrences, those that lie inside the whole.
_FREE_SHARE = 0.15  # Of a character's occurrences, those in which it is a token by itself.
_HIGH_COHESION = 5.0  # From here, a free joint does not count against a string.
_FIRM_COHESION = 6.0  # From here, a token is never removed.
_OFTEN = 20


class _Measured(NamedTuple):
    """A string with its statistics, and its `pieces` under the dictionary as it then was."""

    word: str
    start: int
    occurrences: int
    cohesion: float
    left_entropy: float
    right_entropy: float
    surprise: float
    share_before_speech: float
    pieces: list[str]


class WordFinder:
    """`dictionary_with(entries)` is the stage's dictionary with more words. `spelling` is the text as written."""

    def __init__(
        self,
        texts: lx.TextBatch,
        spelling: str,
        dictionary_with: Callable[[Sequence[Entry]], Dictionary],
        hmm: bool,
        options: FittingOptions,
    ) -> None:
        self._texts, self._spelling, self._hmm, self._options = texts, spelling, hmm, options
        self._dictionary_with = dictionary_with
        self._unfitted = dictionary_with([])
        self._ngrams = NGramTable(texts.codes, LONGEST_WORD)
        self._corpus_words = self._ngrams.characters / _CHARACTERS_PER_WORD
        self._min_count = max(options.min_count, self._ngrams.characters * _RAREST_SHARE)
        counts = enumerate(self._ngrams[1].count.tolist(), FIRST_HAN)
        self._character_counts: dict[str, int] = {chr(code): count for code, count in counts if count}

    def find(self) -> list[lx.FoundWord]:
        """The changes to the dictionary: the words to add, then to raise, then to remove; the commonest first."""
        words: dict[str, _Measured] = {}
        fitted = self._unfitted
        for length in range(2, LONGEST_WORD + 1):
            if candidates := {found.word: found for found in self._candidates(length, fitted)}:
                words |= candidates
                fitted = self._fitted({word: found.occurrences for word, found in words.items()})
            lx.advance(lx.Progress("Finding words", length - 1, LONGEST_WORD, "steps"))
        # A string that mostly lies inside longer words, as 小凡 does in 张小凡, is seldom a token.
        tokens = self._count_tokens(fitted)
        counts = {word: tokens[word] for word in words if tokens.get(word, 0) >= self._min_count}
        stems = {word for word, count in counts.items() if count >= _MOSTLY * words[word].occurrences}
        stems |= {word for word, count in tokens.items() if count >= _OFTEN and len(word) > 1 and word[0] in SURNAMES}
        stems -= set(COMPOUND_SURNAMES)  # Or 司马昭 would be 司马 with a character stuck on.
        false_words = list(self._false_words(tokens, fitted, counts, stems))
        lx.advance(lx.Progress("Finding words", LONGEST_WORD, LONGEST_WORD, "steps"))

        changes = [self._change(found, "removed", tokens[found.word], 0) for found in false_words]
        for (word, count), known in zip(counts.items(), _frequencies(self._unfitted, list(counts)), strict=True):
            if (frequency := self._frequency(count)) > known:
                changes.append(self._change(words[word], "raised" if known else "added", count, frequency))
        return sorted(changes, key=lambda found: (found.change, -found.occurrences, found.word))

    def _candidates(self, length: int, dictionary: Dictionary) -> Iterator[_Measured]:
        ngrams, options = self._ngrams[length], self._options
        branches = np.minimum(ngrams.left_entropy, ngrams.right_entropy) >= options.min_entropy
        rows = np.flatnonzero((ngrams.count >= self._min_count) & branches)
        ceiling = np.log(self._ngrams.characters / ngrams.count[rows])
        cohesion = self._ngrams.cohesion(length, rows)
        margins = cohesion - np.minimum(options.min_cohesion, ceiling - _COMMON_WORD_SLACK)
        chosen = (margins >= -_NAME_BONUS) & ((cohesion >= _HIGH_COHESION) | ~self._has_free_joint(length, rows))
        rows, margins = rows[chosen], margins[chosen]
        measured = self._measure(length, rows, dictionary)
        shares = self._shares_of_parts(length, rows)
        pieces = list({piece for found in measured for piece in (found.word, *found.pieces)})
        frequency_of = dict(zip(pieces, _frequencies(self._unfitted, pieces), strict=True))
        for row, (found, margin) in enumerate(zip(measured, margins.tolist(), strict=True)):
            bonus = _NAME_BONUS if is_like_a_name(found.word) else 0
            if margin + bonus < 0 or found.surprise < _MIN_SURPRISE:
                continue
            # A raised 猴王 has just displaced the dictionary's 美猴王, which must be raised too.
            is_known = len(found.pieces) == 1 or (frequency_of[found.word] and found.cohesion >= _HIGH_COHESION)
            if is_known or (
                found.cohesion + found.surprise + bonus >= _MIN_EVIDENCE
                and not _is_phrase(found, shares[row], frequency_of)
            ):
                yield found

    def _has_free_joint(self, length: int, rows: lx.Longs) -> lx.Bools:
        """Whether a string joins two parts that each take many other neighbours there: 孔明|曰, but not 司马|昭."""
        table, free = self._ngrams, np.zeros(len(rows), np.bool_)
        for split in range(1, length if length > 2 else 1):  # Most single characters take many neighbours.
            left, right = table[split], table[length - split]
            before, after = table.part(length, rows, 0, split), table.part(length, rows, split, length)
            branches = np.minimum(left.right_entropy[before], right.left_entropy[after]) >= _FREE_ENTROPY
            rarer_part = np.minimum(left.count[before], right.count[after])
            free |= branches & (table[length].count[rows] < _MOSTLY * rarer_part)
        return free

    def _shares_of_parts(self, length: int, rows: lx.Longs) -> lx.Doubles:
        """`[row, start, end]` is the share of that slice's occurrences that lie inside the whole string."""
        shares, counts = np.zeros((len(rows), length, length + 1)), self._ngrams[length].count[rows]
        for start in range(length):
            for end in range(start + 1, length + 1):
                shares[:, start, end] = counts / self._ngrams.part_count(length, rows, start, end)
        return shares

    def _false_words(
        self, tokens: dict[str, int], dictionary: Dictionary, found: dict[str, int], stems: set[str]
    ) -> Iterator[_Measured]:
        free = FUNCTION_CHARACTERS | {
            character
            for character, count in self._character_counts.items()
            if tokens.get(character, 0) >= _FREE_SHARE * count
        }
        suspects = [
            word
            for word, count in tokens.items()
            if count > 1 and (word[0] in free or word[-1] in free) and word not in found and _HAN_WORD.fullmatch(word)
        ]
        by_length: dict[int, list[str]] = {}
        for word, frequency in zip(suspects, _frequencies(dictionary, suspects), strict=True):
            if frequency:
                is_false = frequency < _COMMON_FREQUENCY and (
                    (word[:-1] in stems and word[-1] in free) or (word[1:] in stems and word[0] in FUNCTION_CHARACTERS)
                )
            else:
                is_false = not is_like_a_name(word) or word[-1] in FUNCTION_CHARACTERS
            if is_false:
                by_length.setdefault(len(word), []).append(word)
        for length, words in by_length.items():
            for measured in self._measure(length, self._ngrams.find(length, words), dictionary):
                if measured.cohesion < _FIRM_COHESION and not self._holds_a_bound_character(measured):
                    yield measured

    def _holds_a_bound_character(self, found: _Measured) -> bool:
        """As 给力 does, in a corpus where 力 is seldom anywhere else."""
        if len(found.word) > 2 or found.occurrences < _OFTEN:
            return False
        return found.occurrences >= 2 * _BOUND_SHARE * min(map(self._character_counts.__getitem__, found.word))

    def _measure(self, length: int, rows: lx.Longs, dictionary: Dictionary) -> list[_Measured]:
        if not len(rows):
            return []
        ngrams = self._ngrams[length]
        starts = ngrams.start[rows].tolist()
        words = lx.TextBatch([self._texts.text[start : start + length] for start in starts])
        pieces = lx.TokenBatch(words, dictionary.precise(words.codes, words.spans, NONE_WHOLE, hmm=False))
        log_probabilities = np.log(np.maximum(dictionary.frequencies(words, pieces.spans), 1) / dictionary.total)
        expected = np.add.reduceat(log_probabilities, pieces.rows[:-1])
        evidence = [
            self._ngrams.cohesion(length, rows),
            ngrams.left_entropy[rows],
            ngrams.right_entropy[rows],
            np.log(ngrams.count[rows] / self._corpus_words) - expected,
        ]
        rounded = np.round(evidence, 2) + 0.0  # Adding zero turns -0.0 into 0.0.
        columns = ngrams.count[rows], *rounded, self._ngrams.share_before(length, rows, SPEECH_VERBS)
        return list(
            map(
                _Measured,
                words.texts,
                starts,
                *(column.tolist() for column in columns),
                pieces.words_by_row(),
                strict=False,
            )
        )

    def _count_tokens(self, dictionary: Dictionary) -> dict[str, int]:
        texts = self._texts
        tokens = lx.TokenBatch(texts, dictionary.precise(texts.codes, texts.spans, NONE_WHOLE, self._hmm))
        return dict(zip(tokens.lexicon, np.bincount(tokens.ids).tolist(), strict=True))

    def _frequency(self, count: int) -> int:
        return math.ceil(count / self._corpus_words * self._unfitted.total)

    def _fitted(self, counts: dict[str, int]) -> Dictionary:
        return self._dictionary_with([Entry(word, self._frequency(count)) for word, count in counts.items()])

    def _change(self, found: _Measured, change: lx.WordChange, count: int, frequency: int) -> lx.FoundWord:
        tag = guess_tag(found.word, found.share_before_speech) if change == "added" else None
        spelt = self._spelling[found.start : found.start + len(found.word)]
        return lx.FoundWord(
            spelt,
            change,
            frequency,
            tag,
            count,
            found.cohesion,
            found.left_entropy,
            found.right_entropy,
            found.surprise,
        )


def _is_phrase(found: _Measured, shares: lx.Doubles, frequency_of: dict[str, float]) -> bool:
    """Whether a string is words that merely stand together. A piece is bound if much of its use is in this string."""
    words: list[tuple[str, float]] = []
    characters: list[tuple[str, float]] = []
    start = 0
    for piece in found.pieces:
        (words if len(piece) > 1 else characters).append((piece, shares[start, start + len(piece)]))
        start += len(piece)
    if len(words) > 1:  # 客服 + 态度
        return True
    if words:
        word, share = words[0]
        if len(characters) > 1 and share < _MOSTLY:  # 走 + 了 + 出去
            return True
        is_established = frequency_of[word] > _COMMON_FREQUENCY or (len(word) > 2 and not frequency_of[word])
        if is_established and any(share < _BOUND_SHARE for _, share in characters):  # 很 + 舒服, but not 田 + 不易
            return True
    else:
        if is_like_a_name(found.word) and characters[0][1] >= _BOUND_SHARE:  # 韩遂, 周一仙
            return False
        bound = sum(share >= _MOSTLY and character not in FUNCTION_CHARACTERS for character, share in characters)
        if found.occurrences >= _OFTEN and bound >= len(characters) - 1:  # 于禁
            return False
    return any(character in FUNCTION_CHARACTERS and share < _BOUND_SHARE for character, share in characters)


def _frequencies(dictionary: Dictionary, words: Sequence[str]) -> list[float]:
    if not words:
        return []
    batch = lx.TextBatch(words)
    frequencies: list[float] = dictionary.frequencies(batch, batch.spans).tolist()
    return frequencies
