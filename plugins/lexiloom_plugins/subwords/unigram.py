"""The unigram model's Viterbi search: the tokens that spell a word and have the greatest sum of scores.

Ties are common, as between `w ww` and `ww w`, and rounding decides them. So the sums are rounded as the model's own
library does it. tokenizers sums each word from zero in float64. sentencepiece sums the whole text in float32, and
starts from zero again each time that the sum passes `_MAX_SUM`.
"""

from typing import NamedTuple

import numpy as np

import lexiloom as lx
from lexiloom.kernels import MISSING, NOT_A_WORD, ROOT, Trie, child, helper, int64, steps

UNKNOWN_PENALTY = 10.0
"""An unknown character scores so much less than the worst token."""

_MAX_SUM = 100_000.0
_FLOAT32_ROUNDING = 2.0**-24


class Unigram(NamedTuple):
    scores: lx.Doubles
    unknown_score: float
    largest_score: float
    """In magnitude."""
    sums_whole_text: bool


class Lattice(NamedTuple):
    """Working memory, with an element for each place in a word. They describe the paths that end there."""

    best: lx.Doubles
    second_best: lx.Doubles
    last_token: lx.Ints
    last_start: lx.Ints

    @classmethod
    def for_characters(cls, count: int) -> "Lattice":
        return cls(*np.empty((2, count + 1), np.float64), *np.empty((2, count + 1), np.int32))


@helper
def best_tokens(
    codes: lx.Codes, start: int, length: int, trie: Trie, model: Unigram, total: float, paths: Lattice, tokens: lx.Ints
) -> tuple[int, float, float]:
    """Write the word's ids, or `~code` for an unknown character, where the text before it has the sum `total`.

    Returns their count, the sum after them, and by how much they beat the next best spelling.
    """
    best, second_best, last_token, last_start = paths
    for at in steps(1, length + 1, 1):
        best[np.uint64(at)] = second_best[np.uint64(at)] = -np.inf
    best[0], reached = total, 0
    for at in steps(0, length, 1):
        before = best[np.uint64(at)]
        if model.sums_whole_text and abs(before) > _MAX_SUM:
            for ahead in steps(at, reached + 1, 1):
                best[ahead] = np.float32(best[ahead] - before)
            before = 0.0
        node, is_known = int64(ROOT), False
        for past in steps(at + 1, length + 1, 1):
            node = child(trie, node, int64(codes[np.uint64(start + past - 1)]))
            if node == MISSING:
                break
            if trie[np.uint64(node)]["weight"] != NOT_A_WORD:
                token = int64(trie[np.uint64(node)]["weight"])
                _offer(paths, at, past, token, _added(model, before, model.scores[np.uint64(token)]))
                is_known |= past == at + 1
                reached = max(reached, past)
        if not is_known:
            _offer(paths, at, at + 1, ~int64(codes[start + at]), _added(model, before, model.unknown_score))
    count, lead, at = 0, np.inf, length
    while at:
        lead = min(lead, best[np.uint64(at)] - second_best[np.uint64(at)])
        count += 1
        tokens[np.uint64(length - count)] = last_token[np.uint64(at)]
        at = int64(last_start[np.uint64(at)])
    for index in steps(0, count, 1):
        tokens[np.uint64(index)] = tokens[np.uint64(length - count + index)]
    return count, best[length], lead


@helper
def sum_before_word(model: Unigram, total: float, ids: lx.Ints, start: int, end: int) -> float:
    """The sum from which a word's search starts, after a sum of `total` and then a slice of ids."""
    if not model.sums_whole_text:
        return 0.0
    rounded = np.float32(total)
    for at in steps(start, end, 1):
        rounded += np.float32(model.scores[np.uint64(ids[np.uint64(at)])])
    return float(np.float64(rounded))


@helper
def rounding_doubt(model: Unigram, total: float, tokens: int, length: int) -> float:
    """The most by which the text before a word can change the gap between two of its spellings.

    That text has a sum of `total`, and then so many tokens. The result is negative where it has no effect at all.
    """
    if not model.sums_whole_text:
        return -1.0
    largest_sum = abs(total) + (tokens + length) * model.largest_score
    return 2 * length * largest_sum * _FLOAT32_ROUNDING if largest_sum < _MAX_SUM / 1.01 else np.inf


@helper
def _added(model: Unigram, total: float, score: float) -> float:
    return float(np.float64(np.float32(total + score))) if model.sums_whole_text else total + score


@helper
def _offer(paths: Lattice, start: int, past: int, token: int, total: float) -> None:
    place = np.uint64(past)
    best = paths.best[place]
    paths.second_best[place] = max(paths.second_best[place], min(best, total))
    if total > best:
        paths.best[place], paths.last_token[place], paths.last_start[place] = total, token, start
