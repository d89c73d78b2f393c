"""`stopwords`: dropping the tokens that a list names, and the runs of tokens that spell its phrases."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

import lexiloom as lx
from lexiloom_plugins.filters import StopwordOptions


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
        in_place = [entry.word for entry in resources.word_items(options.words, "words")]
        self._words = {self._fold(self._rewrite(word)) for word in [*listed, *in_place]}
        self._phrases: dict[str, list[Phrase]] = {}
        if options.phrases:
            # Public lists hold strings such as 而外, whose pieces mean something else where they merely meet.
            entries = [*(word for word in listed if not word.isalnum()), *in_place]
            if entries and (tokens := resources.tokenize(entries)) is not None:
                self._add_phrases(entries, tokens)

    def keep(self, token: str) -> bool:
        return self._fold(token) not in self._words

    def keep_batch(self, tokens: lx.TokenBatch) -> lx.TokenBatch:
        if self._phrases and not self._phrases.keys().isdisjoint(lexicon := list(map(self._fold, tokens.lexicon))):
            tokens = self._without_phrases(tokens, lexicon)
        return tokens.select(self.keep)

    def _add_phrases(self, entries: Sequence[str], tokens: lx.TokenBatch) -> None:
        for entry, text, pieces in zip(entries, tokens.texts.texts, tokens.tokens_by_row(), strict=True):
            words = [self._fold(piece.text) for piece in pieces]
            if self._fold(self._rewrite(entry)) not in words and not self._words.issuperset(words):
                phrase = Phrase(words, pieces[0].start, len(text) - pieces[-1].end, self._spelling(text))
                self._phrases.setdefault(words[0], []).append(phrase)

    def _without_phrases(self, tokens: lx.TokenBatch, lexicon: list[str]) -> lx.TokenBatch:
        ids, spans = tokens.ids, tokens.spans
        starts = np.flatnonzero(np.fromiter(map(self._phrases.__contains__, lexicon), np.bool_, len(lexicon))[ids])
        ends = tokens.rows[np.searchsorted(tokens.rows, starts, "right")]
        following = ids.take(starts + 1, mode="clip")
        dropped: list[int] = []
        for at, end, first, second in zip(
            *(part.tolist() for part in (starts, ends, ids[starts], following)), strict=True
        ):
            for words, before, after, spelling in self._phrases[lexicon[first]]:
                past = at + len(words)
                if past > end or (len(words) > 1 and words[1] != lexicon[second]):
                    continue
                # The text must spell it too, or `of course` would be found in `of. Course`.
                text = tokens.texts.text[max(spans[at, 0] - before, 0) : spans[past - 1, 1] + after]
                if [lexicon[index] for index in ids[at:past].tolist()] == words and self._spelling(text) == spelling:
                    dropped += range(at, past)
        if not dropped:
            return tokens
        blanked = ids.copy()
        blanked[dropped] = len(lexicon)
        return lx.TokenBatch(tokens.texts, spans, tokens.rows, ([*tokens.lexicon, ""], blanked)).select(bool)

    def _spelling(self, text: str) -> str:
        return " ".join(self._fold(self._rewrite(text)).split())
