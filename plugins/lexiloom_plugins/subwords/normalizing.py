"""SentencePiece's normalizer in a kernel: a model's table of rules rewrites the text, and spaces become `▁`.

The table is the byte size of a trie, the trie, and the replacements, each followed by NUL. The trie is a double
array over UTF-8, in the format of the darts-clone library, and a key's value is the offset of its replacement.
"""

import sys
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

import lexiloom as lx
from lexiloom.kernels import MISSING, Trie, helper, int64, kernel, longest_word, steps, trie_of
from lexiloom_plugins.subwords.stage import DECLINED, SURROGATES
from lexiloom_plugins.subwords.utf8 import utf8

SPACE_MARK = ord("▁")

_SPACE = ord(" ")
_NOT_READ, _NOT_WRITTEN = 1, 2
_MAX_KEY = 1 << 31
_BECOMES, _BOUND, _FIRST_BYTE = range(3)
_LAST_SHORTCUT = 0xFFFF  # This row has no shortcut, and serves all later characters too.
_HAS_VALUE, _LABEL, _VALUE = 1 << 8, 1 << 31 | 0xFF, (1 << 31) - 1


class Spacing(NamedTuple):
    adds_prefix: bool
    """Whether a text starts with a `▁` of its own."""
    squeezes: bool
    """Whether leading spaces are dropped, and each other run of them becomes one."""
    strips_end: bool
    space_is_prefix: bool = False
    """Whether a text that already starts with a space or `▁` gets no prefix."""


class Normalizer(NamedTuple):
    units: lx.Codes
    """The trie of rules."""
    replacements: lx.Codes
    replacement_starts: lx.Longs
    """From an offset in bytes to one in `replacements`."""
    longest_rule: int
    protected: Trie
    """Symbols that no rule may rewrite."""
    protects: bool
    refusals: lx.Bytes
    """For each code point, whether a text is declined for having it before the rules, or after them."""
    shortcuts: lx.Ints
    """For a character up to U+FFFF: what it becomes, provided that the next one's first byte is below a bound; that
    bound; and its own first byte. Few characters have a rule that needs more."""
    spacing: Spacing

    def __call__(self, texts: lx.TextBatch) -> tuple[lx.Codes, lx.Longs]:
        """The texts end to end, and the length of each, or `DECLINED`."""
        written = np.empty(2 * len(texts.codes) + 64, np.uint32)
        lengths = np.empty(len(texts.spans), np.int64)
        return written[: normalize_texts(texts.codes, texts.spans, self, written, lengths)], lengths


def as_in_sentencepiece(table: bytes, protected: Sequence[str], spacing: Spacing) -> Normalizer:
    return _normalizer(table, _MAX_KEY, protected, np.zeros(sys.maxunicode + 1, np.uint8), spacing)


def as_in_tokenizers(table: bytes, strips_end: bool) -> Normalizer:
    """That library's Precompiled and Metaspace, with a step between them that squeezes spaces.

    It looks up whole grapheme clusters, so a text that may have one of several characters is declined. So is one
    in which the rules leave `▁`, or white space other than the plain space.
    """
    classes = lx.character_classes()
    refusals = np.zeros_like(classes)
    refusals[classes & lx.Char.CLUSTERING != 0] = _NOT_READ
    refusals[classes & lx.Char.SPACE != 0] |= _NOT_WRITTEN
    refusals[SPACE_MARK], refusals[_SPACE] = _NOT_WRITTEN, 0
    return _normalizer(table, 1, [], refusals, Spacing(adds_prefix=True, squeezes=True, strips_end=strips_end))


def _normalizer(
    table: bytes, longest_rule: int, protected: Sequence[str], refusals: lx.Bytes, spacing: Spacing
) -> Normalizer:
    refusals[SURROGATES] = _NOT_READ
    size = int.from_bytes(table[:4], "little")
    units = np.frombuffer(table[4 : 4 + size - size % 4] or bytes(4), "<u4")
    encoded = table[4 + size :] + b"\0"
    starts = lx.row_offsets((np.frombuffer(encoded, np.uint8) & 0xC0 != 0x80).astype(np.int64))[:-1]
    replacements = lx.TextBatch([encoded.decode()]).codes
    shortcuts = np.zeros((_LAST_SHORTCUT + 1, 3), np.int32)
    find_shortcuts(units, replacements, starts, refusals, shortcuts)
    shortcuts[[min(ord(symbol[0]), _LAST_SHORTCUT) for symbol in protected] + [_LAST_SHORTCUT], _BOUND] = 0
    symbols = trie_of(protected, [0] * len(protected))
    return Normalizer(units, replacements, starts, longest_rule, symbols, bool(protected), refusals, shortcuts, spacing)


@kernel
def find_shortcuts(
    units: lx.Codes, replacements: lx.Codes, starts: lx.Longs, refusals: lx.Bytes, shortcuts: lx.Ints
) -> None:
    for code in range(len(shortcuts)):
        node, offset = _follow(units, _children(int64(units[0])), code)
        first, last = _replacement(replacements, starts, offset)
        becomes = code if first == MISSING else int64(replacements[first])
        bound = 256 if node == MISSING else 0
        while bound < 256 and not _has_child(units, node, bound):
            bound += 1
        if (first != MISSING and last != first + 1) or refusals[code] & _NOT_READ or refusals[becomes] & _NOT_WRITTEN:
            bound = 0
        shortcuts[code, _BECOMES], shortcuts[code, _BOUND] = becomes, bound
        shortcuts[code, _FIRST_BYTE] = utf8(code)[0] & 0xFF


