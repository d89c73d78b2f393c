"""`bert` and `gpt`: contextual embeddings from transformer checkpoints (Devlin et al. 2019; Radford et al. 2019)."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from typing import Any

import lexiloom as lx
from lexiloom_plugins.bert.options import BertOptions, GptOptions, PretrainingOptions

_HOW_TO_INSTALL = 'Needs the bert extra: in lexiloom\'s folder, run pip install ".[bert]".'


def _has_extra() -> bool:
    return all(map(find_spec, ("torch", "transformers")))


def _with_extra(target: str) -> Callable[..., Any]:
    def call(*arguments: object) -> Any:
        if not _has_extra():
            raise lx.PluginError(f"BERT and GPT run on torch and transformers. {_HOW_TO_INSTALL}")
        return lx.lazily(f"{__name__}.{target}")(*arguments)

    return call


@lx.hookimpl
def lexiloom_embedders() -> list[lx.EmbedderSpec]:
    trainer = lx.Trainer(
        _with_extra("pretraining:train"),
        PretrainingOptions,
        resumes=True,
        continues=(),
        folder=True,
        starts_from="embedder",
        keeps_corpus=False,
    )
    table = [
        ("bert", "Vectors in context, from a model that reads both ways.", BertOptions, trainer),
        ("gpt", "Vectors in context, from a model that reads from left to right.", GptOptions, None),
    ]
    return [
        lx.EmbedderSpec(
            name,
            summary if _has_extra() else f"{summary} {_HOW_TO_INSTALL}",
            trains,
            create=_with_extra("embedder:Transformer"),
            options=options,
            opens=partial(lx.lazily(f"{__name__}.checkpoint:opens"), name),
        )
        for name, summary, options, trains in table
    ]
