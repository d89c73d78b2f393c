"""Facebook's n-grams and hash.

The n-grams of a word are its runs of `min_n` to `max_n` characters once it stands between `<` and `>`, except for
either mark alone. The hash is FNV-1a over UTF-8, with one quirk: bytes above 127 are sign-extended.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

import lexiloom as lx
from lexiloom.kernels import helper, int64, kernel

END_OF_LINE = "</s>"
"""Facebook's token for a line end, which has no n-grams."""

EMPTY_HASH = 2166136261
_FNV_PRIME, _MASK = 16777619, 0xFFFFFFFF


class Hashed(NamedTuple):
    """Word i has the n-grams from `offsets[i]` up to `offsets[i + 1]`."""

    offsets: lx.Longs
    hashes: lx.Codes


def marked(word: str, encoding: str = "utf-8") -> bytes:
    """The bytes that are hashed. An empty word has none."""
    if not word or word == END_OF_LINE:
        return b""
    try:
        return f"<{word}>".encode(encoding, "surrogateescape")
    except UnicodeEncodeError:
        return f"<{word}>".encode("utf-8", "surrogatepass")


def hash_words(words: Sequence[str], min_n: int, max_n: int, encoding: str = "utf-8") -> Hashed:
    encoded = [marked(word, encoding) for word in words]
    text = np.frombuffer(b"".join(encoded), np.uint8)
    return Hashed(*hash_ngrams(text, lx.row_offsets(map(len, encoded)), min_n, max_n))


def ngram_texts(word: str, min_n: int, max_n: int) -> list[str]:
    """A word's n-grams as text, in the order of their hashes."""
    text = f"<{word}>" if marked(word) else ""
    places = [(start, n) for start in range(len(text)) for n in range(max(min_n, 1), min(max_n, len(text) - start) + 1)]
    return [text[start : start + n] for start, n in places if n > 1 or 0 < start < len(text) - 1]


@helper
def hash_byte(hashed: int, byte: int) -> int:
    """The hash of a text, from that of all but its last byte."""
    return (hashed ^ (int64(np.int8(byte)) & _MASK)) * _FNV_PRIME & _MASK


@kernel
def hash_ngrams(text: lx.Bytes, starts: lx.Longs, min_n: int, max_n: int) -> tuple[lx.Longs, lx.Codes]:
    hashes = np.empty(len(text) * max(max_n - min_n + 1, 0), np.uint32)
    offsets = np.zeros(len(starts), np.int64)
    count = 0
    for word in range(len(starts) - 1):
        start, end = starts[word], starts[word + 1]
        for first in range(start, end):
            if text[first] & 0xC0 == 0x80:  # This byte continues a character.
                continue
            hashed, n = EMPTY_HASH, 0
            for at in range(first, end):
                hashed = hash_byte(hashed, text[at])
                if at + 1 == end or text[at + 1] & 0xC0 != 0x80:
                    n += 1
                    if n > max_n:
                        break
                    if n >= min_n and not (n == 1 and (first == start or at + 1 == end)):
                        hashes[count] = hashed
                        count += 1
        offsets[word + 1] = count
    return offsets, hashes[:count]
