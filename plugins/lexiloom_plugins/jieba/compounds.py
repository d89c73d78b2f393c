"""Tokens that run on through ASCII punctuation: `C++`, `U.S.A.`, `COVID-19`, URLs and e-mail addresses.

The kernel that finds words notes the few that stop at a telling pair of characters. Only those meet the patterns.
"""

import re
import string

import numpy as np

import lexiloom as lx
from lexiloom.kernels import helper, int64, kernel
from lexiloom_plugins.jieba.cutting import emit

_IN_URL = r"[-\w.~:/?#@!$&'*+,;=%]"
_COMPOUND = re.compile(
    rf"""
      (?P<url> (?: [a-z][a-z0-9]*:// | www\.(?=\w) ) (?: {_IN_URL} | \({_IN_URL}*\) | \[{_IN_URL}*\] )+ )
    | [a-z]+ \+\+ (?![+a-z]) \d*                                    # C++17, but not a++b
    | [cf] \# (?![a-z])                                             # After other letters, # closes a hashtag.
    | [a-z] (?: \.[a-z] (?![a-z0-9\u00c0-\u036f]) )+ \.?            # U.S.A.
    | [a-z] (?: [a-z0-9]*[a-z] )? - (?! (?-i:(?<=[a-z]-)) \d{{4}}(?!\d) ) \d [a-z0-9]*    # COVID-19, but not mid-1990s
    """,
    re.VERBOSE | re.ASCII | re.IGNORECASE,
)
_MAILBOX = re.compile(r"[A-Za-z0-9][\w.%+-]*\Z", re.ASCII)
_DOMAIN = re.compile(r"@(?:[A-Za-z0-9][A-Za-z0-9-]*\.)+[A-Za-z]{2,}")
_LONGEST_MAILBOX = 64
_NOWHERE = 1 << 31
_AFTER_URL = ".,:;!?'*"  # The sentence's own punctuation.

_SPACE, _DOT, _NINE, _AT = b" .9@"
_ALPHANUMERIC = string.ascii_letters + string.digits
_FOLLOWERS = {"+": "+", "-": string.digits, ":": "/", ".": _ALPHANUMERIC, "@": _ALPHANUMERIC}
_TELLING_PAIRS = np.array(
    [
        [chr(first) == "#" or chr(second) in _FOLLOWERS.get(chr(first), "") for second in range(128)]
        for first in range(_AT + 1)
    ]
)


@helper
def may_run_on(codes: lx.Codes, start: int, at: int, end: int) -> bool:
    """Whether the word from `start` to `at` may be the start of a compound."""
    if at == end or not _SPACE < codes[np.uint64(at)] < len(_TELLING_PAIRS):
        return False
    mark, follower = codes[at], min(codes[at + 1], 127) if at + 1 < end else 0
    if mark != _AT and (codes[start] <= _NINE or (mark == _DOT and at - start > len("www"))):
        return False
    return bool(_TELLING_PAIRS[mark, follower])


def join_compounds(text: str, suspects: lx.Ints, regions: lx.Ints, whole: lx.Bools) -> tuple[lx.Ints, lx.Bools]:
    """The regions with each compound as a whole one. `suspects` are the spans of the words that `may_run_on`."""
    spans: list[tuple[int, int]] = []
    covered = address_end = 0
    for start, at in suspects.tolist():
        if start < covered and (text[at] != "@" or at < covered):
            continue
        if text[at] == "@":
            domain = _DOMAIN.match(text, at)
            if domain and (mailbox := _MAILBOX.search(text, max(address_end, at - _LONGEST_MAILBOX), at)):
                start = min(start, mailbox.start())
                while spans and spans[-1][1] > start:  # The j.k. of j.k.smith@example.org
                    start = min(start, spans.pop()[0])
                covered = address_end = domain.end()
                spans.append((start, covered))
        elif found := _COMPOUND.match(text, start):
            covered = start + len(found[0].rstrip(_AFTER_URL)) if found["url"] else found.end()
            spans.append((start, covered))
    return set_apart(np.array(spans, np.int32), regions, whole) if spans else (regions, whole)


@kernel
def set_apart(spans: lx.Ints, regions: lx.Ints, whole: lx.Bools) -> tuple[lx.Ints, lx.Bools]:
    """Make each span a whole region. It trims a run of Han that it overlaps, and takes in a word: `GPT-3` and `3.5`."""
    joined = np.empty((len(regions) + 2 * len(spans), 2), np.int32)
    finished = np.empty(len(joined), np.bool_)
    count = span = covered = 0
    next_start = int64(spans[0, 0])
    for region in range(len(regions)):
        start, end = int64(regions[region, 0]), int64(regions[region, 1])
        if covered <= start and end <= next_start:
            finished[np.uint64(count)] = whole[region]
            count = emit(joined, count, start, end)
            continue
        while True:
            if start < covered:
                if whole[region] and end > covered:
                    joined[count - 1, 1] = covered = end
                start = covered
            if start < min(end, next_start):
                finished[count] = whole[region]
                count = emit(joined, count, start, min(end, next_start))
            if end <= next_start:
                break
            if spans[span, 1] > covered:
                finished[count] = True
                count, covered = emit(joined, count, max(next_start, covered), int64(spans[span, 1])), spans[span, 1]
            span += 1
            next_start = spans[span, 0] if span < len(spans) else _NOWHERE
    return joined[:count], finished[:count]
