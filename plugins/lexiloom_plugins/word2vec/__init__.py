"""`word2vec`: skip-gram and CBOW (Mikolov et al. 2013), and in `fasttext/` the same with character n-grams.

Each has an entry point of its own, so that either can be switched off alone.
"""

from __future__ import annotations

import lexiloom as lx
from lexiloom_plugins.word2vec.options import Word2VecOptions


@lx.hookimpl
def lexiloom_embedders() -> list[lx.EmbedderSpec]:
    summary = "Word vectors learned by predicting each word from its neighbours."
    trainer = lx.Trainer(
        lx.lazily(f"{__name__}.trainer:train"),
        Word2VecOptions,
        resumes=True,
        continues=("dim", "loss"),
        clusters=True,
    )
    return [lx.EmbedderSpec("word2vec", summary, trainer)]
