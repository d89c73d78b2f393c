"""The filters: `lower`, `nfkc` and `simplified` rewrite; `no_punct` and `stopwords` drop."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Literal

import lexiloom as lx


@dataclass(frozen=True)
class Rewrite:
    rewrite: Callable[[str], str]


@dataclass(frozen=True)
class Keep:
    keep: Callable[[str], bool]


class StopwordOptions(lx.Options, frozen=True):
    path: Annotated[
        tuple[str, ...], lx.option("Files of words: one to a line, between commas, or as CSV or JSON.")
    ] = ()
    words: Annotated[tuple[str, ...], lx.option("More words, written in place.")] = ()
    language: Annotated[
        tuple[Literal["zh", "en"], ...], lx.option("Built-in lists to use. With no words of your own, both are used.")
    ] = ()
    ignore_case: Annotated[bool, lx.option("Let `the` drop `The` too.")] = True
    phrases: Annotated[bool, lx.option("Let `of course` drop the run of tokens that spells it.")] = True
    rewrite_entries: Annotated[bool, lx.option("Pass the entries through the rewrites before this stage.")] = True
    encoding: Annotated[str | None, lx.option("The files' encoding. By default it is detected.")] = None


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
        lx.FilterSpec(
            "stopwords", "Drop the words of a list.", lx.lazily(f"{__name__}.stopwords:Stopwords"), StopwordOptions
        ),
    ]
