"""`lx.fit("bert", ...)`: from examples to a tuned checkpoint."""

from itertools import chain
from typing import Any

import numpy as np
import torch

import lexiloom as lx
from lexiloom.training import check_room, choose_device, diverged, limited_threads, survive_fork
from lexiloom_plugins.bert import storage
from lexiloom_plugins.bert.checkpoint import Checkpoint
from lexiloom_plugins.bert.optimizer import seeded
from lexiloom_plugins.bert.tuning import defaults, starting
from lexiloom_plugins.bert.tuning.answering import longest_answer
from lexiloom_plugins.bert.tuning.loop import Loop, only_used_rows
from lexiloom_plugins.bert.tuning.network import make_forward
from lexiloom_plugins.bert.tuning.options import PredictingOptions, TuningOptions
from lexiloom_plugins.bert.tuning.predictor import Tuned, make_task, open_tuned, window_length
from lexiloom_plugins.bert.tuning.task import Lesson, Task
from lexiloom_plugins.bert.tuning.whole_texts import score_scale
from lexiloom_plugins.bert.tuning.windows import Windows
from lexiloom_plugins.bert.weights import Weights

NEW_LAYERS_RATE = 10
"""Layers that start from random weights have further to go, and learn so many times as fast."""

_PART_TOKENS, _GPU_PART_TOKENS = 1024, 4096
_USUAL_HEAD_SIZE = 64
_HARDLY_LESS = 0.97
_NOTABLE_UNKNOWN = 0.05
_LESS_MEMORY = "Lower max_length, or start from a smaller checkpoint."


def fit(fitting: lx.Fitting, options: TuningOptions) -> Tuned:
    survive_fork()
    examples, device, notes = fitting.examples, choose_device(options.device), []
    if (name := options.start_from) is None:
        name, language = defaults.checkpoint_for(examples.texts)
        notes.append(f"Started from {name}, the default for {language}. start_from chooses another.")
    weights = starting.open_encoder(name, options.revision, options.lowercase)
    checkpoint, outputs = weights.checkpoint, starting.choose_outputs(weights.checkpoint, examples)
    reading = PredictingOptions.among(options.to_dict())
    max_length = window_length(checkpoint, examples.task, reading)
    task = make_task(examples.task, outputs.names, reading)
    lessons = _lessons(task, examples, Windows(weights.tokenizer, max_length, options.truncate), notes)
    counts = _token_counts(lessons, weights, notes)
    options = options.replace(
        start_from=name,
        revision=checkpoint.commit,
        epochs=options.epochs or defaults.epochs_for(len(examples)),
        lr=options.lr or defaults.rate_for(checkpoint.dim),
        max_length=max_length,
    )
    if examples.task == "answering":
        abstain = not all(examples.targets) if options.abstain is None else options.abstain
        options = options.replace(max_answer=options.max_answer or longest_answer(lessons), abstain=abstain)

    used = np.flatnonzero(counts)
    _check_room(weights, lessons, len(used), device)
    start = starting.load_model(weights, examples.task, outputs, options.seed)
    mean, deviation = score_scale(examples) if examples.task == "regression" else (0.0, 1.0)
    if outputs.are_trained:
        _rescale(start.output_layer, 1 / deviation, -mean / deviation)
    with only_used_rows(start.model, used):
        first_loss, losses = _train(start, checkpoint, examples.task, lessons, options, device)
    untrained = 1.0 if examples.task == "regression" else first_loss  # The scores' variance; one batch's is noisy.
    if not outputs.are_trained and losses[-1] > _HARDLY_LESS * untrained:
        notes.append(f"The loss hardly fell, from {untrained:.2f} to {losses[-1]:.2f}. Try more epochs, or another lr.")
    _rescale(start.output_layer, deviation, mean)

    history = options.to_dict() | {"paired": examples.pairs is not None}
    training = lx.Training(embedder="bert", options=history, losses=tuple(losses), tokens=int(counts.sum()))
    folder, settings = storage.TemporaryFolder(), starting.tokenizer_settings(checkpoint, start.model, max_length)
    with lx.writing(folder.path):
        storage.write_checkpoint(folder.path, start.model, weights.tokenizer, settings)
        storage.write_history(folder.path, training, lx.Report(notes=tuple(notes)))
    reading = PredictingOptions.among(history).replace(device=options.device)
    return open_tuned(Checkpoint(str(folder.path)), reading, folder)


