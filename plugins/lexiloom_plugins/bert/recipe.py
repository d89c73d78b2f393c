"""How a checkpoint is meant to be used, as sentence-transformers records it in modules.json and the files it names."""

from typing import Any, NamedTuple

import msgspec
import numpy as np

import lexiloom as lx
from lexiloom_plugins.bert.checkpoint import Checkpoint, Module
from lexiloom_plugins.bert.modules import Step, read_step
from lexiloom_plugins.bert.options import BertOptions
from lexiloom_plugins.bert.pooling import POOLINGS

# Older checkpoints have a flag for each mode. The modes that are on are joined in this order.
_POOLING_FLAGS = {
    "cls_token": "cls",
    "max_tokens": "max",
    "mean_tokens": "mean",
    "mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
    "weightedmean_tokens": "weightedmean",
    "lasttoken": "lasttoken",
}
_SETTINGS_WE_LACK = (
    "processing_kwargs",
    "query_length",
    "document_length",
    "query_expansion",
    "tokenizer_name_or_path",
)
_LOADING_ARGUMENTS = (
    "model_args",
    "model_kwargs",
    "tokenizer_args",
    "processor_kwargs",
    "config_args",
    "config_kwargs",
)
_HARMLESS_ARGUMENTS = {"trust_remote_code", "dtype", "torch_dtype", "attn_implementation", "padding_side"}


class Recipe(NamedTuple):
    pooling: tuple[str, ...]
    steps: tuple[Step, ...]
    dim: int
    """The steps' result is cut to this length."""
    normalize: bool
    max_length: int
    lowercase: bool
    prompts: dict[str, str]
    """For a query, for a document, and for a text that is neither."""
    include_prompt: bool

    @property
    def has_weights(self) -> bool:
        return any(step.tensors for step in self.steps)

    def finish(self, pooled: lx.Floats) -> lx.Floats:
        for step in self.steps:
            pooled = step(pooled)
        return lx.unit(np.ascontiguousarray(pooled[:, : self.dim])) if self.normalize else pooled[:, : self.dim]


class _ModelSettings(msgspec.Struct):
    """config_sentence_transformers.json."""

    prompts: dict[str, str | None] = {}
    default_prompt_name: str | None = None
    truncate_dim: int | None = None


def choose_recipe(checkpoint: Checkpoint, options: BertOptions) -> Recipe:
    """The user's choices, and for the rest the checkpoint's own. A chosen pooling replaces its Dense modules too."""
    modules, settings = checkpoint.modules(), checkpoint.transformer_settings()
    own, own_pooling = _ModelSettings(), {}
    if modules:
        own = checkpoint.settings("config_sentence_transformers.json", shape=_ModelSettings)
    if pooler := next((module for module in modules if module.name == "Pooling"), None):
        checkpoint.file(pooler.file("config.json"))
        own_pooling = checkpoint.settings(pooler.file("config.json"))
    if modules and not options.pooling:
        pooling = _pooling_modes(own_pooling)
        steps = _own_steps(checkpoint, modules, pooling, settings)
    else:
        pooling = (options.pooling or "mean",)
        steps = [Step(module.name) for module in modules if module.name == "Normalize"]
    if options.normalize is False:
        steps = steps[:-1] if steps and steps[-1].name == "Normalize" else steps
    dim = _output_dim(checkpoint, len(pooling) * checkpoint.dim, steps)
    return Recipe(
        pooling,
        tuple(steps),
        min(dim, own.truncate_dim or dim),
        bool(options.normalize),
        _max_length(checkpoint, options, settings if modules else None),
        bool(settings.get("do_lower_case")) and options.lowercase is None,
        _prompts(checkpoint, options, own),
        own_pooling.get("include_prompt", True),
    )


def _pooling_modes(settings: dict[str, Any]) -> tuple[str, ...]:
    flagged = [mode for flag, mode in _POOLING_FLAGS.items() if settings.get(f"pooling_mode_{flag}")]
    modes = settings.get("pooling_mode") or flagged or "mean"
    return tuple(str(mode).replace("lasttoken", "last") for mode in (modes if isinstance(modes, list) else [modes]))


def _own_steps(
    checkpoint: Checkpoint, modules: list[Module], pooling: tuple[str, ...], settings: dict[str, Any]
) -> list[Step]:
    modules = [module for module in modules if module.name != "Dropout"]
    lacking = [f"{mode} pooling" for mode in pooling if mode not in POOLINGS]
    lacking += [f"the setting {key}" for key in _SETTINGS_WE_LACK if settings.get(key)]
    lacking += [
        f"the setting {key}" for key in _LOADING_ARGUMENTS if set(settings.get(key) or ()) - _HARMLESS_ARGUMENTS
    ]
    if "message" in settings.get("modality_config", ()):
        lacking.append("a chat template")
    if (task := settings.get("transformer_task", "feature-extraction")) != "feature-extraction":
        lacking.append(f"a {task} head")
    steps = []
    if [module.name for module in modules[:2]] != ["Transformer", "Pooling"]:
        lacking.append(f"the modules {', '.join(module.name for module in modules)}")
    else:
        for module in modules[2:]:
            if step := read_step(checkpoint, module):
                steps.append(step)
            else:
                lacking.append(f"a {module.name} module of its own kind")
    if lacking:
        raise lx.InputError(
            f"{checkpoint.name} makes its vectors with {' and '.join(lacking)}, which lexiloom cannot follow."
            ' To use its transformer alone, choose a pooling, as in pooling="mean".'
        )
    return steps


def _output_dim(checkpoint: Checkpoint, pooled_dim: int, steps: list[Step]) -> int:
    """A trial run also shows whether the modules fit each other."""
    trial = np.ones((1, pooled_dim), np.float32)
    for step in steps:
        try:
            trial = step(trial)
        except (KeyError, ValueError) as error:
            raise lx.InputError(f"The weights of the {step.name} module of {checkpoint.name} do not fit it.") from error
    return int(trial.shape[1])


def _max_length(checkpoint: Checkpoint, options: BertOptions, settings: dict[str, Any] | None) -> int:
    limit = checkpoint.positions
    if (options.max_length or 0) > limit:
        raise lx.OptionError(f"max_length must be at most {limit:,}, the limit of {checkpoint.name}.")
    if settings is not None:
        own = settings.get("max_seq_length") or checkpoint.settings("tokenizer_config.json").get("model_max_length")
        limit = int(min(limit, own or limit))
    return options.max_length or limit


def _prompts(checkpoint: Checkpoint, options: BertOptions, own: _ModelSettings) -> dict[str, str]:
    """As `encode`, `encode_query` and `encode_document` choose them. Only the first falls back on the default."""
    declared = {"query": "", "document": ""} | {name: prompt or "" for name, prompt in own.prompts.items()}
    if own.default_prompt_name is not None and own.default_prompt_name not in declared:
        raise lx.InputError(f"{checkpoint.name} lacks its own default prompt, {own.default_prompt_name!r}.")
    prompts = {role: declared[role] for role in ("query", "document")}
    prompts["text"] = "" if own.default_prompt_name is None else declared[own.default_prompt_name]
    if options.prompt is not None:
        prompts = {"text": options.prompt, "document": options.prompt, "query": prompts["query"] or options.prompt}
    if options.query_prompt is not None:
        prompts["query"] = options.query_prompt
    return prompts
