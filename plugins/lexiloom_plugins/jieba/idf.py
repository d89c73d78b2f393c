"""jieba's table of inverse document frequencies, which tells common words from telling ones in a single text."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

import lexiloom as lx
from lexiloom.kernels import TRIE_NODE, add_words, new_trie
from lexiloom_plugins.jieba.dictionary import package_file
from lexiloom_plugins.jieba.frequencies import look_up

_TABLE = "analyse/idf.txt"
_LAYOUT = 1  # Raise it when the cached arrays change.


class StockIdf:
    """The `IdfTable` ability of `jieba` and `words`. Nothing is loaded until it is used."""

    def idf(self, words: Sequence[str]) -> lx.Doubles:
        """A word that the table lacks gets the median, as in jieba."""
        stock, texts = _stock(), lx.TextBatch(words)
        weights = look_up(stock["trie"].view(TRIE_NODE), texts.codes, texts.spans)
        return np.where(weights >= 0, weights, stock["median"][0])


@cache
def _stock() -> dict[str, Any]:
    def build() -> dict[str, Any]:
        fields = package_file(_TABLE).read_text(encoding="utf-8").split()
        table = dict(zip(fields[0::2], map(float, fields[1::2]), strict=True))
        trie = new_trie(len({word[:end] for word in table for end in range(2, len(word) + 1)}))
        add_words(trie, list(table), list(table.values()))
        return {"trie": trie.view(np.int64), "median": np.array([sorted(table.values())[len(table) // 2]])}

    return lx.cached_arrays("jieba IDF", repr((_LAYOUT, package_file(_TABLE).stat().st_size)), build)
