"""jieba's three modes, as kernels that turn regions of text into the spans of their words.

jieba looks for words only inside blocks of Han, ASCII letters, digits and `+#&._%-`. A region marked `whole` is
already a token, and passes through.
"""

import numpy as np

import lexiloom as lx
from lexiloom.kernels import MISSING, ROOT, Trie, child, helper, int64, kernel, weight_of
from lexiloom_plugins.jieba.frequencies import REMOVED
from lexiloom_plugins.jieba.hmm import BEGIN, END, FIRST_HAN, LAST_HAN, SINGLE, viterbi
from lexiloom_plugins.jieba.latin import weight_in_text

_SPACE = lx.Char.SPACE
_DIGITS = np.array([chr(code).isdigit() for code in range(128)])
_ALPHANUMERIC = np.array([chr(code).isalnum() for code in range(128)])
_IN_BLOCK = np.array([chr(code).isalnum() or chr(code) in "+#&._%-" for code in range(128)])
_CR, _LF, _DOT, _PERCENT = b"\r\n.%"


@kernel
def cut(
    codes: lx.Codes,
    regions: lx.Ints,
    whole: lx.Bools,
    trie: Trie,
    main: Trie | None,
    log_total: float,
    model: lx.Doubles,
    full_mode_classes: lx.Bytes | None,
    hmm: bool,
    has_removed: bool,
    spans: lx.Ints,
) -> int:
    """The likeliest cut or, in full mode, every dictionary word. Returns their number, and writes those that fit.

    Only full mode is given the character classes. With None, numba compiles a kernel that has none of its branches.
    """
    scores = np.empty(len(codes) + 1, np.float64)
    lengths = np.empty(len(codes), np.int32)
    states = np.empty(len(codes), np.uint8)
    count = 0
    for region in range(len(regions)):
        at, region_end = int64(regions[region, 0]), int64(regions[region, 1])
        if len(whole) and whole[region]:
            count = emit(spans, count, at, region_end)
            continue
        while at < region_end:
            end = _block_end(codes, at, region_end)
            if end == at:
                end = _past_character(codes, at, region_end)
                if full_mode_classes is not None:
                    end = _symbols_end(codes, full_mode_classes, at, end, region_end)
                count = emit(spans, count, at, end)
                at = end
                continue
            if full_mode_classes is not None:
                count = _every_word(trie, main, codes, at, end, spans, count)
                at = end
                continue
            _route(trie, main, log_total, codes, at, end, scores, lengths)
            block = at
            while at < end:
                # Characters that the route leaves alone may be a word that the dictionary lacks.
                run = at
                while at < end and lengths[at - block] == 1 and (hmm or is_alphanumeric(codes[at])):
                    at += 1
                if at == run:
                    at += lengths[at - block]
                    count = emit(spans, count, run, at)
                elif at - run == 1 or not hmm:
                    count = emit(spans, count, run, at)
                elif _is_word(trie, main, codes, run, at):
                    count = _emit_characters(spans, count, run, at)
                else:
                    count = _guess_words(trie, model, has_removed, codes, run, at, states, spans, count)
    return count


@kernel
def add_inner_words(codes: lx.Codes, words: lx.Ints, trie: Trie, main: Trie | None) -> lx.Ints:
    """Search mode: before each word, the dictionary words of two and then of three characters inside it."""
    spans = np.empty((2 * len(codes), 2), np.int32)
    count = 0
    for word in range(len(words)):
        start, end = int64(words[word, 0]), int64(words[word, 1])
        for size in range(2, min(4, end - start)):
            for at in range(start, end - size + 1):
                if _is_word(trie, main, codes, at, at + size):
                    count = emit(spans, count, at, at + size)
        count = emit(spans, count, start, end)
    return spans[:count]


@helper
def emit(spans: lx.Ints, count: int, start: int, end: int) -> int:
    if count < len(spans):
        spans[np.uint64(count), 0], spans[np.uint64(count), 1] = start, end
    return count + 1


@helper
def is_alphanumeric(code: int) -> bool:
    return code < 128 and _ALPHANUMERIC[code]


@helper
def _is_word(trie: Trie, main: Trie | None, codes: lx.Codes, start: int, end: int) -> bool:
    return weight_in_text(weight_of(trie, codes, start, end), main, codes, start, end) >= 0


