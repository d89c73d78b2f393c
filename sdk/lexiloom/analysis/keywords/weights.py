"""Weighing the words of each text by their counts: TF-IDF and keyness."""

from typing import NamedTuple

import numpy as np

from lexiloom.base.arrays import Bools, Doubles, Ints, Longs
from lexiloom.kernels.jit import kernel


class TermCounts(NamedTuple):
    """A sparse document-term matrix. Text `t` has the entries from `offsets[t]` on, in order of first appearance."""

    words: Ints
    counts: Longs
    offsets: Longs

    def per_entry(self, of_texts: Longs) -> Longs:
        return np.repeat(of_texts, np.diff(self.offsets))

    def totals(self) -> Longs:
        return np.diff(np.concatenate([[0], np.cumsum(self.counts)])[self.offsets])


@kernel
def count_terms(ids: Ints, offsets: Longs, is_counted: Bools, vocabulary_size: int) -> tuple[Ints, Longs, Longs]:
    words, counts = np.empty(len(ids), np.int32), np.empty(len(ids), np.int64)
    entry_offsets = np.zeros(len(offsets), np.int64)
    last_entry = np.full(vocabulary_size, -1, np.int64)
    entries = 0
    for text in range(len(offsets) - 1):
        for token in range(offsets[text], offsets[text + 1]):
            if is_counted[token]:
                word = ids[token]
                if last_entry[word] < entry_offsets[text]:
                    last_entry[word], words[entries], counts[entries] = entries, word, 0
                    entries += 1
                counts[last_entry[word]] += 1
        entry_offsets[text + 1] = entries
    return words[:entries], counts[:entries], entry_offsets


def corpus_idf(terms: TermCounts, vocabulary_size: int) -> Doubles:
    """scikit-learn's smoothed form: 1 + ln((1 + texts) / (1 + texts that have the word))."""
    texts = np.count_nonzero(np.diff(terms.offsets))
    return np.asarray(1 + np.log((1 + texts) / (1 + np.bincount(terms.words, minlength=vocabulary_size))))


def tf_idf(terms: TermCounts, idf: Doubles) -> Doubles:
    """count × IDF / the text's number of candidates, rounded as jieba rounds it so that ties fall alike."""
    return terms.counts * (idf[terms.words] / terms.per_entry(terms.totals()))


def log_likelihood(terms: TermCounts) -> Doubles:
    """Keyness (Rayson and Garside, 2000): G² = 2 Σ O ln(O / E), over a word's counts in the text and in the rest.

    E is what each count would be if the word were spread evenly. A word that the text uses no more than that gets 0.
    """
    overall = np.bincount(terms.words, terms.counts)[terms.words]
    size, total = terms.per_entry(terms.totals()), terms.counts.sum()
    here, elsewhere = terms.counts, overall - terms.counts
    expected = overall * size / total
    with np.errstate(divide="ignore", invalid="ignore"):
        rest = np.where(elsewhere > 0, elsewhere * np.log(elsewhere / (overall - expected)), 0)
    return np.where(here > expected, 2 * (here * np.log(here / expected) + rest), 0)
