"""The options of `lx.keywords` and of its command."""

from typing import Annotated, Literal

from lexiloom.plugins.options import Options, option

Method = Literal["phrases", "tfidf", "textrank", "keyness"]


class KeywordOptions(Options, frozen=True):
    """Which words may be keywords, and how they are weighed. Each is a keyword of `lx.keywords`."""

    idf: Annotated[
        Literal["both", "tokenizer", "texts"],
        option("For phrases and tfidf, whether a word's rarity comes from the tokenizer's table or from these texts."),
    ] = "both"
    stopwords: Annotated[tuple[str, ...], option("More words that are never keywords.")] = ()
    stopwords_file: Annotated[tuple[str, ...], option("Files of such words.")] = ()
    stopwords_encoding: Annotated[str | None, option("Those files' encoding. By default it is detected.")] = None
    pos: Annotated[tuple[str, ...], option("Only words with these parts of speech, such as n or nr.")] = ()
    min_length: Annotated[int, option("The fewest characters in a keyword.", ge=1)] = 2
    all_words: Annotated[bool, option("Allow numbers, punctuation, built-in stop words and every part of speech.")] = (
        False
    )
