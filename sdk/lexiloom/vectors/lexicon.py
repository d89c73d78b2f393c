"""A model's words. They stay packed as bytes until they are needed as strings, so a large model opens at once."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import repeat
from typing import Any, NoReturn, Self

from lexiloom.base.errors import InputError

_SEPARATOR = b"\xff"  # The one byte that UTF-8 never uses, so a word may hold any character.
_SCANS_BEFORE_INDEXING = 32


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
        self._size = max(packed.count(_SEPARATOR) - 1, 0)
        self._words: WordList | None = None
        self._positions: dict[str, int] | None = None
        self._scans = 0

    @classmethod
    def of(cls, words: Iterable[str]) -> Self:
        listed = list(words)
        if non_strings := [word for word in listed if not isinstance(word, str)]:
            raise InputError(f"Each word must be a str, not {non_strings[0]!r}.")
        lexicon = cls.of_distinct(listed)
        if len(lexicon.positions) < len(listed):
            raise InputError(f"The word {Counter(listed).most_common(1)[0][0]!r} is given more than once.")
        return lexicon

    @classmethod
    def of_distinct(cls, words: Sequence[str]) -> Self:
        packed = _encode("\0".join(["", *words, ""])).replace(b"\0", _SEPARATOR)
        if packed.count(_SEPARATOR) != len(words) + 1:  # Some word holds a NUL of its own.
            packed = _SEPARATOR.join([b"", *map(_encode, words), b""])
        lexicon = cls(packed)
        lexicon._words = WordList(words)
        return lexicon

    def __len__(self) -> int:
        return self._size

    @property
    def words(self) -> WordList:
        if self._words is None:
            try:
                pieces = self.packed.split(_SEPARATOR)[1:-1]
                self._words = WordList([piece.decode("utf-8", "surrogatepass") for piece in pieces])
            except UnicodeDecodeError:
                raise InputError("The model's file is damaged: its words are not UTF-8.") from None
        return self._words

    @property
    def positions(self) -> dict[str, int]:
        if self._positions is None:
            self._positions = dict(zip(self.words, range(self._size), strict=True))
        return self._positions

    def find(self, word: str) -> int | None:
        """A word's position. The first few look-ups scan the bytes, which is quicker than building an index."""
        if self._positions is not None or self._scans >= _SCANS_BEFORE_INDEXING:
            return self.positions.get(word)
        self._scans += 1
        offset = self.packed.find(_SEPARATOR + _encode(word) + _SEPARATOR)
        return None if offset < 0 else self.packed.count(_SEPARATOR, 0, offset)

    def find_all(self, words: Sequence[str]) -> Iterable[int]:
        """Each word's position, or -1."""
        if len(words) > _SCANS_BEFORE_INDEXING:
            return map(self.positions.get, words, repeat(-1))
        return (-1 if position is None else position for position in map(self.find, words))

    def starting_with(self, prefix: str, limit: int) -> list[str]:
        found: list[str] = []
        wanted, end = _SEPARATOR + _encode(prefix), 0
        while len(found) < limit and 0 <= (start := self.packed.find(wanted, end)) < len(self.packed) - 1:
            end = self.packed.find(_SEPARATOR, start + 1)
            found.append(self.packed[start + 1 : end].decode(errors="replace"))
        return found

    def first(self, count: int) -> "Lexicon":
        return Lexicon(self.packed[: len(self.packed) - len(self.packed.split(_SEPARATOR, count + 1)[-1])])

    def near(self, word: str, limit: int = 5) -> list[str]:
        """The words fewest edits away, the earlier and so commoner ones first."""
        from rapidfuzz import process
        from rapidfuzz.distance import OSA

        edits = min(len(word) - 1, 1 + len(word) // 4, 3)
        if edits < 1:
            return []
        return [
            match[0]
            for match in process.extract(word, self.words, scorer=OSA.distance, score_cutoff=edits, limit=limit)
        ]

    def __reduce__(self) -> tuple[Any, ...]:
        return Lexicon, (self.packed,)


def _encode(word: str) -> bytes:
    return word.encode("utf-8", "surrogatepass")
