"""Training by prediction from start to end, which word2vec and fastText share."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from lexiloom.base.arrays import Codes, Doubles, Floats, Longs
from lexiloom.base.threads import available_cores
from lexiloom.corpus.corpus import Corpus
from lexiloom.corpus.shards import Shards
from lexiloom.io.tensors import Arrays
from lexiloom.training.checkpoints import Checkpoints
from lexiloom.training.continuing import Continuation
from lexiloom.training.defaults import choose_schedule
from lexiloom.training.loop import Job, Outcome, diverged, run_epochs
from lexiloom.training.matrices import random_matrix, row_width, without_padding
from lexiloom.training.options import PredictionOptions
from lexiloom.training.slices import Slice, epoch_slices
from lexiloom.training.source import TrainingSource
from lexiloom.training.targets import Targets, hierarchical_softmax, negative_sampling, output_use
from lexiloom.training.windows import FULL_RATE, WHOLE_WORDS, Parts, WindowTrainer, keep_thresholds, sum_by_row

_SLICE_WORK = 1 << 30  # Multiplications in a slice, which take about 20 ms.
_SHORTEST_SLICE, _LONGEST_SLICE = 256, 50_000
# Guessing scores log 2, or 0.69. A run may be far worse than that for a while and recover, but not end so.
_HOPELESS_LOSS, _FAILED_LOSS = 20.0, 0.8
# About what share of the way to its goal one pair moves a row, at a rate of 1. Fitted on four replicas and en.txt.
_INPUT_PULL, _OUTPUT_PULL = 0.6, 0.017


@dataclass(frozen=True)
class Learned:
    inputs: Floats
    outputs: Floats
    losses: list[float]
    options: PredictionOptions
    """With the values that were chosen for those left open."""
    measures: dict[str, list[float]]
    arrays: Arrays
    """What the model should keep for further training."""


class Prediction:
    """`inputs` has a row for each word and then `extra_rows` more. Fill in any that are known, and then `run`."""

    def __init__(self, source: TrainingSource, corpus: Corpus, options: PredictionOptions, extra_rows: int = 0) -> None:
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
        earlier = self._source.start_from
        further = None if earlier is None else Continuation(earlier, corpus)
        counts = corpus.counts if further is None else further.new
        if negative:
            targets = negative_sampling(corpus.counts if further is None else further.noise_counts, options.negative)
        else:
            targets = hierarchical_softmax(corpus.counts)
        # Each thread should have several slices in an epoch.
        threads = max(1, min(options.threads or available_cores(), len(corpus) // _LONGEST_SLICE))
        keep = keep_thresholds(counts, schedule.sample)
        pulls = partial(_pulls, counts, keep, targets, parts, len(self.inputs), options)
        scales = FULL_RATE
        if further:
            summed_rate = schedule.lr / 2 * schedule.epochs * corpus.tokens
            scales = further.rate_scales(parts, summed_rate * pulls()[0], options.start_weight)
        make = partial(_window_trainer, targets, keep, options, parts, scales)
        windows = make(self.inputs, threads)
        if further:
            further.start(self.inputs, windows.outputs, negative)

        size = min(_SLICE_WORK // windows.token_work, max(len(corpus) // 32, _LONGEST_SLICE // 8), _LONGEST_SLICE)
        size = max(size, _SHORTEST_SLICE)
        chosen = options.replace(epochs=schedule.epochs, lr=schedule.lr, sample=schedule.sample)
        arrays = {"inputs": self.inputs, "outputs": windows.outputs}
        checkpoints = Checkpoints(self._source, name, corpus, chosen, arrays)

        def run(plan: Callable[[int], list[Any]], work: Callable[[Any], Outcome], threads: int) -> list[float]:
            limits = _HOPELESS_LOSS, _FAILED_LOSS
            job = Job(lambda epoch: [plan(epoch)], work, schedule.epochs, schedule.lr, corpus.tokens, "words", *limits)
            return run_epochs(job, threads, checkpoints)

        measures = {}
        if isinstance(corpus.ids, Shards):
            from lexiloom.training.replicas import Replicas

            on_inputs, on_outputs = pulls()
            scaled = [on_inputs * scales if further else on_inputs, on_outputs]
            with closing(Replicas(corpus.ids, make, list(arrays.values()), scaled, options.dim, size)) as replicas:
                losses = run(partial(replicas.rounds, schedule, options.seed), replicas.train_round, 1)
            measures = replicas.traffic()
        else:
            # Any compiling happens here, where Ctrl-C can interrupt it.
            Slice(0, 0, 0.0, 0.0, 0).train(windows, corpus.read(0, 0))
            plan = partial(epoch_slices, len(corpus), size, schedule, options.seed)
            losses = run(plan, lambda piece: piece.train(windows, corpus.read(piece.start, piece.stop)), threads)
        if not all(np.isfinite([matrix.min(), matrix.max()]).all() for matrix in arrays.values()):
            raise diverged(schedule.lr)
        kept = further.finish(self.inputs, windows.outputs, negative, options.start_weight) if further else {}
        inputs, outputs = (without_padding(matrix, options.dim) for matrix in arrays.values())
        return Learned(inputs, outputs, losses, chosen, measures, {**kept, "context": outputs})


def _window_trainer(
    targets: Targets,
    keep: Codes,
    options: PredictionOptions,
    parts: Parts,
    scales: Floats,
    inputs: Floats,
    threads: int,
) -> WindowTrainer:
    return WindowTrainer(inputs, targets, keep, options.window, options.mode == "cbow", threads, parts, scales)


def _pulls(
    counts: Longs | Doubles, keep: Codes, targets: Targets, parts: Parts, rows: int, options: PredictionOptions
) -> list[Doubles]:
    """How hard one token of the corpus pulls on each input row and each output row, on average."""
    centres = counts / counts.sum() * (keep / 2**32)
    pairs = (options.window + 1) * centres
    outputs = output_use(targets, counts, centres if options.mode == "cbow" else pairs)
    return [_INPUT_PULL * sum_by_row(parts, pairs, rows), _OUTPUT_PULL * outputs]
