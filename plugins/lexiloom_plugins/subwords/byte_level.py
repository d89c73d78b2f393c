"""GPT-2's kind of BPE in one kernel: its pattern cuts the text, and each piece's UTF-8 bytes are merged.

A run of Chinese is one match of the pattern, and seldom comes twice. So a match is cut further, between characters
whose bytes no merge joins. The parts merge as the whole would, and they do repeat.
"""

import sys
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import tokenizers

import lexiloom as lx
from lexiloom.kernels import RUN, helper, int64, kernel, leading_letters, steps
from lexiloom_plugins.subwords.merging import MergeSpace, is_plain_bpe, merge_symbols, pair_table
from lexiloom_plugins.subwords.piece_cache import (
    IDS_AT_ONCE,
    LONGEST_CACHED,
    PieceCaches,
    announce,
    holds,
    new_queue,
    recall,
    remember,
)
from lexiloom_plugins.subwords.stage import DECLINED, LONGEST_PIECE, SURROGATES
from lexiloom_plugins.subwords.utf8 import MAX_BYTES, append_bytes, utf8

_OTHER, _LETTER, _NUMBER, _WHITE_SPACE, _SURROGATE = range(5)
_PATTERNS = {_LETTER: r"\p{L}+", _NUMBER: r"\p{N}+", _WHITE_SPACE: r"\s+"}
_FIRST_WIDE = 0x800  # From here on a character has three bytes. Most alphabets, whose words do repeat, lie below.
_SPACE, _APOSTROPHE, _D, _E, _L, _M, _R, _S, _T, _V = map(ord, " 'delmrstv")


class _Tables(NamedTuple):
    classes: lx.Bytes
    byte_ids: lx.Ints
    pairs: lx.Longs
    joins: lx.Bools
    """For two bytes, whether any merge has the first at the end of its left part and the second after it."""


class _Space(NamedTuple):
    upcoming: lx.Longs
    symbols: lx.Ints
    merging: MergeSpace


def from_model(model: Mapping[str, Any]) -> "ByteLevel | None":
    """`model` is that part of a tokenizer.json. One with a setting that the kernel lacks gives None."""
    if not is_plain_bpe(model) or not model["vocab"].keys() >= {*_byte_spellings()}:
        return None
    return ByteLevel(model["vocab"], model["merges"])


def _byte_spellings() -> list[str]:
    """The character that stands for each byte in a token. One that is not printable gets the next from U+0100 on."""
    spare = map(chr, range(0x100, 0x200))
    return [chr(byte) if chr(byte).isprintable() and byte != _SPACE else next(spare) for byte in range(256)]


class ByteLevel:
    def __init__(self, vocab: Mapping[str, int], merges: Sequence[Sequence[str]]) -> None:
        """`vocab` has a token for every byte."""
        spellings = _byte_spellings()
        parts = list(chain.from_iterable(merges))
        codes, offsets = lx.TextBatch(["".join(parts)]).codes, lx.row_offsets(map(len, parts))
        starts, middles, ends = offsets[:-1:2], offsets[1::2], offsets[2::2]
        # An interner finds all these tokens' ids several times as fast as the dict does.
        numbering, tokens = lx.Interner(), lx.TextBatch(list(vocab))
        numbering.add(tokens.codes, tokens.spans)
        ids = np.fromiter(vocab.values(), np.int64, len(vocab))
        left, right, merged = (
            ids[numbering.add(codes, np.stack(edges, axis=1).astype(np.int32))]
            for edges in [(starts, middles), (middles, ends), (starts, ends)]
        )
        byte_of = np.zeros(sys.maxunicode + 1, np.uint8)
        byte_of[list(map(ord, spellings))] = np.arange(256)
        joins = np.zeros((256, 256), np.bool_)
        joins[byte_of[codes[middles - 1]], byte_of[codes[middles]]] = True
        byte_ids = np.array([vocab[spelling] for spelling in spellings], np.int32)
        self._tables = _Tables(_classes(), byte_ids, pair_table(left, right, np.arange(len(merges)), merged), joins)
        self._caches = PieceCaches()

    def __call__(self, texts: lx.TextBatch) -> tuple[lx.Ints, lx.Longs]:
        most_ids = MAX_BYTES * len(texts.codes)
        ids, counts = np.empty(most_ids + IDS_AT_ONCE, np.int32), np.empty(len(texts.spans), np.int64)
        symbols = np.empty(min(most_ids, MAX_BYTES * LONGEST_PIECE), np.int32)
        space = _Space(new_queue(), symbols, MergeSpace.for_symbols(len(symbols)))
        with self._caches.borrow() as cache:
            filled = encode_bytes(texts.codes, texts.spans, self._tables, cache, space, ids, counts)
        ids.resize(filled, refcheck=False)
        return ids, counts


@kernel
def encode_bytes(
    codes: lx.Codes,
    texts: lx.Ints,
    tables: _Tables,
    cache: lx.Codes,
    space: _Space,
    ids: lx.Ints,
    counts: lx.Longs,
) -> int:
    filled = int64(0)
    for text in range(len(texts)):
        start, end = int64(texts[text, 0]), int64(texts[text, 1])
        counts[text] = _encode_text(codes, start, end, tables, cache, space, ids, filled)
        filled += max(counts[text], 0)
    return filled


