"""The kernel that turns lines of text into words and numbers."""

import numpy as np

import lexiloom as lx
from lexiloom.kernels import helper, int64, kernel
from lexiloom_plugins.formats.layout import LARGEST

_POWERS = 10.0 ** np.arange(309)
_SPACE, _TAB, _LF, _CR, _MINUS, _PLUS, _DOT, _ZERO, _LOWER_E = b" \t\n\r-+.0e"
_ENOUGH_DIGITS = 10**17
_FAILED = -1


@kernel
def parse_rows(text: lx.Bytes, dim: int, has_words: bool) -> tuple[lx.Floats, lx.Bytes, int, int]:
    """Parse lines, the last of which must have its line end.

    Returns the vectors; the words, each followed by a newline; the number of lines read; and the position of the
    line that could not be read, or -1. The last `dim` fields of a line are its vector, and the rest is its word.
    """
    vectors = np.empty((len(text) // (2 * dim) + 1, dim), np.float32)
    words = np.empty(len(text), np.uint8)
    rows = word_bytes = lines = at = 0
    while at < len(text):
        start = word_end = _past_blanks(text, at)
        end = start
        if not _ends_line(text[start]):
            while has_words and not (_is_blank(text[np.uint64(word_end)]) or _ends_line(text[np.uint64(word_end)])):
                word_end += 1
            end = _parse_numbers(text, word_end, vectors, rows)
            if end == _FAILED and not has_words:
                return vectors[:rows], words[:word_bytes], lines, at
            if end == _FAILED:  # The word holds spaces, or is blank, or the row is bad.
                word_end = _before_last_fields(text, at, dim)
                end = _FAILED if word_end < at else _parse_numbers(text, word_end, vectors, rows)
                if end == _FAILED:
                    return vectors[:rows], words[:word_bytes], lines, at
                start = at if word_end < start else start
                while word_end > start + 1 and _is_blank(text[word_end - 1]):
                    word_end -= 1
            for index in range(start, word_end):
                words[word_bytes + index - start] = text[index]
            word_bytes += word_end - start + 1
            words[word_bytes - 1] = _LF
            rows += 1
        at = end + 1
        if text[end] == _CR and at < len(text) and text[at] == _LF:
            at += 1
        lines += 1
    return vectors[:rows], words[:word_bytes], lines, _FAILED


@helper
def _parse_numbers(text: lx.Bytes, at: int, vectors: lx.Floats, row: int) -> int:
    """Fill a row. Returns the position of the line's end, unless it holds anything but just so many numbers."""
    for column in range(vectors.shape[1]):
        if column:
            if not _is_blank(text[np.uint64(at)]):
                return _FAILED
            at += 1
        value, at = _parse_number(text, _past_blanks(text, at))
        if not abs(value) <= LARGEST:
            return _FAILED
        vectors[np.uint64(row), np.uint64(column)] = value
    at = _past_blanks(text, at)
    return at if _ends_line(text[at]) else _FAILED


@helper
def _parse_number(text: lx.Bytes, at: int) -> tuple[float, int]:
    """A number, or NaN, and the position after it. It is exact up to 15 digits, and far finer than float32 beyond."""
    first = text[np.uint64(at)]
    at += 1 if _is_sign(first) else 0
    start, digits, exponent = at, 0, 0
    while _is_digit(text[np.uint64(at)]):
        if digits < _ENOUGH_DIGITS:
            digits = digits * 10 + int64(text[np.uint64(at)]) - _ZERO
        else:
            exponent += 1
        at += 1
    if text[np.uint64(at)] == _DOT:
        at, start = at + 1, start + 1
        while _is_digit(text[np.uint64(at)]):
            if digits < _ENOUGH_DIGITS:
                digits, exponent = digits * 10 + int64(text[np.uint64(at)]) - _ZERO, exponent - 1
            at += 1
    if at == start:
        return np.nan, at
    if text[np.uint64(at)] | 32 == _LOWER_E:
        sign = -1 if text[at + 1] == _MINUS else 1
        at = start = at + (2 if _is_sign(text[at + 1]) else 1)
        written = 0
        while _is_digit(text[at]):
            written, at = min(written * 10 + int64(text[at]) - _ZERO, 10**6), at + 1
        if at == start:
            return np.nan, at
        exponent += sign * written
    power = _POWERS[np.uint64(min(abs(exponent), len(_POWERS) - 1))]
    value = digits / power if exponent < 0 else digits * power
    return -value if first == _MINUS else value, at


@helper
def _before_last_fields(text: lx.Bytes, start: int, count: int) -> int:
    """The position of the blank before a line's last `count` fields. It lies before `start` if there is none."""
    at = start
    while not _ends_line(text[at]):
        at += 1
    at -= 1
    for _ in range(count):
        while at >= start and _is_blank(text[at]):
            at -= 1
        while at >= start and not _is_blank(text[at]):
            at -= 1
    return at


@helper
def _past_blanks(text: lx.Bytes, at: int) -> int:
    while _is_blank(text[np.uint64(at)]):
        at += 1
    return at


@helper
def _is_blank(byte: int) -> bool:
    return (byte == _SPACE) | (byte == _TAB)


@helper
def _ends_line(byte: int) -> bool:
    return (byte == _LF) | (byte == _CR)


@helper
def _is_sign(byte: int) -> bool:
    return (byte == _MINUS) | (byte == _PLUS)


@helper
def _is_digit(byte: int) -> bool:
    return _ZERO <= byte <= _ZERO + 9