@kernel
def normalize_texts(
    codes: lx.Codes, texts: lx.Ints, normalizer: Normalizer, written: lx.Codes, lengths: lx.Longs
) -> int:
    filled = int64(0)
    for text in range(len(texts)):
        lengths[text] = _normalize(codes, int64(texts[text, 0]), int64(texts[text, 1]), normalizer, written, filled)
        filled += max(lengths[text], 0)
    return filled


@helper
def _normalize(codes: lx.Codes, start: int, end: int, normalizer: Normalizer, written: lx.Codes, first: int) -> int:
    """Write the text from `first` on, and return its length."""
    adds_prefix, squeezes, strips_end, space_is_prefix = normalizer.spacing
    filled, refused, skips_spaces = first, 0, squeezes
    if start == end:
        return 0
    if adds_prefix and not (space_is_prefix & ((codes[start] == _SPACE) | (codes[start] == SPACE_MARK))):
        if filled == len(written):
            return DECLINED
        written[filled] = SPACE_MARK
        filled += 1
    shortcuts = normalizer.shortcuts
    while start < end:
        row = np.uint64(min(codes[np.uint64(start)], _LAST_SHORTCUT))
        next_row = np.uint64(min(codes[np.uint64(min(start + 1, end - 1))], _LAST_SHORTCUT))
        if shortcuts[next_row, _FIRST_BYTE] < shortcuts[row, _BOUND] and filled < len(written):
            is_space = shortcuts[row, _BECOMES] == _SPACE
            written[np.uint64(filled)] = SPACE_MARK if is_space else shortcuts[row, _BECOMES]
            filled += 0 if is_space & skips_spaces else 1
            start, skips_spaces = start + 1, squeezes & is_space
            continue
        if normalizer.refusals[codes[np.uint64(start)]] & _NOT_READ:
            return DECLINED
        source, source_start, source_end, start = _rewritten_prefix(codes, start, end, normalizer)
        if filled + source_end - source_start > len(written):
            return DECLINED
        while skips_spaces and source_start < source_end and source[np.uint64(source_start)] == _SPACE:
            source_start += 1
        for at in steps(source_start, source_end, 1):
            code = int64(source[np.uint64(at)])
            refused |= normalizer.refusals[np.uint64(code)]
            written[np.uint64(filled)] = SPACE_MARK if code == _SPACE else code
            filled += 1
            skips_spaces = squeezes & (code == _SPACE)
    while strips_end and filled > first and written[filled - 1] == SPACE_MARK:
        filled -= 1
    # A prefix alone may stand for spaces, which keep it, or for characters that the rules removed, which do not.
    is_unclear = squeezes & (not strips_end) & (filled == first + 1)
    return DECLINED if is_unclear or refused & _NOT_WRITTEN else filled - first


@helper
def _rewritten_prefix(codes: lx.Codes, start: int, end: int, normalizer: Normalizer) -> tuple[lx.Codes, int, int, int]:
    """What the text at `start` becomes, as an array and a slice of it, and where the rest of the text starts."""
    if normalizer.protects:
        _, past = longest_word(normalizer.protected, codes, start, end)
        if past > start:
            return codes, start, past, past
    found, past, node = int64(MISSING), start + 1, _children(int64(normalizer.units[0]))
    for at in steps(start, min(end, start + normalizer.longest_rule), 1):
        node, offset = _follow(normalizer.units, node, int64(codes[np.uint64(at)]))
        if node == MISSING:
            break
        if offset != MISSING:
            found, past = offset, at + 1
    first, last = _replacement(normalizer.replacements, normalizer.replacement_starts, found)
    if first == MISSING:
        return codes, start, start + 1, start + 1
    return normalizer.replacements, first, last, past


@helper
def _replacement(replacements: lx.Codes, starts: lx.Longs, offset: int) -> tuple[int, int]:
    """Where a rule's replacement starts and ends, or `MISSING`."""
    if not 0 <= offset < len(starts):
        return MISSING, MISSING
    first = last = starts[offset]
    while replacements[last]:
        last += 1
    return first, last


@helper
def _follow(units: lx.Codes, node: int, code: int) -> tuple[int, int]:
    """The node that a character leads to, and the value of the key that ends there. Either may be `MISSING`."""
    packed, size = utf8(code)
    unit = 0
    for index in steps(0, size, 1):
        byte = packed >> 8 * index & 0xFF
        if not _has_child(units, node, byte):
            return MISSING, MISSING
        unit = int64(units[np.uint64(node ^ byte)])
        node ^= byte ^ _children(unit)
    return node, int64(units[node]) & _VALUE if unit & _HAS_VALUE and node < len(units) else MISSING


@helper
def _has_child(units: lx.Codes, node: int, byte: int) -> bool:
    return node ^ byte < len(units) and units[np.uint64(node ^ byte)] & _LABEL == byte


@helper
def _children(unit: int) -> int:
    return unit >> 10 << ((unit & 1 << 9) >> 6)
