"""Skip-gram and CBOW over a slice of the corpus (Mikolov et al. 2013).

For each centre word w that subsampling keeps, with the context words c up to a random reach on either side:

    skip-gram maximises   sum over c of  log P(w | v_c)
    CBOW maximises        log P(w | mean over c of v_c)

log P(w | v) is a sum of log sigmoid(s u.v) over w's targets: output rows u, each with a sign s. They come from negative
sampling or from hierarchical softmax, and `logistic_step` or `logistic_batch_step` takes the gradient step.
"""

import sys
from typing import NamedTuple

import numpy as np

import lexiloom as lx
from lexiloom import LINE_END
from lexiloom.kernels import helper, int64, lean_kernel, next_state, random_below, random_bits, steps, total
from lexiloom.training import (
    STRIDE,
    OutputLayer,
    Rows,
    TargetLists,
    TargetSpan,
    choose_targets,
    draw_noise,
    group_at,
    logistic_batch_step,
    logistic_step,
    noise_needed,
    prefetch_path,
    prefetch_rows,
)
from lexiloom_plugins.word2vec.inputs import InputLayer, prefetch_parts, rows_of
from lexiloom_plugins.word2vec.ring import Ring, enter, leave, put_mean, spread_change

MAX_INPUTS = 10
"""The most words of a window in one step. More would add up to a step on the outputs that is too long to be stable."""

_AHEAD = 2  # So many words before it is needed, a row or a list of rows starts on its way from memory.


class Windows(NamedTuple):
    """How the text becomes training examples."""

    keep: lx.Codes
    """Each word's threshold for subsampling."""
    window: int
    cbow: bool
    dim: int = sys.maxsize
    """The floats of a row that are not padding. By default, all."""
    reuse_noise: bool = True
    """Whether a noise word serves several positions. That is quicker, but a little worse on a small corpus."""


def keep_thresholds(counts: lx.Longs | lx.Doubles, sample: float) -> lx.Codes:
    """Subsampling: a word that makes up a share f of the corpus is kept with chance sqrt(sample/f) + sample/f."""
    ratio = sample * counts.sum() / np.maximum(counts, 1)
    chance = np.minimum(np.sqrt(ratio) + ratio, 1) if sample else np.ones(len(counts))
    return (chance * (2**32 - 1)).astype(np.uint32)


class Scratch(NamedTuple):
    """The working arrays of one pass."""

    noise: lx.Ints
    lists: TargetLists
    """Two lists take turns: the next word's targets are fetched from memory while this word's are in use."""
    context: lx.Ints
    """The ring slots of the centre's context words."""


def train_windows(
    inputs: InputLayer,
    outputs: OutputLayer,
    windows: Windows,
    ring: Ring,
    ids: lx.Ints,
    rates: tuple[float, float],
    seed: int,
) -> tuple[float, int]:
    """One pass over `ids`, which it overwrites, at a learning rate that moves from `rates[0]` to `rates[1]`.

    Returns the summed loss, and the number of examples: pairs of an input vector and a target.
    """
    lists = TargetLists(np.zeros(2 * outputs.places, np.int32), np.zeros(2 * outputs.places, np.float32))
    noise, context = np.empty(noise_needed(outputs, len(ids)), np.int32), np.empty(2 * windows.window, np.int32)
    mean_slot = len(ring.vectors) - 1 if windows.cbow else None
    gradients = None if windows.cbow else np.empty((MAX_INPUTS + 1) * STRIDE, np.float32)
    scratch = Scratch(noise, lists, context)
    return slide_window(inputs, outputs, windows, ring, scratch, ids, rates, np.uint64(seed), mean_slot, gradients)


