"""Traditional and simplified Chinese: looking one up as the other, and telling which a text is written in."""

from functools import cache
from importlib.metadata import version
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

import lexiloom as lx
from lexiloom.kernels import int64, kernel
from lexiloom_plugins.jieba.hmm import FIRST_HAN, LAST_HAN

_ALSO_SIMPLIFIED = (
    "乾吒拚"  # OpenCC changes these when they stand alone, but 乾隆 and 哪吒 are spelt so in both scripts.
)
_LONG_TEXT = 1000  # From here, arrays are faster than str.translate.
_LAYOUT = 1  # Raise it when the cached arrays change.
_KANA = slice(0x3041, 0x30FB)
_MIXED_SHARE = 0.05  # Below this, the other script's characters are strays: quotations, or a converter's leavings.


def fold_codes(codes: lx.Codes) -> lx.Codes:
    """Each traditional character as its simplified one. Unlike the `simplified` filter, it keeps every position."""
    folded = replace_han(codes, _tables()["flips"])
    if not len(folded):
        return codes
    folded.flags.writeable = codes.flags.writeable  # Or numba would compile each kernel a second time.
    return folded


@kernel
def replace_han(codes: lx.Codes, flips: lx.Codes) -> lx.Codes:
    """The codes with the bits flipped that `flips` gives for each Han character, or an empty array if none changes."""
    replaced = np.empty(len(codes), np.uint32)
    changes = 0
    for at in range(len(codes)):
        code = codes[at]
        row = np.uint64(int64(code) - FIRST_HAN)
        flip = flips[min(row, np.uint64(len(flips) - 1))]  # The last entry serves all that is not Han.
        replaced[at] = code ^ flip
        changes |= flip
    return replaced if changes else replaced[:0]


def fold(text: str) -> str:
    if len(text) < _LONG_TEXT:
        return text.translate(_translation())
    return fold_codes(lx.TextBatch([text]).codes).tobytes().decode("utf-32-le", "surrogatepass")


def fold_each(words: list[str]) -> list[str]:
    joined = "".join(words)
    if (folded := fold(joined)) == joined:
        return words
    return [folded[start:end] for start, end in pairwise(accumulate(map(len, words), initial=0))]


def mixes_scripts(codes: lx.Codes) -> bool:
    """Whether both scripts have a real share of the characters that belong to only one."""
    counts = np.bincount(np.minimum(codes, LAST_HAN + 1), minlength=LAST_HAN + 2)
    if counts[_KANA].sum() > _MIXED_SHARE * counts[FIRST_HAN : LAST_HAN + 1].sum():  # Japanese has both 国 and 東.
        return False
    traditional, simplified = (int(counts[_tables()[name]].sum()) for name in ("only_traditional", "only_simplified"))
    return min(traditional, simplified) > _MIXED_SHARE * (traditional + simplified)


@cache
def _translation() -> dict[int, int]:
    traditional = _tables()["only_traditional"]
    simplified = traditional ^ _tables()["flips"][traditional - FIRST_HAN]
    return dict(zip(traditional.tolist(), simplified.tolist(), strict=True))


@cache
def _tables() -> dict[str, Any]:
    return lx.cached_arrays("chinese scripts", repr((_LAYOUT, version("opencc"), _ALSO_SIMPLIFIED)), _build_tables)


def _build_tables() -> dict[str, Any]:
    import opencc  # Only the first run needs it.

    characters = [chr(code) for code in range(FIRST_HAN, LAST_HAN + 1) if chr(code) not in _ALSO_SIMPLIFIED]
    converted = opencc.OpenCC("t2s").convert("\n".join(characters)).split("\n")
    pairs = {
        ord(old): ord(new)
        for old, new in zip(characters, converted, strict=True)
        if new != old and len(new) == 1 and FIRST_HAN <= ord(new) <= LAST_HAN
    }
    flips = np.zeros(LAST_HAN - FIRST_HAN + 2, np.uint32)
    flips[[old - FIRST_HAN for old in pairs]] = [old ^ new for old, new in pairs.items()]
    # Big5 is the traditional repertoire. It holds 后 and 里, which both scripts use, and lacks 国.
    only_simplified = sorted({new for new in pairs.values() if not chr(new).encode("big5", errors="ignore")})
    return {
        "flips": flips,
        "only_traditional": np.array(list(pairs)),
        "only_simplified": np.array(only_simplified),
    }
