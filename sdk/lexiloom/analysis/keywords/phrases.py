"""Key phrases: runs of one to three words that no punctuation or stop word interrupts.

    weight = count × Σ IDF(word) × form × (1 + the share of its occurrences that stand alone) × position

`form` favours runs that look like noun phrases, and `position` those that come early. The heaviest are taken in turn,
except any that is inside an earlier one, contains one, or mostly overlaps them. The constants were chosen on the first
half of CSL's development set.
"""

from typing import NamedTuple

import numpy as np

from lexiloom.analysis.keywords.candidates import CONTENT, GENERAL, MODIFIER, SHORT, STOP, VERB
from lexiloom.analysis.keywords.selection import make_heap, pop_heap
from lexiloom.analysis.keywords.tokenized import BREAK, HYPHEN, SPACE
from lexiloom.base.arrays import Bools, Bytes, Doubles, Ints, Longs
from lexiloom.kernels.jit import helper, int64, kernel
from lexiloom.kernels.strings import HASH_MULTIPLIER

LONGEST = 3
_GENERAL_WORD = 0.6  # The share of its IDF that a general word adds to a phrase.
_LONE_VERB, _LONE_MODIFIER = 0.7, 0.6
_ENDS_IN_MODIFIER = 0.3
_SEEN_ONCE = 0.35  # Words that meet only once may do so by chance.
_SEEN_ONCE_SPACED = 0.55  # English spells as two words many a term that is one word in Chinese.
_OPENING_TOKENS = 20  # The bonus for coming early is halved after so many.
_NONE = -1
_FREE, _TAKEN, _INSIDE_TAKEN = range(3)


class Tokens(NamedTuple):
    """One value for each token."""

    words: Ints
    links: Bytes
    kinds: Bytes
    roles: Bytes


class _Ngrams(NamedTuple):
    """One text's distinct runs, numbered in order of appearance. Tokens are counted from the text's start."""

    at: Ints
    """[token, length - 1]: the run that starts there."""
    previous: Ints
    """[token, length - 1]: the token at which the same run last started."""
    first_start: Ints
    last_start: Ints
    length: Ints
    counts: Ints
    alone: Ints


@kernel
def key_phrases(tokens: Tokens, offsets: Longs, idf: Doubles, k: int) -> tuple[Longs, Longs, Doubles, Longs]:
    """Each phrase's first token, number of tokens and weight; and each text's offset into those."""
    longest_text = room = 0
    for text in range(len(offsets) - 1):
        longest_text = max(longest_text, offsets[text + 1] - offsets[text])
        room += min(k, offsets[text + 1] - offsets[text])
    most = longest_text * LONGEST
    ngrams = _Ngrams(
        np.empty((longest_text, LONGEST), np.int32),
        np.empty((longest_text, LONGEST), np.int32),
        np.empty(most, np.int32),
        np.empty(most, np.int32),
        np.empty(most, np.int32),
        np.empty(most, np.int32),
        np.empty(most, np.int32),
    )
    keys, slots = np.empty(most, np.int64), np.empty(_slot_count(most), np.int32)
    weights, heap = np.empty(most), np.empty(most, np.int64)
    states, is_covered = np.empty(most, np.uint8), np.empty(longest_text, np.bool_)
    starts, lengths, best_weights = np.empty(room, np.int64), np.empty(room, np.int64), np.empty(room)
    best_offsets = np.zeros(len(offsets), np.int64)
    taken = 0
    for text in range(len(offsets) - 1):
        first, past = offsets[text], offsets[text + 1]
        distinct = _count_ngrams(tokens, first, past, ngrams, keys, slots)
        for ngram in range(distinct):
            weights[ngram], states[ngram] = _weight(tokens, first, ngrams, ngram, idf), _FREE
        for token in range(past - first):
            is_covered[token] = False
        waiting = make_heap(heap, weights, 0, distinct)
        while waiting and taken - best_offsets[text] < k:
            ngram = pop_heap(heap, weights, waiting)
            waiting -= 1
            if not _is_redundant(ngrams, ngram, states, is_covered):
                _take(ngrams, ngram, states, is_covered)
                starts[taken], lengths[taken] = first + ngrams.first_start[ngram], ngrams.length[ngram]
                best_weights[taken] = weights[ngram] / (past - first)
                taken += 1
        best_offsets[text + 1] = taken
    return starts[:taken], lengths[:taken], best_weights[:taken], best_offsets


@helper
def _slot_count(entries: int) -> int:
    slots = 2
    while slots < entries + entries // 4 + 1:
        slots *= 2
    return slots


