"""A training run: both directions learn to predict the next word, by Adam with a warm-up and a linear decay.

With the top layer's state h, a word's probability is proportional to unigram(word) * exp(h . w[word] + b[word]), so
the model starts as the unigram one. A step ranks the true word against words drawn from the unigram distribution,
which is a sampled softmax whose correction has cancelled. Held-out text is scored by the whole softmax.

The words' first vectors start out nearly alike, which stalls learning, so a step standardises them over its words, as
batch normalisation does. The model that is scored and kept has that folded into its projection.
"""

import math
from collections.abc import Callable, Iterable
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import torch

import lexiloom as lx
from lexiloom import training
from lexiloom.training import Tensor
from lexiloom_plugins.elmo.architecture import Architecture
from lexiloom_plugins.elmo.network import MARKS, Network, framed
from lexiloom_plugins.elmo.options import ElmoTrainingOptions

_HELD_OUT_SHARE, _MAX_HELD_OUT = 0.05, 10_000
_NEGATIVES = 512
_WARM_UP = 0.03
_BATCHES_FOR_MOMENTS = 16

UNIGRAM_LOSS = math.log(1 + _NEGATIVES)
"""The loss of a model that has learned nothing from context."""


class _Step(NamedTuple):
    epoch: int
    number: int
    starts: list[int]
    """Where its examples start in the corpus. Empty for the step that ends an epoch by scoring the held-out text."""


