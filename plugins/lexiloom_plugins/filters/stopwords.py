"""`stopwords`: dropping the tokens that a list names, and the runs of tokens that spell its phrases."""

import re
from collections.abc import Callable, Sequence
from importlib.resources import files
from itertools import repeat
from typing import NamedTuple

import numpy as np

import lexiloom as lx
from lexiloom_plugins.filters import StopwordOptions

# What may be a phrase in a file: `of course`, `e.g.` or `……`. Public Chinese lists also hold strings such as `而外`
# and `.数`, whose pieces mean something else where they merely meet.
_LISTED_PHRASE = re.compile(r"\s|[A-Za-z]\W|\W[A-Za-z]|^(\W)\1+$")

# A token's roles are the bits of one byte, so that one scan finds where a phrase may start:
# at a byte with _ONLY, or at one with _FIRST before one with _SECOND.
_FIRST, _SECOND, _ONLY, _STOP = 1, 2, 4, 8
_OPENING = re.compile(rb"[\1\3-\7](?:(?<=[\4-\7])|(?=[\2\3\6\7]))")


class Phrase(NamedTuple):
    """An entry that is not one token. Its text reaches `before` and `after` characters beyond its tokens."""

    tokens: list[str]
    before: int
    after: int
    spelling: str


class Stopwords:
    def __init__(self, options: StopwordOptions, resources: lx.Resources) -> None:
        self._fold: Callable[[str], str] = str.lower if options.ignore_case else str
        self._rewrite: Callable[[str], str] = resources.rewrite if options.rewrite_entries else str
        listed = [entry.word for path in options.path for entry in resources.word_list(path, options.encoding)]
        for language in options.language or (() if options.path or options.words else ("zh", "en")):
            listed += _built_in(language, resources)
        in_place = [entry.word for entry in resources.word_items(options.words, "words")]
        self._words = {self._fold(self._rewrite(word)) for word in [*listed, *in_place]}
        self._phrases: dict[str, list[Phrase]] = {}  # By their first token.
        entries = [*filter(_LISTED_PHRASE.search, listed), *in_place]
        if options.phrases and entries and (tokens := resources.tokenize(entries)) is not None:
            self._add_phrases(entries, tokens)
        phrases = [phrase.tokens for found in self._phrases.values() for phrase in found]
        self._roles = dict.fromkeys(self._words, _STOP)
        for words in phrases:
            for word, role in zip(words, (_FIRST, _SECOND) if len(words) > 1 else (_ONLY,), strict=False):
                self._roles[word] = self._roles.get(word, 0) | role

    def keep(self, token: str) -> bool:
        return self._fold(token) not in self._words

    def keep_batch(self, tokens: lx.TokenBatch) -> lx.TokenBatch:
        fold, words = self._fold, self._words
        if not self._phrases or self._phrases.keys().isdisjoint(map(fold, tokens.lexicon)):
            return tokens.select(lambda token: fold(token) not in words)
        roles = np.frombuffer(bytes(map(self._roles.get, map(fold, tokens.lexicon), repeat(0))), np.uint8)
        ids = tokens.ids
        if dropped := self._in_phrases(tokens, roles):
            ids = ids.copy()
            ids[dropped] = len(roles)
        # Whatever goes reads as "" for a moment, which spares a second look-up of every distinct token.
        blanked = [*tokens.lexicon, ""]
        for index in (roles & _STOP).nonzero()[0].tolist():
            blanked[index] = ""
        kept = lx.TokenBatch(tokens.texts, tokens.spans, tokens.rows, (blanked, ids)).select(bool)
        return lx.TokenBatch(tokens.texts, kept.spans, kept.rows, (tokens.lexicon, kept.ids))

    def _add_phrases(self, entries: Sequence[str], tokens: lx.TokenBatch) -> None:
        for entry, text, pieces in zip(entries, tokens.texts.texts, tokens.tokens_by_row(), strict=True):
            words = [self._fold(piece.text) for piece in pieces]
            if self._fold(self._rewrite(entry)) not in words and not self._words.issuperset(words):
                phrase = Phrase(words, pieces[0].start, len(text) - pieces[-1].end, self._spelling(text))
                self._phrases.setdefault(words[0], []).append(phrase)

    def _in_phrases(self, tokens: lx.TokenBatch, roles: lx.Bytes) -> list[int]:
        """The positions of the tokens that belong to a phrase."""
        lexicon, ids, spans = tokens.lexicon, tokens.ids, tokens.spans
        dropped: list[int] = []
        for opening in _OPENING.finditer((roles % _STOP).take(ids).tobytes()):
            at = opening.start()
            for words, before, after, spelling in self._phrases[self._fold(lexicon[ids[at]])]:
                past = at + len(words)
                if [self._fold(lexicon[index]) for index in ids[at:past].tolist()] != words:
                    continue
                # The text must spell it too, or `of course` would be found in `of. Course`.
                start, end = int(spans[at, 0]) - before, int(spans[past - 1, 1]) + after
                text_start, text_end = tokens.texts.spans[tokens.rows.searchsorted(at, "right") - 1]
                if text_start <= start and end <= text_end and self._spelling(tokens.texts.text[start:end]) == spelling:
                    dropped += range(at, past)
        return dropped

    def _spelling(self, text: str) -> str:
        return " ".join(self._fold(self._rewrite(text)).split())


def _built_in(language: str, resources: lx.Resources) -> list[str]:
    """A list of ours. It is saved with the stage, so that a model keeps its words when the list changes."""
    text = resources.data(f"built-in {language}", files(__package__).joinpath(f"stopwords_{language}.txt").read_bytes)
    return [word for line in text.decode().splitlines() if not line.startswith("#") for word in line.split()]
