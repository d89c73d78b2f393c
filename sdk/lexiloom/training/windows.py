"""Skip-gram and CBOW over a slice of the corpus.

Both predict each word from the words around it: skip-gram from each of them in turn, and CBOW from their mean.
"""

import threading
from typing import NamedTuple

import numpy as np

from lexiloom.base.arrays import Codes, Doubles, Floats, Ints, Longs
from lexiloom.corpus.corpus import LINE_END
from lexiloom.kernels.jit import helper, int64, kernel
from lexiloom.kernels.random import next_state, random_below, random_bits
from lexiloom.kernels.simd import LANES, load, splat, steps, store, total
from lexiloom.training.matrices import prefetch_row, zero_matrix
from lexiloom.training.step import STRIDE, logistic_step
from lexiloom.training.targets import Targets, choose_targets, draw_noise, prefetch_path

MAX_INPUTS = 10
"""The most words of a window in one step. More would add up to a step on the outputs that is too long to be stable."""


class Parts(NamedTuple):
    """Word `i` is made of the input rows `rows[offsets[i]:offsets[i + 1]]`."""

    offsets: Longs
    rows: Ints


WHOLE_WORDS = Parts(np.zeros(0, np.int64), np.zeros(0, np.int32))
"""Each word is the one row of its own number."""
FULL_RATE = np.zeros(0, np.float32)
"""No input row's learning rate is scaled."""


def sum_by_row(parts: Parts, values: Doubles, rows: int) -> Doubles:
    """For each input row, the sum of `values` over the words that it is a part of."""
    if not len(parts.rows):
        return values
    return np.asarray(np.bincount(parts.rows, np.repeat(values, np.diff(parts.offsets)), rows), np.float64)


def keep_thresholds(counts: Longs | Doubles, sample: float) -> Codes:
    """Subsampling: a word that makes up a share f of the corpus is kept with chance sqrt(sample/f) + sample/f."""
    ratio = sample * counts.sum() / np.maximum(counts, 1)
    chance = np.minimum(np.sqrt(ratio) + ratio, 1) if sample else np.ones(len(counts))
    return (chance * (2**32 - 1)).astype(np.uint32)


class WindowTrainer:
    """Trains `inputs` in place, against `outputs` of its own.

    Threads share the rows without locks, as in the original word2vec, except for the few busy output rows, such as
    a Huffman tree's root. Passing those between cores can take three times as long as all the rest, so each
    thread works on a copy, and after a slice the shared rows move by the threads' average change.
    """

    def __init__(
        self,
        inputs: Floats,
        targets: Targets,
        keep: Codes,
        window: int,
        cbow: bool,
        threads: int = 1,
        parts: Parts = WHOLE_WORDS,
        rate_scales: Floats = FULL_RATE,
    ) -> None:
        self._inputs = inputs
        self._parts = parts
        self._rate_scales = rate_scales
        self._targets = targets if threads > 1 else targets._replace(busy=0)
        self._settings = keep, window, cbow, targets.places
        self._threads = threads
        self._ring = 1 << (2 * window).bit_length()
        words, busy = len(keep), self._targets.busy
        self._outputs = zero_matrix(words + threads * busy, inputs.shape[1])
        self.outputs = self._outputs[:words]
        self._free_copies = [words + thread * busy for thread in range(threads)]
        self._merging = threading.Lock()

    @property
    def token_work(self) -> int:
        """About how many multiplications a token takes."""
        _, window, cbow, places = self._settings
        return int(self._inputs.shape[1]) * (
            2 * window + 8 * len(self._parts.rows) // len(self.outputs) + 3 * places * (1 if cbow else window + 1)
        )

    def __call__(self, ids: Ints, first_rate: float, last_rate: float, seed: int) -> tuple[float, int]:
        """Returns the summed loss, and the number of questions that it is summed over."""
        shared = self._outputs[: self._targets.busy]
        with self._merging:
            own, before = self._free_copies.pop(), shared.copy()
        private = self._outputs[own : own + len(shared)]
        private[:] = before
        copies = zero_matrix(2 * self._ring + 2, self._inputs.shape[1])
        try:
            return train_windows(
                self._inputs,
                self._parts,
                self._rate_scales,
                self._outputs,
                own,
                self._targets,
                *self._settings,
                copies,
                ids,
                first_rate,
                last_rate,
                np.uint64(seed),
            )
        finally:
            with self._merging, np.errstate(all="ignore"):  # The loop reports a run that diverged.
                shared += (private - before) / self._threads
                self._free_copies.append(own)


