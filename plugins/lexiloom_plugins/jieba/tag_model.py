"""jieba.posseg's hidden Markov model, as arrays, and Viterbi's algorithm on it.

A state is a character's position in its word (Begin, Single, End or Middle) together with the word's tag. For state
`s` at character `c`, with log probabilities throughout,

    score(c, s) = emission(s, c) + max over r of [score(c - 1, r) + step(r, s)]

Begin and Single may follow any End or Single. End and Middle follow only a Begin or Middle of the same tag. Scores are
16-bit fixed-point numbers, so that the compiler works on many tags in one instruction.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy.typing import NDArray

import lexiloom as lx
from lexiloom.kernels import helper, int64
from lexiloom_plugins.jieba.hmm import FIRST_HAN, LAST_HAN

# fmt: off
MODEL_TAGS = (
    "a", "ad", "ag", "an", "b", "bg", "c", "d", "df", "dg", "e", "en", "f", "g", "h", "i", "in", "j", "jn", "k", "l",
    "ln", "m", "mg", "mq", "n", "ng", "nr", "nrfg", "nrt", "ns", "nt", "nz", "o", "p", "q", "qe", "qg", "r", "rg", "rr",
    "rz", "s", "t", "tg", "u", "ud", "ug", "uj", "ul", "uv", "uz", "v", "vd", "vg", "vi", "vn", "vq", "w", "x", "y",
    "yg", "z", "zg",
)
# fmt: on
TAG_COUNT = len(MODEL_TAGS)

STATE_COUNT = 4 * TAG_COUNT

# A state's number is its position's plus its tag's. Those that open a word come first, and those that close one adjoin.
BEGIN, SINGLE, END, MIDDLE = range(0, STATE_COUNT, TAG_COUNT)

# `steps` has a row for each state that closes a word, and these. Inside a word the tag stays, so one row serves all.
_FROM_START, _FROM_BEGIN, _FROM_MIDDLE = 0, 1, 2

_SCALE = 128  # Units in a nat.
_UNSEEN = -60 * _SCALE  # For log 0.
_LOWEST = -125 * _SCALE  # From here, an unseen step and an unseen emission still fit in 16 bits.
_BEAM = 10 * _SCALE  # A way to close a word that lies this far behind the best one is given up.
_UNKNOWN_CHARACTER = 0

Scores = NDArray[np.int16]
State = tuple[str, str]
Model = tuple[lx.Ints, Scores, Scores]
"""The `rows`, `emissions` and `steps` of `model_arrays`."""


def model_arrays(
    start: Mapping[State, float],
    steps: Mapping[State, Mapping[State, float]],
    emissions: Mapping[State, Mapping[str, float]],
    states_of: Mapping[str, Sequence[State]],
) -> dict[str, Any]:
    """`rows[code - FIRST_HAN]` is a character's row of `emissions`. Each table has a column for each state."""
    positions = {"B": BEGIN, "S": SINGLE, "E": END, "M": MIDDLE}
    number = {(position, tag): positions[position] + MODEL_TAGS.index(tag) for position, tag in start}
    step_table = np.full((MIDDLE, STATE_COUNT), -np.inf)
    for state, column in number.items():
        step_table[_FROM_START, column] = start[state]
        for following, score in steps[state].items():
            step_table[{"B": _FROM_BEGIN, "M": _FROM_MIDDLE}.get(state[0], column), number[following]] = score
    known = sorted({letter for seen in emissions.values() for letter in seen if FIRST_HAN <= ord(letter) <= LAST_HAN})
    row_of = {letter: row for row, letter in enumerate(known, 1)}
    rows = np.array([row_of.get(chr(code), _UNKNOWN_CHARACTER) for code in range(FIRST_HAN, LAST_HAN + 1)], np.int32)
    emission_table = np.full((len(known) + 1, STATE_COUNT), -np.inf)
    emission_table[_UNKNOWN_CHARACTER] = 0
    for state, seen in emissions.items():
        for letter, score in seen.items():
            if letter in row_of and state in states_of.get(letter, (state,)):
                emission_table[row_of[letter], number[state]] = score
    return {"rows": rows, "emissions": _fixed_point(emission_table), "steps": _fixed_point(step_table)}


def _fixed_point(table: lx.Doubles) -> Scores:
    return np.maximum(np.round(table * _SCALE), _UNSEEN).astype(np.int16).ravel()


@helper
def model_knows(rows: lx.Ints, code: int) -> bool:
    return _emission_row(rows, code) != _UNKNOWN_CHARACTER