@lean_kernel
def slide_window(
    inputs: InputLayer,
    outputs: OutputLayer,
    windows: Windows,
    ring: Ring,
    scratch: Scratch,
    ids: lx.Ints,
    rates: tuple[float, float],
    state: np.uint64,
    mean_slot: int | None,
    gradients: lx.Floats | None,
) -> tuple[float, int]:
    """`mean_slot` is only for CBOW, and `gradients` only for skip-gram. numba skips the branch that gets None."""
    noise, lists, context = scratch
    keep, window, dim = windows.keep, windows.window, min(windows.dim, inputs.matrix.shape[1])
    length, state = _subsample(ids, keep, state)
    text = ids[:length]
    reach = random_below(next_state(draw_noise(outputs.targets.noise, noise, state)), window)
    slope = (rates[1] - rates[0]) / max(length, 1)
    next_targets = TargetSpan(0, 0, 0)
    line_start = line_end = 0
    loss, examples = 0.0, 0
    for centre in steps(-window - 1, length + window + 1, 1):
        leaving, entering = centre - window - 1, centre + window
        rate = rates[0] + slope * min(centre, length)
        leave(ring, leaving, rows_of(inputs, text, leaving), inputs, rate)
        enter(ring, entering, rows_of(inputs, text, entering))
        upcoming = rows_of(inputs, text, entering + _AHEAD)
        if entering + 3 * _AHEAD < length:
            word = max(int64(text[np.uint64(entering + 2 * _AHEAD)]), 0)  # A line's end is no word.
            prefetch_parts(inputs, word, text[np.uint64(entering + 3 * _AHEAD)])
            prefetch_path(outputs.targets, word)
        targets = next_targets
        if _is_word(text, centre + 1):
            next_targets = choose_targets(outputs, int64(text[np.uint64(centre + 1)]), noise, centre + 1, lists)
        if not _is_word(text, centre):
            continue
        if centre >= line_end:
            line_start = line_end = centre
            while _is_word(text, line_end):
                line_end += 1
        # Going round the reaches from a random start gives each word a random one, in a pattern that the CPU can learn.
        reach = reach + 1 if reach < window else 1
        first = max(centre - reach, line_start)
        size = min(centre + reach + 1, line_end) - first - 1
        if not size:
            continue
        for position in steps(first, first + size, 1):
            context[np.uint64(position - first)] = (position if position < centre else position + 1) & ring.mask
        if mean_slot is not None:
            prefetch_rows(upcoming, upcoming.first, upcoming.past - upcoming.first)
            put_mean(ring, mean_slot, Rows(ring.vectors, context, 0, size))
            for place in steps(targets.start, targets.end, STRIDE):
                group = group_at(outputs.matrix, lists, place)
                loss += total(logistic_step(ring.vectors, mean_slot, outputs.matrix, group, rate, dim))
            spread_change(ring, mean_slot, Rows(ring.vectors, context, 0, size), ring.ones)
            examples += targets.size
        if gradients is not None:
            for index in steps(0, size, MAX_INPUTS):
                batch = Rows(ring.vectors, context, index, min(index + MAX_INPUTS, size))
                for place in steps(targets.start, targets.end, STRIDE):
                    group = group_at(outputs.matrix, lists, place)
                    loss += total(logistic_batch_step(batch, outputs.matrix, group, rate, dim, gradients, upcoming))
                    upcoming = Rows(upcoming.matrix, upcoming.numbers, upcoming.past, upcoming.past)
            examples += targets.size * size
    return loss, examples


@helper
def _subsample(ids: lx.Ints, keep: lx.Codes, state: np.uint64) -> tuple[int, np.uint64]:
    """Move the ids that are kept to the front, and return their number."""
    kept = 0
    for position in steps(0, len(ids), 1):
        word = ids[np.uint64(position)]
        state = next_state(state)
        ids[np.uint64(kept)] = word
        if (word == LINE_END) | (random_bits(state) <= keep[word]):
            kept += 1
    return kept, state


@helper
def _is_word(text: lx.Ints, position: int) -> bool:
    return 0 <= position < len(text) and text[np.uint64(position)] != LINE_END
