"""Pre-training: the sum of the masked-token and next-sentence losses, by AdamW with a warm-up and a linear decay."""

import math
from typing import Any, NamedTuple

import msgspec
import numpy as np
import torch
from torch.nn import functional

import lexiloom as lx
from lexiloom import training
from lexiloom.training import Tensor, choose_device, limited_threads, survive_fork
from lexiloom_plugins.bert import starting, storage
from lexiloom_plugins.bert.embedder import Transformer, from_folder
from lexiloom_plugins.bert.examples import Batch, Examples
from lexiloom_plugins.bert.optimizer import Optimizer, seeded
from lexiloom_plugins.bert.options import BertOptions, PretrainingOptions

_EPOCHS_BY_SIZE = {30_000: 40, 600_000: 10, 15_000_000: 1}
_MIN_TOKENS = 200
_HELD_OUT_SHARE, _MAX_HELD_OUT = 0.05, 30_000
_SHORT_SHARE = 0.1  # This share of the batches has short sequences, so that the model also learns to read short texts.
_WARM_UP = 0.05


class _Step(NamedTuple):
    epoch: int
    number: int
    positions: list[int]
    """Empty for the step that ends an epoch by scoring the held-out text."""


def train(source: lx.Source, options: PretrainingOptions) -> Transformer:
    survive_fork()
    device, folder, fresh = choose_device(options.device), storage.TemporaryFolder(), source.start_embedder is None
    start = starting.from_scratch(source, options, folder.path) if fresh else starting.from_checkpoint(source, options)
    corpus = start.corpus
    if corpus.tokens < _MIN_TOKENS:
        raise lx.TrainingError(f"Pre-training needs {_MIN_TOKENS} tokens or more; the corpus has {corpus.tokens}.")
    epochs = options.epochs or (round(training.by_size(_EPOCHS_BY_SIZE, corpus.tokens)) if fresh else 1)
    lr = options.lr or (min(2e-3, 0.256 / start.model.config.hidden_size) if fresh else 5e-5)
    chosen = options.replace(epochs=epochs, lr=lr)

    run = _Run(start, chosen, epochs, lr, device)
    uniform_loss = math.log(len(start.tokenizer.vocab))  # That of guessing every token with equal probability.
    job = training.Job(run.plan, run.step, epochs, lr, run.epoch_tokens, "tokens", 100 * uniform_loss, 2 * uniform_loss)
    losses = training.run_epochs(job, 1, training.Checkpoints(source, "bert", corpus, chosen, run.state()))

    baseline, commonest = run.baseline(), corpus.words[0]
    measures = {"masked_accuracy": run.scores[:, 0].tolist(), "next_sentence_accuracy": run.scores[:, 1].tolist()}
    history = lx.Training(
        embedder="bert",
        options=chosen.to_dict(),
        losses=tuple(losses),
        tokens=corpus.tokens,
        measures={**measures, "commonest_token_accuracy": [baseline]},
    )
    note = (
        f"On held-out text, masked accuracy went from {run.scores[0, 0]:.1%} to {run.scores[-1, 0]:.1%}; always"
        f" guessing {commonest!r} scores {baseline:.1%}. Next-sentence accuracy is {run.scores[-1, 1]:.1%}."
    )
    report = msgspec.structs.replace(source.report(), notes=(*start.notes, note))
    settings = {"tokenizer_class": "BertTokenizer", "model_max_length": start.model.config.max_position_embeddings}
    with lx.writing(folder.path):
        storage.write_checkpoint(folder.path, start.model.cpu(), start.tokenizer, settings)
        storage.write_history(folder.path, history, report)
    return from_folder(folder, BertOptions(device=options.device))


