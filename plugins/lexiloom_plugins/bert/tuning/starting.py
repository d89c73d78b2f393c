"""Where fine-tuning starts: the checkpoint, its tokenizer, and transformers' model with a head for the task."""

from pathlib import Path
from typing import Any, NamedTuple

import torch

import lexiloom as lx
from lexiloom.training import has_capitals
from lexiloom_plugins.bert import padded
from lexiloom_plugins.bert.checkpoint import Checkpoint
from lexiloom_plugins.bert.tuning.heads import HEADS, PROBLEM_TYPES, output_names, tuned_task
from lexiloom_plugins.bert.tuning.tagging import tags_for
from lexiloom_plugins.bert.weights import Weights

_FIXED_OUTPUTS = {"regression": ["score"], "choice": ["LABEL_0", "LABEL_1"], "answering": ["LABEL_0", "LABEL_1"]}
_NEW_WEIGHTS_DEVIATION = 0.02
# These would point transformers at the first checkpoint's files or code.
_DROPPED_SETTINGS = ("auto_map", "name_or_path", "special_tokens_map_file", "tokenizer_file", "vocab_file")


class Outputs(NamedTuple):
    names: list[str]
    are_trained: bool
    """Whether the checkpoint's own head gives them already."""


class Start(NamedTuple):
    model: Any
    output_layer: Any
    new_parameters: set[str]


def open_encoder(name: str, revision: str | None, lowercase: bool | None) -> Weights:
    if Path(name).expanduser().is_file():
        raise lx.OptionError(f"start_from must be a checkpoint's folder or hub id, and {name} is a file.")
    checkpoint = Checkpoint(name, revision)
    if checkpoint.kind != "bert" or checkpoint.config.get("is_encoder_decoder") or checkpoint.is_t5:
        raise lx.OptionError(
            f"start_from must be an encoder such as BERT, and {name} is a {checkpoint.config['model_type']} model."
        )
    tokenizer = checkpoint.tokenizer(lowercase)
    # sentence-transformers may fold case before the tokenizer. In the tuned folder, the tokenizer must.
    if lowercase is None and tokenizer.stages[0].name == "wordpiece" and not has_capitals(tokenizer.vocab):
        tokenizer = checkpoint.tokenizer(True)
    return Weights(checkpoint, tokenizer, ())


def choose_outputs(checkpoint: Checkpoint, examples: lx.Examples) -> Outputs:
    """A head that was tuned for the same task, and has all the labels, is kept and tuned further."""
    task = examples.task
    names = _FIXED_OUTPUTS.get(task) or (tags_for(examples.labels) if task == "tagging" else examples.labels)
    if tuned_task(checkpoint) != task:
        return Outputs(names, False)
    if task in _FIXED_OUTPUTS:
        return Outputs(names, True)
    own = output_names(checkpoint)
    return Outputs(own, True) if set(names) <= set(own) else Outputs(names, False)


def load_model(weights: Weights, task: lx.PredictionTask, outputs: Outputs, seed: int) -> Start:
    head = HEADS[task]
    with padded.quietly():
        torch.default_generator.manual_seed(seed)
        model, missing = padded.load(
            weights,
            head.auto_class,
            f"{head.ending} model",
            id2label=dict(enumerate(outputs.names)),
            label2id={name: at for at, name in enumerate(outputs.names)},
            problem_type=PROBLEM_TYPES.get(task),
            ignore_mismatched_sizes=True,
        )
        encoder = f"{model.base_model_prefix}."
        if lacking := sorted(name for name in missing if name.startswith(encoder) and ".pooler." not in name):
            raise lx.InputError(f"The weights of {weights.checkpoint.name} lack {lacking[0]}, or it has another shape.")
        size = 1 if task == "choice" else len(outputs.names)
        *_, (output_name, output_layer) = (
            (name, module)
            for name, module in model.named_modules()
            if isinstance(module, torch.nn.Linear) and module.out_features == size and not name.startswith(encoder)
        )
        if (
            not outputs.are_trained and f"{output_name}.weight" not in missing
        ):  # Another task's head, of the same shape.
            torch.nn.init.normal_(output_layer.weight, std=_NEW_WEIGHTS_DEVIATION)
            torch.nn.init.zeros_(output_layer.bias)
            missing |= {f"{output_name}.weight", f"{output_name}.bias"}
    return Start(model, output_layer, missing)


def tokenizer_settings(checkpoint: Checkpoint, model: Any, max_length: int) -> dict[str, Any]:
    """The tokenizer_config.json under which transformers gives the tuned model the inputs that it was tuned on."""
    special = checkpoint.folder / "special_tokens_map.json"
    settings = checkpoint.settings(special.name) if special.is_file() else {}
    settings |= checkpoint.settings("tokenizer_config.json") | {"model_max_length": max_length}
    if getattr(model.config, "type_vocab_size", 0) > 1:
        settings["model_input_names"] = ["input_ids", "token_type_ids", "attention_mask"]
    return {key: value for key, value in settings.items() if key not in _DROPPED_SETTINGS}