@helper
def _count_ngrams(tokens: Tokens, first: int, past: int, ngrams: _Ngrams, keys: Longs, slots: Ints) -> int:
    """A run is found by its prefix's number and its last word, in a hash table with open addressing."""
    mask = _slot_count((past - first) * LONGEST) - 1
    for slot in range(mask + 1):
        slots[slot] = _NONE
    distinct = 0
    for start in range(first, past):
        ngram = int64(_NONE)
        for last in range(start, min(start + LONGEST, past)):
            if tokens.kinds[last] == STOP or (last > start and tokens.links[last] == BREAK):
                break
            key = (ngram + 1) << 32 | tokens.words[last]
            slot = int64((np.uint64(key) * HASH_MULTIPLIER) >> np.uint64(32)) & mask
            while slots[slot] != _NONE and keys[slots[slot]] != key:
                slot = (slot + 1) & mask
            if slots[slot] == _NONE:
                slots[slot], keys[distinct], ngrams.length[distinct] = distinct, key, last - start + 1
                ngrams.last_start[distinct], ngrams.counts[distinct], ngrams.alone[distinct] = _NONE, 0, 0
                distinct += 1
            ngram = int64(slots[slot])
            ngrams.at[start - first, last - start] = ngram
            if tokens.links[start] == HYPHEN or (last + 1 < past and tokens.links[last + 1] == HYPHEN):
                continue  # Part of a hyphenated word is a fragment.
            if ngrams.counts[ngram] == 0:
                ngrams.first_start[ngram] = start - first
            ngrams.previous[start - first, last - start] = ngrams.last_start[ngram]
            ngrams.last_start[ngram] = start - first
            ngrams.counts[ngram] += 1
            if _stands_alone(tokens, first, past, start, last + 1):
                ngrams.alone[ngram] += 1
    return distinct


@helper
def _stands_alone(tokens: Tokens, first: int, past: int, start: int, end: int) -> bool:
    """Whether no neighbouring word could belong to the same noun phrase."""
    before = start - 1
    if start > first and tokens.links[start] != BREAK and tokens.kinds[before] != STOP and tokens.roles[before] != VERB:
        return False
    return bool(end == past or tokens.links[end] == BREAK or tokens.kinds[end] != CONTENT or tokens.roles[end] == VERB)


@helper
def _weight(tokens: Tokens, first: int, ngrams: _Ngrams, ngram: int, idf: Doubles) -> float:
    count = ngrams.counts[ngram]
    if count == 0:
        return 0.0
    start = first + ngrams.first_start[ngram]
    last = start + ngrams.length[ngram] - 1
    summed_idf, has_content, has_short = 0.0, False, False
    for token in range(start, last + 1):
        kind = tokens.kinds[token]
        summed_idf += idf[tokens.words[token]] * (_GENERAL_WORD if kind == GENERAL else 1.0)
        has_content |= kind == CONTENT
        has_short |= kind == SHORT and tokens.links[min(token + 1, last)] != HYPHEN
    if not has_content:
        return 0.0
    form = 1.0
    if start == last:
        if tokens.roles[start] == VERB:
            form = _LONE_VERB
        elif tokens.roles[start] == MODIFIER:
            form = _LONE_MODIFIER
    else:
        if _is_short_verb(tokens, start) or _is_short_verb(tokens, last):
            return 0.0
        if tokens.roles[last] == MODIFIER:
            form = _ENDS_IN_MODIFIER
        if count == 1:
            if has_short or tokens.roles[start] == VERB:
                return 0.0
            form *= _SEEN_ONCE_SPACED if tokens.links[last] == SPACE else _SEEN_ONCE
    position = 1 + 1 / (1 + ngrams.first_start[ngram] / _OPENING_TOKENS)
    return float((count + ngrams.alone[ngram]) * summed_idf * form * position)


@helper
def _is_short_verb(tokens: Tokens, token: int) -> bool:
    """At a run's edge, it makes a piece of a clause, such as 插青龙旗."""
    return bool(tokens.kinds[token] == SHORT and tokens.roles[token] == VERB)


@helper
def _is_redundant(ngrams: _Ngrams, ngram: int, states: Bytes, is_covered: Bools) -> bool:
    if states[ngram] == _INSIDE_TAKEN:
        return True
    start, length = ngrams.first_start[ngram], ngrams.length[ngram]
    for skipped in range(length):
        for extra in range(length - skipped):
            if states[ngrams.at[start + skipped, extra]] == _TAKEN:
                return True
    overlapping, start = 0, ngrams.last_start[ngram]
    while start != _NONE:
        if is_covered[start] or is_covered[start + length - 1]:
            overlapping += 1
        start = ngrams.previous[start, length - 1]
    return bool(2 * overlapping > ngrams.counts[ngram])


@helper
def _take(ngrams: _Ngrams, ngram: int, states: Bytes, is_covered: Bools) -> None:
    start, length = ngrams.first_start[ngram], ngrams.length[ngram]
    for skipped in range(length):
        for extra in range(length - skipped):
            states[ngrams.at[start + skipped, extra]] = _INSIDE_TAKEN
    states[ngram] = _TAKEN
    start = ngrams.last_start[ngram]
    while start != _NONE:
        for token in range(start, start + length):
            is_covered[token] = True
        start = ngrams.previous[start, length - 1]