class Run:
    """The corpus is trained on up to `split`. `best_weights` are those of the epoch with the lowest perplexity."""

    def __init__(
        self,
        corpus: lx.Corpus,
        architecture: Architecture,
        options: ElmoTrainingOptions,
        epochs: int,
        lr: float,
        device: Any,
    ) -> None:
        self._corpus, self._options, self._epochs, self._lr = corpus, options, epochs, lr
        self.split = training.held_out_start(corpus, min(int(corpus.tokens * _HELD_OUT_SHARE), _MAX_HELD_OUT))
        self._examples = self.split // options.max_length + 2
        self._steps = -(-self._examples // options.batch_size)
        held_out = corpus.read(self.split, len(corpus))
        self._held_out = held_out[held_out != lx.LINE_END]
        counts = corpus.counts - np.bincount(self._held_out, minlength=len(corpus.words))
        self._class_of, self._unigram = _classes(counts, options.vocab_size)
        self._cumulative = np.cumsum(self._unigram)[:-1]

        random = np.random.default_rng(options.seed)
        self.best_weights = {name: _initial(name, shape, random) for name, shape in architecture.shapes().items()}
        output = random.normal(0, 0.02, (len(self._unigram), architecture.lstm.projection_dim + 1)).astype(np.float32)
        arrays = self.best_weights | {"output": output}  # A row of `output` is a word's w, and then its b.
        self._parameters = {
            name: torch.tensor(each, device=device, requires_grad=True) for name, each in arrays.items()
        }
        self._network = Network(architecture, self._parameters)
        self._optimizer = torch.optim.Adam(self._parameters.values(), lr, (0.9, 0.98), fused=device.type != "mps")
        self.perplexities = np.full(epochs, np.inf)

    def state(self) -> dict[str, Any]:
        best = {f"best.{name}": array for name, array in self.best_weights.items()}
        current = training.checkpoint_arrays(self._parameters.items(), self._optimizer)
        return {"perplexities": self.perplexities, **best, **current}

    def plan(self, epoch: int) -> list[list[_Step]]:
        random, length = np.random.default_rng([self._options.seed, epoch]), self._options.max_length
        starts = random.permutation(self._examples) * length - random.integers(length)
        steps = [_Step(epoch, at, some.tolist()) for at, some in enumerate(np.array_split(starts, self._steps))]
        return [[*steps, _Step(epoch, self._steps, [])]]

    def step(self, step: _Step) -> training.Outcome:
        with training.limited_threads():
            if step.starts:
                return self._learn(step)
            self._score(step.epoch)
            return training.Outcome(0.0, 0, 0)

    def unigram_perplexity(self) -> float:
        return math.exp(-np.log(self._unigram[self._class_of[self._held_out]]).mean())

    def _learn(self, step: _Step) -> training.Outcome:
        random, share = np.random.default_rng([self._options.seed, step.epoch, step.number]), self._options.dropout

        def dropout(x: Tensor) -> Tensor:
            return x * self._network.tensor(random.random(x.shape, np.float32) >= share) / (1 - share)

        spans = self._spans(step.starts, 0, self.split)
        size = sum(map(len, spans))
        if (read := self._predict(spans, self._network, _standardised, dropout)) is None:
            return training.Outcome(0.0, 0, size)
        states, classes = read
        drawn = np.searchsorted(self._cumulative, random.random(_NEGATIVES))
        rows = self._parameters["output"].index_select(0, self._network.tensor(np.concatenate([classes, drawn])))
        true, negatives = rows.split([len(classes), _NEGATIVES])
        scores = (states * true).sum(dim=2)
        loss = (torch.logaddexp(scores, (states @ negatives.T).logsumexp(dim=2)) - scores).mean()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(self._parameters.values(), 1.0)
        done = (step.epoch * self._steps + step.number + 0.5) / (self._epochs * self._steps)
        self._optimizer.param_groups[0]["lr"] = self._lr * min(done / _WARM_UP, (1 - done) / (1 - _WARM_UP))
        self._optimizer.step()
        self._optimizer.zero_grad()
        return training.Outcome(loss.item() * len(classes), len(classes), size)

    def _score(self, epoch: int) -> None:
        """Record the perplexity of the held-out words, averaged over the two directions."""
        starts = range(self.split, len(self._corpus), self._options.max_length)
        prior = self._network.tensor(np.log(self._unigram).astype(np.float32))
        loss, size = 0.0, self._options.batch_size
        with torch.no_grad():
            network = self._folded(epoch)
            for at in range(0, len(starts), size):
                if read := self._predict(self._spans(starts[at : at + size], self.split, len(self._corpus)), network):
                    for states in read[0]:
                        scores = torch.addmm(prior, states, self._parameters["output"].T)
                        classes = self._network.tensor(read[1])
                        loss += torch.nn.functional.cross_entropy(scores, classes, reduction="sum").item()
                lx.advance(lx.Progress("Scoring held-out text", min(at + size, len(starts)), len(starts), "examples"))
        mean = loss / (2 * len(self._held_out))
        if not mean < 10 * math.log(len(self._unigram) + 1):
            raise training.diverged(self._lr)
        if math.exp(mean) < self.perplexities.min():
            for name, array in self.best_weights.items():
                array[...] = network.weights[name].detach().cpu().numpy()
        self.perplexities[epoch] = math.exp(mean)

    def _folded(self, epoch: int) -> Network:
        """The network whose projection gives standardised vectors itself, judged by the words of some batches."""
        batches = (
            np.concatenate([[lx.LINE_END], *self._spans(step.starts, 0, self.split)]) for step in self.plan(epoch)[0]
        )
        distinct = filter(len, (np.unique(ids)[1:] for ids in batches))
        tables = [self._encode(self._network, words) for words in islice(distinct, _BATCHES_FOR_MOMENTS)]
        mean, deviation = _moments(torch.cat(tables))
        weight, bias = self._parameters["CNN_proj/W_proj"], self._parameters["CNN_proj/b_proj"]
        folded = {"CNN_proj/W_proj": weight / deviation, "CNN_proj/b_proj": (bias - mean) / deviation}
        return Network(self._network.architecture, self._parameters | folded)

    def _encode(self, network: Network, words: lx.Longs) -> Tensor:
        return network.encode_words([self._corpus.words[word] for word in words.tolist()])

    def _spans(self, starts: Iterable[int], first: int, past: int) -> list[lx.Ints]:
        edges = ((max(start, first), min(start + self._options.max_length, past)) for start in starts)
        return [self._corpus.read(start, stop) for start, stop in edges if start < stop]

    def _predict(
        self,
        spans: list[lx.Ints],
        network: Network,
        standardise: Callable[[Tensor], Tensor] = lambda x: x,
        dropout: Callable[[Tensor], Tensor] = lambda x: x,
    ) -> tuple[Tensor, lx.Longs] | None:
        """The state from which each direction predicts each word, with a 1 for the bias; and the words' classes.

        Each line, or part of one, is read as a sentence of its own. None means that the spans hold no word.
        """
        stream = np.concatenate([[lx.LINE_END], *(np.append(span, lx.LINE_END) for span in spans)])
        words, lengths = stream[stream != lx.LINE_END], np.diff(np.flatnonzero(stream == lx.LINE_END)) - 1
        if not len(words):
            return None
        distinct, numbers = np.unique(words, return_inverse=True)
        ids, sizes = framed(numbers.astype(np.int32), lengths[lengths > 0])
        table = standardise(self._encode(network, distinct))
        top = network.read(table.index_select(0, network.tensor(ids)), sizes, self._options.layers, dropout)[-1]
        places = np.flatnonzero(ids >= MARKS)
        before = np.concatenate([places - 1, len(ids) + places + 1])
        states = top.flatten(0, 1).index_select(0, network.tensor(before)).unflatten(0, (2, -1))
        return torch.nn.functional.pad(dropout(states), (0, 1), value=1.0), self._class_of[words]


def _moments(table: Tensor) -> tuple[Tensor, Tensor]:
    return table.mean(dim=0), (table.var(dim=0) + 1e-6).sqrt()


def _standardised(table: Tensor) -> Tensor:
    mean, deviation = _moments(table)
    return (table - mean) / deviation


def _classes(counts: lx.Longs, most: int) -> tuple[lx.Longs, lx.Doubles]:
    """Each word's class, and the classes' probabilities with add-one smoothing. Rare words share the last class."""
    common = np.argsort(-counts, kind="stable")[: min(most, np.count_nonzero(counts > 1))]
    class_of = np.full(len(counts), len(common), np.int64)
    class_of[common] = np.arange(len(common))
    totals = np.bincount(class_of, counts, len(common) + 1) + 1.0
    return class_of, totals / totals.sum()


def _initial(name: str, shape: tuple[int, ...], random: np.random.Generator) -> lx.Floats:
    """Matrices keep the variance of their input. Biases are 0, but a highway starts by passing its input on."""
    kind = name.rpartition("/")[2]
    if kind == "char_embed":
        return random.uniform(-1, 1, shape).astype(np.float32)
    if kind.startswith("W"):
        inputs = shape[1] * shape[2] if kind.startswith("W_cnn") else shape[-2]
        return random.normal(0, inputs**-0.5, shape).astype(np.float32)
    return np.full(shape, -2.0 if kind == "b_carry" else 0.0, np.float32)
