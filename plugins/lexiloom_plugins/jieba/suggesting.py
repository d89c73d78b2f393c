"""jieba's choice of frequency for a word that has none: just enough to beat the cut that it would get otherwise.

    frequency = max(floor(total * product over the pieces p of frequency(p) / total) + 1, its frequency so far)

Each choice depends on the words before it, so a list goes in word by word.
"""

import math
from collections.abc import Sequence

import numpy as np

import lexiloom as lx
from lexiloom.kernels import Trie, helper, int64, kernel, set_weight, weight_of
from lexiloom_plugins.jieba.cutting import cut
from lexiloom_plugins.jieba.frequencies import REMOVED

_UNKNOWN = -1


def add_suggesting(
    trie: Trie, main: Trie | None, model: lx.Doubles, total: int, words: Sequence[str], given: Sequence[int | None]
) -> list[int]:
    """Add the words, and return their frequencies."""
    batch = lx.TextBatch(words)
    frequencies = np.array([_UNKNOWN if frequency is None else frequency for frequency in given], np.int64)
    space = np.zeros(0, np.bool_), np.zeros((1, 2), np.int32), np.empty((max(map(len, words)), 2), np.int32)
    add_in_turn(trie, main, model, float(total), batch.codes, batch.spans, frequencies, *space)
    chosen: list[int] = frequencies.tolist()
    return chosen


@kernel
def add_in_turn(
    trie: Trie,
    main: Trie | None,
    model: lx.Doubles,
    total: float,
    codes: lx.Codes,
    words: lx.Ints,
    frequencies: lx.Longs,
    none_whole: lx.Bools,
    whole_word: lx.Ints,
    pieces: lx.Ints,
) -> None:
    """Add the words, and fill in each frequency that is `_UNKNOWN`. The last three arrays are working memory."""
    no = len(none_whole) > 0  # For a constant, numba would compile `cut` again.
    for word in range(len(words)):
        start, end = int64(words[word, 0]), int64(words[word, 1])
        if frequencies[word] == _UNKNOWN:
            alone, whole_word[0, 1] = codes[start:end], end - start
            count = cut(alone, whole_word, none_whole, trie, main, math.log(total), model, None, no, no, pieces)
            share = 1.0
            for piece in range(count):
                share *= _frequency(trie, alone, int64(pieces[piece, 0]), int64(pieces[piece, 1])) / total
            frequencies[word] = max(np.floor(share * total) + 1, _frequency(trie, codes, start, end))
        set_weight(trie, codes, start, end, math.log(frequencies[word]) if frequencies[word] else REMOVED)
        total += frequencies[word]


@helper
def _frequency(trie: Trie, codes: lx.Codes, start: int, end: int) -> float:
    weight = weight_of(trie, codes, start, end)
    return float(np.rint(math.exp(weight))) if weight >= 0 else 1.0
