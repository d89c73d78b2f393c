"""What the three stages have in common: a vocabulary, and the choice of a bulk path.

Ids come from a kernel of ours where there is one for the model. The rest goes to its library, through a memo of pieces.
"""

import math
import os
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain
from types import MappingProxyType
from typing import Any

import numpy as np

import lexiloom as lx
from lexiloom_plugins.subwords.memo import Memo
from lexiloom_plugins.subwords.options import Subwords
from lexiloom_plugins.subwords.splitting import Splitter

Kernel = Callable[[lx.TextBatch], tuple[lx.Ints, lx.Longs]]
"""From texts to their ids, and each text's count of them or `DECLINED`."""

DECLINED = -1
"""The text is left to the library."""
LONGEST_PIECE = 1 << 16
"""A kernel's working memory holds so many characters. It declines a text that has a longer piece."""
SURROGATES = slice(0xD800, 0xE000)

_making_kernel = threading.RLock()
if hasattr(os, "register_at_fork"):
    # Making a kernel imports modules. A child that was forked meanwhile would wait for ever on their import locks.
    os.register_at_fork(
        before=_making_kernel.acquire, after_in_parent=_making_kernel.release, after_in_child=_making_kernel.release
    )


class SubwordStage(ABC):
    _characters_to_pay_back = 8
    """A kernel's tables take about as long to make as the kernel saves on so many characters for each token."""

    def __init__(self, options: Subwords, vocab: dict[str, int], markers: lx.Markers, splitter: Splitter) -> None:
        self.vocab: Mapping[str, int] = MappingProxyType(dict(sorted(vocab.items(), key=lambda entry: entry[1])))
        self.markers = markers
        self._options = options
        self.token_of: Mapping[int, str] = {number: token for token, number in vocab.items()}
        self._split = splitter
        self._ids, self._ids_with_offsets = Memo(self._id_table), Memo(self._offset_table)
        self._kernel: Kernel | None = None
        self._characters_before_kernel: float = self._characters_to_pay_back * len(vocab)

    @abstractmethod
    def _encode_ids(self, texts: list[str]) -> tuple[lx.Ints, lx.Longs]: ...

    @abstractmethod
    def _encode_fully(self, texts: list[str]) -> Sequence[lx.Encoded]: ...

    @abstractmethod
    def _decode(self, ids: list[int]) -> str: ...

    def encode_batch(self, texts: lx.TextBatch) -> tuple[lx.Ints, lx.Longs]:
        self._characters_before_kernel -= len(texts.text)
        if self._characters_before_kernel < 0:
            with _making_kernel:
                if self._characters_before_kernel < 0:
                    self._kernel, self._characters_before_kernel = self._make_kernel(), math.inf
        if self._kernel is None:
            return self._library_ids(texts)
        ids, counts = self._kernel(texts)
        declined = np.flatnonzero(counts == DECLINED)
        if not len(declined):
            return ids, lx.row_offsets(counts)
        others = self._library_ids(lx.TextBatch([texts.texts[text] for text in declined.tolist()]))
        return with_rows(ids, np.maximum(counts, 0), declined, *others)

    def tokenize_batch(self, texts: lx.TextBatch) -> lx.TokenBatch:
        table, rows = self._ids_with_offsets(self._split(texts))
        used = np.bincount(table[:, 0]) > 0
        lexicon = [self.token_of[number] for number in np.flatnonzero(used).tolist()]
        position = np.zeros(len(used), np.int32)
        position[used] = np.arange(len(lexicon))
        return lx.TokenBatch(texts, table[:, 1:].copy(), rows, (lexicon, position.take(table[:, 0])))

    def decode(self, ids: list[int]) -> str:
        if unknown_ids := [number for number in ids if number not in self.token_of]:
            raise lx.InputError(f"No token has the id {unknown_ids[0]}; the vocabulary has {len(self.vocab):,}.")
        return self._decode(ids)

    def options_with(self, tokens: Sequence[str], special: Sequence[str]) -> Mapping[str, Any]:
        return self._options.adding(tokens, special)

    def _make_kernel(self) -> Kernel | None:
        return None

    def _library_ids(self, texts: lx.TextBatch) -> tuple[lx.Ints, lx.Longs]:
        table, rows = self._ids(self._split(texts))
        return table.ravel(), rows

    def _id_table(self, pieces: list[str]) -> tuple[lx.Ints, lx.Longs]:
        check_unicode("".join(pieces))
        ids, starts = self._encode_ids(pieces) if pieces else flatten([])
        return ids.reshape(-1, 1), starts

    def _offset_table(self, pieces: list[str]) -> tuple[lx.Ints, lx.Longs]:
        check_unicode("".join(pieces))
        encoded = self._encode_fully(pieces) if pieces else []
        ids, starts = flatten(each.ids for each in encoded)
        offsets = np.fromiter(chain.from_iterable(span for each in encoded for span in each.offsets), np.int32)
        return np.column_stack([ids, offsets.reshape(-1, 2)]), starts


def flatten(rows: Iterable[list[int]]) -> tuple[lx.Ints, lx.Longs]:
    """No row is kept: thousands of new lists would set off the garbage collector, over all of the caller's objects."""
    ids: list[int] = []
    starts = [0]
    for row in rows:
        ids += row
        starts.append(len(ids))
    return np.fromiter(ids, np.int32, len(ids)), np.array(starts, np.int64)


def with_rows(
    table: lx.Ints, counts: lx.Longs, empty_rows: lx.Longs, others: lx.Ints, starts: lx.Longs
) -> tuple[lx.Ints, lx.Longs]:
    """A table with `others` put in for its empty rows, and where each row then starts. `counts` is overwritten."""
    places = np.cumsum(counts)[empty_rows]
    counts[empty_rows] = np.diff(starts)
    return np.insert(table, np.repeat(places, np.diff(starts)), others, axis=0), lx.row_offsets(counts)


def check_unicode(text: str) -> None:
    """The libraries work on UTF-8, and fail obscurely on text that has none."""
    try:
        text.encode()
    except UnicodeEncodeError as error:
        around = text[max(0, error.start - 10) : error.end + 10]
        raise lx.InputError(f"The text holds a lone surrogate, which is not Unicode text: {around!r}.") from None
