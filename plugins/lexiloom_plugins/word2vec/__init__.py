"""`word2vec`: skip-gram and CBOW (Mikolov et al. 2013)."""

from __future__ import annotations

import lexiloom as lx
from lexiloom.training import PredictionOptions


def _train(source: lx.Source, options: PredictionOptions) -> lx.Model:
    from lexiloom_plugins.word2vec.trainer import train

    return train(source, options)


@lx.hookimpl
def lexiloom_embedders() -> list[lx.EmbedderSpec]:
    summary = "Word vectors learned by predicting each word from its neighbours."
    return [lx.EmbedderSpec("word2vec", summary, trainer=lx.Trainer(_train, PredictionOptions))]
