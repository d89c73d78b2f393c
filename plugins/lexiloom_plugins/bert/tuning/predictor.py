"""A tuned checkpoint as a predictor. Where the packed network can run it, it needs no torch."""

from collections.abc import Sequence
from typing import Any

import numpy as np

import lexiloom as lx
from lexiloom_plugins.bert import storage
from lexiloom_plugins.bert.checkpoint import Checkpoint, is_transformer
from lexiloom_plugins.bert.inputs import Row
from lexiloom_plugins.bert.options import BertOptions
from lexiloom_plugins.bert.packed import PackedNetwork
from lexiloom_plugins.bert.reader import Reader
from lexiloom_plugins.bert.tuning.answering import Answering
from lexiloom_plugins.bert.tuning.heads import HEADS, PackedHead, output_names, tuned_task
from lexiloom_plugins.bert.tuning.options import PredictingOptions
from lexiloom_plugins.bert.tuning.tagging import Tagging
from lexiloom_plugins.bert.tuning.task import Task
from lexiloom_plugins.bert.tuning.whole_texts import WholeTexts
from lexiloom_plugins.bert.tuning.windows import Windows

_OUTPUTS = {"regression": 1, "choice": 1, "answering": 2}
_TAKES_PAIRS = {"tagging": False, "answering": True, "choice": True}
_MAX_LENGTH, _MAX_ANSWERING_LENGTH = 512, 384


class Tuned(lx.Predictor):
    tokenizer: lx.Tokenizer

    def __init__(
        self, checkpoint: Checkpoint, options: PredictingOptions, folder: storage.TemporaryFolder | None
    ) -> None:
        """`folder` holds a checkpoint that has just been tuned, and lives as long as we do."""
        task, names = tuned_task(checkpoint), output_names(checkpoint)
        assert task is not None
        if task == "regression" and len(names) > 1:
            raise lx.InputError(f"{checkpoint.name} gives {len(names)} scores for each text, and lexiloom reads one.")
        self.task, self.checkpoint, self.options, self._folder = task, checkpoint, options, folder
        self.training, self.report = storage.read_history(checkpoint)
        self.takes_pairs = _TAKES_PAIRS.get(task, self.training.options.get("paired") if self.training else None)
        own_limit = checkpoint.settings("tokenizer_config.json").get("model_max_length")
        self._max_length = window_length(checkpoint, task, options, own_limit or checkpoint.positions)
        self._task = make_task(task, names, options)
        if isinstance(self._task, Tagging) or isinstance(self, lx.Classifier):
            self.labels = self._task.labels if isinstance(self._task, Tagging) else names
        running = BertOptions(lowercase=options.lowercase, precision=options.precision, device=options.device)
        self._reader = Reader(checkpoint, running, HEADS[task])
        self.tokenizer = self._reader.weights.tokenizer
        self._head = None
        if isinstance(self._reader.network, PackedNetwork):
            self._head = PackedHead(self._reader.weights, task, _OUTPUTS.get(task, len(names)))

    def predict_batch(self, texts: list[str], pairs: list[Any] | None) -> list[Any]:
        return self._answers(texts, pairs)

    def with_options(self, **options: Any) -> "Tuned":
        """The same checkpoint, read in another way. See docs/fine-tuning.md."""
        self._reader.weights.check_unchanged()
        chosen = PredictingOptions.parse(self.options.to_dict() | options, "with_options")
        changed = open_tuned(self.checkpoint, chosen, self._folder)
        changed.training, changed.report = self.training, self.report
        return changed

    def save(self, path: lx.StrPath) -> None:
        """Write a checkpoint folder, which `lx.load` and transformers both open."""
        storage.copy_checkpoint(self._reader.weights, path, self.training, self.report)

    def __reduce__(self) -> tuple[Any, ...]:
        source = self._folder or (self.checkpoint.name, self.checkpoint.commit)
        return _unpickled, (source, self.options), {"training": self.training, "report": self.report}

    def __repr__(self) -> str:
        return f"<Predictor: {'bert' if self._folder else self.checkpoint.name}, {self.task}>"

    def _answers(self, texts: list[str], pairs: list[Any] | None) -> list[Any]:
        windows = Windows(self.tokenizer, self._max_length, self.options.truncate)
        answers = self._task.answers(texts, pairs, windows, self._logits)
        for note in windows.notes():
            lx.advance(lx.Progress("Cutting", 1, 1, notice=note))
        return answers

    def _logits(self, rows: Sequence[Row]) -> list[lx.Floats]:
        found = {at: self._head(read) if self._head else read for at, read in self._reader.read(rows)}
        if not all(np.isfinite(logits).all() for logits in found.values()):
            raise lx.InputError(f"{self.checkpoint.name} gives NaN, so its weights are damaged.")
        return [found[at] for at in range(len(rows))]


class TunedClassifier(lx.Classifier, Tuned):
    def probabilities_batch(self, texts: list[str], pairs: list[Any] | None) -> lx.Floats:
        nothing = np.zeros(len(self.labels), np.float32)
        return np.array([nothing if row is None else row for row in self._answers(texts, pairs)], np.float32)


def make_task(task: lx.PredictionTask, names: list[str], options: PredictingOptions) -> Task:
    """`names` are those of the head's outputs. An option that the task would ignore is refused."""
    unused = ["truncate"] if HEADS[task].per_token else []
    if task != "answering":
        unused += ["max_answer", "abstain"]
    if given := [name for name in unused if name in options.changed()]:
        raise lx.OptionError(f"{given[0]} does not apply to the task {task}.")
    if task == "answering":
        return Answering(options.max_answer, bool(options.abstain))
    return Tagging(names) if task == "tagging" else WholeTexts(task, names)


def window_length(checkpoint: Checkpoint, task: str, options: PredictingOptions, usual: int = _MAX_LENGTH) -> int:
    if (options.max_length or 0) > checkpoint.positions:
        raise lx.OptionError(f"max_length must be at most {checkpoint.positions:,}, the limit of {checkpoint.name}.")
    if task == "answering":
        usual = min(usual, _MAX_ANSWERING_LENGTH)
    return options.max_length or int(min(usual, checkpoint.positions))


def open_tuned(
    checkpoint: Checkpoint, options: PredictingOptions | None = None, folder: storage.TemporaryFolder | None = None
) -> Tuned:
    kind = TunedClassifier if tuned_task(checkpoint) in ("classification", "multilabel") else Tuned
    training, _ = storage.read_history(checkpoint)
    return kind(checkpoint, options or PredictingOptions.among(training.options if training else {}), folder)


def opens(name: str) -> Tuned | None:
    if not is_transformer(name):
        return None
    checkpoint = Checkpoint(name)
    if checkpoint.kind != "bert" or tuned_task(checkpoint) is None:
        return None
    # A sentence-transformers model may have been made from a classifier, and still carry its config.json.
    return None if any(module.name == "Pooling" for module in checkpoint.modules()) else open_tuned(checkpoint)


def _unpickled(source: storage.TemporaryFolder | tuple[str, str | None], options: PredictingOptions) -> Tuned:
    if isinstance(source, tuple):
        return open_tuned(Checkpoint(*source), options)
    return open_tuned(Checkpoint(str(source.path)), options, source)