@helper
def _route(
    trie: Trie,
    main: Trie | None,
    log_total: float,
    codes: lx.Codes,
    start: int,
    end: int,
    scores: lx.Doubles,
    lengths: lx.Ints,
) -> None:
    """From the block's end backwards, the word at each position that starts the likeliest cut of the rest.

        score[i] = max over the words w at i of  log(frequency(w) / total) + score[i + len(w)]

    A tie goes to the longer word. A character that starts no word counts as a word seen once.
    """
    size = end - start
    scores[size] = 0.0
    for first in range(size - 1, -1, -1):
        best, length = -np.inf, 0
        node, last = child(trie, ROOT, int64(codes[np.uint64(start + first)])), first + 1
        while node != MISSING:
            weight = weight_in_text(trie[np.uint64(node)]["weight"], main, codes, start + first, start + last)
            score = weight - log_total + scores[np.uint64(last)]
            if (weight >= 0) & (score >= best):
                best, length = score, last - first
            if last == size:
                break
            node = child(trie, node, int64(codes[np.uint64(start + last)]))
            last += 1
        scores[np.uint64(first)] = best if length else scores[np.uint64(first + 1)] - log_total
        lengths[np.uint64(first)] = max(length, 1)


@helper
def _guess_words(
    trie: Trie,
    model: lx.Doubles,
    has_removed: bool,
    codes: lx.Codes,
    at: int,
    end: int,
    states: lx.Bytes,
    spans: lx.Ints,
    count: int,
) -> int:
    while at < end:
        start = at
        if not _is_han(codes[at]):
            at = _ascii_piece_end(codes, at, end)
            count = emit(spans, count, start, at)
            continue
        while at < end and _is_han(codes[at]):
            at += 1
        viterbi(model, codes, start, at, states)
        word = start
        for here in range(start, at):
            state = states[here - start]
            if state == BEGIN or state == SINGLE:  # noqa: SIM109 (numba would build the tuple)
                word = here
            if state == END and has_removed and weight_of(trie, codes, word, here + 1) == REMOVED:
                count = _emit_characters(spans, count, word, here + 1)
            elif state == END or state == SINGLE:  # noqa: SIM109
                count = emit(spans, count, word, here + 1)
    return count


@helper
def _ascii_piece_end(codes: lx.Codes, at: int, end: int) -> int:
    """The end of a match of `[a-zA-Z0-9]+(\\.[0-9]+)?%?`, or else of the symbols up to the next match."""
    if not is_alphanumeric(codes[at]):
        while at < end and not is_alphanumeric(codes[at]) and not _is_han(codes[at]):
            at += 1
        return at
    while at < end and is_alphanumeric(codes[at]):
        at += 1
    if at + 1 < end and codes[at] == _DOT and _is_digit(codes[at + 1]):
        at += 1
        while at < end and _is_digit(codes[at]):
            at += 1
    return at + 1 if at < end and codes[at] == _PERCENT else at


@helper
def _every_word(
    trie: Trie, main: Trie | None, codes: lx.Codes, start: int, end: int, spans: lx.Ints, count: int
) -> int:
    """A character stands alone only where no word covers it, and ASCII letters and digits are gathered in runs."""
    covered, run_start, run_end = start, start, start
    for at in range(start, end):
        if run_end > run_start and not is_alphanumeric(codes[at]):
            count, run_start = emit(spans, count, run_start, run_end), run_end
        found, longest, before = 0, at + 1, count
        node = int64(ROOT)
        for last in range(at, end):
            node = child(trie, node, int64(codes[last]))
            if node == MISSING:
                break
            if weight_in_text(trie[node]["weight"], main, codes, at, last + 1) >= 0:
                found, longest = found + 1, last + 1
                if last > at:
                    count = emit(spans, count, at, longest)
        if found <= 1 and at >= covered:
            count, covered = before, longest
            if not is_alphanumeric(codes[at]):
                count = emit(spans, count, at, longest)
            else:
                run_start, run_end = run_start if run_end > run_start else at, longest
        elif longest > at + 1:
            covered = longest
    return emit(spans, count, run_start, run_end) if run_end > run_start else count


@helper
def _emit_characters(spans: lx.Ints, count: int, start: int, end: int) -> int:
    for at in range(start, end):
        count = emit(spans, count, at, at + 1)
    return count


@helper
def _block_end(codes: lx.Codes, at: int, end: int) -> int:
    while at < end and _in_block(codes[np.uint64(at)]):
        at += 1
    return at


@helper
def _symbols_end(codes: lx.Codes, classes: lx.Bytes, start: int, at: int, end: int) -> int:
    """Full mode keeps together whatever stands between blocks and spaces."""
    if not classes[codes[start]] & _SPACE:
        while at < end and not (classes[codes[at]] & _SPACE or _in_block(codes[at])):
            at += 1
    return at


@helper
def _past_character(codes: lx.Codes, at: int, end: int) -> int:
    return at + 2 if codes[at] == _CR and at + 1 < end and codes[at + 1] == _LF else at + 1


@helper
def _in_block(code: int) -> bool:
    return _is_han(code) or (code < 128 and _IN_BLOCK[code])


@helper
def _is_han(code: int) -> bool:
    return FIRST_HAN <= code <= LAST_HAN


@helper
def _is_digit(code: int) -> bool:
    return code < 128 and _DIGITS[code]
