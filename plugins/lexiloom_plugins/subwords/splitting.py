"""Cutting text into pieces at places where a tokenizer is certain to split it.

Each piece can then be encoded alone. Since pieces repeat, the library sees only a small part of the text. A place
is judged by the two characters around it, and one that is in any doubt is left uncut, which is always safe.
"""

import string
from collections.abc import Iterable
from itertools import pairwise
from typing import Literal

import numpy as np

import lexiloom as lx
from lexiloom.kernels import helper, kernel

Scheme = Literal["bert", "bytes", "spaces", "never"]

# The characters whose treatment by every scheme is known. All the rest are OTHER.
OTHER, SPACE, ALPHANUMERIC, HAN, PUNCTUATION, APOSTROPHE = range(6)
_CHINESE_PUNCTUATION = "，。、！？；：“”‘’（）《》「」『』【】…—·"
_LAST_KNOWN = 0xFFFF
_PAIR_BITS = 18

KINDS = np.zeros(_LAST_KNOWN + 1, np.uint8)
KINDS[0x4E00:0xA000] = HAN
for _kind, _characters in [
    (SPACE, " \t\n\r"),
    (ALPHANUMERIC, string.ascii_letters + string.digits),
    (PUNCTUATION, string.punctuation + _CHINESE_PUNCTUATION),
    (APOSTROPHE, "'"),
]:
    KINDS[list(map(ord, _characters))] = _kind


class Splitter:
    def __init__(self, scheme: Scheme, added: Iterable[str] = ()) -> None:
        """`added` holds the added tokens, both as written and as normalised. No cut may fall inside one."""
        self._cuts = cuts = np.zeros((8, 8), np.bool_)
        if scheme != "never":
            cuts[ALPHANUMERIC:, SPACE] = True
        if scheme == "bytes":  # GPT-2's pattern parts letters from punctuation, except in 's, 't and the like.
            cuts[ALPHANUMERIC : HAN + 1, PUNCTUATION:] = cuts[PUNCTUATION, ALPHANUMERIC : HAN + 1] = True
        if scheme == "bert":  # Each Han character and each punctuation mark is a word of its own.
            cuts[OTHER, SPACE] = cuts[HAN:, :] = cuts[:, HAN:] = True
        pairs = [pair for token in added for form in (token, "".join(token.split())) for pair in pairwise(form)]
        self._joined = np.zeros(1 << _PAIR_BITS if pairs else 0, np.bool_)
        if pairs:
            cuts[OTHER, :] = cuts[:, OTHER] = False  # Normalising may turn such a character into any other.
            self._joined[[_pair_slot(ord(left), ord(right)) for left, right in pairs]] = True

    def __call__(self, texts: lx.TextBatch) -> lx.TokenBatch:
        return lx.TokenBatch(texts, *split_pieces(texts.codes, texts.spans, KINDS, self._cuts, self._joined))


@kernel
def split_pieces(
    codes: lx.Codes, texts: lx.Ints, kinds: lx.Bytes, cuts: lx.Bools, joined: lx.Bools
) -> tuple[lx.Ints, lx.Longs]:
    spans = np.empty((len(codes) + 1, 2), np.int32)
    rows = np.zeros(len(texts) + 1, np.int64)
    count = np.uint64(0)
    for text in range(len(texts)):
        start, end = texts[text, 0], texts[text, 1]
        if end > start:
            spans[count, 0] = start
            before = kind_of(kinds, codes[start])
            for at in range(start + 1, end):
                kind = kind_of(kinds, codes[np.uint64(at)])
                cut = cuts[before, kind]
                if len(joined):
                    cut &= not joined[np.uint64(_pair_slot(codes[np.uint64(at - 1)], codes[np.uint64(at)]))]
                # Writing every place, and moving on only at a cut, avoids a branch that cannot be predicted.
                spans[count, 1] = spans[count + np.uint64(1), 0] = at
                count += np.uint64(1 if cut else 0)
                before = kind
            spans[count, 1] = end
            count += np.uint64(1)
        rows[text + 1] = count
    return spans[:count], rows


@helper
def kind_of(kinds: lx.Bytes, code: int) -> np.uint8:
    kind: np.uint8 = kinds[np.uint64(min(code, _LAST_KNOWN))]
    return kind


@helper
def _pair_slot(left: int, right: int) -> int:
    """A hash that ignores ASCII case and the kind of white space. A collision only costs a cut."""
    return ((max(left, 32) | 32) * 40503 + (max(right, 32) | 32)) % (1 << _PAIR_BITS)
