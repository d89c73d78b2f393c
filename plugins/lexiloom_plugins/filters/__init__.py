"""The filters.

`lower`, `nfkc`, `simplified`, `clean` and `aliases` rewrite. `no_punct`, `stopwords`, `length`, `drop` and `pos` drop.
"""

from __future__ import annotations

import re
import sys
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


class LengthOptions(lx.Options, frozen=True):
    min: Annotated[int | None, lx.option("The fewest characters that a token may have.", ge=1)] = None
    max: Annotated[int | None, lx.option("The most characters that a token may have.", ge=1)] = None

    def __post_init__(self) -> None:
        if self.min is None and self.max is None:
            raise ValueError("say which lengths to keep, as in length(min=2) or length(max=20).")
        if self.min and self.max and self.min > self.max:
            raise ValueError(f"min ({self.min}) must not be above max ({self.max}).")


class DropOptions(lx.Options, frozen=True):
    pattern: Annotated[tuple[str, ...], lx.option("Regular expressions. A token goes if one matches all of it.")] = ()

    def __post_init__(self) -> None:
        if not self.pattern or not all(self.pattern):
            raise ValueError('say which tokens to drop, as in drop(pattern="[0-9]+").')


class PosOptions(lx.Options, frozen=True):
    keep: Annotated[tuple[str, ...], lx.option("The tags to keep, such as n for nouns and v for verbs.")] = ()
    drop: Annotated[tuple[str, ...], lx.option("The tags to drop, even from among those that are kept.")] = ()
    exact: Annotated[bool, lx.option("Let n mean n alone, and not also nr, ns and its other subclasses.")] = False

    def __post_init__(self) -> None:
        if not self.keep and not self.drop:
            raise ValueError('say which tags to keep or drop, as in pos(keep=["n", "a"]).')


class AliasOptions(lx.Options, frozen=True):
    path: Annotated[tuple[str, ...], lx.option("Files of `alias, alias -> name` lines, or tables or JSON.")] = ()
    words: Annotated[tuple[str, ...], lx.option("More such lines, written in place.")] = ()
    encoding: Annotated[str | None, lx.option("The files' encoding. By default it is detected.")] = None

    def __post_init__(self) -> None:
        if not self.path and not self.words:
            raise ValueError('give the aliases, with path="aliases.txt" or words=["云长, 关公 -> 关羽"].')


class CleanOptions(lx.Options, frozen=True):
    urls: Annotated[bool, lx.option("Remove URLs.")] = True
    mentions: Annotated[bool, lx.option("Remove @names.")] = True
    emoticons: Annotated[bool, lx.option("Remove emoticons in square brackets, as Weibo and WeChat write them.")] = True
    html: Annotated[bool, lx.option("Remove HTML tags, scripts and styles, and decode entities.")] = True

    def __post_init__(self) -> None:
        if not (self.urls or self.mentions or self.emoticons or self.html):
            raise ValueError("every option is off, so it would remove nothing.")


def _length(options: LengthOptions, resources: lx.Resources) -> Keep:
    least, most = options.min or 0, options.max or sys.maxsize
    return Keep(lambda token: least <= len(token) <= most)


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
        lx.FilterSpec("length", "Drop tokens that are too short or too long.", _length, LengthOptions),
        lx.FilterSpec(
            "drop", "Drop tokens that match a pattern.", lx.lazily(f"{__name__}.selecting:DropMatches"), DropOptions
        ),
        lx.FilterSpec(
            "pos",
            "Keep or drop tokens by their part of speech.",
            lx.lazily(f"{__name__}.selecting:PartOfSpeech"),
            PosOptions,
        ),
        lx.FilterSpec(
            "aliases",
            "Replace each alias with the name that it stands for.",
            lx.lazily(f"{__name__}.aliases:create"),
            AliasOptions,
        ),
        lx.FilterSpec(
            "clean",
            "Remove URLs, @names, emoticons and HTML. It goes before the tokenizer.",
            lx.lazily(f"{__name__}.cleaning:Clean"),
            CleanOptions,
        ),
    ]