@kernel
def train_windows(
    inputs: Floats,
    parts: Parts,
    rate_scales: Floats,
    outputs: Floats,
    own: int,
    targets: Targets,
    keep: Codes,
    window: int,
    cbow: bool,
    places: int,
    copies: Floats,
    ids: Ints,
    first_rate: float,
    last_rate: float,
    state: np.uint64,
) -> tuple[float, int]:
    """One pass over `ids`, which it overwrites.

    A word's vector is made when it enters the window, and its change goes back to its input rows when it leaves.
    That keeps the window in this core's cache, where other threads cannot take it away. `copies` holds a ring of
    those vectors, the same again as they were on entry, and then CBOW's mean after and before a step.
    """
    ring = (len(copies) - 2) // 2
    mean = 2 * ring
    count, state = _subsample(ids, keep, state)
    noise = np.empty(count * targets.negatives, np.int32)
    state = draw_noise(targets.noise, noise, state)
    reach = random_below(next_state(state), window)
    context = np.empty(2 * window, np.int32)
    batch = np.empty(MAX_INPUTS, np.int32)
    gradients = np.empty(MAX_INPUTS * STRIDE, np.float32)
    # Two sets of targets take turns: the next word's are fetched from memory while this word's are in use.
    rows, signs = np.zeros(2 * places, np.int32), np.zeros(2 * places, np.float32)
    next_end = next_asked = 0
    loss, questions = 0.0, 0
    for centre in range(-window - 1, count + window + 1):
        leaving, entering = centre - window - 1, centre + window
        if leaving >= 0 and ids[leaving] != LINE_END:
            _leave(inputs, parts, rate_scales, int64(ids[leaving]), copies, leaving & ring - 1, ring)
        if 0 <= entering < count and ids[entering] != LINE_END:
            _enter(inputs, parts, int64(ids[entering]), copies, entering & ring - 1, ring)
        if entering + 2 < count and ids[entering + 2] != LINE_END:
            first, past = _part_range(parts, int64(ids[entering + 2]))
            for part in steps(first, past, 1):
                prefetch_row(inputs, _part_row(parts, part))
            prefetch_path(targets, int64(ids[entering + 2]))
        start, end, asked = (centre & 1) * places, next_end, next_asked
        if 0 <= centre + 1 < count and ids[centre + 1] != LINE_END:
            word, drawn = int64(ids[centre + 1]), (centre + 1) * targets.negatives
            next_end, next_asked = choose_targets(
                targets, word, noise, drawn, outputs, own, rows, signs, places - start
            )
        if not 0 <= centre < count or ids[centre] == LINE_END:
            continue
        # Going round the reaches from a random start gives each word a random one, in a pattern that the CPU can learn.
        reach = reach + 1 if reach < window else 1
        size = _gather_context(ids, count, centre, reach, ring, context)
        rate = first_rate + (last_rate - first_rate) * centre / count
        predictors = min(size, 1) if cbow else size
        if cbow and size:
            _average(copies, context, size, mean)
        for first in steps(0, predictors, MAX_INPUTS):
            taken = min(MAX_INPUTS, predictors - first)
            for index in steps(0, taken, 1):
                batch[index] = mean if cbow else context[first + index]
            for group in steps(start, end, STRIDE):
                loss += total(logistic_step(copies, batch, taken, outputs, rows, signs, group, rate, gradients))
        if cbow:
            _spread(copies, context, size, mean)
        questions += asked * predictors
    return loss, questions


@helper
def _part_range(parts: Parts, word: int) -> tuple[int, int]:
    return (parts.offsets[word], parts.offsets[word + 1]) if len(parts.rows) else (word, word + 1)


@helper
def _part_row(parts: Parts, part: int) -> int:
    return int64(parts.rows[np.uint64(part)]) if len(parts.rows) else part


@helper
def _enter(inputs: Floats, parts: Parts, word: int, copies: Floats, slot: int, ring: int) -> None:
    """A word's vector is the mean of its parts' rows."""
    width = copies.shape[1]
    first, past = _part_range(parts, word)
    scale = 1 / (past - first)
    for d in steps(0, width, LANES):
        summed = splat(0)
        for part in steps(first, past, 1):
            summed += load(inputs, _part_row(parts, part) * width + d)
        store(copies, slot * width + d, summed * scale)
        store(copies, (ring + slot) * width + d, summed * scale)


@helper
def _leave(inputs: Floats, parts: Parts, rate_scales: Floats, word: int, copies: Floats, slot: int, ring: int) -> None:
    """Each part takes the whole of the word's change, so that their mean does too."""
    width = copies.shape[1]
    first, past = _part_range(parts, word)
    for part in steps(first, past, 1):
        row = _part_row(parts, part)
        at, scale = row * width, rate_scales[np.uint64(row)] if len(rate_scales) else np.float32(1)
        for d in steps(0, width, LANES):
            change = load(copies, slot * width + d) - load(copies, (ring + slot) * width + d)
            store(inputs, at + d, load(inputs, at + d) + change * scale)


@helper
def _subsample(ids: Ints, keep: Codes, state: np.uint64) -> tuple[int, np.uint64]:
    """Move the ids that are kept to the front, and return their number."""
    count = 0
    for position in range(len(ids)):
        word = ids[position]
        state = next_state(state)
        ids[np.uint64(count)] = word
        count += (word == LINE_END) | (random_bits(state) <= keep[word])
    return count, state


@helper
def _gather_context(ids: Ints, count: int, centre: int, reach: int, ring: int, context: Ints) -> int:
    """The ring rows of the words within `reach` of the centre on its line. Returns their number."""
    first = last = centre
    while first > max(centre - reach, 0) and ids[np.uint64(first - 1)] != LINE_END:
        first -= 1
    while last < min(centre + reach, count - 1) and ids[np.uint64(last + 1)] != LINE_END:
        last += 1
    for index in steps(0, last - first, 1):
        context[index] = (first + index + (first + index >= centre)) & ring - 1
    return last - first


@helper
def _average(copies: Floats, context: Ints, size: int, mean: int) -> None:
    width = copies.shape[1]
    for d in steps(0, width, LANES):
        summed = splat(0)
        for index in steps(0, size, 1):
            summed += load(copies, context[index] * width + d)
        store(copies, mean * width + d, summed * (1 / size))
        store(copies, (mean + 1) * width + d, summed * (1 / size))


@helper
def _spread(copies: Floats, context: Ints, size: int, mean: int) -> None:
    """Each word takes the whole of the mean's change, as in the original word2vec."""
    width = copies.shape[1]
    for d in steps(0, width, LANES):
        change = load(copies, mean * width + d) - load(copies, (mean + 1) * width + d)
        for index in steps(0, size, 1):
            store(copies, context[index] * width + d, load(copies, context[index] * width + d) + change)
