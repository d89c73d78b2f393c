"""A model's words. They stay packed as bytes until they are needed as strings, so a large model opens at once.

As strings in a dict, a word takes some 130 bytes. So a large vocabulary is never unpacked unless `words` is asked for.
It is searched through sorted hashes instead, which take 12 bytes a word with its offset.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, repeat
from typing import Any, NoReturn, Self

import numpy as np
from numpy.typing import NDArray

from lexiloom.base.arrays import Longs
from lexiloom.base.errors import InputError

SEPARATOR = b"\xff"  # The one byte that UTF-8 never uses, so a word may hold any character.

_SCANS_BEFORE_INDEXING = 16
_LARGE_VOCABULARY = 1 << 19
_REMEMBERED_WORDS = 1 << 18
_WORDS_AT_ONCE = 1 << 16
_BYTES_AT_ONCE = 1 << 18
_HASH_MASK = (1 << 64) - 1


class WordList(list[str]):
    """A list that cannot be changed."""

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise TypeError("A model's words cannot be changed. Copy them first, with list(model.words).")

    append = extend = insert = remove = pop = clear = sort = reverse = _refuse
    __setitem__ = __delitem__ = __iadd__ = __imul__ = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return WordList, (list(self),)


class Lexicon:
    """Words and their positions. `packed` has a separator before each word and after the last."""

    def __init__(self, packed: bytes) -> None:
        self.packed = packed
        self._size = max(self._separators_before(len(packed)) - 1, 0)
        self._words: WordList | None = None
        self._positions: dict[str, int] | None = None
        self._offsets: NDArray[Any] | None = None
        self._hashed: _HashedPositions | None = None
        self._scans = 0

    @classmethod
    def of(cls, words: Iterable[str]) -> Self:
        listed = list(words)
        if non_strings := [word for word in listed if not isinstance(word, str)]:
            raise InputError(f"Each word must be a str, not {non_strings[0]!r}.")
        lexicon = cls.of_distinct(listed)
        lexicon.positions  # noqa: B018 (it refuses a repeated word)
        return lexicon

    @classmethod
    def of_distinct(cls, words: Sequence[str]) -> Self:
        lexicon = cls(SEPARATOR + pack(words))
        lexicon._words = WordList(words)
        return lexicon

    def __len__(self) -> int:
        return self._size

    def __iter__(self) -> Iterator[str]:
        return iter(self._words) if self._words else chain.from_iterable(self.batches())

    @property
    def words(self) -> WordList:
        if self._words is None:
            self._words = WordList(_decoded(self.packed.split(SEPARATOR)[1:-1]))
        return self._words

    @property
    def positions(self) -> dict[str, int]:
        if self._positions is None:
            positions = dict(zip(self.words, range(self._size), strict=True))
            if len(positions) < self._size:
                raise InputError(f"The word {Counter(self.words).most_common(1)[0][0]!r:.60} is given more than once.")
            self._positions = positions
        return self._positions

    def batches(self) -> Iterator[list[str]]:
        """All the words, a part at a time."""
        if self._words is not None:
            return (self._words[start : start + _WORDS_AT_ONCE] for start in range(0, self._size, _WORDS_AT_ONCE))
        return map(_decoded, _split(self.packed, self._starts()))

    def at(self, rows: Longs) -> list[str]:
        if self._words is not None or self._size <= _LARGE_VOCABULARY:
            return list(map(self.words.__getitem__, rows.tolist()))
        places = zip(self._starts()[:-1][rows].tolist(), self._starts()[1:][rows].tolist(), strict=True)
        return _decoded([self.packed[start + 1 : end] for start, end in places])

    def find(self, word: str) -> int | None:
        """A word's position. The first few look-ups scan the bytes, which is quicker than building an index."""
        if self._positions is not None:
            return self._positions.get(word)
        if self._hashed is not None or self._scans >= _SCANS_BEFORE_INDEXING:
            position = next(iter(self._find_indexed([word])))
            return None if position < 0 else position
        self._scans += 1
        offset = self.packed.find(SEPARATOR + _encode(word) + SEPARATOR)
        return None if offset < 0 else self._separators_before(offset)

    def find_all(self, words: Sequence[str]) -> Iterable[int]:
        """Each word's position, or -1."""
        if self._scans + len(words) > _SCANS_BEFORE_INDEXING:
            return self._find_indexed(words)
        return (-1 if position is None else position for position in map(self.find, words))

    def starting_with(self, prefix: str, limit: int) -> list[str]:
        found: list[str] = []
        wanted, end = SEPARATOR + _encode(prefix), 0
        while len(found) < limit and 0 <= (start := self.packed.find(wanted, end)) < len(self.packed) - 1:
            end = self.packed.find(SEPARATOR, start + 1)
            found.append(self.packed[start + 1 : end].decode(errors="replace"))
        return found

    def first(self, count: int) -> "Lexicon":
        return self if count >= self._size else Lexicon(self.packed[: int(self._starts()[count]) + 1])

    def without_repeats(self) -> tuple["Lexicon", Longs]:
        """The first of each word, and the ascending positions of the others."""
        starts = self._starts()
        repeats = _HashedPositions(self.packed, starts).repeats()
        if not len(repeats):
            return self, repeats
        lengths = np.diff(starts, append=starts[-1:] + 1)
        is_kept = np.ones(len(lengths), np.bool_)
        is_kept[repeats] = False
        return Lexicon(np.frombuffer(self.packed, np.uint8)[np.repeat(is_kept, lengths)].tobytes()), repeats

    def near(self, word: str, limit: int = 5) -> list[str]:
        """The words fewest edits away, the earlier and so commoner ones first."""
        from rapidfuzz import process
        from rapidfuzz.distance import OSA

        edits = min(len(word) - 1, 1 + len(word) // 4, 3)
        if edits < 1:
            return []
        matches = [
            match
            for batch in (self.batches() if self._size > _LARGE_VOCABULARY else [self.words])
            for match in process.extract(word, batch, scorer=OSA.distance, score_cutoff=edits, limit=limit)
        ]
        return [match[0] for match in sorted(matches, key=lambda match: match[1])[:limit]]

    def _find_indexed(self, words: Sequence[str]) -> Iterable[int]:
        if self._positions is not None or self._size <= _LARGE_VOCABULARY:
            return map(self.positions.get, words, repeat(-1))
        if self._hashed is None:
            self._hashed = _HashedPositions(self.packed, self._starts())
        return map(self._hashed.__getitem__, words)

    def _starts(self) -> NDArray[Any]:
        """Where each separator stands."""
        if self._offsets is None:
            offsets, done = np.empty(self._size + 1, np.uint32 if len(self.packed) < 2**32 else np.int64), 0
            for start, is_separator in self._separators(len(self.packed)):
                found = np.flatnonzero(is_separator)
                offsets[done : done + len(found)] = start + found
                done += len(found)
            self._offsets = offsets
        return self._offsets

    def _separators_before(self, end: int) -> int:
        """This is many times quicker than `bytes.count`."""
        return sum(int(np.count_nonzero(is_separator)) for _, is_separator in self._separators(end))

    def _separators(self, end: int) -> Iterator[tuple[int, NDArray[np.bool_]]]:
        data = np.frombuffer(self.packed, np.uint8)[:end]
        return ((at, data[at : at + _BYTES_AT_ONCE] == SEPARATOR[0]) for at in range(0, end, _BYTES_AT_ONCE))

    def __reduce__(self) -> tuple[Any, ...]:
        return Lexicon, (self.packed,)


class _HashedPositions(dict[str, int]):
    """`positions[word]` is its position, or -1. The dict itself holds only the words that were asked for lately.

    Each of the sorted keys has a word's hash in its high bits, and its position in the low ones.
    """

    def __init__(self, packed: bytes, starts: NDArray[Any]) -> None:
        self._packed, self._starts = packed, starts.data
        self._position_mask = (1 << len(starts).bit_length()) - 1
        keys, done = np.empty(len(starts) - 1, np.uint64), 0
        for batch in _split(packed, starts):
            hashes = np.fromiter(map(hash, batch), np.int64, len(batch)) & ~self._position_mask
            keys[done : done + len(batch)] = (hashes | np.arange(done, done + len(batch))).view(np.uint64)
            done += len(batch)
        keys.sort()
        self._keys = keys.data

    def __missing__(self, word: str) -> int:
        encoded, position = _encode(word), -1
        lowest = hash(encoded) & _HASH_MASK & ~self._position_mask
        at = bisect_left(self._keys, lowest)
        while position < 0 and at < len(self._keys) and (candidate := self._keys[at] - lowest) <= self._position_mask:
            position, at = candidate if self._word(candidate) == encoded else -1, at + 1
        if len(self) >= _REMEMBERED_WORDS:
            self.clear()
        self[word] = position
        return position

    def repeats(self) -> Longs:
        """The ascending positions of the words that an earlier position has too."""
        keys = np.asarray(self._keys)
        is_repeat = np.zeros(len(keys), np.bool_)
        seen: set[bytes] = set()
        previous = -2
        for at in map(int, np.flatnonzero((keys[1:] ^ keys[:-1]) <= self._position_mask)):
            if at != previous + 1:  # Another run of equal hashes starts.
                seen = {self._word(self._keys[at] & self._position_mask)}
            position, previous = self._keys[at + 1] & self._position_mask, at
            is_repeat[position] = (word := self._word(position)) in seen
            seen.add(word)
        return np.flatnonzero(is_repeat)

    def _word(self, position: int) -> bytes:
        return self._packed[self._starts[position] + 1 : self._starts[position + 1]]


def pack(words: Sequence[str]) -> bytes:
    """The words' bytes, with a separator after each."""
    packed = _encode("\0".join([*words, ""])).replace(b"\0", SEPARATOR)
    if packed.count(SEPARATOR) != len(words):  # Some word holds a NUL of its own.
        packed = SEPARATOR.join([*map(_encode, words), b""])
    return packed


def _split(packed: bytes, starts: NDArray[Any]) -> Iterator[list[bytes]]:
    for first in range(0, len(starts) - 1, _WORDS_AT_ONCE):
        start, end = starts[[first, min(first + _WORDS_AT_ONCE, len(starts) - 1)]].tolist()
        yield packed[start + 1 : end].split(SEPARATOR)


def _decoded(pieces: list[bytes]) -> list[str]:
    try:
        words = b"\0".join(pieces).decode("utf-8", "surrogatepass").split("\0")
        return words if len(words) == len(pieces) else [piece.decode("utf-8", "surrogatepass") for piece in pieces]
    except UnicodeDecodeError:
        raise InputError("The model's file is damaged: its words are not UTF-8.") from None


def _encode(word: str) -> bytes:
    return word.encode("utf-8", "surrogatepass")
