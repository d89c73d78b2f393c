"""`bert` and `gpt`: contextual embeddings from transformer checkpoints (Devlin et al. 2019; Radford et al. 2019)."""

from __future__ import annotations

from functools import partial
from typing import Any

import lexiloom as lx
from lexiloom_plugins.bert.extra import EXTRA
from lexiloom_plugins.bert.options import BertOptions, GptOptions, PretrainingOptions
from lexiloom_plugins.bert.tuning.options import TuningOptions


def _train(*arguments: object) -> Any:
    EXTRA.require("Training BERT")
    return lx.lazily(f"{__name__}.pretraining:train")(*arguments)


def _fit(*arguments: object) -> Any:
    EXTRA.require("Fine-tuning BERT")
    return lx.lazily(f"{__name__}.tuning.fitting:fit")(*arguments)


@lx.hookimpl
def lexiloom_predictors() -> list[lx.PredictorSpec]:
    return [
        lx.PredictorSpec(
            "bert",
            "Fine-tunes a transformer for labels, scores, tags, answers or multiple choice.",
            _fit,
            TuningOptions,
            tasks=("classification", "multilabel", "regression", "tagging", "answering", "choice"),
            pairs=True,
            needs=None,
            folder=True,
            opens=lx.lazily(f"{__name__}.tuning.predictor:opens"),
        )
    ]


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
            summary if name == "bert" or EXTRA.is_installed() else f"{summary} {EXTRA.how_to_install}",
            trains,
            create=lx.lazily(f"{__name__}.embedder:Transformer"),
            options=options,
            opens=partial(lx.lazily(f"{__name__}.checkpoint:opens"), name),
        )
        for name, summary, options, trains in table
    ]
