"""Defaults that follow the corpus's size."""

from typing import NamedTuple

import numpy as np

import lexiloom as lx
from lexiloom.training import by_size
from lexiloom_plugins.word2vec.options import Word2VecOptions


class Schedule(NamedTuple):
    epochs: int
    lr: float
    sample: float
    decay_power: int = 1
    """At a share t of the run, the rate is lr * (1 - t ** decay_power)."""


_SMALL_CORPUS = 800_000  # Tokens. Nearly every novel has fewer.
_CHINESE_SHARE = 0.2  # Of the tokens, from which a corpus counts as Chinese.

# By the corpus's tokens. A single novel has no words to spare for subsampling, and at a high rate its vectors learn
# particular sentences by heart.
_BY_SIZE = {
    30_000: Schedule(100, 0.02, 1e-2),
    200_000: Schedule(10, 0.02, 1e-2),
    400_000: Schedule(10, 0.025, 1e-2),
    2_000_000: Schedule(16, 0.05, 3e-4),
    15_000_000: Schedule(12, 0.08, 1e-4),
    100_000_000: Schedule(5, 0.05, 1e-4),
}
# A Chinese novel has hundreds of minor names. Gentle CBOW with more negatives keeps them from crowding the main ones.
_GENTLE_EPOCHS = {30_000: 80, 300_000: 7}
_GENTLE_LR = {300_000: 0.016, _SMALL_CORPUS: 0.025}
_NEGATIVES, _GENTLE_NEGATIVES = 5, 11  # With the true word, they fill one or two of the gradient step's groups.
_HIGHEST_LR = {("skipgram", "hierarchical"): 0.05, ("cbow", "negative"): 0.04, ("cbow", "hierarchical"): 0.02}


def is_chinese(corpus: lx.Corpus) -> bool:
    words = lx.TextBatch(corpus.words)
    han_so_far = lx.row_offsets((lx.character_classes().take(words.codes) & lx.Char.HAN != 0).view(np.uint8))
    has_han = han_so_far[words.spans[:, 1]] > han_so_far[words.spans[:, 0]]
    return bool(corpus.counts[has_han].sum() >= _CHINESE_SHARE * corpus.counts.sum())


def is_small(tokens: int) -> bool:
    return tokens < _SMALL_CORPUS


def with_defaults(options: Word2VecOptions, tokens: int, *, chinese: bool, further: bool) -> Word2VecOptions:
    """The user's own values, and for the others those that suit a corpus of so many tokens."""
    is_new_and_small = is_small(tokens) and not further
    # Skip-gram fits a word that was seen a few times to those few sentences, and makes it a neighbour of all in them.
    mode = options.mode or ("cbow" if is_new_and_small else "skipgram")
    epochs, lr, sample = (by_size({size: row[at] for size, row in _BY_SIZE.items()}, tokens) for at in range(3))
    negatives = _NEGATIVES
    if mode == "cbow" and is_new_and_small and chinese:
        epochs, lr = by_size(_GENTLE_EPOCHS, tokens), by_size(_GENTLE_LR, tokens)
        negatives = _GENTLE_NEGATIVES
        if options.epochs and options.epochs < round(epochs):  # At so low a rate, fewer epochs would learn too little.
            lr = float(f"{lr * epochs / options.epochs:.2g}")
    return options.replace(
        mode=mode,
        negative=options.negative or negatives,
        epochs=options.epochs or round(epochs),
        lr=options.lr or min(lr, _HIGHEST_LR.get((mode, options.loss), lr)),
        sample=sample if options.sample is None else options.sample,
    )


def schedule_of(options: Word2VecOptions) -> Schedule:
    """`options` have been through `with_defaults`."""
    assert options.epochs and options.lr and options.sample is not None
    # CBOW takes one step for a whole window, and learns too little unless the rate stays up for longer.
    return Schedule(options.epochs, options.lr, options.sample, decay_power=2 if options.mode == "cbow" else 1)
