"""jieba's dictionary, or one that replaces it, as arrays, and a private copy with a user's words."""

import ast
import importlib.util
import math
from collections.abc import Sequence
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

import lexiloom as lx
from lexiloom.kernels import MAX_NODES, TRIE_NODE, Trie, new_trie, room_in
from lexiloom_plugins.jieba.cutting import add_inner_words, cut
from lexiloom_plugins.jieba.frequencies import look_up, set_frequencies
from lexiloom_plugins.jieba.hmm import model_table
from lexiloom_plugins.jieba.user_words import Entry, MainDictionary, last_frequencies

NONE_WHOLE: lx.Bools = np.zeros(0, np.bool_)
"""Stands for a `whole` flag of false for every region."""

_PREFERRED_SHARE = 1 / 60  # As likely as 了, the commonest word. That outweighs stock words such as 孔明笑.
_LAYOUT = 1  # Raise it when the trie or the model table changes, so that cached ones are rebuilt.


class Dictionary:
    """With `prefer_listed`, an entry that has no frequency is made as likely as the commonest words."""

    def __init__(self, entries: Sequence[Entry], main: MainDictionary | None, prefer_listed: bool = False) -> None:
        nodes = sum(len(entry.word) for entry in entries)
        if nodes > MAX_NODES:
            raise lx.InputError(f"User dictionaries may hold {MAX_NODES:,} characters of words; these hold {nodes:,}.")
        stock = _stock()
        self._model = stock["model"]
        self._has_removed = any(entry.frequency == 0 for entry in entries)
        self._trie: Trie = _new_trie(main, nodes) if main else stock["trie"].view(TRIE_NODE)
        self._total = main.total if main else int(stock["total"][0])
        has_latin_edge = any(entry.word[0].isascii() or entry.word[-1].isascii() for entry in entries)
        self._main = self._trie if has_latin_edge else None
        if entries:
            fits = main is not None or nodes <= room_in(self._trie)
            self._trie = self._trie.copy() if fits else _new_trie(_stock_words(), nodes)
            self._add(entries, prefer_listed)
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

    def _add(self, entries: Sequence[Entry], prefer_listed: bool) -> None:
        if prefer_listed:
            # These stay out of the total, or a long list would make every other word rare.
            preferred = [word for word, count in last_frequencies(entries).items() if count is None and len(word) > 1]
            self._add([entry for entry in entries if entry.frequency is not None or len(entry.word) == 1], False)
            set_frequencies(self._trie, preferred, [math.ceil(self._total * _PREFERRED_SHARE)] * len(preferred))
            return
        # A missing frequency depends on the entries before it, so only the others can go in together.
        for given, group in groupby(entries, lambda entry: entry.frequency is not None):
            for run in [list(group)] if given else ([entry] for entry in group):
                frequencies = [self._enough_for(word) if count is None else count for word, count, _ in run]
                set_frequencies(self._trie, [entry.word for entry in run], frequencies)
                self._total += sum(frequencies)

    def _enough_for(self, word: str) -> int:
        """jieba's choice of frequency: just enough for the word to beat the cut that it would get otherwise."""
        batch = lx.TextBatch([word])
        self._log_total = math.log(self._total)
        pieces = self.precise(batch.codes, batch.spans, NONE_WHOLE, hmm=False)
        weights = look_up(self._trie, batch.codes, np.concatenate([batch.spans, pieces])).tolist()
        own, *others = (round(math.exp(weight)) if weight >= 0 else 1 for weight in weights)
        return max(int(math.prod(frequency / self._total for frequency in others) * self._total) + 1, own)


def package_file(name: str) -> Path:
    """A file of the jieba package, which is never imported: that is slow, and sets up global logging."""
    spec = importlib.util.find_spec("jieba")
    if spec is None or spec.origin is None:
        raise lx.PluginError("The jieba package, which holds the dictionary, is missing. Run: pip install jieba")
    return Path(spec.origin).parent / name


def _stock_words() -> MainDictionary:
    fields = package_file("dict.txt").read_text(encoding="utf-8").split()
    words, frequencies = fields[0::3], [int(field) for field in fields[1::3]]
    return MainDictionary(dict(zip(words, frequencies, strict=True)), sum(frequencies))


def _new_trie(main: MainDictionary, spare_nodes: int = 0) -> Trie:
    # A first character beyond U+FFFF takes a hashed slot like any later one.
    nodes = len(
        {word[:end] for word in main.frequencies for end in range(1 if word >= "\U00010000" else 2, len(word) + 1)}
    )
    if nodes > MAX_NODES:
        raise lx.InputError(f"A dictionary's words may have {MAX_NODES:,} distinct beginnings; these have {nodes:,}.")
    trie = new_trie(nodes + spare_nodes)
    # Common words go in first, to be found first.
    words = sorted(main.frequencies, key=main.frequencies.__getitem__, reverse=True)
    set_frequencies(trie, words, [main.frequencies[word] for word in words])
    return trie


@cache
def _stock() -> dict[str, Any]:
    def table(name: str) -> Any:
        return ast.literal_eval(package_file(f"finalseg/prob_{name}.py").read_text("utf-8").partition("P=")[2].strip())

    def build() -> dict[str, Any]:
        main = _stock_words()
        model = model_table(table("start"), table("trans"), table("emit"))
        return {"trie": _new_trie(main).view(np.int64), "total": np.array([main.total]), "model": model}

    return lx.cached_arrays("jieba dictionary", repr((_LAYOUT, package_file("dict.txt").stat().st_size)), build)
