"""The word and character n-grams of texts, each as a 64-bit key with its count.

A text is first spelt out again: its tokens as the pipeline left them, with the punctuation between them, and one
space for any white space or dropped token. Its features are then
- each run of up to `word_ngrams` tokens;
- each letter with its two neighbours, where the edge of a word counts as a space; and
- each other character, such as a Han one, a digit or a punctuation mark, alone and with either neighbour.

A saved model holds only the keys, so neither these rules nor the hash may change without a migration.
"""

from typing import NamedTuple

import numpy as np

import lexiloom as lx
from lexiloom.kernels import HASH_MULTIPLIER, helper, int64, kernel

_SPACE = ord(" ")
_ALPHABETIC = lx.Char.LETTER | lx.Char.MARK
_IN_A_WORD = lx.Char.LETTER | lx.Char.DIGIT | lx.Char.HAN
_BLANK = lx.Char.SPACE
_MANY_NGRAMS, _BYTES_PER_NGRAM = 1 << 24, 40
WORDS, CHARACTERS = 0, 1
"""A key's lowest bit says which kind of n-gram it is."""


class Ngrams(NamedTuple):
    """Text `r` has the distinct n-grams from `rows[r]` up to `rows[r + 1]`."""

    keys: lx.Longs
    counts: lx.Ints
    rows: lx.Longs
    places: lx.Ints
    """Where each first occurs in `spelling`, as a start and an end."""
    spelling: lx.Codes

    def text(self, at: int) -> str:
        return "".join(map(chr, self.spelling[slice(*self.places[at])]))


def ngrams_of(tokens: lx.TokenBatch, word_ngrams: int, characters: bool) -> Ngrams:
    lexicon, classes = lx.TextBatch(tokens.lexicon), lx.character_classes()
    room = (
        len(tokens.texts.codes)
        + int(np.diff(lexicon.spans).take(tokens.ids).sum())
        + len(tokens)
        + 2 * len(tokens.rows)
    )
    if room >= 2**31:
        raise lx.InputError("A text is too long to classify. Divide it.")
    spelling, token_places = np.empty(room, np.uint32), np.empty((len(tokens), 2), np.int32)
    text_starts = np.zeros(len(tokens.rows), np.int64)
    spell_out(
        tokens.texts.codes, tokens.texts.spans, tokens.spans, tokens.rows, tokens.ids,
        lexicon.codes, lexicon.spans, classes, spelling, token_places, text_starts,
    )  # fmt: skip
    most = word_ngrams * np.diff(tokens.rows) + (2 * np.diff(text_starts) if characters else 0)
    size = int(most.sum())
    if size > _MANY_NGRAMS:
        lx.check_memory(_BYTES_PER_NGRAM * size, "Classifying texts this long", "Divide them.")
    found = Ngrams(
        np.empty(size, np.int64),
        np.empty(size, np.int32),
        np.zeros_like(text_starts),
        np.empty((size, 2), np.int32),
        spelling,
    )
    slots = np.zeros(1 << int(2 * most.max(initial=1)).bit_length(), np.int64)
    word_hashes = np.empty(word_ngrams, np.uint64)
    count_ngrams(token_places, tokens.rows, text_starts, classes, characters, most, word_hashes, slots, *found)
    return found._replace(keys=found.keys[: found.rows[-1]], counts=found.counts[: found.rows[-1]])


@kernel
def spell_out(
    codes: lx.Codes, text_spans: lx.Ints, spans: lx.Ints, rows: lx.Longs, ids: lx.Ints,
    word_codes: lx.Codes, word_spans: lx.Ints, classes: lx.Bytes,
    spelling: lx.Codes, token_places: lx.Ints, text_starts: lx.Longs,
) -> None:  # fmt: skip
    """Fills `spelling`, where each text starts and ends with a space, and the places of tokens and texts in it."""
    end = 0
    for row in range(len(rows) - 1):
        spelling[end] = _SPACE
        end += 1
        read = int64(text_spans[row, 0])
        for token in range(rows[row], rows[row + 1]):
            end = _spell_gap(codes, read, int64(spans[token, 0]), classes, spelling, end)
            read = max(read, int64(spans[token, 1]))
            token_places[token, 0] = end
            for at in range(word_spans[ids[token], 0], word_spans[ids[token], 1]):
                spelling[end] = word_codes[at]
                end += 1
            token_places[token, 1] = end
        end = _spell_gap(codes, read, int64(text_spans[row, 1]), classes, spelling, end)
        if spelling[end - 1] != _SPACE:
            spelling[end] = _SPACE
            end += 1
        text_starts[row + 1] = end


