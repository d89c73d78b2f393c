"""`word2vec`: skip-gram and CBOW (Mikolov et al. 2013)."""

from __future__ import annotations

import lexiloom as lx
from lexiloom.training import PredictionOptions


@lx.hookimpl
def lexiloom_embedders() -> list[lx.EmbedderSpec]:
    summary = "Word vectors learned by predicting each word from its neighbours."
    trainer = lx.Trainer(
        lx.lazily(f"{__name__}.trainer:train"),
        PredictionOptions,
        resumes=True,
        continues=("dim", "loss"),
        clusters=True,
    )
    return [lx.EmbedderSpec("word2vec", summary, trainer)]
