"""Training by prediction from start to end, which word2vec and fastText share."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from lexiloom.arrays import Floats
from lexiloom.corpus.corpus import LINE_END, Corpus
from lexiloom.corpus.source import Source
from lexiloom.threads import available_cores
from lexiloom.training.checkpoints import Checkpoints
from lexiloom.training.defaults import Schedule, choose_schedule
from lexiloom.training.loop import Job, Outcome, diverged, run_epochs
from lexiloom.training.matrices import random_matrix, row_width, without_padding
from lexiloom.training.options import PredictionOptions
from lexiloom.training.targets import hierarchical_softmax, negative_sampling
from lexiloom.training.windows import WHOLE_WORDS, Parts, WindowTrainer, keep_thresholds

_SLICE_WORK = 1 << 30  # Multiplications in a slice, which take about 20 ms.
_SHORTEST_SLICE, _LONGEST_SLICE = 256, 50_000
_FINAL_RATE = 0.004  # As a share of the first.
# Guessing scores log 2, or 0.69. A run may be far worse than that for a while and recover, but not end so.
_HOPELESS_LOSS, _FAILED_LOSS = 20.0, 0.8


class _Slice(NamedTuple):
    start: int
    stop: int
    first_rate: float
    last_rate: float
    seed: int


@dataclass(frozen=True)
class Learned:
    inputs: Floats
    outputs: Floats
    losses: list[float]
    options: PredictionOptions
    """With the values that were chosen for those left open."""


class Prediction:
    """`inputs` has a row for each word and then `extra_rows` more. Fill in any that are known, and then `run`."""

    def __init__(self, source: Source, corpus: Corpus, options: PredictionOptions, extra_rows: int = 0) -> None:
        self._source = source
        self._corpus = corpus
        self._options = options
        rows = 2 * len(corpus.words) + extra_rows
        source.check_room(memory=4 * (rows + len(corpus.words)) * row_width(options.dim), saved=4 * rows * options.dim)
        self.inputs = random_matrix(len(corpus.words) + extra_rows, options.dim, options.seed)

    def run(self, name: str, parts: Parts = WHOLE_WORDS) -> Learned:
        corpus, options = self._corpus, self._options
        schedule = choose_schedule(options, corpus.tokens)
        negative = options.loss == "negative"
        targets = (
            negative_sampling(corpus.counts, options.negative) if negative else hierarchical_softmax(corpus.counts)
        )
        # Each thread should have several slices in an epoch.
        threads = max(1, min(options.threads or available_cores(), len(corpus) // _LONGEST_SLICE))
        keep = keep_thresholds(corpus.counts, schedule.sample)
        windows = WindowTrainer(self.inputs, targets, keep, options.window, options.mode == "cbow", threads, parts)
        # New counts make a new Huffman tree, so only negative sampling can take over the earlier output rows.
        if (earlier := self._source.start_from) and negative and "context" in earlier.arrays:
            windows.outputs[corpus.earlier_rows, : options.dim] = earlier.arrays["context"][: len(earlier)]

        def work(piece: _Slice) -> Outcome:
            ids = corpus.read(piece.start, piece.stop)
            words = int(np.count_nonzero(ids != LINE_END))
            return Outcome(*windows(ids, piece.first_rate, piece.last_rate, piece.seed), words)

        work(_Slice(0, 0, 0.0, 0.0, 0))  # Any compiling happens here, where Ctrl-C can interrupt it.
        size = min(_SLICE_WORK // windows.token_work, max(len(corpus) // 32, _LONGEST_SLICE // 8), _LONGEST_SLICE)
        plan = partial(_slices, len(corpus), max(size, _SHORTEST_SLICE), schedule, options.seed)
        job = Job(plan, work, schedule.epochs, schedule.lr, corpus.tokens, "words", _HOPELESS_LOSS, _FAILED_LOSS)
        chosen = options.replace(epochs=schedule.epochs, lr=schedule.lr, sample=schedule.sample)
        arrays = {"inputs": self.inputs, "outputs": windows.outputs}
        losses = run_epochs(job, threads, Checkpoints(self._source, name, corpus, chosen, arrays))
        if not all(np.isfinite([matrix.min(), matrix.max()]).all() for matrix in arrays.values()):
            raise diverged(schedule.lr)
        return Learned(
            without_padding(self.inputs, options.dim), without_padding(windows.outputs, options.dim), losses, chosen
        )


def _slices(length: int, size: int, schedule: Schedule, seed: int, epoch: int) -> list[list[_Slice]]:
    """An epoch's slices of the corpus, shuffled, at a falling rate."""

    def rate(done: int) -> float:
        return schedule.lr * (1 - (1 - _FINAL_RATE) * (done / (schedule.epochs * length)) ** schedule.decay_power)

    random = np.random.default_rng([seed, epoch])
    slices, done = [], epoch * length
    # The cuts move from epoch to epoch, so that no pair of words is always parted by one.
    for origin in random.permutation(np.arange(-random.integers(size), length, size)).tolist():
        start, stop = max(origin, 0), min(origin + size, length)
        slices.append(_Slice(start, stop, rate(done), rate(done + stop - start), int(random.integers(2**63))))
        done += stop - start
    return [slices]
