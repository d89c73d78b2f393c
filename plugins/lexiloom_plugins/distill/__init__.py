"""`distill` makes word vectors from a contextual model, and `static` opens other libraries' static checkpoints."""

from __future__ import annotations

from typing import Annotated, Literal

import lexiloom as lx


class DistillOptions(lx.Options, frozen=True):
    teacher: Annotated[str, lx.option("The embedder to learn from: a hub id, a folder or a spec.")] = (
        "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    )
    dim: Annotated[
        int | None, lx.option("The length of each vector. By default 256, or the teacher's if less.", ge=1, le=4096)
    ] = None
    min_count: Annotated[int, lx.option("Leave out words seen fewer times than this.", ge=1)] = 1
    vocab_size: Annotated[
        int, lx.option("The most words to keep. Rarer ones get their vectors from their pieces.", ge=1, le=10**7)
    ] = 40_000
    pieces: Annotated[
        int, lx.option("The most characters and subwords to keep, for spelling other words.", ge=0, le=10**6)
    ] = 20_000
    pooling: Annotated[
        Literal["mean", "sif"] | None,
        lx.option("How the model embeds a text. By default sif, unless the corpus is too small to count words in."),
    ] = None


class StaticOptions(lx.Options, frozen=True):
    model: Annotated[str, lx.option("A hub id, or a checkpoint's folder.")]
    revision: Annotated[str | None, lx.option("For a hub id: a branch, a tag or a commit. By default, main.")] = None
    normalize: Annotated[bool | None, lx.option("Scale vectors to length 1. By default, as the checkpoint does.")] = (
        None
    )
    truncate: Annotated[bool, lx.option("Cut a long text short where the checkpoint's own library does.")] = False


@lx.hookimpl
def lexiloom_embedders() -> list[lx.EmbedderSpec]:
    return [
        lx.EmbedderSpec(
            "distill",
            "Word vectors taken from a contextual model, so that a little text is enough.",
            lx.Trainer(lx.lazily(f"{__name__}.trainer:train"), DistillOptions),
            lx.lazily(f"{__name__}.spelling:Speller"),
        ),
        lx.EmbedderSpec(
            "static",
            "A static checkpoint of model2vec or sentence-transformers.",
            create=lx.lazily(f"{__name__}.static:StaticEmbedder"),
            options=StaticOptions,
            opens=lx.lazily(f"{__name__}.checkpoint:opens"),
        ),
    ]
