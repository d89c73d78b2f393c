"""`jieba` and `words`: Chinese word segmentation with jieba's dictionary and model, on our own kernels."""

from __future__ import annotations

from functools import partial
from typing import Annotated, Literal

import lexiloom as lx


class DictionaryOptions(lx.Options, frozen=True):
    hmm: Annotated[bool, lx.option("Guess at words that the dictionary lacks, with jieba's Markov model.")] = True
    user_dict: Annotated[
        tuple[str, ...], lx.option("Files of `word [frequency] [tag]` lines. Frequency 0 removes a word.")
    ] = ()
    words: Annotated[tuple[str, ...], lx.option("More such lines, written in place.")] = ()
    dictionary: Annotated[
        str | None, lx.option("A file of `word frequency` lines that replaces jieba's own, such as dict.txt.big.")
    ] = None
    rewrite_entries: Annotated[bool, lx.option("Pass the entries through the rewrites before this stage.")] = True
    encoding: Annotated[str | None, lx.option("The files' encoding. By default it is detected.")] = None


class JiebaOptions(DictionaryOptions, frozen=True):
    mode: Annotated[
        Literal["precise", "full", "search"],
        lx.option("The likeliest cut; every dictionary word; or the likeliest cut and the short words inside it."),
    ] = "precise"


class WordsOptions(DictionaryOptions, frozen=True):
    traditional: Annotated[bool, lx.option("Cut traditional Chinese as if it were simplified. The spelling stays.")] = (
        True
    )
    compounds: Annotated[bool, lx.option("Keep C++, U.S.A., COVID-19, URLs and e-mail addresses whole.")] = True
    prefer_listed: Annotated[
        bool, lx.option("Let a user word that has no frequency win over the stock words that overlap it.")
    ] = True


class FittingOptions(lx.Options, frozen=True):
    user_dict: Annotated[
        tuple[str, ...], lx.option("Files of your own words, which override those that are found.")
    ] = ()
    min_count: Annotated[int, lx.option("The fewest occurrences of a new word.", ge=2)] = 4
    min_cohesion: Annotated[float, lx.option("The least PMI of a new word's weakest split, in nats.", ge=0)] = 4.0
    min_entropy: Annotated[
        float, lx.option("The least branching entropy on each side of a new word, in nats.", ge=0)
    ] = 1.2
    sample_size: Annotated[
        int, lx.option("The most characters to learn from. A larger corpus is sampled.", ge=1000, le=16_000_000)
    ] = 3_000_000
    one_script: Annotated[
        bool, lx.option("Convert a corpus that mixes traditional and simplified Chinese to simplified.")
    ] = True


@lx.hookimpl
def lexiloom_tokenizers() -> list[lx.TokenizerSpec]:
    table: list[tuple[str, str, str, type[lx.Options]]] = [
        ("jieba", "Chinese words, cut exactly as jieba cuts them.", "Jieba", JiebaOptions),
        ("words", "Words and numbers in any script, with jieba for Chinese. No punctuation.", "Words", WordsOptions),
    ]
    return [
        lx.TokenizerSpec(
            name,
            summary,
            lx.lazily(f"{__name__}.tokenizers:{worker}"),
            options,
            lx.Trainer(partial(lx.lazily(f"{__name__}.training:train"), name), FittingOptions),
        )
        for name, summary, worker, options in table
    ]