@helper
def viterbi(model: Model, codes: lx.Codes, start: int, end: int, as_jieba: bool, work: Any, states: lx.Ints) -> None:
    """Write each character's likeliest state into `states`, from position 0. `work` is from `new_work`.

    For a character that the model lacks, jieba adds -3.14e100, which rounds all other scores away. From the character
    before it, every possible way then ties, and the state that sorts last wins. `as_jieba` does the same.
    """
    rows, emissions, steps = model
    tied_from = end - start
    for here in range(end - start - 1, -1, -1):
        if as_jieba and not model_knows(rows, int64(codes[start + here])):
            tied_from = here - 1
    scores, arriving, open_ways = work
    for state in range(STATE_COUNT):
        arriving[state] = steps[_at(_FROM_START, state)]
    for here in range(end - start):
        if here:
            _step(steps, scores, here - 1, open_ways, arriving)
        row, best = _emission_row(rows, int64(codes[start + here])), np.int16(-(2**15))
        for state in range(STATE_COUNT):
            arriving[state] = np.int16(arriving[state] + emissions[_at(row, state)])
            best = max(best, arriving[state])
        for state in range(STATE_COUNT):
            scores[_at(here, state)] = max(np.int16(arriving[state] - best), np.int16(_LOWEST))
        if here >= tied_from:
            for state in range(STATE_COUNT):
                scores[_at(here, state)] = 0 if scores[_at(here, state)] > _UNSEEN * 3 // 4 else _LOWEST
    last = -1
    for position in (SINGLE, MIDDLE, END, BEGIN):
        if last < 0:
            for tag in range(TAG_COUNT):
                last = max(last, position + tag if scores[_at(end - start - 1, position + tag)] == 0 else -1)
    # Going back, each best step is found again, which costs less than noting one for every state on the way out.
    states[end - start - 1] = last
    for here in range(end - start - 2, -1, -1):
        states[here] = _best_before(steps, scores, here, open_ways, int64(states[here + 1]), here >= tied_from)


@helper
def tag_alone(model: Model, codes: lx.Codes, start: int, end: int, sums: Any) -> int:
    """The likeliest tag of one word of two or more characters. `sums` has room for a number for each tag."""
    rows, emissions, steps = model
    row = _emission_row(rows, int64(codes[start]))
    for tag in range(TAG_COUNT):
        sums[tag] = steps[_at(_FROM_START, BEGIN + tag)] + emissions[_at(row, BEGIN + tag)]
    for at in range(start + 1, end):
        row = _emission_row(rows, int64(codes[at]))
        source, position = _FROM_BEGIN if at == start + 1 else _FROM_MIDDLE, END if at == end - 1 else MIDDLE
        for tag in range(TAG_COUNT):
            sums[tag] += steps[_at(source, position + tag)] + emissions[_at(row, position + tag)]
    best = 0
    for tag in range(TAG_COUNT):
        if sums[tag] >= sums[best]:
            best = tag
    return best


def new_work(characters: int) -> tuple[Scores, Scores, NDArray[np.uint64]]:
    """Room for each character's scores, for those that arrive at one, and for each character's open ways."""
    scores = np.empty(characters * STATE_COUNT, np.int16)
    return scores, np.empty(STATE_COUNT, np.int16), np.empty((characters, 2), np.uint64)


@helper
def _step(steps: Scores, scores: Scores, here: int, open_ways: Any, arriving: Scores) -> None:
    """Each state's best score from the character `here`. `open_ways` notes, as bits, the closing states in the beam."""
    for position in (END, MIDDLE):
        for tag in range(TAG_COUNT):
            by_begin = np.int16(scores[_at(here, BEGIN + tag)] + steps[_at(_FROM_BEGIN, position + tag)])
            by_middle = np.int16(scores[_at(here, MIDDLE + tag)] + steps[_at(_FROM_MIDDLE, position + tag)])
            arriving[np.uint64(position + tag)] = max(by_begin, by_middle)
    best = np.int16(_LOWEST)
    for state in range(SINGLE, MIDDLE):
        best = max(best, scores[_at(here, state)])
    least = np.int16(max(int64(best) - _BEAM, _LOWEST))
    for state in range(END):
        arriving[state] = _LOWEST + _UNSEEN
    for side in range(2):
        first, ways = SINGLE + side * TAG_COUNT, np.uint64(0)
        for tag in range(TAG_COUNT):
            ways |= np.uint64(scores[_at(here, first + tag)] > least) << np.uint64(tag)
        open_ways[here, side] = ways
        while ways:
            before = first + int64(trailing_zeros(ways))
            ways &= ways - np.uint64(1)
            score = scores[_at(here, before)]
            for state in range(END):
                arriving[state] = max(arriving[state], np.int16(score + steps[_at(before, state)]))


@helper
def _best_before(steps: Scores, scores: Scores, here: int, open_ways: Any, following: int, is_tied: bool) -> int:
    """The state at `here` from which the best way leads to the `following` one."""
    tag = following % TAG_COUNT
    if following >= END:
        by_begin = scores[_at(here, BEGIN + tag)] + _step_score(steps, _FROM_BEGIN, following, is_tied)
        by_middle = scores[_at(here, MIDDLE + tag)] + _step_score(steps, _FROM_MIDDLE, following, is_tied)
        return (MIDDLE if by_middle >= by_begin else BEGIN) + tag
    best, best_score = SINGLE + tag, 2 * _LOWEST
    for side in (1, 0):  # A tie goes to Single over End, and to the later tag.
        ways = open_ways[here, side]
        while ways:
            before = SINGLE + side * TAG_COUNT + int64(trailing_zeros(ways))
            ways &= ways - np.uint64(1)
            score = scores[_at(here, before)] + _step_score(steps, before, following, is_tied)
            if score >= best_score:
                best, best_score = before, score
    return best


@helper
def _step_score(steps: Scores, row: int, state: int, is_tied: bool) -> int:
    score = int64(steps[_at(row, state)])
    return 0 if is_tied and score > _UNSEEN else score


@helper
def _emission_row(rows: lx.Ints, code: int) -> int:
    return int64(rows[code - FIRST_HAN]) if FIRST_HAN <= code <= LAST_HAN else _UNKNOWN_CHARACTER


@helper
def _at(row: int, state: int) -> np.uint64:
    """The tables are flat, and an unsigned index needs no check for a minus sign. Both let loops be vectorized."""
    return np.uint64(row * STATE_COUNT + state)
