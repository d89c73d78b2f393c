"""Which words two models use differently, and how much of any difference is chance.

After aligning the models, a word's cosine distance d between its two vectors measures its change (Hamilton et al.
2016). But d depends on frequency even where nothing changed (Dubossarsky et al. 2017), and a vector that was
learned from a few occurrences is mostly noise. So for a word that the smaller side saw n times, the shift is

    max(0, d - the median of d among the words of about the same frequency) * n / (n + 20)
"""

from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from lexiloom.analysis.procrustes import PairedRows, check_models, shared_words
from lexiloom.base.arguments import check_k, checks_keywords
from lexiloom.base.arrays import Doubles, Longs
from lexiloom.base.errors import InputError, OptionError
from lexiloom.tokens.chunks import text_list
from lexiloom.vectors.model import Model, Ranking

_PEERS = 300  # The words of about the same frequency. A few that did change cannot move their median.
_HALF_TRUSTED_COUNT = 20  # At 10, rare words still fill half of the list for two seeds; at 50, real changes drop out.
_RAREST_COUNT = 5  # The usual min_count, which is assumed for the last word of a file without counts.
_SAMPLE_OF_A_BAND = 300


class WordShift(NamedTuple):
    """One word in two models. Its neighbours are taken from the words that both have."""

    word: str
    distance: float
    """As `lx.shift` gives it: `cosine_distance`, with allowance made for the word's frequency."""
    cosine_distance: float
    counts: tuple[int | None, int | None]
    neighbours: Ranking
    other_neighbours: Ranking
    shared: int
    """How many words are in both lists."""
    shared_between_seeds: int | None
    """The same for the first model and its `second_seed`, where only chance differs."""


class Stability(NamedTuple):
    """How far two models agree on the neighbours of the words in one band of frequency."""

    words: int
    counts: tuple[int, int] | None
    """The lowest and the highest in the band, if the models have counts."""
    shared: float
    """The mean share of a word's neighbours that both models give."""


@checks_keywords
def shift(model: Model, other: Model, k: int = 20, *, min_count: int | None = None) -> Ranking:
    """The `k` shared words whose use differs most, each with a distance that allows for its frequency.

    With `min_count`, only words that occurred at least so often in both corpora are answers.
    """
    check_k(k)
    paired = _by_frequency(model, other)
    _, shifts = _distances(paired)
    candidates = np.arange(len(shifts)) if min_count is None else _common_enough(paired, min_count)
    best = candidates[np.argsort(-shifts[candidates], kind="stable")[:k]]
    return list(zip(model.words_at(paired.rows[best]), shifts[best].clip(0).tolist(), strict=True))


@checks_keywords
def explain_shift(
    model: Model, other: Model, words: Iterable[str], *, neighbours: int = 10, second_seed: Model | None = None
) -> list[WordShift]:
    """For each word, its shift, its neighbours in both models, and how many of those they share.

    `second_seed` is the first model trained again with another seed. It shows how many are shared when nothing changed.
    """
    check_k(neighbours, "neighbours")
    listed, paired = text_list(words), _by_frequency(model, other)
    positions = _positions(paired, listed, "second model")
    distances, shifts = _distances(paired)
    ours, theirs = _neighbour_lists(paired, positions, neighbours)
    between_seeds: list[int | None] = [None] * len(listed)
    if second_seed is not None:
        check_models(second_seed)
        # The same candidates as above, or the two figures could not be compared.
        seeds = shared_words(model, second_seed)
        seeds = seeds.select(np.isin(seeds.rows, paired.rows))
        lists = _neighbour_lists(seeds, _positions(seeds, listed, "second seed"), neighbours)
        between_seeds = list(map(_shared_count, *lists, strict=True))
    return [
        WordShift(
            word,
            max(float(shifts[at]), 0.0),
            float(distances[at]),
            (_count(model, paired.rows[at]), _count(other, paired.other_rows[at])),
            near,
            other_near,
            _shared_count(near, other_near),
            by_chance,
        )
        for word, at, near, other_near, by_chance in zip(listed, positions, ours, theirs, between_seeds, strict=True)
    ]


