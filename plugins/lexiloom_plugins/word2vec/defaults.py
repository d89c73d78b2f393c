"""Defaults that follow the corpus's size. docs/training.md has the measurements behind them."""

from typing import NamedTuple

from lexiloom.training import by_size
from lexiloom_plugins.word2vec.options import Word2VecOptions


class Schedule(NamedTuple):
    epochs: int
    lr: float
    sample: float
    decay_power: int = 1
    """At a share t of the run, the rate is lr * (1 - t ** decay_power)."""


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
_HIGHEST_LR = {("skipgram", "hierarchical"): 0.05, ("cbow", "negative"): 0.04, ("cbow", "hierarchical"): 0.02}


def choose_schedule(options: Word2VecOptions, tokens: int) -> Schedule:
    """The user's own values, and for the others those that suit a corpus of so many tokens."""
    epochs, lr, sample = (by_size({size: row[at] for size, row in _BY_SIZE.items()}, tokens) for at in range(3))
    return Schedule(
        options.epochs or round(epochs),
        options.lr or min(lr, _HIGHEST_LR.get((options.mode, options.loss), lr)),
        sample if options.sample is None else options.sample,
        # CBOW takes one step for a whole window, and learns too little unless the rate stays up for longer.
        2 if options.mode == "cbow" else 1,
    )
