"""From texts to their keywords, by each method."""

from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import pairwise

import numpy as np

from lexiloom.analysis.keywords import candidates
from lexiloom.analysis.keywords.candidates import CONTENT, FUNCTION, GENERAL, MODIFIER, NOUN, SHORT, STOP
from lexiloom.analysis.keywords.options import KeywordOptions, Method
from lexiloom.analysis.keywords.phrases import LONGEST, Tokens, key_phrases
from lexiloom.analysis.keywords.selection import best_entries
from lexiloom.analysis.keywords.textrank import text_rank
from lexiloom.analysis.keywords.tokenized import LINKS, tokenize_texts
from lexiloom.analysis.keywords.weights import TermCounts, corpus_idf, count_terms, log_likelihood, tf_idf
from lexiloom.base.arrays import Bools, Bytes, Doubles, Longs
from lexiloom.base.capacity import check_memory
from lexiloom.base.errors import InputError, OptionError
from lexiloom.base.progress import Progress, advance
from lexiloom.base.threads import threaded_map
from lexiloom.tokens.protocols import IdfTable, Tagger
from lexiloom.tokens.tokenizer import Tokenizer
from lexiloom.vectors.model import Ranking

_TOKENS_AT_ONCE = 1 << 19
_LEAST_BYTES_PER_CHARACTER = 5
_POSSESSIVES = ("'s", "’s")


def extract(
    texts: Sequence[str], k: int, method: Method, tokenizer: Tokenizer, options: KeywordOptions, threads: int | None
) -> list[Ranking]:
    advice = "Give fewer texts at a time."
    check_memory(_LEAST_BYTES_PER_CHARACTER * sum(map(len, texts)), "Finding keywords", advice)
    extractor = _Extractor(texts, k, method, tokenizer, options, threads)
    methods = {
        "phrases": extractor.phrases,
        "tfidf": extractor.tfidf,
        "textrank": extractor.textrank,
        "keyness": extractor.keyness,
    }
    return methods[method]()


