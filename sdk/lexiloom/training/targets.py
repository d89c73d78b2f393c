"""The two samplers that replace a softmax over all words by a few binary classifications, or targets.

A target is an output row and a sign. Negative sampling takes the true word's row with +1, and the rows of a few noise
words with -1. Hierarchical softmax takes each node on the word's path down a Huffman tree, with +1 for a left turn.

A noise word's row is seldom in the cache, so each draw serves several positions of the text, `lag` apart. A position
still has independent draws, and with a lag wider than the window so has every context word.
"""

from typing import NamedTuple

import numpy as np

from lexiloom.base.arrays import Codes, Doubles, Floats, Ints, Longs
from lexiloom.kernels.jit import helper, int64
from lexiloom.kernels.random import next_state, random_below, random_bits
from lexiloom.kernels.simd import prefetch, steps
from lexiloom.tokens.batch import row_offsets
from lexiloom.training.matrices import LINE
from lexiloom.training.step import GROUP, STRIDE, TargetLists, group_at

NOISE_POWER = 0.75

_BUSY = 1 / 200  # A row is busy if more than this share of all windows use it.


class Targets(NamedTuple):
    """`negatives` is 0 for hierarchical softmax. The arrays of the method that is not in use are empty."""

    negatives: int
    noise: Codes
    path_offsets: Longs
    path_steps: Ints
    """For each word from the root down: 2 * node, plus 1 for a turn to the right."""
    busy: int
    """How many rows, from the first, are used so often that threads would fight over them."""

    @property
    def places(self) -> int:
        """The room that `choose_targets` needs for any one word."""
        most = self.negatives + 1 if self.negatives else int(np.diff(self.path_offsets).max())
        return -(-most // GROUP) * STRIDE


class OutputLayer(NamedTuple):
    """The output rows as one thread sees them: its own copy of the busy rows starts at `matrix[private_start]`."""

    matrix: Floats
    private_start: int
    targets: Targets
    places: int
    """The same as `targets.places`, which a kernel cannot call."""
    lag: int
    """The distance between the positions that share a noise word."""


class TargetSpan(NamedTuple):
    """One word's `size` targets are in the groups from `start` up to `end` of the lists."""

    start: int
    end: int
    size: int


def negative_sampling(counts: Longs | Doubles, negatives: int) -> Targets:
    noise = alias_table(counts.astype(np.float64) ** NOISE_POWER)
    return _with_busy(Targets(negatives, noise, np.zeros(0, np.int64), np.zeros(0, np.int32), 0), counts)


def hierarchical_softmax(counts: Longs) -> Targets:
    return _with_busy(Targets(0, np.zeros((0, 3), np.uint32), *huffman_paths(counts), 0), counts)


def output_use(targets: Targets, counts: Longs | Doubles, centres: Doubles) -> Doubles:
    """How often each output row is a target, when each word is the centre of so many windows."""
    if not targets.negatives:
        passing = np.repeat(centres, np.diff(targets.path_offsets))
        return np.asarray(np.bincount(targets.path_steps >> 1, passing, len(counts)), np.float64)
    noise = counts.astype(np.float64) ** NOISE_POWER
    use: Doubles = centres + targets.negatives * centres.sum() * noise / noise.sum()
    return use


def _with_busy(targets: Targets, counts: Longs | Doubles) -> Targets:
    return targets._replace(busy=int((output_use(targets, counts, counts / counts.sum()) > _BUSY).sum()))


def alias_table(weights: Doubles) -> Codes:
    """Walker's alias method: equal buckets, each shared between its own word and at most one other.

    A row holds the threshold, then the word to take up to it, then the word to take above it.
    """
    shares = (weights * (len(weights) / weights.sum())).tolist()
    other = list(range(len(shares)))
    small = [word for word, share in enumerate(shares) if share < 1]
    large = [word for word, share in enumerate(shares) if share >= 1]
    while small and large:
        word = small.pop()
        other[word] = donor = large[-1]
        shares[donor] -= 1 - shares[word]
        if shares[donor] < 1:
            small.append(large.pop())
    return np.stack([np.clip(shares, 0, 1) * (2**32 - 1), np.arange(len(other)), other], axis=1).astype(np.uint32)


def huffman_paths(counts: Longs) -> tuple[Longs, Ints]:
    """Each word's way down a Huffman tree whose root is node 0. `counts` must be in descending order."""
    size = len(counts)
    weights = counts.tolist()
    step_into = [0] * (2 * size - 1)
    # Merged weights come out in ascending order, so the lightest is the last leaf or the oldest unmerged node.
    leaf, inner = size - 1, size
    for node in range(size - 2, -1, -1):
        weight = 0
        for turn in (0, 1):
            if leaf >= 0 and (inner == len(weights) or weights[leaf] <= weights[inner]):
                lightest, leaf = leaf, leaf - 1
            else:
                lightest, inner = inner, inner + 1
            step_into[lightest] = 2 * node + turn
            weight += weights[lightest]
        weights.append(weight)
    steps_into, root = np.array(step_into, np.int32), 2 * size - 2
    levels = []
    words, at = np.arange(size), np.arange(size)
    while (climbing := at != root).any():
        words, steps = words[climbing], steps_into[at[climbing]]
        levels.append((words, steps))
        at = root - steps // 2
    depths = np.zeros(size, np.int64)
    for words, _ in levels:
        depths[words] += 1
    offsets = row_offsets(depths)
    paths = np.empty(offsets[-1], np.int32)
    for height, (words, steps) in enumerate(levels, 1):
        paths[offsets[words + 1] - height] = steps
    return offsets, paths


@helper
def draw_noise(noise: Codes, words: Ints, state: np.uint64) -> np.uint64:
    """Fill `words` with draws from an alias table."""
    for index in steps(0, len(words), 1):
        state = next_state(state)
        bucket = np.uint64(random_below(state, len(noise)))
        state = next_state(state)
        column = 2 if random_bits(state) > noise[bucket, 0] else 1
        words[np.uint64(index)] = noise[bucket, column]
    return state


@helper
def prefetch_path(targets: Targets, word: int) -> None:
    if not targets.negatives:
        prefetch(targets.path_steps, targets.path_offsets[word])
        prefetch(targets.path_steps, targets.path_offsets[word + 1] - 1)


def noise_needed(outputs: OutputLayer, positions: int) -> int:
    """How many noise words `choose_targets` reads for a text of this length."""
    return (positions + GROUP * outputs.lag) * (outputs.places // STRIDE) if outputs.targets.negatives else 0


@helper
def choose_targets(outputs: OutputLayer, word: int, noise: Ints, position: int, lists: TargetLists) -> TargetSpan:
    """List the targets of the word at `position`, and start to fetch their rows from memory.

    Odd and even positions use different halves of the lists.
    """
    matrix, private_start, targets, places, lag = outputs
    first = 0 if targets.negatives else targets.path_offsets[np.uint64(word)]
    wanted = targets.negatives + 1 if targets.negatives else targets.path_offsets[np.uint64(word + 1)] - first
    start = end = (position & 1) * places
    groups, count = places // STRIDE, 0
    drawn = position * groups
    for group in steps(0, wanted, GROUP):
        row = 0
        for index in steps(0, GROUP, 1):
            sign = 0  # Places left over repeat the last row, to no effect.
            if group + index < wanted:
                if not targets.negatives:
                    step = int64(targets.path_steps[np.uint64(first + group + index)])
                    row, sign = step >> 1, 1 - 2 * (step & 1)
                elif group + index == 0:
                    row, sign = word, 1
                else:
                    row = int64(noise[np.uint64(drawn + index * lag * groups)])
                    sign = 0 if row == word else -1
            place = np.uint64(end + index)
            lists.rows[place], lists.signs[place] = row + private_start if row < targets.busy else row, sign
            count += sign & 1
        starts = group_at(matrix, lists, end).starts
        for d in steps(0, matrix.shape[1], LINE):
            for index in range(GROUP):
                prefetch(matrix, starts[index] + d)
        end, drawn = end + STRIDE, drawn + 1
    return TargetSpan(start, end, count)
