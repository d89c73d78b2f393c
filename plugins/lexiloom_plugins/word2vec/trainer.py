"""Training word2vec from start to end. fastText is the same, with more input rows for each word."""

from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial

import numpy as np

import lexiloom as lx
from lexiloom.kernels import precompiling
from lexiloom.training import (
    Checkpoints,
    ClusterCheckpoints,
    Job,
    Outcome,
    Shards,
    Targets,
    average_runs,
    diverged,
    hierarchical_softmax,
    negative_sampling,
    output_use,
    random_matrix,
    reorder_rows,
    row_width,
    run_epochs,
    run_seeds,
    side_by_side,
    thread_count,
    without_padding,
)
from lexiloom_plugins.word2vec.busy_rows import busy_inputs, busy_outputs, most_busy_inputs
from lexiloom_plugins.word2vec.continuing import Continuation
from lexiloom_plugins.word2vec.defaults import is_chinese, is_small, schedule_of, with_defaults
from lexiloom_plugins.word2vec.hogwild import Sharing, WindowTrainer, compile_kernel
from lexiloom_plugins.word2vec.inputs import FULL_RATE, WHOLE_WORDS, InputLayer, Parts, sum_by_row
from lexiloom_plugins.word2vec.options import Word2VecOptions
from lexiloom_plugins.word2vec.replica import MakeTrainer
from lexiloom_plugins.word2vec.replicas import Replicas
from lexiloom_plugins.word2vec.ring import WIDEST_NARROW_WINDOW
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
    # The mode is guessed for a small corpus, where compiling is most of a first run.
    likely = with_defaults(options, 1, chinese=False, further=source.start_from is not None)
    with precompiling(partial(compile_kernel, likely.mode == "cbow")):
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
        self._options = with_defaults(
            options, corpus.tokens, chinese=is_chinese(corpus), further=source.start_from is not None
        )
        self._schedule = schedule_of(self._options)
        self._seeds = run_seeds(options.seed, options.runs)
        rows = 2 * len(corpus.words) + extra_rows
        memory = 4 * (options.runs * rows + len(corpus.words)) * row_width(options.dim)
        advice = "Lower dim or runs, or raise min_count." if options.runs > 1 else "Lower dim, or raise min_count."
        source.check_room(memory, saved=4 * rows * options.dim, advice=advice)
        threads = self._threads_in_a_run()
        # In further training and in wide windows an input row has a rate of its own, which a copy of it would lack.
        copies_inputs = (
            extra_rows > 0
            and threads > 1
            and source.start_from is None
            and options.window <= WIDEST_NARROW_WINDOW
            and not isinstance(corpus.ids, Shards)
        )
        self._spare_rows = threads * most_busy_inputs(options.dim, threads) if copies_inputs else 0
        self._inputs_and_spare = random_matrix(
            len(corpus.words) + extra_rows, options.dim, options.seed, self._spare_rows
        )
        self.inputs = self._inputs_and_spare[: len(corpus.words) + extra_rows]

    def run(self, name: str, parts: Parts = WHOLE_WORDS, extra_order: lx.Longs | None = None) -> Learned:
        """The result's extra rows are those of `inputs`, taken in `extra_order`."""
        corpus, options, schedule = self._corpus, self._options, self._schedule
        negative = options.loss == "negative"
        earlier = self._source.start_from
        further = None if earlier is None else Continuation(earlier, corpus)
        counts = corpus.counts if further is None else further.new
        if negative:
            assert options.negative is not None
            targets = negative_sampling(corpus.counts if further is None else further.noise_counts, options.negative)
        else:
            targets = hierarchical_softmax(corpus.counts)
        keep = keep_thresholds(counts, schedule.sample)
        on_inputs, on_outputs = _update_strengths(counts, keep, targets, parts, len(self.inputs), options)
        scales = FULL_RATE
        if further:
            summed_rate = schedule.lr / 2 * schedule.epochs * corpus.tokens
            scales = further.rate_scales(parts, summed_rate * on_inputs, options.start_weight)

        threads = self._threads_in_a_run()
        sharing = self._sharing(parts, counts * (keep / 2**32), on_inputs)
        windows = Windows(keep, options.window, options.mode == "cbow", options.dim, not is_small(corpus.tokens))
        make = partial(_window_trainer, targets, windows, parts, scales, sharing, on_outputs)
        rows = len(self.inputs) + threads * len(sharing.inputs.rows)
        runs = [make(inputs[:rows], threads) for inputs in self._inputs_of_runs()]
        if further:
            for run in runs:
                further.start(run.inputs, run.outputs, negative)
        arrays = {
            f"{layer}{number or ''}": matrix
            for number, run in enumerate(runs)
            for layer, matrix in (("inputs", run.inputs), ("outputs", run.outputs))
        }
        if isinstance(corpus.ids, Shards):
            scaled = [on_inputs * scales if further else on_inputs, on_outputs]
            checkpoints = ClusterCheckpoints(self._source, name, corpus, options, arrays)
            losses, measures = self._train_on_cluster(runs, checkpoints, corpus.ids, make, scaled)
        else:
            losses, measures = self._train_here(runs, Checkpoints(self._source, name, corpus, options, arrays)), {}
        if not all(np.isfinite([matrix.min(), matrix.max()]).all() for matrix in arrays.values()):
            raise diverged(schedule.lr)

        average_runs([(run.inputs[:, : options.dim], run.outputs[:, : options.dim]) for run in runs], align=not further)
        kept = further.finish(self.inputs, runs[0].outputs, negative, options.start_weight) if further else {}
        if extra_order is not None:
            reorder_rows(self.inputs[len(corpus.words) :], extra_order)
        inputs, outputs = (without_padding(matrix, options.dim) for matrix in (self.inputs, runs[0].outputs))
        return Learned(inputs, outputs, losses, options, measures, {**kept, "context": outputs})

    def _sharing(self, parts: Parts, kept: lx.Doubles, strengths: lx.Doubles) -> Sharing:
        """How threads share the input rows. `kept` says how many of each word's tokens subsampling keeps."""
        if self._options.window > WIDEST_NARROW_WINDOW:
            return Sharing(frequencies=sum_by_row(parts, kept / kept.sum(), len(self.inputs)))
        if not self._spare_rows:
            return Sharing()
        updates = sum_by_row(parts, kept * self._schedule.epochs, len(self.inputs))
        return Sharing(inputs=busy_inputs(updates, strengths, self._options.dim, self._threads_in_a_run()))

    def _inputs_of_runs(self) -> list[lx.Floats]:
        """In further training all runs start alike, and differ only in the order of the text and in their draws."""
        others = [
            random_matrix(len(self.inputs), self._options.dim, seed, self._spare_rows) for seed in self._seeds[1:]
        ]
        if self._source.start_from is not None:
            for inputs in others:
                inputs[:] = self.inputs
        return [self._inputs_and_spare, *others]

    def _threads_in_a_run(self) -> int:
        """Threads that share a run race for its rows, so a small corpus gives up a moment for a result that repeats."""
        if self._options.threads is None and is_small(self._corpus.tokens):
            return 1
        # Each thread should have several slices in an epoch.
        return thread_count(self._options.threads, len(self._corpus) // _LONGEST_SLICE)

    def _slice_size(self, run: WindowTrainer) -> int:
        size = min(_SLICE_WORK // run.token_work, max(len(self._corpus) // 32, _LONGEST_SLICE // 8), _LONGEST_SLICE)
        return max(size, _SHORTEST_SLICE)

    def _train_here(self, runs: list[WindowTrainer], checkpoints: Checkpoints) -> list[float]:
        corpus, size, threads = self._corpus, self._slice_size(runs[0]), self._threads_in_a_run()
        runs_at_once = thread_count(self._options.threads, len(runs)) if threads == 1 else 1

        def plan(run: int, epoch: int) -> list[list[Slice]]:
            slices = epoch_slices(len(corpus), size, self._schedule, self._seeds[run], epoch)
            # A round with one slice of each run gives every core work, and no run more than one thread.
            return [[piece] for piece in slices] if runs_at_once > 1 else [slices]

        def work(run: int, piece: Slice) -> Outcome:
            return piece.train(runs[run], corpus.read(piece.start, piece.stop))

        work(0, Slice(0, 0, 0.0, 0.0, 0))  # Any compiling happens here, where Ctrl-C can interrupt it.
        return self._run_epochs(plan, work, threads * runs_at_once, checkpoints)

    def _train_on_cluster(
        self,
        runs: list[WindowTrainer],
        checkpoints: ClusterCheckpoints,
        shards: Shards,
        make: MakeTrainer,
        strengths: list[lx.Doubles],
    ) -> tuple[list[float], dict[str, list[float]]]:
        options, size = self._options, self._slice_size(runs[0])
        with ExitStack() as stack:
            replicas = [
                stack.enter_context(closing(Replicas(shards, make, run, strengths, options, size))) for run in runs
            ]
            checkpoints.models = replicas
            losses = self._run_epochs(
                lambda run, epoch: [replicas[run].rounds(self._seeds[run], epoch)],
                lambda run, slices: replicas[run].train_round(slices),
                1,
                checkpoints,
            )
            checkpoints.fetch()
        return losses, replicas[0].traffic()

    def _run_epochs[Piece](
        self,
        plan: Callable[[int, int], list[list[Piece]]],
        work: Callable[[int, Piece], Outcome],
        threads: int,
        checkpoints: Checkpoints,
    ) -> list[float]:
        """`plan(run, epoch)` gives rounds of pieces, and `work(run, piece)` does one."""
        runs = self._options.runs
        job = Job(
            lambda epoch: side_by_side([plan(run, epoch) for run in range(runs)]),
            lambda numbered: work(*numbered),
            self._schedule.epochs,
            self._schedule.lr,
            runs * self._corpus.tokens,
            "words",
            _HOPELESS_LOSS,
            _FAILED_LOSS,
        )
        return run_epochs(job, threads, checkpoints)


def _window_trainer(
    targets: Targets,
    windows: Windows,
    parts: Parts,
    scales: lx.Floats,
    sharing: Sharing,
    output_strengths: lx.Doubles,
    inputs: lx.Floats,
    threads: int,
) -> WindowTrainer:
    sharing = sharing._replace(outputs=busy_outputs(targets, output_strengths, windows.dim, threads))
    return WindowTrainer(InputLayer(inputs, parts, scales), targets, windows, threads, sharing)


def _update_strengths(
    counts: lx.Longs | lx.Doubles, keep: lx.Codes, targets: Targets, parts: Parts, rows: int, options: Word2VecOptions
) -> list[lx.Doubles]:
    """About what share of the way to its goal an average token moves each input and output row, at a rate of 1."""
    centres = counts / counts.sum() * (keep / 2**32)
    pairs = (options.window + 1) * centres
    outputs = output_use(targets, counts, centres if options.mode == "cbow" else pairs)
    return [_INPUT_STRENGTH * sum_by_row(parts, pairs, rows), _OUTPUT_STRENGTH * outputs]
