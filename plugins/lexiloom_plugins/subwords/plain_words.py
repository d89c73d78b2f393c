"""WordPiece's longest match, for the words that need no normalising beyond their case.

Those are runs of ASCII letters and digits, and single Han characters. They make up nearly all of a text's distinct
pieces, and the library's time for each would be most of the wait.
"""

from typing import Any

import numpy as np

import lexiloom as lx
from lexiloom.kernels import MISSING, NOT_A_WORD, ROOT, Trie, add_words, child, helper, int64, kernel, new_trie
from lexiloom_plugins.subwords.splitting import ALPHANUMERIC, HAN, KINDS, kind_of

_SPACE, _HASH, _CAPITAL_A, _CAPITAL_Z, _SMALL_A = map(ord, " #AZa")


class PlainWords:
    def __init__(self, model: dict[str, Any], lowercase: bool) -> None:
        """`model` is that part of a tokenizer.json, with the prefix ##."""
        vocab = model["vocab"]
        self._trie = new_trie(sum(map(len, vocab)))
        add_words(self._trie, list(vocab), list(vocab.values()))
        self._settings = lowercase, vocab[model["unk_token"]], model["max_input_chars_per_word"]

    def __call__(self, pieces: list[str]) -> tuple[lx.Ints, lx.Longs]:
        """Each token's id, start and end, and how many each piece has. One that is not a plain word has none."""
        batch = lx.TextBatch(pieces)
        return match_plain_words(batch.codes, batch.spans, KINDS, self._trie, *self._settings)


@kernel
def match_plain_words(
    codes: lx.Codes, pieces: lx.Ints, kinds: lx.Bytes, trie: Trie, lowercase: bool, unknown: int, longest_word: int
) -> tuple[lx.Ints, lx.Longs]:
    table, counts = np.empty((len(codes), 3), np.int32), np.zeros(len(pieces), np.int64)
    continuing = child(trie, child(trie, int64(ROOT), int64(_HASH)), int64(_HASH))
    filled = 0
    for piece in range(len(pieces)):
        origin, end = int64(pieces[piece, 0]), int64(pieces[piece, 1])
        start, first = origin, filled
        while start < end and codes[start] == _SPACE:
            start += 1
        at = start if _is_plain(codes, start, end, kinds) else end
        while at < end:
            token, past = _longest_match(codes, at, end, trie, continuing if at > start else int64(ROOT), lowercase)
            if past == at or end - start > longest_word:  # The whole word is unknown, whatever matched before.
                filled, token, at, past = first, unknown, start, end
            table[filled, 0], table[filled, 1], table[filled, 2] = token, at - origin, past - origin
            filled, at = filled + 1, past
        counts[piece] = filled - first
    return table[:filled], counts


@helper
def _is_plain(codes: lx.Codes, start: int, end: int, kinds: lx.Bytes) -> bool:
    if end - start == 1 and kind_of(kinds, codes[start]) == HAN:
        return True
    plain = True
    for at in range(start, end):
        plain &= kind_of(kinds, codes[at]) == ALPHANUMERIC
    return plain


@helper
def _longest_match(codes: lx.Codes, start: int, end: int, trie: Trie, node: int, lowercase: bool) -> tuple[int, int]:
    """The token, and where it ends. With no match, that is `start`."""
    token, past, at = 0, start, start
    while node != MISSING and at < end:
        code = int64(codes[at])
        if lowercase and _CAPITAL_A <= code <= _CAPITAL_Z:
            code += _SMALL_A - _CAPITAL_A
        node = child(trie, node, code)
        at += 1
        if node != MISSING and trie[node]["weight"] != NOT_A_WORD:
            token, past = int64(trie[node]["weight"]), at
    return token, past
