"""Training word2vec from start to end. fastText is the same, with more input rows for each word."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

import lexiloom as lx
from lexiloom.training import (
    Checkpoints,
    Job,
    Outcome,
    Shards,
    Targets,
    diverged,
    hierarchical_softmax,
    negative_sampling,
    output_use,
    random_matrix,
    row_width,
    run_epochs,
    thread_count,
    without_padding,
)
from lexiloom_plugins.word2vec.continuing import Continuation
from lexiloom_plugins.word2vec.defaults import choose_schedule
from lexiloom_plugins.word2vec.hogwild import WindowTrainer
from lexiloom_plugins.word2vec.inputs import FULL_RATE, WHOLE_WORDS, InputLayer, Parts, sum_by_row
from lexiloom_plugins.word2vec.options import Word2VecOptions
from lexiloom_plugins.word2vec.replicas import Replicas
from lexiloom_plugins.word2vec.slices import Slice, epoch_slices
from lexiloom_plugins.word2vec.windows import Windows, keep_thresholds

_SLICE_WORK = 1 << 30  # Multiplications in a slice, which take about 20 ms.
_SHORTEST_SLICE, _LONGEST_SLICE = 256, 50_000
# Guessing scores log 2, or 0.69. A run may be far worse than that for a while and recover, but not end so.
_HOPELESS_LOSS, _FAILED_LOSS = 20.0, 0.8
# About what share of the way to its goal one pair moves a row, at a rate of 1. Fitted on four replicas and en.txt.
_INPUT_STRENGTH, _OUTPUT_STRENGTH = 0.6, 0.017


@dataclass(frozen=True)
class Learned:
    inputs: lx.Floats
    outputs: lx.Floats
    losses: list[float]
    options: Word2VecOptions
    """With the values that were chosen for those left open."""
    measures: dict[str, list[float]]
    arrays: dict[str, lx.Floats]
    """What the model should keep for further training."""


def train(source: lx.Source, options: Word2VecOptions) -> lx.Model:
    corpus = source.tokenize(options.min_count, options.threads)
    trainer = Word2VecTrainer(source, corpus, options)
    if source.start_from:
        trainer.inputs[corpus.earlier_rows, : options.dim] = source.start_from.vectors
    learned = trainer.run("word2vec")
    return corpus.model(learned.inputs, "word2vec", learned.options, learned.losses, learned.arrays, learned.measures)


class Word2VecTrainer:
    """`inputs` has a row for each word and then `extra_rows` more. Fill in any that are known, and then `run`."""

    def __init__(self, source: lx.Source, corpus: lx.Corpus, options: Word2VecOptions, extra_rows: int = 0) -> None:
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
        threads = thread_count(options.threads, len(corpus) // _LONGEST_SLICE)
        keep = keep_thresholds(counts, schedule.sample)
        strengths = partial(_update_strengths, counts, keep, targets, parts, len(self.inputs), options)
        scales = FULL_RATE
        if further:
            summed_rate = schedule.lr / 2 * schedule.epochs * corpus.tokens
            scales = further.rate_scales(parts, summed_rate * strengths()[0], options.start_weight)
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
            on_inputs, on_outputs = strengths()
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
    keep: lx.Codes,
    options: Word2VecOptions,
    parts: Parts,
    scales: lx.Floats,
    inputs: lx.Floats,
    threads: int,
) -> WindowTrainer:
    return WindowTrainer(
        InputLayer(inputs, parts, scales), targets, Windows(keep, options.window, options.mode == "cbow"), threads
    )


def _update_strengths(
    counts: lx.Longs | lx.Doubles, keep: lx.Codes, targets: Targets, parts: Parts, rows: int, options: Word2VecOptions
) -> list[lx.Doubles]:
    """About what share of the way to its goal an average token moves each input and output row, at a rate of 1."""
    centres = counts / counts.sum() * (keep / 2**32)
    pairs = (options.window + 1) * centres
    outputs = output_use(targets, counts, centres if options.mode == "cbow" else pairs)
    return [_INPUT_STRENGTH * sum_by_row(parts, pairs, rows), _OUTPUT_STRENGTH * outputs]
