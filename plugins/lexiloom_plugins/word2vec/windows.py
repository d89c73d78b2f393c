"""Skip-gram and CBOW over a slice of the corpus (Mikolov et al. 2013).

For each centre word w that subsampling keeps, with the context words c up to a random reach on either side:

    skip-gram maximises   sum over c of  log P(w | v_c)
    CBOW maximises        log P(w | mean over c of v_c)

log P(w | v) is a sum of log sigmoid(s u.v) over w's targets: output rows u, each with a sign s. They come from negative
sampling or from hierarchical softmax, and `logistic_step` takes the gradient step.
"""

from typing import NamedTuple

import numpy as np

import lexiloom as lx
from lexiloom import LINE_END
from lexiloom.kernels import helper, int64, kernel, next_state, random_below, random_bits, steps, total
from lexiloom.training import (
    STRIDE,
    OutputLayer,
    TargetLists,
    TargetSpan,
    choose_targets,
    draw_noise,
    logistic_step,
    prefetch_path,
)
from lexiloom_plugins.word2vec.inputs import InputLayer, prefetch_word
from lexiloom_plugins.word2vec.ring import Ring, average, enter, leave, spread_mean_change

MAX_INPUTS = 10
"""The most words of a window in one step. More would add up to a step on the outputs that is too long to be stable."""

_PREFETCH_AHEAD = 2  # So many words before a word enters the window, its rows start on their way from memory.


class Windows(NamedTuple):
    """How the text becomes training examples."""

    keep: lx.Codes
    """Each word's threshold for subsampling."""
    window: int
    cbow: bool


def keep_thresholds(counts: lx.Longs | lx.Doubles, sample: float) -> lx.Codes:
    """Subsampling: a word that makes up a share f of the corpus is kept with chance sqrt(sample/f) + sample/f."""
    ratio = sample * counts.sum() / np.maximum(counts, 1)
    chance = np.minimum(np.sqrt(ratio) + ratio, 1) if sample else np.ones(len(counts))
    return (chance * (2**32 - 1)).astype(np.uint32)


@kernel
def train_windows(
    inputs: InputLayer,
    outputs: OutputLayer,
    windows: Windows,
    ring: Ring,
    ids: lx.Ints,
    rates: tuple[float, float],
    state: np.uint64,
) -> tuple[float, int]:
    """One pass over `ids`, which it overwrites, at a learning rate that moves from `rates[0]` to `rates[1]`.

    Returns the summed loss, and the number of examples: pairs of an input vector and a target.
    """
    kept, state = _subsample(ids, windows.keep, state)
    noise = np.empty(kept * outputs.targets.negatives, np.int32)
    state = draw_noise(outputs.targets.noise, noise, state)
    text, window = ids[:kept], windows.window
    reach = random_below(next_state(state), window)
    context, mean = np.empty(2 * window, np.int32), np.empty(1, np.int32)
    mean[0] = ring.mean_slot
    gradients = np.empty(MAX_INPUTS * STRIDE, np.float32)
    # Two lists take turns: the next word's targets are fetched from memory while this word's are in use.
    lists = TargetLists(np.zeros(2 * outputs.places, np.int32), np.zeros(2 * outputs.places, np.float32))
    next_targets = TargetSpan(0, 0, 0)
    loss, examples = 0.0, 0
    for centre in range(-window - 1, kept + window + 1):
        leaving, entering, coming = centre - window - 1, centre + window, centre + window + _PREFETCH_AHEAD
        if _is_word(text, leaving):
            leave(ring, leaving, inputs, int64(text[leaving]))
        if _is_word(text, entering):
            enter(ring, entering, inputs, int64(text[entering]))
        if _is_word(text, coming):
            prefetch_word(inputs, int64(text[coming]))
            prefetch_path(outputs.targets, int64(text[coming]))
        targets = next_targets
        if _is_word(text, centre + 1):
            next_targets = choose_targets(outputs, int64(text[centre + 1]), noise, centre + 1, lists)
        if not _is_word(text, centre):
            continue
        # Going round the reaches from a random start gives each word a random one, in a pattern that the CPU can learn.
        reach = reach + 1 if reach < window else 1
        size = _gather_context(text, centre, reach, ring.mask, context)
        if not size:
            continue
        rate = rates[0] + (rates[1] - rates[0]) * centre / kept
        # Skip-gram predicts the centre from each context word, and CBOW from their mean.
        if windows.cbow:
            average(ring, context, size)
        slots, count = (mean, 1) if windows.cbow else (context, size)
        for first in steps(0, count, MAX_INPUTS):
            batch = slots[first : min(first + MAX_INPUTS, count)]
            for group in steps(targets.start, targets.end, STRIDE):
                loss += total(logistic_step(ring.vectors, batch, outputs.matrix, lists, group, rate, gradients))
        if windows.cbow:
            spread_mean_change(ring, context, size)
        examples += targets.size * count
    return loss, examples


@helper
def _subsample(ids: lx.Ints, keep: lx.Codes, state: np.uint64) -> tuple[int, np.uint64]:
    """Move the ids that are kept to the front, and return their number."""
    kept = 0
    for position in range(len(ids)):
        word = ids[position]
        state = next_state(state)
        ids[np.uint64(kept)] = word
        if (word == LINE_END) | (random_bits(state) <= keep[word]):
            kept += 1
    return kept, state


@helper
def _is_word(text: lx.Ints, position: int) -> bool:
    return 0 <= position < len(text) and text[np.uint64(position)] != LINE_END


@helper
def _gather_context(text: lx.Ints, centre: int, reach: int, ring_mask: int, context: lx.Ints) -> int:
    """Fill `context` with the ring slots of the words within `reach` of the centre on its line. Returns how many."""
    first = last = centre
    while first > max(centre - reach, 0) and text[np.uint64(first - 1)] != LINE_END:
        first -= 1
    while last < min(centre + reach, len(text) - 1) and text[np.uint64(last + 1)] != LINE_END:
        last += 1
    for index in steps(0, last - first, 1):
        position = first + index
        context[index] = (position if position < centre else position + 1) & ring_mask
    return last - first
