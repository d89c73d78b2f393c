"""The training loop: epochs over shuffled slices of the corpus, on all cores, at a falling rate."""

from collections.abc import Callable, Iterator
from contextlib import closing
from typing import NamedTuple

import numpy as np

from lexiloom.arrays import Ints
from lexiloom.corpus.corpus import Corpus
from lexiloom.errors import TrainingError
from lexiloom.progress import Progress, advance
from lexiloom.threads import available_cores, threaded_map
from lexiloom.training.defaults import Schedule

SliceTrainer = Callable[[Ints, float, float, int], tuple[float, int]]
"""`(ids, first_rate, last_rate, seed)` to the summed logistic loss and the number of its terms."""

_SLICE_WORK = 1 << 30  # Multiplications in a slice, about 20 ms: cancelling waits for no more than that.
_SHORTEST_SLICE, _LONGEST_SLICE = 256, 50_000
_FINAL_RATE = 0.004  # As a share of the first.
# Guessing scores log 2, or 0.69. A run may be far worse than that for a while and recover, but not end so.
_HOPELESS_LOSS, _FAILED_LOSS = 20.0, 0.8


class _Slice(NamedTuple):
    epoch: int
    start: int
    stop: int
    first_rate: float
    last_rate: float
    seed: int


def useful_threads(corpus: Corpus, threads: int | None) -> int:
    """At most `threads`, or one for each core, and few enough that each has several slices in an epoch."""
    return max(1, min(threads or available_cores(), len(corpus) // _LONGEST_SLICE))


def run_epochs(
    corpus: Corpus, train: SliceTrainer, schedule: Schedule, *, seed: int, threads: int, token_work: int
) -> list[float]:
    """Returns each epoch's mean loss. `token_work` is about how many multiplications a token takes."""

    def run(part: _Slice) -> tuple[_Slice, float, int]:
        return part, *train(corpus.read(part.start, part.stop), part.first_rate, part.last_rate, part.seed)

    size = max(
        min(_SLICE_WORK // token_work, max(len(corpus) // 32, _LONGEST_SLICE // 8), _LONGEST_SLICE), _SHORTEST_SLICE
    )
    epochs, lr = schedule.epochs, schedule.lr
    losses, terms = np.zeros(epochs), np.zeros(epochs, np.int64)
    done = 0
    with closing(threaded_map(run, _slices(len(corpus), size, schedule, seed), threads)) as results:
        for part, loss, count in results:
            if not loss <= _HOPELESS_LOSS * count:
                raise diverged(lr)
            losses[part.epoch] += loss
            terms[part.epoch] += count
            done += part.stop - part.start
            mean = float(losses[part.epoch] / terms[part.epoch]) if terms[part.epoch] else None
            advance(Progress("Training", done * corpus.tokens // len(corpus), epochs * corpus.tokens, "words", mean))
    if not terms.any():
        raise TrainingError(
            "No two words stand together on a line, so there is nothing to learn. Check that the tokenizer splits"
            " this text into words; for very little text, lower min_count and set sample=0."
        )
    means: list[float] = (losses / np.maximum(terms, 1)).tolist()
    if means[-1] > _FAILED_LOSS:
        raise diverged(lr)
    return means


def diverged(lr: float) -> TrainingError:
    return TrainingError(
        f"Training diverged: the learning rate lr={lr:g} is too high. Try a lower one, or the default."
    )


def _slices(length: int, size: int, schedule: Schedule, seed: int) -> Iterator[_Slice]:
    def rate(done: int) -> float:
        return schedule.lr * (1 - (1 - _FINAL_RATE) * (done / (schedule.epochs * length)) ** schedule.decay_power)

    done = 0
    for epoch in range(schedule.epochs):
        random = np.random.default_rng([seed, epoch])
        # The cuts move from epoch to epoch, so that no pair of words is always parted by one.
        for origin in random.permutation(np.arange(-random.integers(size), length, size)).tolist():
            start, stop = max(origin, 0), min(origin + size, length)
            yield _Slice(epoch, start, stop, rate(done), rate(done + stop - start), int(random.integers(2**63)))
            done += stop - start
