"""Training GloVe: count, cut the matrix into blocks, and fit.

Blocks that share no row and no column run side by side. They need no locks, so the result is the same on any number
of threads.
"""

import numpy as np

import lexiloom as lx
from lexiloom import training
from lexiloom.training import STRIPES
from lexiloom_plugins.glove import GloveOptions
from lexiloom_plugins.glove.fitting import ALPHA, PAIR, fit_pairs, make_blocks

_KEPT_BY_DEFAULT_BYTES = 64_000_000
_HUGE_CORPUS = 200_000_000  # Tokens. Stanford uses x_max 10 for text8, and 100 for billions of words.
_EPOCHS_BY_SIZE = {30_000: 100, 300_000: 50, 15_000_000: 15}
_PIECE_NUMBERS = 1 << 26  # A block's pairs times its width. A larger block is fitted in several rounds.

_Block = tuple[int, int, int]
"""A stripe, and where some of its pairs start and stop."""


def train(source: lx.Source, options: GloveOptions) -> lx.Model:
    corpus = source.tokenize(options.min_count, options.threads)
    size, dim = len(corpus.words), options.dim
    epochs = options.epochs or round(training.by_size(_EPOCHS_BY_SIZE, corpus.tokens))
    lr, x_max = options.lr or 0.05, options.x_max or (100.0 if corpus.tokens > _HUGE_CORPUS else 10.0)
    source.check_room(memory=4 * options.runs * size * (4 * training.row_width(dim + 2) + dim), saved=4 * size * dim)

    matrix = training.CountMatrix(corpus, options.window, options.memory << 20, options.threads, PAIR.itemsize)
    keep = 8 * len(matrix) < _KEPT_BY_DEFAULT_BYTES if options.keep_counts is None else options.keep_counts
    arrays = {}
    if keep:
        offsets, cells = matrix.whole()
        arrays = {"offsets": offsets, "columns": cells["column"], "counts": cells["count"]}
    blocks = _Blocks(matrix, x_max, options.seed, options.threads)
    seeds = training.run_seeds(options.seed, options.runs)
    runs = [initial_parameters(size, dim, lr, seed) for seed in seeds]
    piece_size = _PIECE_NUMBERS // training.row_width(dim + 2)

    def plan(epoch: int) -> list[list[tuple[int, _Block]]]:
        return training.side_by_side(
            [blocks.rounds(np.random.default_rng([seed, epoch]), piece_size) for seed in seeds]
        )

    def work(piece: tuple[int, _Block]) -> training.Outcome:
        run, block = piece
        pairs = matrix.store.read(*block)
        return training.Outcome(fit_pairs(pairs, *runs[run]), len(pairs), len(pairs))

    fit_pairs(np.zeros(0, PAIR), *runs[0])  # Any compiling happens here, where Ctrl-C can interrupt it.
    job = training.Job(plan, work, epochs, lr, len(runs) * len(matrix), "pairs", 1e4, 2 * blocks.loss_of_zeros + 0.1)
    chosen = options.replace(epochs=epochs, lr=lr, x_max=x_max, keep_counts=keep)
    state = {
        f"{side}{number or ''}": parameters
        for number, (words, contexts, _) in enumerate(runs)
        for side, parameters in (("words", words), ("contexts", contexts))
    }
    losses = training.run_epochs(job, options.threads, training.Checkpoints(source, "glove", corpus, chosen, state))
    vectors = [words[:, :dim] + contexts[:, :dim] for words, contexts, _ in runs]
    training.average_runs([[one] for one in vectors])
    return corpus.model(vectors[0], "glove", chosen, losses, arrays)


def initial_parameters(size: int, dim: int, lr: float, seed: int) -> tuple[lx.Floats, lx.Floats, lx.Floats]:
    """The word matrix, the context matrix and the rates, laid out as fitting.py describes."""
    width = training.row_width(dim + 2)
    words, contexts = (training.zero_matrix(size, 2 * width) for _ in range(2))
    rates, random = training.zero_matrix(2, width), np.random.default_rng(seed)
    for side, matrix in enumerate((words, contexts)):
        matrix[:, :dim] = (random.random((size, dim), np.float32) - 0.5) / dim
        matrix[:, dim + 1 - side] = matrix[:, width:] = 1
        rates[side, :dim], rates[side, dim + side] = lr, 1
    return words, contexts, rates


class _Blocks:
    """Turns each stripe of counts in the store into pairs that are ready to fit."""

    def __init__(self, matrix: training.CountMatrix, x_max: float, seed: int, threads: int | None) -> None:
        seeds = np.random.default_rng(seed).integers(2**63, size=STRIPES, dtype=np.uint64)

        def convert(stripe: int) -> tuple[list[int], float]:
            offsets, cells = matrix.take(stripe)
            counts, pairs = cells["count"].copy(), np.empty(len(cells), PAIR)
            logs, weights = np.log(counts), np.minimum(counts / np.float32(x_max), 1) ** np.float32(ALPHA)
            starts = make_blocks(stripe, offsets, cells, logs, weights, seeds[stripe], pairs)
            matrix.store.put(stripe, pairs)
            return starts.tolist(), float((weights * logs * logs).sum()) / 2

        self._starts: list[list[int]] = []
        self.loss_of_zeros = 0.0
        for starts, loss in lx.threaded_map(convert, range(STRIPES), threads):
            self._starts.append(starts)
            self.loss_of_zeros += loss / max(len(matrix), 1)
            lx.advance(lx.Progress("Shuffling", len(self._starts), STRIPES, "stripes"))

    def rounds(self, random: np.random.Generator, most: int) -> list[list[_Block]]:
        """An epoch. A round takes one diagonal of blocks, and at most so many pairs of each."""
        rounds = []
        for shift in random.permutation(STRIPES).tolist():
            blocks = [(stripe, *starts[(stripe + shift) % STRIPES :][:2]) for stripe, starts in enumerate(self._starts)]
            for done in range(0, max(stop - start for _, start, stop in blocks), most):
                rounds.append(
                    [
                        (stripe, start + done, min(start + done + most, stop))
                        for stripe, start, stop in blocks
                        if start + done < stop
                    ]
                )
        return rounds
