"""How a checkpoint is meant to be used, as sentence-transformers records it in modules.json and the files it names."""

from pathlib import PurePosixPath
from typing import NamedTuple

import lexiloom as lx
from lexiloom_plugins.bert.checkpoint import Checkpoint
from lexiloom_plugins.bert.options import BertOptions

_POOLINGS = {
    **{name: name for name in ("mean", "cls", "max")},
    "mean_tokens": "mean",
    "cls_token": "cls",
    "max_tokens": "max",
    "lasttoken": "last",
}


class Recipe(NamedTuple):
    pooling: str
    normalize: bool
    max_length: int


def choose_recipe(checkpoint: Checkpoint, options: BertOptions) -> Recipe:
    """The user's choices, and for the rest the checkpoint's own."""
    if (options.max_length or 0) > checkpoint.positions:
        raise lx.OptionError(f"max_length must be at most {checkpoint.positions:,}, the limit of {checkpoint.name}.")
    modules = {module["type"].rpartition(".")[2]: module["path"] for module in checkpoint.settings("modules.json")}
    limits = [checkpoint.positions]
    if modules:
        limits.append(
            checkpoint.settings("sentence_bert_config.json").get("max_seq_length")
            or checkpoint.settings("tokenizer_config.json").get("model_max_length", checkpoint.positions)
        )
    return Recipe(
        options.pooling or (_own_pooling(checkpoint, modules) if modules else "mean"),
        "Normalize" in modules if options.normalize is None else options.normalize,
        options.max_length or min(limits),
    )


def _own_pooling(checkpoint: Checkpoint, modules: dict[str, str]) -> str:
    settings = checkpoint.settings(f"{PurePosixPath(modules.get('Pooling', '1_Pooling')).name}/config.json")
    modes = settings.get("pooling_mode") or [
        key.removeprefix("pooling_mode_") for key, on in settings.items() if key.startswith("pooling_mode_") and on
    ]
    mode = modes if isinstance(modes, str) else " and ".join(modes)
    lacking = [f"a {name} module" for name in modules if name not in ("Transformer", "Pooling", "Normalize")]
    lacking += [f"{mode or 'no'} pooling"] * (mode not in _POOLINGS)
    lacking += ["a prompt"] * bool(checkpoint.settings("config_sentence_transformers.json").get("default_prompt_name"))
    if lacking:
        raise lx.InputError(
            f"{checkpoint.name} makes its vectors with {' and '.join(lacking)}, which lexiloom does not have."
            ' To use its transformer alone, choose a pooling, as in pooling="mean".'
        )
    return _POOLINGS[mode]