class _Run:
    """`scores` has the held-out accuracies before training, and after each epoch."""

    def __init__(self, start: starting.Start, options: PretrainingOptions, epochs: int, lr: float, device: Any) -> None:
        self._model = start.model.to(device)
        self._options, self._epochs = options, epochs
        self._commonest = start.tokenizer.vocab[start.corpus.words[0]]
        split = training.held_out_start(start.corpus, min(int(start.corpus.tokens * _HELD_OUT_SHARE), _MAX_HELD_OUT))
        self._examples = Examples(start.corpus, start.tokenizer, 0, split)
        self._held_out = self._held_out_batches(Examples(start.corpus, start.tokenizer, split, len(start.corpus)))
        self._stride = options.max_length - 3
        self._steps = -(-split // (self._stride * options.batch_size))
        self.epoch_tokens = self._steps * options.batch_size * self._stride
        self._optimizer = Optimizer(dict.fromkeys(self._model.parameters(), lr), _WARM_UP, (0.9, 0.98))
        self.scores = np.zeros((epochs + 1, 2))
        self.scores[0] = self._score()

    def state(self) -> dict[str, Any]:
        return {
            "scores": self.scores,
            **training.checkpoint_arrays(self._model.named_parameters(), self._optimizer.adam),
        }

    def plan(self, epoch: int) -> list[list[_Step]]:
        random = np.random.default_rng([self._options.seed, epoch])
        positions = random.permutation(self._steps * self._options.batch_size) * self._stride + random.integers(
            self._stride
        )
        steps = [_Step(epoch, number, some) for number, some in enumerate(positions.reshape(self._steps, -1).tolist())]
        return [[*steps, _Step(epoch, self._steps, [])]]

    @limited_threads()
    def step(self, step: _Step) -> training.Outcome:
        if not step.positions:
            self.scores[step.epoch + 1] = self._score()
            return training.Outcome(0.0, 0, 0)
        random, longest = np.random.default_rng([self._options.seed, step.epoch, step.number]), self._options.max_length
        length = int(random.integers(8, longest + 1)) if random.random() < _SHORT_SHARE else longest
        batch, device = self._examples.batch(step.positions, length, random), self._model.device
        with seeded(device, int(random.integers(2**63))):
            tokens, pairs = self._predict(batch, train=True)
        labels, is_random = (torch.from_numpy(part).to(device) for part in (batch.labels, batch.is_random))
        loss = functional.cross_entropy(tokens, labels) + functional.cross_entropy(pairs, is_random)
        loss.backward()
        self._optimizer.step((step.epoch * self._steps + step.number + 0.5) / (self._epochs * self._steps))
        return training.Outcome(loss.item(), 1, len(step.positions) * self._stride)

    def baseline(self) -> float:
        """The masked accuracy of always guessing the commonest token."""
        masked = [_at_masks(batch, self._examples.mask, batch.labels) for batch in self._held_out]
        return float(np.mean(np.concatenate(masked) == self._commonest))

    def _predict(self, batch: Batch, train: bool) -> tuple[Tensor, Tensor]:
        """The vocabulary is scored only at the positions to predict, which saves most of a small model's work."""
        input_ids, segments, predicted = (torch.from_numpy(part).to(self._model.device) for part in batch[:3])
        with torch.set_grad_enabled(train):
            read = self._model.train(train).bert(input_ids=input_ids, token_type_ids=segments)
            tokens, pairs = self._model.cls(read.last_hidden_state[predicted], read.pooler_output)
        return tokens, pairs

    def _score(self) -> list[float]:
        tokens_right, pairs_right = [], []
        for done, batch in enumerate(self._held_out, 1):
            tokens, pairs = (logits.argmax(-1).cpu().numpy() for logits in self._predict(batch, train=False))
            tokens_right.append(_at_masks(batch, self._examples.mask, tokens == batch.labels))
            pairs_right.append(pairs == batch.is_random)
            lx.advance(lx.Progress("Scoring held-out text", done, len(self._held_out), "batches"))
        return [float(np.concatenate(right).mean()) for right in (tokens_right, pairs_right)]

    def _held_out_batches(self, examples: Examples) -> list[Batch]:
        random, length, size = np.random.default_rng(0), self._options.max_length, self._options.batch_size
        positions = list(
            range(examples.start, examples.stop, min(length, max(1, (examples.stop - examples.start) // 16)))
        )
        return [examples.batch(positions[at : at + size], length, random) for at in range(0, len(positions), size)]


def _at_masks(batch: Batch, mask: int, values: Any) -> Any:
    """From one value for each predicted token, select those at a [MASK]. An unchanged token is too easy to score."""
    return values[batch.input_ids[batch.predicted] == mask]
