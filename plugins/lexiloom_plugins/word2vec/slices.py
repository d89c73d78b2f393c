"""An epoch of word2vec as slices of the corpus, each with its own rate and seed."""

from typing import NamedTuple

import numpy as np

import lexiloom as lx
from lexiloom.training import Outcome
from lexiloom_plugins.word2vec.defaults import Schedule
from lexiloom_plugins.word2vec.hogwild import WindowTrainer

_FINAL_RATE = 0.004  # As a share of the first.


class Slice(NamedTuple):
    start: int
    stop: int
    first_rate: float
    last_rate: float
    seed: int

    def train(self, windows: WindowTrainer, ids: lx.Ints) -> Outcome:
        words = int(np.count_nonzero(ids != lx.LINE_END))
        return Outcome(*windows(ids, self.first_rate, self.last_rate, self.seed), words)


def epoch_slices(length: int, size: int, schedule: Schedule, seed: int, epoch: int) -> list[Slice]:
    """Shuffled, at a falling rate."""

    def rate(done: int) -> float:
        return schedule.lr * (1 - (1 - _FINAL_RATE) * (done / (schedule.epochs * length)) ** schedule.decay_power)

    random = np.random.default_rng([seed, epoch])
    slices, done = [], epoch * length
    # The cuts move from epoch to epoch, so that no pair of words is always parted by one.
    for origin in random.permutation(np.arange(-random.integers(size), length, size)).tolist():
        start, stop = max(origin, 0), min(origin + size, length)
        slices.append(Slice(start, stop, rate(done), rate(done + stop - start), int(random.integers(2**63))))
        done += stop - start
    return slices
