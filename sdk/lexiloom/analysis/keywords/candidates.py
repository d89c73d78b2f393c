"""Which words can be keywords: stop words, word shapes and parts of speech."""

import re
from collections.abc import Sequence
from functools import cache, lru_cache
from importlib.resources import files
from itertools import repeat
from typing import Final

import numpy as np

from lexiloom.analysis.keywords.options import KeywordOptions
from lexiloom.base.arrays import Bools, Bytes, Ints
from lexiloom.base.errors import InputError, OptionError, choices_hint
from lexiloom.plugins.extensions import require
from lexiloom.plugins.registry import Registry
from lexiloom.tokens.batch import TextBatch
from lexiloom.tokens.characters import Char, character_classes
from lexiloom.tokens.protocols import Dropper
from lexiloom.tokens.stage import Stage
from lexiloom.tokens.syntax import Call
from lexiloom.tokens.tokenizer import Tokenizer

# What a word can be, whatever its context.
STOP: Final = 0
SHORT: Final = 1
"""Under the least length. It may still be part of a phrase, as 汤 is in 补肾活血汤."""
GENERAL: Final = 2
"""Too general to stand alone."""
CONTENT: Final = 3

# What a token is in its sentence.
FUNCTION: Final = 0
NOUN: Final = 1
VERB: Final = 2
MODIFIER: Final = 3

# The tags of Peking University's set, which jieba uses. A tag that is not here, such as a user's own, counts as a noun.
_TAGS_BY_ROLE = {
    FUNCTION: "ad c d df dg e f m mg mq o p q r rg rr rz t tg u ud ug uj ul uv uz vd y z zg",
    VERB: "v vg vi vq",
    MODIFIER: "a ag b h i s",
}
_ENGLISH_MODIFIER = re.compile("[a-z]{2,}(?:[^e]ed|[^ailp]ly|ally|ous|ful|less|ical)")
_CLAUSE_ENDINGS = np.array([ord(ending) for ending in "曰了吗嗎呢"])
_NUMERALS = np.array([ord(numeral) for numeral in "零〇一二三四五六七八九十百千万萬亿億两兩第几幾余餘数數多年月日个個"])


def word_kinds(words: Sequence[str], tokenizer: Tokenizer, options: KeywordOptions) -> Bytes:
    """`STOP`, `SHORT`, `GENERAL` or `CONTENT` for each word."""
    kinds = np.full(len(words), CONTENT, np.uint8)
    if not words:
        return kinds
    if not options.all_words:
        kinds[:] = np.fromiter(map(_general_words().get, map(str.lower, words), repeat(CONTENT)), np.uint8, len(words))
    lengths = np.fromiter(map(len, map(str.strip, words)), np.int64, len(words))
    kinds[(lengths < options.min_length) & (kinds != STOP)] = SHORT
    kinds[lengths == 0] = STOP
    if not options.all_words:
        kinds[~_is_word_shaped(words)] = STOP
    stop_lists = [] if options.all_words else [_built_in_stopwords(tokenizer.stages[0].plugins)]
    if options.stopwords or options.stopwords_file:
        stop_lists.append(_own_stopwords(tokenizer, options))
    for stop_list in stop_lists:
        kinds[~np.fromiter(map(stop_list.keep, words), np.bool_, len(words))] = STOP
    return kinds


def tag_roles(tags: Sequence[str]) -> Bytes:
    roles = {tag: role for role, names in _TAGS_BY_ROLE.items() for tag in names.split()}
    return np.array([roles.get(tag, NOUN) for tag in tags], np.uint8)


def chosen_tags(tags: Sequence[str], wanted: Sequence[str]) -> Bools:
    for tag in wanted:
        if tag not in tags:
            raise OptionError(f"pos: the tokenizer has no tag {tag!r}. {choices_hint(tag, tags)}")
    return np.array([tag in wanted for tag in tags], np.bool_)


def singular_ids(words: Sequence[str], kinds: Bytes) -> Ints:
    """Each word's own number, except that an English plural or possessive has its singular's, if that occurs."""
    numbers = {word: number for number, word in enumerate(words) if word[:1].isascii()}
    ids = np.arange(len(words), dtype=np.int32)
    for word, number in numbers.items():
        if len(word) > 3 and word.endswith("s") and not word.endswith("ss"):
            singular = numbers.get(f"{word[:-3]}y" if word.endswith("ies") else word[:-1].rstrip("'’"))
            if singular is not None and kinds[singular] == kinds[number]:  # "news" is not several of "new".
                ids[number] = singular
    return ids


def are_english_modifiers(words: Sequence[str]) -> Bools:
    """No tokenizer tags English, but some endings give away participles, adverbs and adjectives."""
    return np.fromiter(map(_ENGLISH_MODIFIER.fullmatch, words), np.bool_, len(words))


def _is_word_shaped(words: Sequence[str]) -> Bools:
    """False for punctuation, for numbers and dates in digits or in Han, and for miscuts such as 操曰."""
    texts = TextBatch([*words, ""])
    codes, starts, ends = texts.codes, texts.spans[:-1, 0], texts.spans[:-1, 1]
    is_letter = (character_classes()[codes] & (Char.LETTER | Char.HAN) != 0) & ~np.isin(codes, _NUMERALS)
    return np.logical_or.reduceat(is_letter, starts) & ~np.isin(codes[ends - 1], _CLAUSE_ENDINGS)


def _own_stopwords(tokenizer: Tokenizer, options: KeywordOptions) -> Dropper:
    """They pass through the tokenizer's rewrites, as they would in a stage at its end."""
    lists = {"words": options.stopwords, "path": options.stopwords_file, "encoding": options.stopwords_encoding}
    try:
        stage = Stage.create(
            Call("stopwords", {**lists, "phrases": False}), tokenizer.stages[0].plugins, tokenizer.stages
        )
    except InputError as error:
        raise InputError(str(error).replace("`encoding`", "`stopwords_encoding`")) from None
    return require(stage.worker, Dropper)


@lru_cache(maxsize=1)
def _built_in_stopwords(plugins: Registry) -> Dropper:
    return require(Stage.create(Call("stopwords", {"phrases": False}), plugins).worker, Dropper)


@cache
def _general_words() -> dict[str, int]:
    kinds, kind = dict[str, int](), STOP
    for line in files(__package__).joinpath("general_words.txt").read_text("utf-8").splitlines():
        if line.startswith("["):
            kind = {"[never]": STOP, "[not alone]": GENERAL}[line]
        elif not line.startswith("#"):
            kinds |= dict.fromkeys(line.split(), kind)
    return kinds
