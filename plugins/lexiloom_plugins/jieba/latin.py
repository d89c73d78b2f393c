"""Keeping the user's words out of longer Latin words and numbers: `AI` is not in `MAIL`, nor `5G` in `25G`."""

import numpy as np

import lexiloom as lx
from lexiloom.kernels import Trie, helper, weight_of


@helper
def weight_in_text(weight: float, main: Trie | None, codes: lx.Codes, start: int, end: int) -> float:
    """A word's weight at this place. Inside a run only `main`, the dictionary without the user's words, counts.

    `main` is None if no user word has an ASCII edge. numba then compiles the check away.
    """
    if main is None:
        return weight
    if min(codes[np.uint64(start)], codes[np.uint64(end - 1)]) >= 128:
        return weight
    if weight >= 0 and (splits_run(codes, start) or splits_run(codes, end)):
        return weight_of(main, codes, start, end)
    return weight


@helper
def splits_run(codes: lx.Codes, at: int) -> bool:
    """Whether this position lies between two Latin letters, or between two digits."""
    if at == 0 or at == len(codes):
        return False
    before, after = codes[at - 1], codes[at]
    return (_is_latin(before) and _is_latin(after)) or (_is_digit(before) and _is_digit(after))


@helper
def _is_latin(code: int) -> bool:
    """A Latin letter in any width, or an accent that combines with one."""
    if code < 0x80:
        return 0x41 <= code <= 0x5A or 0x61 <= code <= 0x7A
    if code < 0x370:
        return (0xC0 <= code <= 0x2AF and code != 0xD7 and code != 0xF7) or code >= 0x300
    if code < 0xFB00:
        return 0x1E00 <= code <= 0x1EFF or 0x2C60 <= code <= 0x2C7F or 0xA722 <= code <= 0xA7FF
    return code <= 0xFB06 or 0xFF21 <= code <= 0xFF3A or 0xFF41 <= code <= 0xFF5A


@helper
def _is_digit(code: int) -> bool:
    return 0x30 <= code <= 0x39 or 0xFF10 <= code <= 0xFF19
