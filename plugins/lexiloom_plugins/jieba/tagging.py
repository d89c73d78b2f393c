"""Parts of speech for words that are already cut, by the rules of jieba.posseg.

A dictionary word of two or more characters has its dictionary's tag. What lies between such words, single characters
and unknown words, is tagged run by run with the Markov model. Where the model would have cut otherwise, a character
keeps its dictionary's tag, and an unknown word gets its likeliest tag as a word alone. A user's tag always holds.
"""

import ast
from collections.abc import Sequence
from functools import cache, cached_property
from typing import Any

import numpy as np

import lexiloom as lx
from lexiloom.kernels import (
    MAX_NODES,
    NOT_A_WORD,
    TRIE_NODE,
    Trie,
    add_words,
    helper,
    int64,
    kernel,
    new_trie,
    weight_of,
)
from lexiloom_plugins.jieba import DictionaryOptions, WordsOptions
from lexiloom_plugins.jieba.dictionary import package_file
from lexiloom_plugins.jieba.hmm import FIRST_HAN, LAST_HAN
from lexiloom_plugins.jieba.scripts import fold, fold_codes
from lexiloom_plugins.jieba.tag_model import (
    END,
    MODEL_TAGS,
    TAG_COUNT,
    Model,
    model_arrays,
    model_knows,
    new_work,
    tag_alone,
    viterbi,
)
from lexiloom_plugins.jieba.user_words import Entry

STOCK_TAGS = (*MODEL_TAGS, "eng")

_FOREIGN, _NUMERAL, _OTHER = map(STOCK_TAGS.index, ("eng", "m", "x"))
_LETTER, _DIGIT, _HAN = lx.Char.LETTER, lx.Char.DIGIT, lx.Char.HAN
_LONGEST_RUN = 256  # Characters. A longer run is tagged in parts, which bounds the memory.
_JOINS_A_RUN = np.array([chr(code).isalnum() or chr(code) in "+#&._" for code in range(128)])
_LAYOUT = 2  # Raise it when the cached arrays change.


class PartsOfSpeech:
    """The `Tagger` ability of `jieba` and `words`. Nothing is loaded until it is used."""

    def __init__(self, options: DictionaryOptions, resources: lx.Resources, entries: Sequence[Entry]) -> None:
        self._dictionaries = _TagDictionaries(options, resources, entries)

    def tag_names(self) -> Sequence[str]:
        return self._dictionaries.names

    def tag_batch(self, tokens: lx.TokenBatch) -> lx.Ints:
        dictionaries, stock = self._dictionaries, _stock()
        codes = fold_codes(tokens.texts.codes) if dictionaries.folds else tokens.texts.codes
        model = stock["rows"], stock["emissions"], stock["steps"]
        classes, work = lx.character_classes(), new_work(_LONGEST_RUN)
        return tag_words(
            codes, tokens.spans, *dictionaries.tries, classes, dictionaries.hmm, dictionaries.as_jieba, model, work
        )


class _TagDictionaries:
    def __init__(self, options: DictionaryOptions, resources: lx.Resources, entries: Sequence[Entry]) -> None:
        self.hmm = options.hmm
        self.as_jieba = not isinstance(options, WordsOptions)
        self.folds = isinstance(options, WordsOptions) and options.traditional
        self._options, self._resources, self._entries = options, resources, entries

    @cached_property
    def names(self) -> tuple[str, ...]:
        return (*STOCK_TAGS, *sorted({*self._user_tags.values(), *self._main_tags.values()}.difference(STOCK_TAGS)))

    @cached_property
    def tries(self) -> tuple[Trie | None, Trie]:
        """The user's words, if any has a tag, and the main dictionary's."""
        numbers = {name: number for number, name in enumerate(self.names)}
        user, main = ({word: numbers[tag] for word, tag in tags.items()} for tags in (self._user_tags, self._main_tags))
        main_trie = _tag_trie(_stock_tags() | main) if main else _stock()["trie"].view(TRIE_NODE)
        return _tag_trie(user) if user else None, main_trie

    @cached_property
    def _user_tags(self) -> dict[str, str]:
        return {self._folded(entry.word): entry.tag for entry in self._entries if entry.tag}

    @cached_property
    def _main_tags(self) -> dict[str, str]:
        """Those of a dictionary that replaces jieba's own."""
        path, tags = self._options.dictionary, dict[str, str]()
        for word, _, tag, _ in self._resources.word_list(path, self._options.encoding, dictionary=True) if path else ():
            # Where two spellings merge, the one that is left alone keeps its tag.
            if tag and (spelling := self._spelling(word)) and (spelling == word or spelling not in tags):
                tags[spelling] = tag
        return tags

    def _spelling(self, word: str) -> str:
        return self._folded(self._resources.rewrite(word) if self._options.rewrite_entries else word)

    def _folded(self, word: str) -> str:
        return fold(word) if self.folds else word


