"""jieba's dictionary, or one that replaces it, as arrays, and a private copy with a user's words."""

import importlib.util
import math
from collections.abc import Sequence
from functools import cache
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np

import lexiloom as lx
from lexiloom.kernels import MAX_NODES, TRIE_NODE, Trie, count_nodes, new_trie, room_in
from lexiloom_plugins.jieba.cutting import add_inner_words, cut
from lexiloom_plugins.jieba.frequencies import look_up, set_frequencies
from lexiloom_plugins.jieba.hmm import model_table
from lexiloom_plugins.jieba.suggesting import add_suggesting
from lexiloom_plugins.jieba.user_words import MainDictionary

NONE_WHOLE: lx.Bools = np.zeros(0, np.bool_)
"""Stands for a `whole` flag of false for every region."""

_PREFERRED_SHARE = 1 / 60  # As likely as 了, the commonest word. That outweighs stock words such as 孔明笑.
_LAYOUT = 1  # Raise it when the trie or the model table changes, so that cached ones are rebuilt.


class Dictionary:
    """`given` has the words' frequencies. With `prefer_listed`, a word with none is as likely as the commonest."""

    def __init__(
        self,
        words: Sequence[str],
        given: Sequence[int | None],
        main: MainDictionary | None,
        prefer_listed: bool = False,
    ) -> None:
        nodes = sum(map(len, words))
        if nodes > MAX_NODES:
            raise lx.InputError(f"User dictionaries may hold {MAX_NODES:,} characters of words; these hold {nodes:,}.")
        stock = _stock()
        self._model = stock["model"]
        self._has_removed = 0 in given
        self._trie: Trie = _new_trie(main, nodes) if main else stock["trie"].view(TRIE_NODE)
        self._total = main.total if main else int(stock["total"][0])
        self._main = self._trie if any(word[0].isascii() or word[-1].isascii() for word in words) else None
        if words:
            fits = main is not None or nodes <= room_in(self._trie)
            self._trie = self._trie.copy() if fits else _new_trie(_stock_words(), count_nodes(words))
            (self._add_preferring if prefer_listed else self._add)(words, given)
        self._log_total = math.log(self._total)

    @property
    def total(self) -> int:
        """The sum of the frequencies."""
        return self._total

    def frequencies(self, words: lx.TextBatch, spans: lx.Ints) -> lx.Doubles:
        """The frequency of each span's text, or 0 if it is not a word."""
        weights = look_up(self._trie, words.codes, spans)
        return np.where(weights >= 0, np.exp(weights), 0)

    def precise(self, codes: lx.Codes, regions: lx.Ints, whole: lx.Bools, hmm: bool) -> lx.Ints:
        return self._cut(codes, regions, whole, hmm, None)

    def search(self, codes: lx.Codes, regions: lx.Ints, whole: lx.Bools, hmm: bool) -> lx.Ints:
        return add_inner_words(codes, self.precise(codes, regions, whole, hmm), self._trie, self._main)

    def full(self, codes: lx.Codes, regions: lx.Ints, whole: lx.Bools, hmm: bool) -> lx.Ints:
        return self._cut(codes, regions, whole, hmm, lx.character_classes())

    def _cut(
        self, codes: lx.Codes, regions: lx.Ints, whole: lx.Bools, hmm: bool, full_mode_classes: lx.Bytes | None
    ) -> lx.Ints:
        count = len(codes)  # Only full mode can find more words than there are characters.
        while True:
            spans = np.empty((count, 2), np.int32)
            count = cut(
                codes,
                regions,
                whole,
                self._trie,
                self._main,
                self._log_total,
                self._model,
                full_mode_classes,
                hmm,
                self._has_removed,
                spans,
            )
            if count <= len(spans):
                return spans[:count]

    def _add(self, words: Sequence[str], given: Sequence[int | None]) -> None:
        frequencies = [frequency for frequency in given if frequency is not None]
        if len(frequencies) == len(words):
            set_frequencies(self._trie, words, frequencies)
        else:
            frequencies = add_suggesting(self._trie, self._main, self._model, self._total, words, given)
        self._total += sum(frequencies)

    def _add_preferring(self, words: Sequence[str], given: Sequence[int | None]) -> None:
        """The preferred words stay out of the total, or a long list would make every other word rare."""
        counted = [frequency is not None or len(word) == 1 for word, frequency in zip(words, given, strict=True)]
        self._add(list(compress(words, counted)), list(compress(given, counted)))
        if not all(counted):
            last = dict(zip(words, counted, strict=True))
            preferred = [word for word, is_counted in last.items() if not is_counted]
            set_frequencies(self._trie, preferred, [math.ceil(self._total * _PREFERRED_SHARE)] * len(preferred))


def package_file(name: str) -> Path:
    """A file of the jieba package, which is never imported: that is slow, and sets up global logging."""
    spec = importlib.util.find_spec("jieba")
    if spec is None or spec.origin is None:
        raise lx.PluginError("The jieba package, which holds the dictionary, is missing. Run: pip install jieba")
    return Path(spec.origin).parent / name


def _stock_words() -> MainDictionary:
    fields = package_file("dict.txt").read_text(encoding="utf-8").split()
    words, frequencies = fields[0::3], list(map(int, fields[1::3]))
    return MainDictionary(dict(zip(words, frequencies, strict=True)), sum(frequencies))


def _new_trie(main: MainDictionary, spare_nodes: int = 0) -> Trie:
    words, frequencies = list(main.frequencies), np.fromiter(main.frequencies.values(), np.int64)
    nodes = count_nodes(words)
    if nodes > MAX_NODES:
        raise lx.InputError(f"A dictionary's words may have {MAX_NODES:,} distinct beginnings; these have {nodes:,}.")
    trie = new_trie(nodes + spare_nodes)
    set_frequencies(trie, words, frequencies, np.argsort(-frequencies, kind="stable"))  # Common words are found first.
    return trie


@cache
def _stock() -> dict[str, Any]:
    def build() -> dict[str, Any]:
        main = _stock_words()
        model = model_table(
            *(package_file(f"finalseg/prob_{name}.py").read_text("utf-8") for name in ("start", "trans", "emit"))
        )
        return {"trie": _new_trie(main).view(np.int64), "total": np.array([main.total]), "model": model}

    return lx.cached_arrays("jieba dictionary", repr((_LAYOUT, package_file("dict.txt").stat().st_size)), build)