@checks_keywords
def stability(model: Model, other: Model, *, neighbours: int = 10) -> list[Stability]:
    """How many neighbours two models share, from the commonest words to the rarest.

    For two seeds of one corpus, this says how far a list of neighbours can be trusted.
    """
    check_k(neighbours, "neighbours")
    paired = _by_frequency(model, other)
    size, counts = len(paired.rows), _lower_counts(paired)
    if size < 2:
        raise InputError(f"The models have {size} words in common, which is too few to compare their neighbours.")
    edges = [0, *(edge for power in range(2, 9) for edge in (10**power, 3 * 10**power) if edge < size * 0.8), size]
    bands = [np.arange(start, stop) for start, stop in pairwise(edges)]
    samples = [band[:: -(-len(band) // _SAMPLE_OF_A_BAND)] for band in bands]
    lists = _neighbour_lists(paired, np.concatenate(samples), neighbours)
    shares = np.array(list(map(_shared_count, *lists, strict=True))) / min(neighbours, size - 1)
    by_band = np.split(shares, np.cumsum(list(map(len, samples)))[:-1])
    return [
        Stability(
            len(band), None if counts is None else (int(counts[band[-1]]), int(counts[band[0]])), float(some.mean())
        )
        for band, some in zip(bands, by_band, strict=True)
    ]


def _by_frequency(model: Model, other: Model) -> PairedRows:
    """The shared words, commonest first. A word is as rare as it is on the side that saw less of it."""
    check_models(model, other)
    paired = shared_words(model, other)
    return paired.select(np.argsort(-_occurrences(paired), kind="stable"))


def _occurrences(paired: PairedRows) -> Doubles:
    """As `_lower_counts`. A file without counts lists its commonest words first, so Zipf's law gives an estimate."""
    sides = [(paired.model, paired.rows), (paired.other, paired.other_rows)]
    ours, theirs = (
        _RAREST_COUNT * len(model) / (rows + 1) if model.counts is None else model.counts[rows] for model, rows in sides
    )
    occurrences: Doubles = np.minimum(ours, theirs).clip(1).astype(np.float64)
    return occurrences


def _lower_counts(paired: PairedRows) -> Longs | None:
    if paired.model.counts is None or paired.other.counts is None:
        return None
    counts: Longs = np.minimum(paired.model.counts[paired.rows], paired.other.counts[paired.other_rows])
    return counts


def _common_enough(paired: PairedRows, min_count: int) -> Longs:
    check_k(min_count, "min_count")
    if (counts := _lower_counts(paired)) is None:
        raise OptionError("min_count needs word counts in both models, and vector files have none. Leave it out.")
    if counts[0] < min_count:
        raise OptionError(f"No word has min_count={min_count:,} in both models: the highest count is {counts[0]:,}.")
    return np.flatnonzero(counts >= min_count)


def _distances(paired: PairedRows) -> tuple[Doubles, Doubles]:
    """Each word's cosine distance, and its shift, which is negative if it moved less than is usual."""
    paired.check_enough("words in common", "Train both with one tokenizer, on more text or with a smaller dim.")
    distances = 1 - paired.cosines(paired.rotation()).astype(np.float64)
    size, peers = len(distances), min(_PEERS, len(distances))
    starts = np.unique(np.linspace(0, size - peers, 1 + 4 * size // peers).astype(np.int64))
    usual = np.median(np.lib.stride_tricks.sliding_window_view(distances, peers)[starts], axis=1)
    excess, occurrences = distances - np.interp(np.arange(size), starts + peers / 2, usual), _occurrences(paired)
    return distances, excess * occurrences / (occurrences + _HALF_TRUSTED_COUNT)


def _positions(paired: PairedRows, words: list[str], other_name: str) -> Longs:
    position_of_row = np.full(len(paired.model), -1)
    position_of_row[paired.rows] = np.arange(len(paired.rows))
    positions = np.array([position_of_row[paired.model.index(word)] if word in paired.model else -1 for word in words])
    for word in (word for word, position in zip(words, positions, strict=True) if position < 0):
        side = other_name if word in paired.model else "first model"
        raise InputError(f"The {side} has no vector for {word!r:.60}, so it cannot be compared.")
    return positions.astype(np.int64)


def _neighbour_lists(paired: PairedRows, positions: Longs, k: int) -> tuple[list[Ranking], list[Ranking]]:
    def lists(model: Model, rows: Longs) -> list[Ranking]:
        asked, candidates = rows[positions], model._neighbours.among(np.sort(rows))
        found = candidates.nearest(model.matrix()[asked], k, asked[:, None].tolist())
        return [model._ranking(*each) for each in found]

    return lists(paired.model, paired.rows), lists(paired.other, paired.other_rows)


def _shared_count(ours: Ranking, theirs: Ranking) -> int:
    return len(dict(ours).keys() & dict(theirs).keys())


def _count(model: Model, row: int) -> int | None:
    return None if model.counts is None else int(model.counts[row])
