"""The Unicode class of every code point, as a table that kernels and numpy can index."""

import string
import sys
import unicodedata
from functools import cache
from typing import Final

import numpy as np
import regex

from lexiloom.base.arrays import Bytes
from lexiloom.io.cache import cached_arrays
from lexiloom.io.tensors import Arrays


class Char:
    """The bits of `character_classes()`."""

    SPACE: Final = 1
    """White space, as for `str.split`."""
    PUNCTUATION: Final = 2
    """Unicode punctuation, ASCII's `$+<=>^|~` and backtick in any width, and invisible control characters."""
    LETTER: Final = 4
    """A letter of any script but Han, or a numeral that is not a digit."""
    DIGIT: Final = 8
    HAN: Final = 16
    MARK: Final = 32
    """Extends the character before it: a combining mark, a joiner, a variation selector or a skin tone."""
    CLUSTERING: Final = 64
    """May form one grapheme cluster with a neighbour."""


_PATTERNS = {
    Char.PUNCTUATION: r"[\p{P}\p{Cc}\p{Cf}]",
    Char.LETTER: r"[[\p{L}\p{Nl}\p{No}]--\p{Script=Han}]",
    Char.DIGIT: r"\p{Nd}",
    Char.HAN: r"\p{Script=Han}",
    Char.MARK: r"[\p{M}\p{GCB=Extend}\p{GCB=ZWJ}\N{SOFT HYPHEN}]",
    Char.CLUSTERING: r"[^\p{GCB=Other}\p{GCB=Control}\p{GCB=LF}\p{GCB=LV}\p{GCB=LVT}]",
}


@cache
def character_classes() -> Bytes:
    """For each code point, its `Char` bits."""
    version = repr((_PATTERNS, regex.__version__, unicodedata.unidata_version))
    return cached_arrays("character classes", version, _classify)["classes"]


def _classify() -> Arrays:
    everything = np.arange(sys.maxunicode + 1, dtype="<u4").tobytes().decode("utf-32-le", "surrogatepass")
    classes = np.zeros(len(everything), np.uint8)
    for bit, pattern in _PATTERNS.items():
        for run in regex.finditer(f"{pattern}+", everything, regex.VERSION1):
            classes[run.start() : run.end()] |= bit
    ascii_punctuation = set(string.punctuation)
    for code, character in enumerate(everything[:0x10000]):
        if character.isspace():
            classes[code] |= Char.SPACE
        elif unicodedata.normalize("NFKC", character) in ascii_punctuation:
            classes[code] |= Char.PUNCTUATION
    return {"classes": classes}
