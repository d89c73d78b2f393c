"""`bert` and `gpt`: contextual embeddings from transformer checkpoints (Devlin et al. 2019; Radford et al. 2019)."""

from __future__ import annotations

from functools import partial
from typing import Any

import lexiloom as lx
from lexiloom_plugins.bert.extra import HOW_TO_INSTALL, has_extra, require_extra
from lexiloom_plugins.bert.options import BertOptions, GptOptions, PretrainingOptions


def _train(*arguments: object) -> Any:
    require_extra("Training BERT")
    return lx.lazily(f"{__name__}.pretraining:train")(*arguments)


@lx.hookimpl
def lexiloom_embedders() -> list[lx.EmbedderSpec]:
    trainer = lx.Trainer(
        _train,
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
            summary if name == "bert" or has_extra() else f"{summary} {HOW_TO_INSTALL}",
            trains,
            create=lx.lazily(f"{__name__}.embedder:Transformer"),
            options=options,
            opens=partial(lx.lazily(f"{__name__}.checkpoint:opens"), name),
        )
        for name, summary, options, trains in table
    ]
