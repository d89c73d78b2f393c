"""Laying texts out in windows that a network can read, so that all of a long text is read."""

import re
from collections import Counter
from typing import NamedTuple

import numpy as np

import lexiloom as lx
from lexiloom_plugins.bert.encoding import TextEncoder
from lexiloom_plugins.bert.inputs import Row, frame, windows

UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u2e80-\u9fff\uf900-\ufaff\U00020000-\U0003ffff]")
"""Han, kana, Thai and the other scripts that put no spaces between words."""

_OVERLAP = 1 / 3  # Of a window: 128 tokens of 384, as in BERT's own code for SQuAD.


class Traced(NamedTuple):
    """A text with its tokens' ids, and each token's start and end in it."""

    text: str
    ids: lx.Ints
    spans: lx.Ints


class Window(NamedTuple):
    """The text's tokens from `start` up to `stop` stand in `row` from `offset` on."""

    row: Row
    start: int
    stop: int
    offset: int


class Windows:
    """Serves one call, and counts in `cut` whatever that call had to cut short."""

    def __init__(self, tokenizer: lx.Tokenizer, max_length: int, truncate: bool) -> None:
        encoder = TextEncoder(tokenizer, max_length, lowercase=False, truncate=truncate)
        self.tokenizer = tokenizer
        self.max_length = max_length
        self.cut: Counter[str] = Counter()
        self.ids = encoder.ids
        self.knows_any = encoder.knows_any
        self._markers = lx.require(tokenizer, lx.Encoder).markers
        self._truncate = truncate
        self._capacity = encoder.capacity
        self._pair_capacity = max_length - len(self._markers.pair) + 2

    def traced(self, texts: list[str]) -> list[Traced]:
        """Many questions share a context, which is cut once."""
        found, vocab = {}, self.tokenizer.vocab
        for chunk in lx.text_chunks(list(dict.fromkeys(texts))):
            tokens = self.tokenizer.tokenize_batch(chunk)
            ids = np.array([vocab[token] for token in tokens.lexicon], np.int32)[tokens.ids]
            for row, text in enumerate(chunk):
                own = slice(*tokens.rows[row : row + 2])
                found[text] = Traced(text, ids[own], tokens.spans[own] - tokens.texts.spans[row, 0])
        return [found[text] for text in texts]

    def side_by_side(self, first: lx.Ints, second: lx.Ints | None = None) -> list[Row]:
        """A text or a pair in equal windows that do not overlap.

        A text that takes up to half a window goes whole with each part of the other. Two long texts go part by part.
        """
        texts = [first] if second is None else [first, second]
        capacity = self._capacity if second is None else self._pair_capacity
        total = sum(map(len, texts))
        if total <= capacity:
            return [frame(self._markers, *texts)]
        if self._truncate:
            self.cut["texts"] += 1
        if second is None:
            parts = [first[:capacity]] if self._truncate else windows(first, capacity)
            return [frame(self._markers, part) for part in parts]
        shorter, longer = sorted(texts, key=len)
        if self._truncate:
            shorter = shorter[: capacity // 2]
            longer = longer[: capacity - len(shorter)]
        if len(shorter) <= capacity // 2:
            pairs = [(shorter, part) for part in windows(longer, capacity - len(shorter))]
        else:
            count = -(-total // (capacity - 1))  # Each text's part may be rounded up.
            pairs = list(zip(np.array_split(shorter, count), np.array_split(longer, count), strict=True))
        return [frame(self._markers, *(pair if len(first) <= len(second) else pair[::-1])) for pair in pairs]

    def overlapping(self, ids: lx.Ints, question: lx.Ints | None = None) -> list[Window]:
        """Windows that overlap, so that a span which one of them cuts lies whole in the next."""
        before, capacity = [], self._capacity
        if question is not None:
            if len(question) + len(ids) > self._pair_capacity and len(question) > self._pair_capacity // 2:
                self.cut["questions"] += 1
                question = question[: self._pair_capacity // 2]
            before, capacity = [question], self._pair_capacity - len(question)
        overlap = min(int(self.max_length * _OVERLAP), capacity // 2)
        found = []
        for start in range(0, max(1, len(ids) - overlap), max(1, capacity - overlap)):
            part = ids[start : start + capacity]
            row = frame(self._markers, *before, part)
            found.append(Window(row, start, start + len(part), int(np.flatnonzero(row.own)[-len(part)])))
        return found

    def notes(self) -> list[str]:
        return [
            f"Cut {kind} short to fit a window of {self.max_length:,} tokens, {count:,} in all."
            for kind, count in self.cut.items()
        ]
