"""Pre-training examples, as in section 3.1 of Devlin et al. (2019).

An example is [CLS] A [SEP] B [SEP]. Half the time B follows A in the corpus, and half the time it comes from
elsewhere. 15% of the tokens are to be predicted; of those, 80% become [MASK], 10% become a random token and 10%
stay as they are.
"""

from typing import NamedTuple

import numpy as np

import lexiloom as lx
from lexiloom_plugins.bert.inputs import frame

PREDICTED, MASKED, REPLACED = 0.15, 0.8, 0.1
_SENTENCE_ENDS = "。！？.!?"


class Batch(NamedTuple):
    input_ids: lx.Longs
    segments: lx.Longs
    predicted: lx.Bools
    labels: lx.Longs
    """The true id at each position that is `predicted`."""
    is_random: lx.Longs


class Examples:
    """Draws from the part of the corpus between `start` and `stop`, which it treats as a ring."""

    def __init__(self, corpus: lx.Corpus, tokenizer: lx.Tokenizer, start: int, stop: int) -> None:
        self.start, self.stop = start, stop
        self._corpus = corpus
        self._markers = lx.require(tokenizer, lx.Encoder).markers
        self.mask = tokenizer.vocab["[MASK]"]
        self._id_of = np.array([tokenizer.vocab[word] for word in corpus.words], np.int32)
        self._ends = np.array([word in _SENTENCE_ENDS for word in corpus.words] + [True])  # The last is LINE_END's.
        self._ordinary = np.array([at for token, at in tokenizer.vocab.items() if token not in self._markers.readable])

    def batch(self, positions: list[int], max_length: int, random: np.random.Generator) -> Batch:
        """An example of `max_length` tokens from each position in the corpus."""
        is_random = random.random(len(positions)) < 0.5
        length = max_length - len(self._markers.pair) + 2
        rows = [
            frame(self._markers, *self._pair(*each, length, random)) for each in zip(positions, is_random, strict=True)
        ]
        ids, segments, own = (np.stack(part) for part in zip(*rows, strict=True))

        # Rounding at random keeps the share at 15% however short the rows are.
        counts = np.maximum(length * PREDICTED + random.random((len(ids), 1)), 1).astype(np.int64)
        predicted = np.where(own, random.random(ids.shape), 2).argsort(axis=1).argsort(axis=1) < counts
        draw, input_ids = random.random(ids.shape), ids.copy()
        input_ids[predicted & (draw < MASKED)] = self.mask
        replaced = predicted & (draw >= 1 - REPLACED)
        input_ids[replaced] = random.choice(self._ordinary, int(replaced.sum()))
        return Batch(input_ids, segments, predicted, ids[predicted], is_random.astype(np.int64))

    def _pair(
        self, position: int, is_random: bool, length: int, random: np.random.Generator
    ) -> tuple[lx.Ints, lx.Ints]:
        ids, starts = self._passage(position, length)
        cut = int(random.choice(starts) if len(starts) else random.integers(1, length))
        if not is_random:
            return ids[:cut], ids[cut:]
        # It has the true B's length, so that length gives nothing away, and lies clear of A if the corpus allows.
        size = self.stop - self.start
        away = min(3 * length, size // 3)
        return ids[:cut], self._passage(position + int(random.integers(away, size - away)), length)[0][: length - cut]

    def _passage(self, position: int, length: int) -> tuple[lx.Ints, lx.Longs]:
        """`length` ids from the first sentence after `position`, and where later sentences start among them."""
        stream = np.zeros(0, np.int32)
        while np.count_nonzero(stream != lx.LINE_END) < 2 * length:
            at = self.start + (position - self.start + len(stream)) % (self.stop - self.start)
            stream = np.append(stream, self._corpus.read(at, min(at + 3 * length, self.stop)))
        is_token, is_end = stream != lx.LINE_END, self._ends[stream]
        starts = np.flatnonzero((np.append(False, is_end[:-1]) & ~is_end)[is_token])
        first = starts[0] if len(starts) and starts[0] < length else 0
        later_starts = starts[(starts > first) & (starts < first + length)] - first
        return self._id_of[stream[is_token][first : first + length]], later_starts
