"""Pre-training examples, as in section 3.1 of Devlin et al. (2019).

An example is [CLS] A [SEP] B [SEP]. Half the time B follows A in the corpus, and half the time it comes from
elsewhere. 15% of the tokens are to be predicted; of those, 80% are shown as [MASK], 10% as a random token and 10% as
they are.
"""

from typing import NamedTuple

import numpy as np

import lexiloom as lx
from lexiloom_plugins.bert.inputs import frame

PREDICTED, MASKED, REPLACED = 0.15, 0.8, 0.1
_SENTENCE_ENDS = "。！？.!?"


class Batch(NamedTuple):
    shown: lx.Longs
    segments: lx.Longs
    predicted: lx.Bools
    answers: lx.Longs
    """The true id at each place that is `predicted`."""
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

    def batch(self, places: list[int], length: int, random: np.random.Generator) -> Batch:
        """An example of `length` tokens from each place."""
        is_random = random.random(len(places)) < 0.5
        room = length - len(self._markers.pair) + 2
        rows = [frame(self._markers, *self._pair(*each, room, random)) for each in zip(places, is_random, strict=True)]
        ids, segments, own = (np.stack(part) for part in zip(*rows, strict=True))

        # Rounding at random keeps the share at 15% however short the rows are.
        counts = np.maximum(room * PREDICTED + random.random((len(ids), 1)), 1).astype(np.int64)
        predicted = np.where(own, random.random(ids.shape), 2).argsort(axis=1).argsort(axis=1) < counts
        fate, shown = random.random(ids.shape), ids.copy()
        shown[predicted & (fate < MASKED)] = self.mask
        replaced = predicted & (fate >= 1 - REPLACED)
        shown[replaced] = random.choice(self._ordinary, int(replaced.sum()))
        return Batch(shown, segments, predicted, ids[predicted], is_random.astype(np.int64))

    def _pair(self, place: int, is_random: bool, room: int, random: np.random.Generator) -> tuple[lx.Ints, lx.Ints]:
        ids, starts = self._passage(place, room)
        cut = int(random.choice(starts) if len(starts) else random.integers(1, room))
        if not is_random:
            return ids[:cut], ids[cut:]
        # It has the true B's length, so that length gives nothing away, and lies clear of A if the corpus allows.
        size = self.stop - self.start
        away = min(3 * room, size // 3)
        return ids[:cut], self._passage(place + int(random.integers(away, size - away)), room)[0][: room - cut]

    def _passage(self, place: int, room: int) -> tuple[lx.Ints, lx.Longs]:
        """So many ids, from the first sentence that starts after `place`, and where its other sentences start."""
        stream = np.zeros(0, np.int32)
        while np.count_nonzero(stream != lx.LINE_END) < 2 * room:
            at = self.start + (place - self.start + len(stream)) % (self.stop - self.start)
            stream = np.append(stream, self._corpus.read(at, min(at + 3 * room, self.stop)))
        is_token, is_end = stream != lx.LINE_END, self._ends[stream]
        starts = np.flatnonzero((np.append(False, is_end[:-1]) & ~is_end)[is_token])
        first = starts[0] if len(starts) and starts[0] < room else 0
        return self._id_of[stream[is_token][first : first + room]], starts[
            (starts > first) & (starts < first + room)
        ] - first
