"""Kernels that divide text into regions before jieba sees it. A region is either `whole`, a finished token, or
left for jieba to cut.
"""

import numpy as np

import lexiloom as lx
from lexiloom.kernels import MISSING, ROOT, Trie, child, helper, int64, kernel
from lexiloom_plugins.jieba.compounds import may_run_on
from lexiloom_plugins.jieba.cutting import emit, is_alphanumeric
from lexiloom_plugins.jieba.latin import splits_run

_HAN, _DIGIT, _LETTER, _MARK = lx.Char.HAN, lx.Char.DIGIT, lx.Char.LETTER, lx.Char.MARK
_WORD = _LETTER | _DIGIT
_DROPPED = lx.Char.SPACE | lx.Char.PUNCTUATION | _MARK
_UNDERSCORE, _APOSTROPHE, _CURLY_APOSTROPHE, _DOT, _WIDE_DOT, _COMMA, _JOINER = map(ord, "_'’.．,\u200d")
_FIRST_FLAG, _LAST_FLAG = 0x1F1E6, 0x1F1FF


@kernel
def find_phrases(codes: lx.Codes, texts: lx.Ints, phrases: Trie, classes: lx.Bytes) -> tuple[lx.Ints, lx.Bools]:
    """Set apart the user's words that would otherwise be split before any look-up, such as `New York`.

    The leftmost and longest match wins. One that starts or ends inside a longer word does not count.
    """
    regions = np.empty((len(codes), 2), np.int32)
    whole = np.zeros(len(codes), np.bool_)
    count = 0
    for text in range(len(texts)):
        start, end = int64(texts[text, 0]), int64(texts[text, 1])
        at = gap = start
        while at < end:
            match_end = at
            if not _inside_word(codes, classes, at, start, end):
                node = int64(ROOT)
                for last in range(at, end):
                    node = child(phrases, node, int64(codes[last]))
                    if node == MISSING:
                        break
                    if phrases[node]["weight"] >= 0 and not _inside_word(codes, classes, last + 1, start, end):
                        match_end = last + 1
            if match_end > at:
                if at > gap:
                    count = emit(regions, count, gap, at)
                whole[count] = True
                count = emit(regions, count, at, match_end)
                gap = match_end
            at = max(at + 1, match_end)
        if end > gap:
            count = emit(regions, count, gap, end)
    return regions[:count], whole[:count]


@kernel
def find_words(
    codes: lx.Codes, regions: lx.Ints, whole: lx.Bools, classes: lx.Bytes
) -> tuple[lx.Ints, lx.Bools, lx.Ints, bool]:
    """Words, numbers and symbols as whole regions, and runs of Han with the ASCII words that touch them as others.

    Also returns the spans of the words that may start a compound, and whether there is any Han.
    """
    suspects = np.empty((len(codes) // 2, 2), np.int32)
    suspect_count, has_han = 0, False
    found = np.empty((len(codes), 2), np.int32)
    finished = np.empty(len(codes), np.bool_)
    count = 0
    for region in range(len(regions)):
        at, end = int64(regions[region, 0]), int64(regions[region, 1])
        if len(whole) and whole[region]:
            finished[count] = True
            count = emit(found, count, at, end)
            continue
        touching = int64(-1)  # Where the last token ended, if it was Han or plain ASCII.
        while at < end:
            start, kind = at, classes[codes[np.uint64(at)]]
            if kind & _HAN:
                while at < end and classes[codes[np.uint64(at)]] & _HAN:
                    at += 1
                plain = has_han = True
            elif kind & _WORD:
                at, plain = _word_end(codes, classes, at, end)
                if may_run_on(codes, start, at, end):
                    suspect_count = emit(suspects, suspect_count, start, at)
            elif kind & _DROPPED:
                at += 1
                continue
            else:
                at, plain = _symbol_end(codes, classes, at, end), False
            if plain and touching == start:
                found[count - 1, 1], finished[count - 1] = at, False
            else:
                finished[count] = not kind & _HAN
                count = emit(found, count, start, at)
            touching = at if plain else -1
    return found[:count], finished[:count], suspects[:suspect_count], has_han


@helper
def _word_end(codes: lx.Codes, classes: lx.Bytes, at: int, end: int) -> tuple[int, bool]:
    """Where a word ends, and whether it has only ASCII letters and digits."""
    plain = True
    while True:
        while at < end and is_alphanumeric(codes[np.uint64(at)]):
            at += 1
        if at == end or not (classes[codes[np.uint64(at)]] & (_WORD | _MARK) or _links(codes, classes, at, end)):
            return at, plain
        at, plain = at + 1, False


@helper
def _links(codes: lx.Codes, classes: lx.Bytes, at: int, end: int) -> bool:
    """Whether the punctuation here is part of a word: `don't`, `snake_case`, `3.14` or `1,000`."""
    code = codes[at]
    if code <= 32 or at + 1 == end:
        return False
    before, after = classes[codes[at - 1]], classes[codes[at + 1]]
    if code == _UNDERSCORE:
        return bool(after & _WORD)
    if (code == _APOSTROPHE) | (code == _CURLY_APOSTROPHE):
        return bool(after & _LETTER)
    if not before & after & _DIGIT:
        return False
    digits = 1
    while digits < 4 and at + digits + 1 < end and classes[codes[at + digits + 1]] & _DIGIT:
        digits += 1
    return bool((code == _DOT) | (code == _WIDE_DOT) | ((code == _COMMA) & (digits == 3)))


@helper
def _symbol_end(codes: lx.Codes, classes: lx.Bytes, at: int, end: int) -> int:
    """An emoji keeps its modifiers and the emoji joined to it, and a flag keeps its second half."""
    at += 1
    if at < end and min(codes[at - 1], codes[at]) >= _FIRST_FLAG and max(codes[at - 1], codes[at]) <= _LAST_FLAG:
        at += 1
    while at < end and (classes[codes[at]] & _MARK or (codes[at - 1] == _JOINER and classes[codes[at]] == 0)):
        at += 1
    return at


@helper
def _inside_word(codes: lx.Codes, classes: lx.Bytes, at: int, start: int, end: int) -> bool:
    if not start < at < end:
        return False
    before, after = classes[codes[at - 1]], classes[codes[at]]
    return bool(after & (_WORD | _MARK)) and (bool(before & _WORD) or (bool(before & _MARK) and splits_run(codes, at)))
