"""The repeated strings of Han in a text, with the two statistics by which unsupervised segmentation tells a word.

Cohesion is the pointwise mutual information (PMI) of a string's weakest split:

    cohesion(w) = min over w = a + b of  log( p(w) / (p(a) p(b)) )

Branching entropy is the uncertainty about the next character, which peaks at a word's end:

    right_entropy(w) = - sum over characters x of  p(x | w) log p(x | w)

and likewise on the left. Whatever is not Han counts as a new neighbour each time, since it is a sure boundary.
Logarithms are natural.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

import lexiloom as lx
from lexiloom_plugins.jieba.hmm import FIRST_HAN, LAST_HAN

# One 64-bit key holds an n-gram's prefix, its last character and its position, so a plain sort groups the n-grams.
_POSITION_BITS, _CHARACTER_BITS = 24, 15
_POSITION_MASK = (1 << _POSITION_BITS) - 1  # This limits the option `sample_size`.
_ALPHABET = LAST_HAN - FIRST_HAN + 1
_ABSENT = -1


@dataclass
class NGrams:
    """The distinct n-grams of one length, a row for each."""

    key: lx.Longs
    """The row of the prefix that is one shorter, and the last character. Rows are sorted by it."""
    count: lx.Longs
    start: lx.Longs
    """Where each first occurs."""
    prefix: lx.Ints
    suffix: lx.Ints
    left_entropy: lx.Doubles
    right_entropy: lx.Doubles


class NGramTable:
    """`table[n]` holds the n-grams that occur twice or more. `table[1]` holds every character."""

    def __init__(self, codes: lx.Codes, longest: int) -> None:
        letters = _letters(np.append(codes, np.uint32(0)))
        positions = np.flatnonzero(letters != _ABSENT)
        self.characters = len(positions)
        counts, unused = np.bincount(letters[positions], minlength=_ALPHABET), np.zeros(_ALPHABET, np.int32)
        self._levels = [_level(np.arange(_ALPHABET), counts, unused.astype(np.int64), unused, unused)]
        rows = letters  # At each position, the row of the n-gram that starts there.
        for length in range(2, longest + 2):  # The entropies of one length need the counts of the next.
            # As in Apriori, an n-gram can repeat only if both of the shorter ones in it do.
            positions = positions[rows[positions + 1] != _ABSENT]
            level, rows = _extend(positions, rows, letters[length - 1 :])
            positions = positions[rows[positions] != _ABSENT]
            shorter = self._levels[-1]
            shorter.right_entropy -= _concentration(level.prefix, level.count, shorter.count)
            shorter.left_entropy -= _concentration(level.suffix, level.count, shorter.count)
            self._levels.append(level)
            lx.advance(lx.Progress("Counting strings", length - 1, longest, "lengths"))

    def __getitem__(self, length: int) -> NGrams:
        return self._levels[length - 1]

    def find(self, length: int, strings: Sequence[str]) -> lx.Longs:
        """The rows of some strings of this length, each of which is in the table."""
        letters = _letters(lx.TextBatch(["".join(strings)]).codes).reshape(-1, length)
        rows = letters[:, 0].astype(np.int64)
        for size in range(2, length + 1):
            rows = np.searchsorted(self[size].key, rows << _CHARACTER_BITS | letters[:, size - 1])
        return rows

    def part(self, length: int, rows: lx.Longs, start: int, end: int) -> lx.Longs:
        """The rows of the slices `[start:end]` of some n-grams."""
        for longer in range(length, end, -1):
            rows = self[longer].prefix[rows].astype(np.int64)
        for longer in range(end, end - start, -1):
            rows = self[longer].suffix[rows].astype(np.int64)
        return rows

    def part_count(self, length: int, rows: lx.Longs, start: int, end: int) -> lx.Longs:
        return self[end - start].count[self.part(length, rows, start, end)]

    def cohesion(self, length: int, rows: lx.Longs) -> lx.Doubles:
        by_chance = [
            self.part_count(length, rows, 0, split) * self.part_count(length, rows, split, length)
            for split in range(1, length)
        ]
        cohesion: lx.Doubles = np.log(self[length].count[rows] * self.characters / np.max(by_chance, axis=0))
        return cohesion

    def share_before(self, length: int, rows: lx.Longs, characters: str) -> lx.Doubles:
        """The share of each n-gram's occurrences that one of these characters follows."""
        longer = self[length + 1]
        chosen = np.isin(longer.key & ((1 << _CHARACTER_BITS) - 1), _letters(lx.TextBatch([characters]).codes))
        followed = np.bincount(longer.prefix[chosen], longer.count[chosen], len(self[length].count))
        shares: lx.Doubles = followed[rows] / self[length].count[rows]
        return shares


def _letters(codes: lx.Codes) -> lx.Ints:
    letters = codes.astype(np.int32) - FIRST_HAN
    letters[(letters < 0) | (letters >= _ALPHABET)] = _ABSENT
    return letters


def _extend(positions: lx.Longs, rows: lx.Ints, last_letters: lx.Ints) -> tuple[NGrams, lx.Ints]:
    """The repeated ones among the longer n-grams that start at `positions`, and each position's row among them."""
    keys = (rows[positions].astype(np.int64) << _CHARACTER_BITS | last_letters[positions]) << _POSITION_BITS | positions
    keys.sort()
    positions = keys & _POSITION_MASK
    keys >>= _POSITION_BITS
    firsts = np.flatnonzero(np.diff(keys, prepend=-1))
    counts = np.diff(firsts, append=len(keys))
    repeats = counts > 1
    new_rows = np.full(len(rows), _ABSENT, np.int32)
    new_rows[positions] = np.repeat(np.where(repeats, np.cumsum(repeats, dtype=np.int32) - 1, _ABSENT), counts)
    starts = positions[firsts[repeats]]
    return _level(keys[firsts[repeats]], counts[repeats], starts, rows[starts], rows[starts + 1]), new_rows


def _level(key: lx.Longs, count: lx.Longs, start: lx.Longs, prefix: lx.Ints, suffix: lx.Ints) -> NGrams:
    """Each entropy starts at log(count), its value if no neighbour repeats."""
    most = np.log(np.maximum(count, 1))
    return NGrams(key, count, start, prefix, suffix, most, most.copy())


def _concentration(parents: lx.Ints, counts: lx.Longs, parent_counts: lx.Longs) -> lx.Doubles:
    """What repeated neighbours take off an entropy:  H = log c(w) - sum over x of  c(wx) log c(wx) / c(w)."""
    sums = np.bincount(parents, counts * np.log(counts), len(parent_counts))
    concentration: lx.Doubles = sums / np.maximum(parent_counts, 1)
    return concentration
