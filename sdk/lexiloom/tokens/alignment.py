"""Tracing offsets back through a rewrite of the text, from its edits or from the function alone."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from lexiloom.base.arrays import Ints, Longs
from lexiloom.base.errors import PluginError
from lexiloom.tokens.batch import TextBatch, ranges, row_offsets

_CUT_ATTEMPTS = 32

Rewrite = Callable[[str], str]


def trace_back(spans: Ints, original: TextBatch, rewritten: TextBatch, rewrite: Rewrite) -> Ints:
    """Turn spans of the rewritten texts into the spans of the original texts that they came from."""
    if original.text == rewritten.text:
        return spans
    # What each character becomes on its own explains nearly every text.
    width_of = np.zeros(int(original.codes.max(initial=0)) + 1, np.int64)
    width_of[original.codes] = 1
    for code in np.flatnonzero(width_of).tolist():
        width_of[code] = len(rewrite(chr(code)))
    widths = width_of[original.codes]
    widths[original.spans[:-1, 1]] = 1  # The newlines between the texts are ours.
    expected = row_offsets(widths)
    ends = np.arange(1, len(widths) + 1, dtype=np.int32)
    # The rest have characters that merge, as e and U+0301 do. Each such group counts as one wide character.
    for row in np.flatnonzero(np.diff(expected[original.spans]) != np.diff(rewritten.spans)).tolist():
        base = int(original.spans[row, 0])
        for start, end, width in _merged_groups(original.texts[row], rewritten.texts[row], base, expected, rewrite):
            widths[start:end] = 0
            widths[start], ends[start] = width, end
    return _source_spans(spans, widths, ends)


def trace_edits(
    spans: Ints, original: TextBatch, rewritten: TextBatch, edits: Callable[[str], Iterable[tuple[int, int, str]]]
) -> Ints:
    """As `trace_back`, for a rewrite that lists its edits. A replacement stands for all that it replaced."""
    found = [
        (base + start, base + end, len(replacement))
        for text, result, base in zip(original.texts, rewritten.texts, original.spans[:, 0].tolist(), strict=True)
        if text != result
        for start, end, replacement in edits(text)
    ]
    if not found:
        return spans
    starts, stops, lengths = np.array(found, np.int64).T
    if len(original.text) + (lengths - stops + starts).sum() != len(rewritten.text) or (stops <= starts).any():
        raise PluginError("A filter's edits must replace stretches that are not empty, and give what rewrite gives.")
    widths, ends = np.ones(len(original.text), np.int64), np.arange(1, len(original.text) + 1, dtype=np.int32)
    widths[ranges(starts, stops - starts)] = 0
    widths[starts], ends[starts] = lengths, stops
    return _source_spans(spans, widths, ends)


def _source_spans(spans: Ints, widths: Longs, ends: Ints) -> Ints:
    """The original's characters from `i` up to `ends[i]` became `widths[i]` characters."""
    starts = np.arange(len(widths), dtype=np.int32)
    source_starts = np.append(np.repeat(starts, widths), np.int32(len(widths)))
    source_ends = np.append(np.int32(0), np.repeat(ends, widths))
    traced_starts = source_starts[spans[:, 0]]
    return np.stack([traced_starts, np.maximum(source_ends[spans[:, 1]], traced_starts)], axis=1)


def _merged_groups(
    text: str, result: str, base: int, expected: Longs, rewrite: Rewrite
) -> Iterator[tuple[int, int, int]]:
    """The smallest stretches whose rewrite is not as long as their characters' own: start, end and true length."""
    if expected[base + len(text)] - expected[base] == len(result):
        return
    middle = len(text) // 2
    nearby = range(max(1, middle - _CUT_ATTEMPTS // 2), min(len(text), middle + _CUT_ATTEMPTS // 2))
    for cut in sorted(nearby, key=lambda cut: abs(cut - middle)):
        left, right = rewrite(text[:cut]), rewrite(text[cut:])
        if len(left) + len(right) == len(result):
            yield from _merged_groups(text[:cut], left, base, expected, rewrite)
            yield from _merged_groups(text[cut:], right, base + cut, expected, rewrite)
            return
    if text:
        yield base, base + len(text), len(result)
