"""SentencePiece's models in a kernel. It works on words, each of which starts with the marks that stand for spaces.

A word's ids are cached. Where the library's rounding depends on the text before the word, they are used again only
if they lead the next best spelling by more than rounding can undo.
"""

from typing import NamedTuple

import numpy as np

import lexiloom as lx
from lexiloom.kernels import RUN, Trie, find_in_run, helper, int64, kernel, longest_word, steps
from lexiloom_plugins.subwords.merging import MergeSpace, merge_symbols
from lexiloom_plugins.subwords.normalizing import SPACE_MARK, Normalizer
from lexiloom_plugins.subwords.piece_cache import (
    IDS_AT_ONCE,
    NOTE,
    PieceCaches,
    announce,
    holds,
    new_queue,
    recall,
    remember,
)
from lexiloom_plugins.subwords.stage import DECLINED, LONGEST_PIECE
from lexiloom_plugins.subwords.unigram import Lattice, Unigram, best_tokens, rounding_doubt, sum_before_word
from lexiloom_plugins.subwords.utf8 import MAX_BYTES, append_bytes

_LEAD_UNIT = 2.0**-24  # A cache entry notes its lead as a whole number of these.
_MAX_LEAD = 100.0


class Model(NamedTuple):
    trie: Trie
    """The ids of a unigram model's tokens, or of the symbols that BPE starts from."""
    is_bpe: bool
    unigram: Unigram
    pairs: lx.Longs
    unknown: int
    byte_ids: lx.Ints
    """Empty, unless an unknown character is spelt in bytes."""
    stops_at_spaces: bool
    """If not, a whole text is one word."""


class _Space(NamedTuple):
    upcoming: lx.Longs
    tokens: lx.Ints
    lattice: Lattice
    merging: MergeSpace


class MarkedWords:
    def __init__(self, normalizer: Normalizer, model: Model) -> None:
        self._normalizer = normalizer
        self._model = model
        self._caches = PieceCaches()

    def __call__(self, texts: lx.TextBatch) -> tuple[lx.Ints, lx.Longs]:
        codes, counts = self._normalizer(texts)
        most_ids = len(codes) * (MAX_BYTES if len(self._model.byte_ids) else 1)
        ids, longest = np.empty(most_ids + IDS_AT_ONCE, np.int32), min(len(codes), LONGEST_PIECE)
        space = _Space(
            new_queue(), np.empty(longest, np.int32), Lattice.for_characters(longest), MergeSpace.for_symbols(longest)
        )
        with self._caches.borrow() as cache:
            filled = encode_marked_words(codes, counts, self._model, cache, space, ids)
        ids.resize(filled, refcheck=False)
        return ids, counts


@kernel
def encode_marked_words(
    codes: lx.Codes, counts: lx.Longs, model: Model, cache: lx.Codes, space: _Space, ids: lx.Ints
) -> int:
    """Replace each text's count of characters by its count of ids."""
    end = filled = int64(0)
    for text in range(len(counts)):
        if counts[text] != DECLINED:
            start, end = end, end + counts[text]
            counts[text] = _encode_text(codes, start, end, model, cache, space, ids, filled)
            filled += max(counts[text], 0)
    return filled


@helper
def _encode_text(
    codes: lx.Codes, start: int, end: int, model: Model, cache: lx.Codes, space: _Space, ids: lx.Ints, first: int
) -> int:
    filled, cut, unigram, upcoming = first, start, model.unigram, space.upcoming
    total, summed = 0.0, first  # The scores of the ids up to `summed`. The rest are added when they are needed.
    while start < end:
        found = 0
        while cut < end and found < len(upcoming):
            length = (_word_end(codes, cut, end) if model.stops_at_spaces else end) - cut
            announce(cache, codes, cut, length, upcoming, found)
            cut, found = cut + length, found + 1
        for word in steps(0, found, 1):
            length, entry = upcoming[np.uint64(word), 0], upcoming[np.uint64(word), 1]
            doubt = rounding_doubt(unigram, total, filled - summed, length)
            if holds(cache, entry, codes, start, length) and cache[np.uint64(entry + NOTE)] * _LEAD_UNIT > doubt:
                filled = recall(cache, entry, length, ids, filled)
            elif length > LONGEST_PIECE:
                return DECLINED
            else:
                total = sum_before_word(unigram, total, ids, summed, filled)
                count, total, lead = _tokens(codes, start, length, model, total, space)
                filled, all_known = _append_ids(space.tokens, count, model, ids, filled)
                summed = filled
                if all_known:
                    sure_lead = max(min(lead, _MAX_LEAD) - doubt, 0.0)
                    remember(cache, entry, codes, start, length, space.tokens, count, int64(sure_lead / _LEAD_UNIT))
            start += length
    return filled - first


@helper
def _tokens(
    codes: lx.Codes, start: int, length: int, model: Model, total: float, space: _Space
) -> tuple[int, float, float]:
    """As `best_tokens`, for either kind of model."""
    if model.is_bpe:
        count = _first_symbols(codes, start, start + length, model.trie, space.tokens)
        return merge_symbols(space.tokens, count, model.pairs, space.merging), 0.0, np.inf
    return best_tokens(codes, start, length, model.trie, model.unigram, total, space.lattice, space.tokens)


@helper
def _word_end(codes: lx.Codes, at: int, end: int) -> int:
    while at < end and codes[np.uint64(at)] == SPACE_MARK:
        at += 1
    if at + RUN <= len(codes):
        at = min(at + find_in_run(codes, at, SPACE_MARK), end)
    while at < end and codes[np.uint64(at)] != SPACE_MARK:
        at += 1
    return at


@helper
def _first_symbols(codes: lx.Codes, start: int, end: int, trie: Trie, symbols: lx.Ints) -> int:
    """Write the id of each character or user-defined symbol, or `~code` for an unknown one, and return the count."""
    count = 0
    while start < end:
        symbol, past = longest_word(trie, codes, start, end)
        symbols[np.uint64(count)] = int64(symbol) if past > start else ~int64(codes[start])
        count, start = count + 1, max(past, start + 1)
    return count


@helper
def _append_ids(tokens: lx.Ints, count: int, model: Model, ids: lx.Ints, filled: int) -> tuple[int, bool]:
    """A run of unknown characters becomes their bytes, or else one unknown token."""
    all_known, follows_unknown = True, False
    for index in steps(0, count, 1):
        token = int64(tokens[np.uint64(index)])
        is_unknown = (token < 0) | (token == model.unknown)
        if token < 0 and len(model.byte_ids):
            filled = append_bytes(~token, model.byte_ids, ids, filled)
        elif not (is_unknown & follows_unknown):
            ids[np.uint64(filled)] = model.unknown if is_unknown else token
            filled += 1
        all_known, follows_unknown = all_known & (not is_unknown), is_unknown
    return filled, all_known
