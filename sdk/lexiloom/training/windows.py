"""Skip-gram and CBOW over a slice of the corpus.

Both predict each word from the words around it: skip-gram from each of them in turn, and CBOW from their mean.
"""

import numpy as np

from lexiloom.arrays import Codes, Floats, Ints, Longs
from lexiloom.corpus.corpus import LINE_END
from lexiloom.kernels.jit import helper, kernel
from lexiloom.kernels.random import next_state, random_below, random_bits
from lexiloom.kernels.simd import LANES, load, splat, store, total
from lexiloom.training.matrices import add_change, copy_row, prefetch_row, zero_matrix
from lexiloom.training.step import STRIDE, logistic_step
from lexiloom.training.targets import Targets, choose_targets

MAX_INPUTS = 10
"""The most words of a window in one step. More would add up to a step on the outputs that is too long to be stable."""


def keep_thresholds(counts: Longs, sample: float) -> Codes:
    """Subsampling: a word that makes up a share f of the corpus is kept with chance sqrt(sample/f) + sample/f."""
    ratio = sample * counts.sum() / counts
    chance = np.minimum(np.sqrt(ratio) + ratio, 1) if sample else np.ones(len(counts))
    return (chance * (2**32 - 1)).astype(np.uint32)


class WindowTrainer:
    """Trains `inputs` and `outputs` in place. Threads share them without locks, as in the original word2vec."""

    def __init__(self, inputs: Floats, outputs: Floats, targets: Targets, keep: Codes, window: int, cbow: bool) -> None:
        self._shared = inputs, outputs, targets, keep, window, cbow
        self._places = targets.places
        self._ring = 1 << (2 * window).bit_length()
        self._width = inputs.shape[1]

    def __call__(self, ids: Ints, first_rate: float, last_rate: float, seed: int) -> tuple[float, int]:
        """Returns the summed loss, and the number of questions that it is summed over."""
        copies = zero_matrix(2 * self._ring + 2, self._width)
        return train_windows(*self._shared, copies, self._places, ids, first_rate, last_rate, np.uint64(seed))


@kernel
def train_windows(
    inputs: Floats,
    outputs: Floats,
    targets: Targets,
    keep: Codes,
    window: int,
    cbow: bool,
    copies: Floats,
    places: int,
    ids: Ints,
    first_rate: float,
    last_rate: float,
    state: np.uint64,
) -> tuple[float, int]:
    """One pass over `ids`, which it overwrites.

    A word's input row is copied when it enters the window, and its change is added back when it leaves. That
    keeps the window in this core's cache, where other threads cannot take it away. `copies` holds a ring of those
    rows, the same again as they were on entry, and then CBOW's mean after and before a step.
    """
    ring = (len(copies) - 2) // 2
    mean = 2 * ring
    count, state = _subsample(ids, keep, state)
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
            add_change(inputs, np.int64(ids[leaving]), copies, leaving & ring - 1, ring + (leaving & ring - 1))
        if 0 <= entering < count and ids[entering] != LINE_END:
            copy_row(copies, entering & ring - 1, inputs, np.int64(ids[entering]))
            copy_row(copies, ring + (entering & ring - 1), copies, entering & ring - 1)
        if entering + 2 < count:
            prefetch_row(inputs, np.int64(ids[entering + 2]))
        start, end, asked = (centre & 1) * places, next_end, next_asked
        if 0 <= centre + 1 < count and ids[centre + 1] != LINE_END:
            word = np.int64(ids[centre + 1])
            next_end, next_asked, state = choose_targets(targets, word, outputs, rows, signs, places - start, state)
        if not 0 <= centre < count or ids[centre] == LINE_END:
            continue
        state = next_state(state)
        size = _gather_context(ids, count, centre, 1 + random_below(state, window), ring, context)
        rate = np.float32(first_rate + (last_rate - first_rate) * centre / count)
        predictors = min(size, 1) if cbow else size
        if cbow and size:
            _average(copies, context, size, mean)
        for first in range(0, predictors, MAX_INPUTS):
            taken = min(MAX_INPUTS, predictors - first)
            for index in range(taken):
                batch[index] = mean if cbow else context[first + index]
            for group in range(start, end, STRIDE):
                loss += total(logistic_step(copies, batch, taken, outputs, rows, signs, group, rate, gradients))
        if cbow:
            for index in range(size):
                add_change(copies, np.int64(context[index]), copies, mean, mean + 1)
        questions += asked * predictors
    return loss, questions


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
    for index in range(last - first):
        context[index] = (first + index + (first + index >= centre)) & ring - 1
    return last - first


@helper
def _average(copies: Floats, context: Ints, size: int, mean: int) -> None:
    width = copies.shape[1]
    for d in range(0, width, LANES):
        summed = splat(0)
        for index in range(size):
            summed += load(copies, context[index] * width + d)
        store(copies, mean * width + d, summed * (1 / size))
        store(copies, (mean + 1) * width + d, summed * (1 / size))
