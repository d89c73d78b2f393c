"""The filters: `lower`, `nfkc` and `simplified` rewrite; `no_punct` and `stopwords` drop."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Annotated

import lexiloom as lx


@dataclass(frozen=True)
class Rewrite:
    rewrite: Callable[[str], str]


@dataclass(frozen=True)
class Keep:
    keep: Callable[[str], bool]


class StopwordOptions(lx.Options, frozen=True):
    path: Annotated[tuple[str, ...], lx.option("Files with one word on each line.")] = ()
    words: Annotated[tuple[str, ...], lx.option("More words, written in place.")] = ()
    ignore_case: Annotated[bool, lx.option("Let `the` drop `The` too.")] = True
    encoding: Annotated[str | None, lx.option("The files' encoding. By default it is detected.")] = None

    def __post_init__(self) -> None:
        if not self.path and not self.words:
            raise ValueError('say which words to drop, with path="stop.txt" or words=["的", "the"].')


def _stopwords(options: StopwordOptions, resources: lx.Resources) -> Keep:
    fold: Callable[[str], str] = str.lower if options.ignore_case else str
    lines = [line for path in options.path for line in resources.text(path, options.encoding).split("\n")]
    words = {fold(word.replace("\ufeff", "").strip()) for word in [*lines, *options.words]}
    return Keep(lambda token: fold(token) not in words)


def _no_punct(options: lx.Options, resources: lx.Resources) -> Keep:
    codes = (lx.character_classes() & (lx.Char.PUNCTUATION | lx.Char.SPACE)).nonzero()[0]
    punctuation = frozenset(map(chr, codes.tolist()))
    return Keep(lambda token: not punctuation.issuperset(token))


def _simplified(options: lx.Options, resources: lx.Resources) -> Rewrite:
    import opencc

    convert = opencc.OpenCC("t2s").convert
    # OpenCC takes UTF-8 in C strings, which can hold neither of these.
    convertible = re.compile("[^\0\ud800-\udfff]+")
    return Rewrite(lambda text: text if text.isascii() else convertible.sub(lambda run: convert(run[0]), text))


@lx.hookimpl
def lexiloom_filters() -> list[lx.FilterSpec]:
    return [
        lx.FilterSpec("lower", "Lower case.", lambda options, resources: Rewrite(str.lower)),
        lx.FilterSpec(
            "nfkc",
            "Unicode's NFKC form: full-width letters and digits become plain ones.",
            lambda options, resources: Rewrite(partial(unicodedata.normalize, "NFKC")),
        ),
        lx.FilterSpec("simplified", "Traditional Chinese to simplified, with OpenCC.", _simplified),
        lx.FilterSpec("no_punct", "Drop tokens made only of punctuation or space.", _no_punct),
        lx.FilterSpec("stopwords", "Drop the words of a list.", _stopwords, StopwordOptions),
    ]