def _lessons(task: Task, examples: lx.Examples, windows: Windows, notes: list[str]) -> list[Lesson]:
    own_notes: list[str] = []
    by_example = task.lessons(examples, windows, own_notes)
    if not any(by_example):
        advice = "It knows none of their tokens, so start from a checkpoint for their language."
        raise lx.TrainingError(f"The checkpoint can learn from none of the rows. {' '.join(own_notes) or advice}")
    notes += [*own_notes, *windows.notes()]
    if lost := by_example.count([]):
        notes.append(f"Left out the rows that have no known token, or no answer that fits a window, {lost:,} in all.")
    return list(chain(*by_example))


def _token_counts(lessons: list[Lesson], weights: Weights, notes: list[str]) -> lx.Longs:
    """How often each id is read in an epoch. The user hears at once if many tokens are unknown."""
    ids = np.concatenate([row.ids for lesson in lessons for row in lesson.rows])
    unknown = weights.tokenizer.vocab.get(lx.require(weights.tokenizer, lx.Encoder).markers.unknown or "", -1)
    if (share := np.mean(ids == unknown)) > _NOTABLE_UNKNOWN:
        notes.append(f"{share:.0%} of the tokens are unknown to {weights.checkpoint.name}. Is it for this language?")
        lx.advance(lx.Progress("Reading", 1, 1, notice=notes[-1]))
    return np.bincount(ids)


def _part_tokens(device: Any) -> int:
    return _PART_TOKENS if device.type == "cpu" else _GPU_PART_TOKENS


def _check_room(weights: Weights, lessons: list[Lesson], used_rows: int, device: Any) -> None:
    """A trained float32 has a gradient and AdamW's two moments, and each layer keeps its activations."""
    checkpoint, table = weights.checkpoint, weights.token_table
    trained = weights.size - (len(table) - used_rows) * table.shape[1]
    sizes = [lesson.tokens for lesson in lessons]
    tokens = min(sum(sizes), _part_tokens(device) + max(sizes))
    longest = max(len(row.ids) for lesson in lessons for row in lesson.rows)
    heads = checkpoint.config.get("num_attention_heads") or checkpoint.dim // _USUAL_HEAD_SIZE
    activations = tokens * checkpoint.depth * (20 * checkpoint.dim + 3 * heads * longest)
    memory = 4 * (weights.size + 3 * trained + activations)
    check_room(device, memory, 4 * weights.size, f"Fine-tuning {checkpoint.name}", _LESS_MEMORY)


def _train(
    start: starting.Start,
    checkpoint: Checkpoint,
    task: lx.PredictionTask,
    lessons: list[Lesson],
    options: TuningOptions,
    device: Any,
) -> tuple[float, list[float]]:
    """The first step's loss, and each epoch's mean."""
    assert options.lr is not None and options.epochs is not None
    try:
        model = start.model.to(device).train()
        rates = {
            parameter: options.lr * NEW_LAYERS_RATE if name in start.new_parameters else options.lr
            for name, parameter in model.named_parameters()
        }
        loop = Loop(make_forward(model, checkpoint, task, options.seed), task, rates, _part_tokens(device))
        with limited_threads(), seeded(model.device, options.seed):
            losses = loop.run(lessons, options.epochs, options.batch_size, options.seed)
    except torch.OutOfMemoryError:
        raise lx.TrainingError(f"The device {device} ran out of memory. {_LESS_MEMORY}") from None
    if not all(parameter.isfinite().all() for parameter in model.cpu().parameters()):
        raise diverged(options.lr)
    return loop.first_loss, losses


def _rescale(layer: Any, factor: float, shift: float) -> None:
    """Make the layer give factor * y + shift in place of y, so that the saved model gives scores on their own scale."""
    layer.weight.data *= factor
    layer.bias.data = layer.bias.data * factor + shift
