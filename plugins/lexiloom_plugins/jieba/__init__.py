"""`jieba` and `words`: Chinese word segmentation with jieba's dictionary and model, on our own kernels."""

from __future__ import annotations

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


@lx.hookimpl
def lexiloom_tokenizers() -> list[lx.TokenizerSpec]:
    jieba, words = lx.lazily(f"{__name__}.tokenizers:Jieba"), lx.lazily(f"{__name__}.tokenizers:Words")
    return [
        lx.TokenizerSpec("jieba", "Chinese words, cut exactly as jieba cuts them.", jieba, JiebaOptions),
        lx.TokenizerSpec(
            "words",
            "Words and numbers in any script, with jieba for Chinese. No punctuation.",
            words,
            DictionaryOptions,
        ),
    ]
