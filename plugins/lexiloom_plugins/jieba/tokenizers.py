"""The two tokenizers."""

import re
import threading
from collections.abc import Callable, Sequence

import lexiloom as lx
from lexiloom.kernels import add_words, new_trie
from lexiloom_plugins.jieba import DictionaryOptions, JiebaOptions
from lexiloom_plugins.jieba.dictionary import NONE_WHOLE, Dictionary
from lexiloom_plugins.jieba.regions import find_phrases, find_words
from lexiloom_plugins.jieba.tagging import PartsOfSpeech
from lexiloom_plugins.jieba.user_words import Entry, read_entries, read_main_dictionary

# The words that each tokenizer can find by a look-up in the dictionary.
_JIEBA_BLOCK = re.compile("[\u4e00-\u9fd5a-zA-Z0-9+#&._%-]+")
_HAN_RUN = re.compile("[a-zA-Z0-9]*[\u4e00-\u9fd5][\u4e00-\u9fd5a-zA-Z0-9]*")
_ASCII_RUN = re.compile("[a-zA-Z0-9]+")


class Phrases:
    """The user's words that no look-up could reach, because the text is split inside them first."""

    def __init__(self, entries: Sequence[Entry], reachable: Callable[[str], object]) -> None:
        added = [word for word, frequency in dict(entries).items() if frequency != 0]
        words = [word for word in added if not reachable(word)]
        # Setting `AI` apart would also put `AI芯片` out of reach.
        if apart := set(words):
            words += [word for word in added if word not in apart and not apart.isdisjoint(_ASCII_RUN.findall(word))]
        self._trie = new_trie(sum(map(len, words))) if words else None
        if self._trie is not None:
            add_words(self._trie, words, [0] * len(words))

    def regions(self, texts: lx.TextBatch) -> tuple[lx.Ints, lx.Bools]:
        if self._trie is None:
            return texts.spans, NONE_WHOLE
        return find_phrases(texts.codes, texts.spans, self._trie, lx.character_classes())


class Jieba(PartsOfSpeech):
    def __init__(self, options: JiebaOptions, resources: lx.Resources) -> None:
        super().__init__(options, resources)
        entries = read_entries(options, resources)
        dictionary = Dictionary(entries, read_main_dictionary(options, resources))
        self._phrases = Phrases(entries, _JIEBA_BLOCK.fullmatch)
        self._cut = {"precise": dictionary.precise, "full": dictionary.full, "search": dictionary.search}[options.mode]
        self._hmm = options.hmm

    def tokenize_batch(self, texts: lx.TextBatch) -> lx.TokenBatch:
        regions, whole = self._phrases.regions(texts)
        return lx.TokenBatch(texts, self._cut(texts.codes, regions, whole, self._hmm))


class Words(PartsOfSpeech):
    def __init__(self, options: DictionaryOptions, resources: lx.Resources) -> None:
        super().__init__(options, resources)
        self._entries = read_entries(options, resources)
        self._main = read_main_dictionary(options, resources)
        self._phrases = Phrases(self._entries, _HAN_RUN.fullmatch)
        self._classes = lx.character_classes()
        self._hmm = options.hmm
        self._dictionary: Dictionary | None = None
        self._loading = threading.Lock()

    def tokenize_batch(self, texts: lx.TextBatch) -> lx.TokenBatch:
        regions, whole = find_words(texts.codes, *self._phrases.regions(texts), self._classes)
        if not whole.all():
            regions = self._chinese().precise(texts.codes, regions, whole, self._hmm)
        return lx.TokenBatch(texts, regions)

    def _chinese(self) -> Dictionary:
        """Text without Han never waits for the dictionary."""
        with self._loading:
            if self._dictionary is None:
                self._dictionary = Dictionary(self._entries, self._main)
                self._main = None
            return self._dictionary
