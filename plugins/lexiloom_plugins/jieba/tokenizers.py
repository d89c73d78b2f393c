"""The two tokenizers."""

import re
from collections.abc import Callable, Sequence

import lexiloom as lx
from lexiloom.kernels import ForkSafeLock, trie_of
from lexiloom_plugins.jieba import DictionaryOptions, JiebaOptions, WordsOptions
from lexiloom_plugins.jieba.compounds import join_compounds
from lexiloom_plugins.jieba.dictionary import NONE_WHOLE, Dictionary
from lexiloom_plugins.jieba.found_words import fitted_dictionary
from lexiloom_plugins.jieba.idf import StockIdf
from lexiloom_plugins.jieba.regions import find_phrases, find_words
from lexiloom_plugins.jieba.scripts import fold, fold_codes, fold_each
from lexiloom_plugins.jieba.tagging import PartsOfSpeech
from lexiloom_plugins.jieba.user_words import (
    Entry,
    MainDictionary,
    last_frequencies,
    read_entries,
    read_main_dictionary,
    respelt,
)

# The words that each tokenizer can find by a look-up in the dictionary.
_JIEBA_BLOCK = re.compile("[\u4e00-\u9fd5a-zA-Z0-9+#&._%-]+")
_HAN_RUN = re.compile("[a-zA-Z0-9]*[\u4e00-\u9fd5][\u4e00-\u9fd5a-zA-Z0-9]*")
_ASCII_RUN = re.compile("[a-zA-Z0-9]+")


class Phrases:
    """The user's words that no look-up could reach, because the text is split inside them first."""

    def __init__(self, entries: Sequence[Entry], reachable: Callable[[str], object]) -> None:
        unreachable = last_frequencies(entry for entry in entries if not reachable(entry.word))
        words = [word for word, frequency in unreachable.items() if frequency != 0]
        # Setting `AI` apart would also put `AI芯片` out of reach.
        if apart := set(words):
            added = [word for word, frequency in last_frequencies(entries).items() if frequency != 0]
            words += [word for word in added if word not in apart and not apart.isdisjoint(_ASCII_RUN.findall(word))]
        self._trie = trie_of(words, [0] * len(words)) if words else None

    def regions(self, texts: lx.TextBatch) -> tuple[lx.Ints, lx.Bools]:
        if self._trie is None:
            return texts.spans, NONE_WHOLE
        return find_phrases(texts.codes, texts.spans, self._trie, lx.character_classes())


class _LazyDictionary:
    """Made on first use, once for all threads."""

    def __init__(self, options: DictionaryOptions, entries: Sequence[Entry], main: MainDictionary | None) -> None:
        self._options, self._entries, self._main = options, entries, main
        self._made: Dictionary | None = None

    def get(self) -> Dictionary:
        if self._made is None:
            with _loading:
                if self._made is None:
                    self._made = stage_dictionary(self._options, self._entries, self._main)
                    self._main = None
        return self._made


class Jieba(PartsOfSpeech, StockIdf):
    def __init__(self, options: JiebaOptions, resources: lx.Resources) -> None:
        entries = read_entries(options, resources)
        super().__init__(options, resources, entries)
        self._dictionary = _LazyDictionary(options, entries, read_main_dictionary(options, resources))
        if entries or options.dictionary:  # Any error in the user's words shows now.
            self._dictionary.get()
        self.extension = fitted_dictionary(resources, entries)
        self._phrases = Phrases(entries, _JIEBA_BLOCK.fullmatch)
        self._cut = {"precise": Dictionary.precise, "full": Dictionary.full, "search": Dictionary.search}[options.mode]
        self._hmm = options.hmm

    def tokenize_batch(self, texts: lx.TextBatch) -> lx.TokenBatch:
        regions, whole = self._phrases.regions(texts)
        return lx.TokenBatch(texts, self._cut(self._dictionary.get(), texts.codes, regions, whole, self._hmm))


class Words(PartsOfSpeech, StockIdf):
    def __init__(self, options: WordsOptions, resources: lx.Resources) -> None:
        self._options = options
        entries = read_entries(options, resources)
        super().__init__(options, resources, entries)
        self._dictionary = _LazyDictionary(options, entries, read_main_dictionary(options, resources))
        self.extension = fitted_dictionary(resources, entries)
        self._phrases = Phrases(entries, _HAN_RUN.fullmatch)
        self._classes = lx.character_classes()

    def tokenize_batch(self, texts: lx.TextBatch) -> lx.TokenBatch:
        options = self._options
        regions, whole, suspects, has_han = find_words(texts.codes, *self._phrases.regions(texts), self._classes)
        if len(suspects) and options.compounds:
            regions, whole = join_compounds(texts.text, suspects, regions, whole)
        if has_han:  # Other text never waits for the dictionary.
            codes = fold_codes(texts.codes) if options.traditional else texts.codes
            regions = self._dictionary.get().precise(codes, regions, whole, options.hmm)
        return lx.TokenBatch(texts, regions)


def stage_dictionary(options: DictionaryOptions, entries: Sequence[Entry], main: MainDictionary | None) -> Dictionary:
    """The dictionary in which a stage with these options looks words up."""
    words, given = [entry.word for entry in entries], [entry.frequency for entry in entries]
    if not isinstance(options, WordsOptions):
        return Dictionary(words, given, main)
    if options.traditional:
        words = fold_each(words)
        main = main and MainDictionary(respelt(main.frequencies, fold), main.total)
    return Dictionary(words, given, main, options.prefer_listed)


_loading = ForkSafeLock()
