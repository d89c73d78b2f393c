"""The yes-or-no questions that stand for "which word is this?", each of which has an output row.

Negative sampling asks "is it this word?" of the true word and of a few drawn at random. Hierarchical softmax
asks "left or right?" at each node on the way down a Huffman tree to the word.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lexiloom.arrays import Doubles, Floats, Ints, Longs
from lexiloom.kernels.jit import helper
from lexiloom.kernels.random import next_state, random_below, random_bits
from lexiloom.tokens.batch import row_offsets
from lexiloom.training.matrices import prefetch_row
from lexiloom.training.step import GROUP, STRIDE

NOISE_POWER = 0.75

_ALIAS = np.dtype([("threshold", np.uint32), ("other", np.int32)], align=True)


class Targets(NamedTuple):
    """`negatives` is 0 for hierarchical softmax. The arrays of the method that is not in use are empty."""

    negatives: int
    noise: NDArray[Any]
    path_offsets: Longs
    path_steps: Ints
    """For each word from the root down: 2 * node, plus 1 for a turn to the right."""

    @property
    def places(self) -> int:
        """The room that `choose_targets` needs for any one word."""
        most = self.negatives + 1 if self.negatives else int(np.diff(self.path_offsets).max())
        return -(-most // GROUP) * STRIDE


def negative_sampling(counts: Longs, negatives: int) -> Targets:
    return Targets(negatives, alias_table(counts**NOISE_POWER), np.zeros(0, np.int64), np.zeros(0, np.int32))


def hierarchical_softmax(counts: Longs) -> Targets:
    return Targets(0, np.zeros(0, _ALIAS), *huffman_paths(counts))


def alias_table(weights: Doubles) -> NDArray[Any]:
    """Walker's alias method: equal buckets, each shared between its own word and at most one other."""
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
    table = np.empty(len(shares), _ALIAS)
    table["threshold"], table["other"] = np.clip(shares, 0, 1) * (2**32 - 1), other
    return table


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
def draw_noise(noise: NDArray[Any], state: np.uint64) -> tuple[int, np.uint64]:
    state = next_state(state)
    bucket = random_below(state, len(noise))
    state = next_state(state)
    entry = noise[np.uint64(bucket)]
    return bucket if random_bits(state) < entry["threshold"] else np.int64(entry["other"]), state


@helper
def choose_targets(
    targets: Targets, word: int, outputs: Floats, rows: Ints, signs: Floats, place: int, state: np.uint64
) -> tuple[int, int, np.uint64]:
    """Write a word's output rows and signs in groups from `place` on, and start to fetch those rows.

    Returns the place after the last group, the number of questions, and the new random state.
    """
    first = 0 if targets.negatives else targets.path_offsets[word]
    count = targets.negatives + 1 if targets.negatives else targets.path_offsets[word + 1] - first
    asked = 0
    for group in range(0, count, GROUP):
        row = np.int64(word)
        for index in range(group, group + GROUP):
            if index >= count:
                sign = 0  # The place repeats the row before it, to no effect.
            elif not targets.negatives:
                step = targets.path_steps[first + index]
                row, sign = np.int64(step >> 1), 1 - 2 * (step & 1)
            elif index == 0:
                sign = 1
            else:
                row, state = draw_noise(targets.noise, state)
                sign = -1 if row != word else 0
            rows[np.uint64(place + index - group)], signs[np.uint64(place + index - group)] = row, sign
            asked += sign != 0
            prefetch_row(outputs, row)
        place += STRIDE
    return place, asked, state