@helper
def _spell_gap(codes: lx.Codes, start: int, stop: int, classes: lx.Bytes, spelling: lx.Codes, end: int) -> int:
    """A gap that has a letter is a token that the pipeline dropped, and nothing of it may count."""
    was_dropped = False
    for at in range(start, stop):
        was_dropped |= classes[codes[at]] & _IN_A_WORD != 0
    for at in range(start, stop):
        is_space = was_dropped or classes[codes[at]] & _BLANK != 0
        if not (is_space and spelling[end - 1] == _SPACE):
            spelling[end] = _SPACE if is_space else codes[at]
            end += 1
    return end


@kernel
def count_ngrams(
    token_places: lx.Ints, token_rows: lx.Longs, text_starts: lx.Longs, classes: lx.Bytes, characters: bool,
    most: lx.Longs, word_hashes: np.ndarray, slots: lx.Longs,
    keys: lx.Longs, counts: lx.Ints, rows: lx.Longs, places: lx.Ints, spelling: lx.Codes,
) -> None:  # fmt: skip
    """`slots` is a hash table of positions in `keys`, plus one. Those of earlier texts count as free."""
    end = 0
    for row in range(len(token_rows) - 1):
        mask = 63
        while mask < 2 * most[row]:
            mask = 2 * mask + 1
        table = slots, min(mask, len(slots) - 1), rows[row]
        for token in range(token_rows[row], token_rows[row + 1]):
            word = np.uint64(1)
            for at in range(token_places[token, 0], token_places[token, 1]):
                word = _mix(word, spelling[at])
            # word_hashes[n] is the hash of the n + 1 tokens that end here.
            for before in range(min(len(word_hashes) - 1, token - token_rows[row]), -1, -1):
                word_hashes[before] = _mix(word_hashes[before - 1], word) if before else word
                start, stop = int64(token_places[token - before, 0]), int64(token_places[token, 1])
                end = _count(word_hashes[before], WORDS, start, stop, table, keys, counts, places, end)
        for at in range(text_starts[row] + 1, text_starts[row + 1] if characters else 0):
            code, last = spelling[at], spelling[at - 1]
            is_symbol, follows_symbol = _is_symbol(code, classes), _is_symbol(last, classes)
            if is_symbol or follows_symbol:
                end = _count(
                    _mix(_mix(np.uint64(2), last), code), CHARACTERS, at - 1, at + 1, table, keys, counts, places, end
                )
            if is_symbol:
                end = _count(_mix(np.uint64(3), code), CHARACTERS, at, at + 1, table, keys, counts, places, end)
            elif code != _SPACE:
                trigram = _mix(_mix(np.uint64(4), _in_word(last, classes)), code)
                trigram = _mix(trigram, _in_word(spelling[at + 1], classes))
                start, stop = at - int64(not follows_symbol), at + 2 - int64(_is_symbol(spelling[at + 1], classes))
                end = _count(trigram, CHARACTERS, start, stop, table, keys, counts, places, end)
        rows[row + 1] = end


@helper
def _is_symbol(code: np.uint32, classes: lx.Bytes) -> bool:
    return bool(code != _SPACE and classes[code] & _ALPHABETIC == 0)


@helper
def _in_word(code: np.uint32, classes: lx.Bytes) -> np.uint32:
    return code if classes[code] & _ALPHABETIC else np.uint32(_SPACE)


@helper
def _mix(hashed: np.uint64, value: np.uint32 | np.uint64) -> np.uint64:
    mixed = (hashed * HASH_MULTIPLIER ^ np.uint64(value)) * HASH_MULTIPLIER
    return mixed ^ (mixed >> np.uint64(32))


@helper
def _count(
    hashed: np.uint64, kind: int, start: int, stop: int, table: tuple[lx.Longs, int, int],
    keys: lx.Longs, counts: lx.Ints, places: lx.Ints, end: int,
) -> int:  # fmt: skip
    slots, mask, first = table
    key = int64(hashed) & -2 | kind
    slot = (key >> 1) & mask
    while slots[slot] > first:
        if keys[slots[slot] - 1] == key:
            counts[slots[slot] - 1] += 1
            return end
        slot = (slot + 1) & mask
    keys[end], counts[end], places[end, 0], places[end, 1] = key, 1, start, stop
    slots[slot] = end + 1
    return end + 1