class _Extractor:
    def __init__(
        self,
        texts: Sequence[str],
        k: int,
        method: Method,
        tokenizer: Tokenizer,
        options: KeywordOptions,
        threads: int | None,
    ) -> None:
        self._tokenizer, self._options, self._threads = tokenizer, options, threads
        workers = [stage.worker for stage in reversed(tokenizer.stages)]
        self._idf_table = next((worker for worker in workers if isinstance(worker, IdfTable)), None)
        if options.idf == "tokenizer" and self._idf_table is None:
            raise OptionError(f"{tokenizer.spec} has no IDF table. Use idf='texts', or start with `words` or `jieba`.")
        self._chosen_tags = candidates.chosen_tags(tokenizer.tags, options.pos) if options.pos else None
        # TF-IDF is the quick method, and rarity already keeps its function words down.
        can_tag = any(isinstance(worker, Tagger) for worker in workers)
        self._has_tags = bool(options.pos) or (can_tag and method != "tfidf" and not options.all_words)
        self._texts = tokenize_texts(
            texts, tokenizer, threads, with_tags=self._has_tags, with_links=method == "phrases"
        )
        self._word_kinds = candidates.word_kinds(self._texts.words, tokenizer, options)
        self._k = min(k, len(self._texts.ids))

    def tfidf(self) -> list[Ranking]:
        terms = self._terms(self._token_kinds == CONTENT)
        return self._best_words(terms, tf_idf(terms, self._idf(terms)))

    def textrank(self) -> list[Ranking]:
        texts, is_candidate = self._texts, self._token_kinds == CONTENT
        terms, size = self._terms(is_candidate), len(texts.words)
        alphabetical = np.zeros(size, np.int64)
        used = np.flatnonzero(np.bincount(terms.words)).tolist()
        alphabetical[sorted(used, key=texts.words.__getitem__)] = np.arange(len(used))
        order = np.argsort(terms.per_entry(np.arange(len(texts))) * size + alphabetical[terms.words])
        ranks = np.zeros(len(terms.words))

        def rank(first: int, past: int) -> None:
            offsets, entries = texts.offsets[first : past + 1], terms.offsets[first : past + 1]
            text_rank(texts.ids, offsets, is_candidate, terms.words, entries, order, size, ranks)

        self._in_parallel(rank)
        return self._best_words(terms, ranks)

    def keyness(self) -> list[Ranking]:
        """Every token counts towards a text's size, and a word is a candidate in all its places or in none."""
        texts, kinds = self._texts, self._word_kinds
        if np.count_nonzero(np.diff(texts.offsets)) < 2:
            raise InputError(
                "Keyness compares each text with the rest, so it needs two or more that have words. Divide the text"
                " into chapters (--split-at), give labels that differ (--label), or choose another method."
            )
        # Opinions are what sets many groups apart, so 不错 and 差 are welcome here.
        is_telling = (self._token_kinds >= GENERAL) | ((self._token_kinds == SHORT) & self._is_adjective())
        is_candidate = 2 * np.bincount(texts.ids, is_telling, len(kinds)) > np.bincount(texts.ids, None, len(kinds))
        terms = self._terms(np.ones(len(texts.ids), np.bool_))
        return self._best_words(terms, np.where(is_candidate[terms.words], log_likelihood(terms), 0))

    def phrases(self) -> list[Ranking]:
        texts, kinds = self._texts, self._token_kinds
        singulars = candidates.singular_ids(texts.words, self._word_kinds)[texts.ids]
        idf = self._idf(TermCounts(*count_terms(singulars, texts.offsets, kinds != STOP, len(texts.words))))
        roles = np.where(candidates.are_english_modifiers(texts.words)[texts.ids], np.uint8(MODIFIER), self._roles)
        tokens = Tokens(singulars, texts.links, kinds, roles)
        words, links = np.array(texts.words, object), np.array(LINKS, object)

        def find(first: int, past: int) -> list[Ranking]:
            starts, lengths, weights, offsets = key_phrases(tokens, texts.offsets[first : past + 1], idf, self._k)
            phrases = words[texts.ids[starts]]
            for place in range(1, LONGEST):
                longer = np.flatnonzero(lengths > place)
                following = starts[longer] + place
                phrases[longer] += links[texts.links[following]] + words[texts.ids[following]]
            plain = [phrase[:-2] if phrase.endswith(_POSSESSIVES) else phrase for phrase in phrases.tolist()]
            return _rankings(plain, weights, offsets)

        return [ranking for part in self._in_parallel(find) for ranking in part]

    @cached_property
    def _roles(self) -> Bytes:
        if not self._has_tags:
            return np.full(len(self._texts.ids), NOUN, np.uint8)
        return candidates.tag_roles(self._tokenizer.tags)[self._texts.tags]

    @cached_property
    def _token_kinds(self) -> Bytes:
        """The kind of each token's word, or `STOP` where its part of speech rules it out."""
        kinds = self._word_kinds[self._texts.ids]
        if self._chosen_tags is not None:
            kinds[~self._chosen_tags[self._texts.tags]] = STOP
        elif self._has_tags:
            kinds[self._roles == FUNCTION] = STOP
        return kinds

    def _is_adjective(self) -> Bools:
        if not self._has_tags:
            return np.zeros(len(self._texts.ids), np.bool_)
        return np.array([tag == "a" for tag in self._tokenizer.tags])[self._texts.tags]

    def _terms(self, is_counted: Bools) -> TermCounts:
        return TermCounts(*count_terms(self._texts.ids, self._texts.offsets, is_counted, len(self._texts.words)))

    def _idf(self, terms: TermCounts) -> Doubles:
        """By default, the geometric mean of the two. A single text's own IDF is 1 for every word, and is left out."""
        words, source = self._texts.words, self._options.idf
        if self._idf_table is None or source == "texts":
            return corpus_idf(terms, len(words))
        of_language = self._idf_table.idf(words)
        if source == "tokenizer" or len(self._texts) == 1:
            return of_language
        return np.sqrt(of_language * corpus_idf(terms, len(words)))

    def _best_words(self, terms: TermCounts, weights: Doubles) -> list[Ranking]:
        best, offsets = best_entries(weights, terms.offsets, self._k)
        return _rankings(np.array(self._texts.words, object)[terms.words[best]].tolist(), weights[best], offsets)

    def _in_parallel[Result](self, work: Callable[[int, int], Result]) -> list[Result]:
        """`work(first, past)` for consecutive ranges of the texts, on all cores and with progress."""
        offsets, total = self._texts.offsets, len(self._texts)
        bounds = sorted({0, *offsets[:-1].searchsorted(np.arange(0, offsets[-1], _TOKENS_AT_ONCE)).tolist(), total})
        results = []
        for past, result in zip(
            bounds[1:], threaded_map(lambda each: work(*each), pairwise(bounds), self._threads), strict=True
        ):
            results.append(result)
            advance(Progress("Finding keywords", past, total, "texts"))
        return results


def _rankings(keywords: list[str], weights: Doubles, offsets: Longs) -> list[Ranking]:
    pairs = list(zip(keywords, weights.tolist(), strict=True))
    return [pairs[first:past] for first, past in pairwise(offsets.tolist())]
