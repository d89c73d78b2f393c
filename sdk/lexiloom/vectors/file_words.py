"""The words of a vector file while it is read: as bytes, whose encoding is known only once all have been seen."""

import marshal
from codecs import getincrementaldecoder
from collections.abc import Iterable, Iterator, Sequence
from itertools import filterfalse

from lexiloom.io.encodings import detect_encoding
from lexiloom.vectors.lexicon import SEPARATOR

_WORDS_AT_ONCE = 1 << 16
_WORDS_TO_DETECT_BY = 5000
_VALID_BY_CHANCE = 0.25  # At most this share of a GBK or Big5 file's words happen to be valid UTF-8.


class FileWords:
    """Words are kept in batches of one bytes object each, in a fifth of a list's memory."""

    def __init__(self) -> None:
        self._latest: list[bytes] = []
        self._batches: list[tuple[bool, bytes]] = []  # Joined if they are UTF-8. Others may hold the separator.

    def add(self, words: Sequence[bytes]) -> None:
        self._latest += words
        if len(self._latest) >= _WORDS_AT_ONCE:
            self._end_batch()

    def batches(self) -> Iterator[list[bytes]]:
        self._end_batch()
        return (data.split(SEPARATOR) if is_utf8 else marshal.loads(data) for is_utf8, data in self._batches)

    def packed_utf8(self) -> bytes | None:
        """The words as a `Lexicon` holds them, if all are valid UTF-8."""
        self._end_batch()
        if not all(is_utf8 for is_utf8, _ in self._batches):
            return None
        return SEPARATOR.join([b"", *(data for _, data in self._batches), b""])

    def _end_batch(self) -> None:
        if words := self._latest:
            is_utf8, self._latest = are_utf8(words), []
            self._batches.append((is_utf8, SEPARATOR.join(words) if is_utf8 else marshal.dumps(words)))


def are_utf8(words: Sequence[bytes]) -> bool:
    try:
        b" ".join(words).decode()
    except UnicodeDecodeError:
        return False
    return True


def other_encoding(words: Iterable[bytes], name: str) -> str | None:
    """None means damaged UTF-8, as from word2vec's own tool, which cuts words at a limit in bytes."""
    sample: list[bytes] = []
    non_ascii = valid = 0
    only_cut_short = True
    for word in filterfalse(bytes.isascii, words):
        non_ascii += 1
        if word.decode(errors="ignore").encode() == word:
            valid += 1
            continue
        only_cut_short = only_cut_short and _is_cut_short(word)
        if len(sample) < _WORDS_TO_DETECT_BY:
            sample.append(word)
    if only_cut_short or valid > _VALID_BY_CHANCE * non_ascii:
        return None
    return detect_encoding(b"\n".join(sample), name)


def _is_cut_short(word: bytes) -> bool:
    try:
        getincrementaldecoder("utf-8")().decode(word)  # This accepts a last character that is cut short.
    except UnicodeDecodeError:
        return False
    return True
