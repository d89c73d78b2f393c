"""Working on spans: `[start, end)` pairs of positions in an array of code points."""

import codecs
from collections.abc import Callable
from itertools import pairwise

import numpy as np

from lexiloom.base.arrays import Bools, Codes, Ints, Longs
from lexiloom.kernels.jit import helper, kernel


@kernel
def join_spans(codes: Codes, spans: Ints) -> Codes:
    """The slices one after another, each followed by NUL."""
    size = 0
    for token in range(len(spans)):
        check_span(spans[token, 0], spans[token, 1], codes)
        size += spans[token, 1] - spans[token, 0] + 1
    joined = np.empty(size, np.uint32)
    size = 0
    for token in range(len(spans)):
        for at in range(spans[token, 0], spans[token, 1]):
            joined[np.uint64(size)] = codes[np.uint32(at)]
            size += 1
        joined[size] = 0
        size += 1
    return joined


def select_tokens(keep: Bools, ids: Ints, spans: Ints, rows: Longs) -> tuple[Ints, Ints, Longs]:
    """The ids, spans and row offsets that remain of the tokens whose id is marked in `keep`."""
    kept_ids, kept_spans = np.empty(len(ids), np.int32), np.empty((len(ids), 2), np.int32)
    kept_rows = np.zeros(len(rows), np.int64)  # Allocating here, and not in the kernel, shortens its compiling.
    count = copy_kept(keep, ids, spans, rows, kept_ids, kept_spans, kept_rows)
    return kept_ids[:count], kept_spans[:count], kept_rows


@kernel
def copy_kept(
    keep: Bools, ids: Ints, spans: Ints, rows: Longs, kept_ids: Ints, kept_spans: Ints, kept_rows: Longs
) -> int:
    count = 0
    for row in range(1, len(rows)):
        for token in range(rows[row - 1], rows[row]):
            kept_ids[count] = ids[token]
            kept_spans[count, 0], kept_spans[count, 1] = spans[token, 0], spans[token, 1]
            count += keep[ids[token]]
        kept_rows[row] = count
    return count


@helper
def check_span(start: int, end: int, codes: Codes) -> None:
    if not 0 <= start <= end <= len(codes):
        raise IndexError("A tokenizer returned a span that lies outside its text.")


def split_joined(joined: Codes, count: int, lengths: Callable[[], Ints | Longs]) -> list[str]:
    """The `count` strings of an array in which NUL follows each. One `split` makes them far faster than a loop."""
    text = codecs.utf_32_le_decode(joined.data, "surrogatepass")[0]
    strings = text.split("\0")
    strings.pop()
    if len(strings) == count:
        return strings
    # The strings hold NULs of their own.
    return [text[start : past - 1] for start, past in pairwise([0, *np.cumsum(lengths() + 1).tolist()])]
