"""Which input rows a text has: those of its words, of their character n-grams, and of its word n-grams.

The rules and the order are those of Facebook's library. A text ends with the word `</s>`, or at an earlier one. A word
that starts with `__label__` is no part of it. An unknown word has no row of its own, but still has n-grams.
"""

from typing import NamedTuple

import numpy as np

import lexiloom as lx
from lexiloom.kernels import helper, int64, kernel, steps
from lexiloom_plugins.word2vec.fasttext.classifier.words import Lines, Words, find_slot
from lexiloom_plugins.word2vec.fasttext.hashing import hash_ngrams

LABEL_PREFIX = "__label__"
UNKNOWN, LABEL = -1, -2
"""What stands for the row of a word that has none."""

_LABEL_PREFIX = np.frombuffer(LABEL_PREFIX.encode(), np.uint8)
_NGRAM_MULTIPLIER = np.uint64(116049371)
_BLOCK = 32


class Hashing(NamedTuple):
    """How n-grams are made, and which of their buckets have a row. Those rows follow the `words` rows of the words.

    `ranks` is empty if every bucket has one. Otherwise it has a line for each 32 buckets: a bit for each that has a
    row, and the number of earlier buckets that do. Its last line has no bits, and stands for all later buckets.
    """

    words: int
    word_ngrams: int
    min_n: int
    max_n: int
    buckets: int
    ranks: lx.Codes


class Features(NamedTuple):
    """Text i has `rows[offsets[i]:offsets[i + 1]]`."""

    offsets: lx.Longs
    rows: lx.Ints
    sizes: lx.Longs
    """How many features each text has, with the n-grams that have no row."""
    is_known: lx.Bools
    """Whether any word of a text has a row, of its own or for a character n-gram."""


def bucket_index(used: lx.Codes | None) -> lx.Codes:
    """`Hashing.ranks` for the buckets that have a row, which are distinct and ascending."""
    if used is None:
        return np.zeros((0, 2), np.uint32)
    blocks = used // np.uint32(_BLOCK)
    index = np.zeros((int(blocks.max(initial=0)) + 2, 2), np.uint32)
    firsts = np.flatnonzero(np.diff(blocks, prepend=-1))
    index[blocks[firsts], 0] = np.add.reduceat(np.uint32(1) << used % np.uint32(_BLOCK), firsts)
    index[blocks[firsts], 1] = firsts
    return index


def find_features(lines: Lines, own_rows: lx.Longs, hashing: Hashing) -> Features:
    """`own_rows` has the row of each of the lines' distinct words, or else `UNKNOWN` or `LABEL`."""
    words = lines.words
    marked = words.marked.view()
    marked.flags.writeable = False  # As the words of a model are, so that one compiled kernel serves both.
    offsets, hashes = hash_ngrams(marked, words.starts, max(hashing.min_n, 1), hashing.max_n)
    return Features(*text_rows(lines, own_rows, *word_rows(own_rows, offsets, hashes, hashing), hashing))


@kernel
def look_up(words: Words, dictionary: Words, size: int) -> lx.Longs:
    """Each word's row, or else `UNKNOWN` or `LABEL`. The dictionary has `size` words, and then labels."""
    rows = np.empty(len(words.hashes), np.int64)
    for word in range(len(rows)):
        rows[word] = _row_of(words, word, dictionary, size)
    return rows


@helper
def _row_of(words: Words, word: int, dictionary: Words, size: int) -> int:
    start, end = words.starts[word] + 1, words.starts[word + 1] - 1
    row = int64(dictionary.slots[find_slot(dictionary, words.hashes[word], words.marked, start, end)]) - 1
    if row >= 0:
        return row if row < size else LABEL
    for at in steps(0, len(_LABEL_PREFIX), 1):  # The closing mark ends the comparison of a shorter word.
        if words.marked[start + at] != _LABEL_PREFIX[at]:
            return UNKNOWN
    return LABEL


