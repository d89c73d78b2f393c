"""Guessing at words that the dictionary lacks, with jieba's hidden Markov model.

Each character Begins a word, Ends one, is in the Middle of one, or is a Single. Viterbi's algorithm finds the
likeliest sequence of those states. All probabilities are logarithms.
"""

import ast
import re

import numpy as np

import lexiloom as lx
from lexiloom.kernels import helper, int64

FIRST_HAN, LAST_HAN = 0x4E00, 0x9FD5
BEGIN, END, MIDDLE, SINGLE = range(4)

# The model is one table with a column for each state. Its rows: the start, the step from each state, then each
# character's emission.
_START, _FROM, _EMIT = 0, 1, 5
_IMPOSSIBLE = -3.14e100  # jieba's stand-in for log 0. Its rounding decides ties, so it must be the same number.


def model_table(start: str, steps: str, emissions: str) -> lx.Doubles:
    """From the source of jieba's three modules, each of which sets `P` to a dict."""
    first, following = (ast.literal_eval(source.partition("P=")[2].strip()) for source in (start, steps))
    table = np.full((_EMIT + LAST_HAN - FIRST_HAN + 1, 4), _IMPOSSIBLE)
    for column, state in enumerate("BEMS"):
        table[_START, column] = first[state]
        table[_FROM:_EMIT, column] = [following[before].get(state, _IMPOSSIBLE) for before in "BEMS"]
        # Python's parser would take ten times as long over these 35,000 entries.
        entries = emissions.partition(f"'{state}': {{")[2].partition("}")[0]
        for digits, emission in re.findall(r"'\\u(\w{4})': ([^,]+)", entries):
            if FIRST_HAN <= int(digits, 16) <= LAST_HAN:
                table[_EMIT + int(digits, 16) - FIRST_HAN, column] = float(emission)
    return table


@helper
def viterbi(model: lx.Doubles, codes: lx.Codes, start: int, end: int, states: lx.Bytes) -> None:
    """Write the likeliest state of each character of a run of Han into `states`, from position 0."""
    row = _EMIT + int64(codes[start]) - FIRST_HAN
    b = model[_START, BEGIN] + model[row, BEGIN]
    e = model[_START, END] + model[row, END]
    m = model[_START, MIDDLE] + model[row, MIDDLE]
    s = model[_START, SINGLE] + model[row, SINGLE]
    for step in range(1, end - start):
        row = _EMIT + int64(codes[start + step]) - FIRST_HAN
        next_b, before_b = _likelier(model, row, BEGIN, END, e, SINGLE, s)
        next_e, before_e = _likelier(model, row, END, BEGIN, b, MIDDLE, m)
        next_m, before_m = _likelier(model, row, MIDDLE, BEGIN, b, MIDDLE, m)
        next_s, before_s = _likelier(model, row, SINGLE, END, e, SINGLE, s)
        b, e, m, s = next_b, next_e, next_m, next_s
        states[step] = before_b | before_e << 2 | before_m << 4 | before_s << 6
    state = SINGLE if s >= e else END
    for step in range(end - start - 1, -1, -1):
        before = int64(states[step]) >> 2 * state & 3
        states[step] = state
        state = before


@helper
def _likelier(
    model: lx.Doubles, row: int, state: int, first: int, first_score: float, second: int, second_score: float
) -> tuple[float, int]:
    """The better of the two ways into a state, and where it comes from. As in jieba, a tie goes to the later one."""
    by_first = first_score + model[_FROM + first, state] + model[row, state]
    by_second = second_score + model[_FROM + second, state] + model[row, state]
    return max(by_first, by_second), second if by_second >= by_first else first
