"""Texts as Facebook's library sees them: UTF-8 words between ASCII spaces, each with its hash."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

import lexiloom as lx
from lexiloom.kernels import HASH_MULTIPLIER, helper, int64, kernel, steps
from lexiloom_plugins.word2vec.fasttext.hashing import EMPTY_HASH, END_OF_LINE, hash_byte

_IS_SPACE = np.isin(np.arange(256), list(b" \n\r\t\v\f\0"))
_NEWLINE, _OPENING_MARK, _CLOSING_MARK = b"\n<>"


class Words(NamedTuple):
    """Distinct words. Word i, between the marks `<` and `>`, is `marked[starts[i]:starts[i + 1]]`.

    `slots` is a hash table with open addressing, at most half full. A slot holds a word's number plus one, or 0.
    """

    marked: lx.Bytes
    starts: lx.Longs
    hashes: lx.Codes
    slots: lx.Ints

    @classmethod
    def of(cls, names: Sequence[bytes]) -> Self:
        """A name that is repeated is there only once."""
        edges = np.repeat(lx.row_offsets(map(len, names)), 2)[1:-1]
        return cls(*number_words(np.frombuffer(b"".join(names), np.uint8), edges)[1:])

    def names(self, numbers: lx.Longs) -> list[bytes]:
        marked, starts, ends = self.marked.tobytes(), self.starts[numbers] + 1, self.starts[numbers + 1] - 1
        return [marked[start:end] for start, end in zip(starts.tolist(), ends.tolist(), strict=True)]


class Lines(NamedTuple):
    """Text i is `ids[offsets[i]:offsets[i + 1]]`, as numbers of `words`. Word 0 is always `</s>`."""

    words: Words
    ids: lx.Ints
    offsets: lx.Longs


class Tokens(NamedTuple):
    """The part of a `TokenBatch` that is needed here, without its texts."""

    lexicon: list[str]
    ids: lx.Ints
    offsets: lx.Longs

    @classmethod
    def of(cls, batch: lx.TokenBatch) -> Self:
        return cls(batch.lexicon, batch.ids, batch.rows)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        firsts = lx.row_offsets(len(part.lexicon) for part in parts).tolist()
        ids = np.concatenate([part.ids + first for part, first in zip(parts, firsts, strict=False)])
        offsets = lx.row_offsets(np.concatenate([np.diff(part.offsets) for part in parts]))
        return cls([token for part in parts for token in part.lexicon], ids, offsets)

    def lines(self) -> Lines:
        """What `cut_lines` would give for the tokens with spaces between. Each distinct token is cut once."""
        words, ids, offsets = cut_lines(self.lexicon)
        counts = np.diff(offsets)
        if (counts == 1).all():
            return Lines(words, ids.take(self.ids), self.offsets)
        counts = counts[self.ids]
        return Lines(words, ids[lx.ranges(offsets[self.ids], counts)], lx.row_offsets(counts)[self.offsets])


def cut_lines(texts: Sequence[str]) -> Lines:
    """A newline inside a text is a space."""
    edges, offsets = word_edges(text := _joined(texts), len(texts) + 1)
    if not len(offsets):
        edges, offsets = word_edges(text := _joined([each.replace("\n", " ") for each in texts]), len(texts) + 1)
    ids, marked, starts, hashes, slots = number_words(text, edges)
    return Lines(Words(marked, starts, hashes, slots), ids[1:], offsets[1:] - 1)


def _joined(texts: Sequence[str]) -> lx.Bytes:
    """A line for `</s>`, and one for each text."""
    return np.frombuffer("\n".join([END_OF_LINE, *texts, ""]).encode("utf-8", "surrogatepass"), np.uint8)


@kernel
def word_edges(text: lx.Bytes, lines: int) -> tuple[lx.Longs, lx.Longs]:
    """Each word's start and end in turn, and the lines' offsets among them. No offsets if the text has more lines."""
    edges, offsets = np.empty(len(text) + 1, np.int64), np.zeros(lines + 1, np.int64)
    count, line, after_space = 0, 0, True
    for at in range(len(text)):
        byte = text[np.uint64(at)]
        # Each place is written down, and kept only if a word starts or ends there. A branch would be mispredicted.
        edges[np.uint64(count)] = at
        count += _IS_SPACE[byte] != after_space
        after_space = _IS_SPACE[byte]
        if byte == _NEWLINE:
            line += 1
            if line > lines:
                return edges[:0], offsets[:0]
            offsets[line] = count // 2
    return edges[:count], offsets


@kernel
def number_words(text: lx.Bytes, edges: lx.Longs) -> tuple[lx.Ints, lx.Bytes, lx.Longs, lx.Codes, lx.Ints]:
    """Each word's number, by first appearance, and the arrays of `Words`."""
    most, size = len(edges) // 2, 2
    while size < 2 * most:
        size *= 2
    ids = np.empty(most, np.int32)
    marked, marked_starts = np.empty(len(text) + 2 * most, np.uint8), np.zeros(most + 1, np.int64)
    words = Words(marked, marked_starts, np.empty(most, np.uint32), np.zeros(size, np.int32))
    count = _add_words(words, text, edges, ids)
    return ids, marked[: marked_starts[count]], marked_starts[: count + 1], words.hashes[:count], words.slots


@helper
def _add_words(words: Words, text: lx.Bytes, edges: lx.Longs, ids: lx.Ints) -> int:
    count = 0
    for word in range(len(ids)):
        start, end, hashed = edges[2 * word], edges[2 * word + 1], EMPTY_HASH
        for at in steps(start, end, 1):
            hashed = hash_byte(hashed, text[np.uint64(at)])
        slot = find_slot(words, hashed, text, start, end)
        if not words.slots[slot]:
            first = words.starts[count]
            for at in steps(0, end - start, 1):
                words.marked[np.uint64(first + 1 + at)] = text[np.uint64(start + at)]
            words.marked[first], words.marked[first + end - start + 1] = _OPENING_MARK, _CLOSING_MARK
            words.hashes[count], words.starts[count + 1] = hashed, first + end - start + 2
            count += 1
            words.slots[slot] = count
        ids[word] = words.slots[slot] - 1
    return count


@helper
def find_slot(words: Words, hashed: int, text: lx.Bytes, start: int, end: int) -> np.uint64:
    """The slot of the word `text[start:end]`, or the empty one where it would go."""
    mask = np.uint64(len(words.slots) - 1)
    slot = (np.uint64(hashed) * HASH_MULTIPLIER >> np.uint64(32)) & mask
    while words.slots[slot]:
        number = np.uint64(words.slots[slot] - 1)
        if words.hashes[number] == hashed:
            first = words.starts[number] + 1
            if words.starts[int64(number) + 1] - 1 - first == end - start:
                differences = 0
                for at in steps(0, end - start, 1):
                    differences |= words.marked[np.uint64(first + at)] ^ text[np.uint64(start + at)]
                if not differences:
                    break
        slot = (slot + np.uint64(1)) & mask
    return slot