@helper
def _encode_text(
    codes: lx.Codes,
    start: int,
    end: int,
    tables: _Tables,
    cache: lx.Codes,
    space: _Space,
    ids: lx.Ints,
    first: int,
) -> int:
    """Write the text's ids from `first` on, and return how many they are."""
    upcoming, symbols, merging = space
    filled, cut, match_end, is_divided = first, start, start, False
    while start < end:
        found = 0
        while cut < end and found < len(upcoming):
            length = _plain_word_length(codes, cut) if cut >= match_end else 0
            if not length:
                if cut >= match_end:
                    match_end = _match_end(codes, cut, end, tables.classes)
                    is_divided = match_end - cut > LONGEST_CACHED or codes[np.uint64(match_end - 1)] >= _FIRST_WIDE
                length = (_next_gap(codes, cut, match_end, tables.joins) if is_divided else match_end) - cut
            announce(cache, codes, cut, length, upcoming, found)
            cut, found = cut + length, found + 1
        for piece in steps(0, found, 1):
            length, entry = upcoming[np.uint64(piece), 0], upcoming[np.uint64(piece), 1]
            if holds(cache, entry, codes, start, length):
                filled = recall(cache, entry, length, ids, filled)
            elif length > LONGEST_PIECE or tables.classes[codes[start + length - 1]] == _SURROGATE:
                return DECLINED
            else:
                count = _byte_symbols(codes, start, start + length, tables.byte_ids, symbols)
                count = merge_symbols(symbols, count, tables.pairs, merging)
                remember(cache, entry, codes, start, length, symbols, count, int64(0))
                for index in steps(0, count, 1):
                    ids[np.uint64(filled + index)] = symbols[np.uint64(index)]
                filled += count
            start += length
    return filled - first


@helper
def _plain_word_length(codes: lx.Codes, start: int) -> int:
    """The commonest match, a space and a few ASCII letters, found without a loop. For any other, 0."""
    if start + RUN >= len(codes) or codes[np.uint64(start)] != _SPACE:
        return 0
    length = 1 + leading_letters(codes, start + 1)  # The newline that follows each text stops it.
    return length if 1 < length <= RUN and codes[np.uint64(start + length)] < 0x80 else 0


@helper
def _match_end(codes: lx.Codes, start: int, end: int, classes: lx.Bytes) -> int:
    r"""The pattern is `'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+`."""
    if start + 1 == end:
        return end
    code, second = codes[np.uint64(start)], codes[np.uint64(start + 1)]
    if code == _APOSTROPHE:
        third = int64(codes[start + 2]) if start + 2 < end else 0
        if (second == _S) | (second == _T) | (second == _M) | (second == _D):
            return start + 2
        if (third == _E) & ((second == _R) | (second == _V)) | (second == _L) & (third == _L):
            return start + 3
    kind = classes[second if code == _SPACE else code]
    past = start + 1
    while past < end and classes[codes[np.uint64(past)]] == kind:
        past += 1
    leaves_last_space = kind == _WHITE_SPACE and start + 1 < past < end
    return past - 1 if leaves_last_space else past


@helper
def _next_gap(codes: lx.Codes, start: int, end: int, joins: lx.Bools) -> int:
    """The first place after `start` that no merge can cross, or else `end`."""
    packed, size = utf8(int64(codes[np.uint64(start)]))
    past = start + 1
    while past < end:
        last_byte = packed >> 8 * (size - 1)
        packed, size = utf8(int64(codes[np.uint64(past)]))
        if not joins[np.uint64(last_byte), packed & 0xFF]:
            break
        past += 1
    return past


@helper
def _byte_symbols(codes: lx.Codes, start: int, end: int, byte_ids: lx.Ints, symbols: lx.Ints) -> int:
    count = int64(0)
    for at in steps(start, end, 1):
        count = append_bytes(int64(codes[np.uint64(at)]), byte_ids, symbols, count)
    return count


@cache
def _classes() -> lx.Bytes:
    return lx.cached_arrays("byte-level classes", f"{tokenizers.__version__} {_PATTERNS}", _classify)["classes"]


def _classify() -> dict[str, lx.Bytes]:
    """The library's own regular expressions are asked, as their version of Unicode may not be Python's."""
    codes = np.arange(sys.maxunicode + 1, dtype="<u4")
    codes[SURROGATES] = 0
    everything = codes.tobytes().decode("utf-32-le")
    classes = np.full(len(codes), _OTHER, np.uint8)
    for kind, pattern in _PATTERNS.items():
        find = tokenizers.pre_tokenizers.Split(tokenizers.Regex(pattern), "removed", invert=True)
        for base in range(0, len(codes), 0x10000):  # A plane at a time, as the library takes 100 bytes a character.
            for _, (start, end) in find.pre_tokenize_str(everything[base : base + 0x10000]):
                classes[base + start : base + end] = kind
    classes[SURROGATES] = _SURROGATE
    return {"classes": classes}