@kernel
def word_rows(
    own_rows: lx.Longs, hash_offsets: lx.Longs, hashes: lx.Codes, hashing: Hashing
) -> tuple[lx.Longs, lx.Ints, lx.Longs]:
    """The offsets, rows and sizes of each distinct word, from the hashes of its character n-grams."""
    offsets, sizes = np.zeros(len(own_rows) + 1, np.int64), np.zeros(len(own_rows), np.int64)
    rows = np.empty(len(own_rows) + len(hashes), np.int32)
    count = 0
    for word in range(len(own_rows)):
        if own_rows[word] >= 0:
            rows[count], sizes[word] = own_rows[word], 1
            count += 1
        if word:  # `</s>` has no character n-grams.
            sizes[word] += hash_offsets[word + 1] - hash_offsets[word]
            for at in steps(hash_offsets[word], hash_offsets[word + 1], 1):
                count = _add_ngram(rows, count, np.uint64(hashes[np.uint64(at)]), hashing)
        offsets[word + 1] = count
    return offsets, rows, sizes


@kernel
def text_rows(
    lines: Lines,
    own_rows: lx.Longs,
    word_offsets: lx.Longs,
    rows_of_words: lx.Ints,
    word_sizes: lx.Longs,
    hashing: Hashing,
) -> tuple[lx.Longs, lx.Ints, lx.Longs, lx.Bools]:
    """The arrays of `Features`."""
    texts = len(lines.offsets) - 1
    most = (len(lines.ids) + texts) * (hashing.word_ngrams - 1) + texts
    for at in range(len(lines.ids)):
        most += word_sizes[np.uint64(lines.ids[at])]
    offsets, rows = np.zeros(texts + 1, np.int64), np.empty(most, np.int32)
    sizes, is_known = np.zeros(texts, np.int64), np.zeros(texts, np.bool_)
    hashes = np.empty(len(lines.ids) + 1, np.uint64)
    count = 0
    for text in range(texts):
        length = size = 0
        end = lines.offsets[text + 1]
        for at in steps(lines.offsets[text], end + 1, 1):
            word = int64(lines.ids[np.uint64(at)]) if at < end else 0
            if not word:
                is_known[text] = count > offsets[text]
            if own_rows[np.uint64(word)] != LABEL:
                for place in steps(word_offsets[np.uint64(word)], word_offsets[np.uint64(word + 1)], 1):
                    rows[np.uint64(count)] = rows_of_words[np.uint64(place)]
                    count += 1
                # The library keeps a word's hash as an int32, and widens it with its sign.
                hashes[np.uint64(length)] = np.int32(lines.words.hashes[np.uint64(word)])
                length += 1
                size += word_sizes[np.uint64(word)]
            if not word:
                break
        for first in steps(0, length if hashing.word_ngrams > 1 else 0, 1):
            hashed = hashes[np.uint64(first)]
            for last in steps(first + 1, min(first + hashing.word_ngrams, length), 1):
                hashed = hashed * _NGRAM_MULTIPLIER + hashes[np.uint64(last)]
                count = _add_ngram(rows, count, hashed, hashing)
                size += 1
        offsets[text + 1], sizes[text] = count, size
    return offsets, rows[:count], sizes, is_known


@helper
def _add_ngram(rows: lx.Ints, count: int, hashed: np.uint64, hashing: Hashing) -> int:
    """Write the n-gram's row after `count` others, and return the new count, which is the same if it has no row."""
    bucket = hashed % np.uint64(hashing.buckets)
    if not len(hashing.ranks):
        rows[np.uint64(count)] = hashing.words + int64(bucket)
        return count + 1
    block, bit = np.uint64(min(int64(bucket // np.uint64(_BLOCK)), len(hashing.ranks) - 1)), int64(bucket) & _BLOCK - 1
    bits = int64(hashing.ranks[block, 0])
    rows[np.uint64(count)] = hashing.words + int64(hashing.ranks[block, 1]) + _count_bits(bits & (1 << bit) - 1)
    return count + (bits >> bit & 1)


@helper
def _count_bits(bits: int) -> int:
    """The bits that are set, of 32: summed in pairs, then in fours, and then over the bytes."""
    pairs = bits - (bits >> 1 & 0x55555555)
    fours = (pairs & 0x33333333) + (pairs >> 2 & 0x33333333)
    return ((fours + (fours >> 4)) & 0x0F0F0F0F) * 0x01010101 >> 24 & 0xFF
