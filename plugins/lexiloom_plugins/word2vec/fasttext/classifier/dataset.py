"""From labelled texts to the arrays that are trained on."""

from itertools import chain
from typing import NamedTuple

import numpy as np

import lexiloom as lx
from lexiloom_plugins.word2vec.fasttext.classifier.features import LABEL, Hashing, look_up
from lexiloom_plugins.word2vec.fasttext.classifier.words import Lines, Words

MOST_BUCKETS = 2_000_000
_FEWEST_BUCKETS = 15_625  # The most, halved as often as it can be.
_BUCKETS_FOR_EACH_NGRAM = 8


class Vocabulary(NamedTuple):
    """The words that get a row, the commonest first. `rows` is `own_rows` for the distinct words of the lines."""

    words: list[bytes]
    counts: lx.Longs
    rows: lx.Longs


def choose_vocabulary(lines: Lines, min_count: int) -> Vocabulary:
    rows = look_up(lines.words, Words.of([]), 0)
    counts = np.bincount(lines.ids, minlength=len(rows))
    counts[0] += len(lines.offsets) - 1
    is_kept = (counts >= min_count) & (rows != LABEL)
    is_kept[0] = True
    kept = np.flatnonzero(is_kept)
    kept = kept[np.argsort(-counts[kept], kind="stable")]
    rows[kept] = np.arange(len(kept))
    return Vocabulary(lines.words.names(kept), counts[kept], rows)


def most_features(lines: Lines, hashing: Hashing) -> int:
    """An upper bound, for a check of memory."""
    lengths = max(hashing.max_n - hashing.min_n + 1, 0) if hashing.max_n else 0
    characters = int(np.diff(lines.words.starts) @ np.bincount(lines.ids, minlength=len(lines.words.hashes)))
    return (len(lines.ids) + len(lines.offsets)) * hashing.word_ngrams + characters * lengths


def compact_rows(rows: lx.Ints, words: int, buckets: int, may_shrink: bool) -> tuple[lx.Ints, lx.Codes, int]:
    """Renumber the rows so that only the buckets in use have one. Returns them, those buckets, and how many there are.

    Every bucket takes room in a .bin, so their number is halved for as long as that leaves collisions rare. The
    remainder by half of a number follows from the remainder by that number, so nothing is hashed again.
    """
    is_used = np.zeros(words + buckets, np.bool_)
    is_used[rows] = True
    seen = np.flatnonzero(is_used[words:])
    while may_shrink and buckets // 2 >= max(_BUCKETS_FOR_EACH_NGRAM * len(seen), _FEWEST_BUCKETS):
        buckets //= 2
    used, places = np.unique(seen % buckets, return_inverse=True) if len(seen) else (seen, seen)
    new_rows = np.zeros(len(is_used), np.int32)
    new_rows[:words], new_rows[words + seen] = np.arange(words), words + places
    return new_rows[rows], used.astype(np.uint32), buckets


def label_ids(examples: lx.Examples, labels: list[str]) -> tuple[lx.Longs, lx.Ints]:
    """Offsets, and the positions in `labels` of each text's labels."""
    if examples.task == "classification":
        return np.arange(len(examples) + 1), examples.label_ids(labels)
    position = {label: at for at, label in enumerate(labels)}
    ids = np.fromiter(map(position.__getitem__, chain.from_iterable(examples.targets)), np.int32)
    return lx.row_offsets(map(len, examples.targets)), ids
