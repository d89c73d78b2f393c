"""`elmo`: vectors in context from two LSTM language models that read characters (Peters et al. 2018)."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

import lexiloom as lx
from lexiloom.training import Extra
from lexiloom_plugins.elmo.options import ElmoOptions, ElmoTrainingOptions

_EXTRA = Extra("elmo", "torch", "h5py")


def _with_extra(subject: str, target: str) -> Callable[..., Any]:
    def call(*arguments: object) -> Any:
        _EXTRA.require(subject)
        return lx.lazily(f"{__name__}.{target}")(*arguments)

    return call


def _opens(name: str) -> dict[str, Any] | None:
    folder = Path(name).expanduser()
    has_weights = any(folder.glob("*.hdf5")) or any(folder.glob("*.h5"))
    return {"model": name} if has_weights and any(folder.glob("*options.json")) else None


@lx.hookimpl
def lexiloom_embedders() -> list[lx.EmbedderSpec]:
    summary = "Vectors in context, from two LSTMs that read each word by its characters."
    train = _with_extra("Training ELMo", "trainer:train")
    return [
        lx.EmbedderSpec(
            "elmo",
            summary if _EXTRA.is_installed() else f"{summary} {_EXTRA.how_to_install}",
            lx.Trainer(train, ElmoTrainingOptions, resumes=True, folder=True),
            create=_with_extra("ELMo", "embedder:create"),
            options=ElmoOptions,
            opens=_opens,
        )
    ]


@lx.hookimpl
def lexiloom_tokenizers() -> list[lx.TokenizerSpec]:
    summary = "English as the published ELMo models read it, with punctuation and endings such as 's apart."
    return [lx.TokenizerSpec("elmo_words", summary, lx.lazily(f"{__name__}.words:ElmoWords"))]
