"""Words' frequencies in a trie. A weight of zero or more is the log of one."""

import math
from collections.abc import Sequence

import numpy as np

import lexiloom as lx
from lexiloom.kernels import Trie, add_words, int64, kernel, weight_of

REMOVED = -2.0  # Not a word, and not to be guessed at either.


def set_frequencies(
    trie: Trie, words: Sequence[str], frequencies: Sequence[int] | lx.Longs, order: lx.Longs | None = None
) -> None:
    """numpy's logarithm may differ from jieba's in the last bit, which decides ties."""
    distinct, places = np.unique(frequencies, return_inverse=True)
    weights = np.array([math.log(frequency) if frequency else REMOVED for frequency in distinct.tolist()])
    add_words(trie, words, weights[places], order)


@kernel
def look_up(trie: Trie, codes: lx.Codes, spans: lx.Ints) -> lx.Doubles:
    weights = np.empty(len(spans), np.float64)
    for word in range(len(spans)):
        weights[word] = weight_of(trie, codes, int64(spans[word, 0]), int64(spans[word, 1]))
    return weights
