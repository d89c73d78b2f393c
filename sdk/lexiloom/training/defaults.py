"""Defaults that follow the corpus's size. docs/training.md has the measurements behind them."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from lexiloom.training.options import PredictionOptions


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


def by_size(values: Mapping[int, float], tokens: int) -> float:
    """The value for a corpus of so many tokens, to two digits. Between the given sizes it moves on a log scale."""
    return float(f"{np.exp(np.interp(np.log(tokens), np.log(list(values)), np.log(list(values.values())))):.2g}")


def choose_schedule(options: PredictionOptions, tokens: int) -> Schedule:
    """The user's own values, and for the others those that suit a corpus of so many tokens."""
    epochs, lr, sample = (by_size({size: row[at] for size, row in _BY_SIZE.items()}, tokens) for at in range(3))
    return Schedule(
        options.epochs or round(epochs),
        options.lr or min(lr, _HIGHEST_LR.get((options.mode, options.loss), lr)),
        sample if options.sample is None else options.sample,
        # CBOW takes one step for a whole window, and learns too little unless the rate stays up for longer.
        2 if options.mode == "cbow" else 1,
    )