@kernel
def tag_words(
    codes: lx.Codes,
    spans: lx.Ints,
    user: Trie | None,
    main: Trie,
    classes: lx.Bytes,
    hmm: bool,
    as_jieba: bool,
    model: Model,
    work: Any,
) -> lx.Ints:
    tags = np.empty(len(spans), np.int32)
    is_loose = np.zeros(len(spans), np.bool_)  # Whether the model is to tag it, together with its loose neighbours.
    for word in range(len(spans)):
        start, end = int64(spans[word, 0]), int64(spans[word, 1])
        if not 0 <= start <= end <= len(codes):
            raise IndexError("A token's span lies outside its text.")
        own = NOT_A_WORD if user is None else weight_of(user, codes, start, end)
        tag = own if own >= 0 else weight_of(main, codes, start, end)
        kinds = _kinds(codes, start, end, classes) if tag < 0 or end - start == 1 else 0
        if kinds & _HAN and own < 0:
            is_loose[word] = end - start > 1 or (hmm and (as_jieba or model_knows(model[0], int64(codes[start]))))
        tags[word] = int64(tag) if tag >= 0 else _tag_by_form(codes, start, end, kinds)

    states, sums = np.empty(_LONGEST_RUN, np.int32), np.empty(TAG_COUNT, np.int64)
    past = 0
    while past < len(spans):
        first, past = past, past + 1
        if not is_loose[first]:
            continue
        start = int64(spans[first, 0])
        while past < len(spans) and is_loose[past] and spans[past, 0] == spans[past - 1, 1]:
            if spans[past, 1] - start > _LONGEST_RUN:
                break
            past += 1
        end = int64(spans[past - 1, 1])
        if not _needs_model(codes, start, end, past - first, main):
            continue
        fits = end - start <= _LONGEST_RUN
        if fits:
            viterbi(model, codes, start, end, as_jieba, work, states)
        for word in range(first, past):
            begin, stop = int64(spans[word, 0]), int64(spans[word, 1])
            if fits and _is_one_word(states, begin - start, stop - start, end - start):
                tags[word] = states[begin - start] % TAG_COUNT
            elif stop - begin > 1:
                tags[word] = tag_alone(model, codes, begin, stop, sums)
    return tags


@helper
def _needs_model(codes: lx.Codes, start: int, end: int, words: int, main: Trie) -> bool:
    """A character that stands alone keeps its dictionary's tag, as do several that together spell a dictionary word."""
    if end - start > words or _joins_a_run(codes, start - 1) or _joins_a_run(codes, end):
        return True
    return end - start > 1 and weight_of(main, codes, start, end) < 0


@helper
def _is_one_word(states: lx.Ints, start: int, end: int, length: int) -> bool:
    """Whether the model cut the run as we did here. It may leave the run's last word open."""
    for at in range(start + 1, end):
        if states[at] < END:
            return False
    return bool(states[start] < END and (end == length or states[end] < END))


@helper
def _joins_a_run(codes: lx.Codes, at: int) -> bool:
    return 0 <= at < len(codes) and codes[at] < len(_JOINS_A_RUN) and bool(_JOINS_A_RUN[codes[at]])


@helper
def _kinds(codes: lx.Codes, start: int, end: int, classes: lx.Bytes) -> int:
    kinds = 0
    for at in range(start, end):
        kinds |= int64(classes[codes[at]])
    return kinds


@helper
def _tag_by_form(codes: lx.Codes, start: int, end: int, kinds: int) -> int:
    if end - start == 1 and not _joins_a_run(codes, start):  # jieba cuts all else into characters, and calls them x.
        return _OTHER
    if kinds & _LETTER:
        is_lone = end - start == 1 and not (_is_han(codes, start - 1) or _is_han(codes, end))
        return _OTHER if is_lone else _FOREIGN
    return _NUMERAL if kinds & _DIGIT else _OTHER


@helper
def _is_han(codes: lx.Codes, at: int) -> bool:
    return 0 <= at < len(codes) and bool(FIRST_HAN <= codes[at] <= LAST_HAN)


def _tag_trie(tags: dict[str, int]) -> Trie:
    nodes = len({word[:end] for word in tags for end in range(1, len(word) + 1)})
    if nodes > MAX_NODES:
        raise lx.InputError(f"Tagged words may have {MAX_NODES:,} distinct beginnings; these have {nodes:,}.")
    trie = new_trie(nodes)  # A word's weight is the index of its tag.
    add_words(trie, list(tags), list(tags.values()))
    return trie


def _stock_tags() -> dict[str, int]:
    fields = package_file("dict.txt").read_text(encoding="utf-8").split()
    numbers = {name: number for number, name in enumerate(STOCK_TAGS)}
    return dict(zip(fields[0::3], map(numbers.__getitem__, fields[2::3]), strict=True))


@cache
def _stock() -> dict[str, Any]:
    def table(name: str) -> Any:
        return ast.literal_eval(package_file(f"posseg/{name}.py").read_text("utf-8").partition("P=")[2].strip())

    def build() -> dict[str, Any]:
        model = model_arrays(table("prob_start"), table("prob_trans"), table("prob_emit"), table("char_state_tab"))
        return {"trie": _tag_trie(_stock_tags()).view(np.int64), **model}

    return lx.cached_arrays("jieba tags", repr((_LAYOUT, package_file("dict.txt").stat().st_size)), build)
