"""`fasttext`: word vectors made of character n-grams (Bojanowski et al. 2017), and Facebook's .bin files."""

from __future__ import annotations

from typing import Annotated

import lexiloom as lx
from lexiloom_plugins.word2vec.fasttext.header import is_fasttext
from lexiloom_plugins.word2vec.options import Word2VecOptions

MAX_N = 64


class FastTextOptions(Word2VecOptions, frozen=True):
    min_n: Annotated[int | None, lx.option("The shortest n-gram. By default 3, or 1 for Chinese.", ge=1, le=MAX_N)] = (
        None
    )
    max_n: Annotated[int | None, lx.option("The longest n-gram. By default 6, or 2 for Chinese.", ge=1, le=MAX_N)] = (
        None
    )
    buckets: Annotated[
        int, lx.option("N-grams are hashed into so many rows. Only those in use take room.", ge=1, le=10**9)
    ] = 2_000_000
    ngram_cap: Annotated[
        int | None,
        lx.option(
            "The most occurrences of one word that its n-grams learn from; 0 for all. By default, set by the corpus.",
            ge=0,
            le=10**9,
        ),
    ] = None

    def __post_init__(self) -> None:
        if self.min_n and self.max_n and self.min_n > self.max_n:
            raise ValueError(f"min_n ({self.min_n}) must not be above max_n ({self.max_n}).")


@lx.hookimpl
def lexiloom_embedders() -> list[lx.EmbedderSpec]:
    fixed = ("dim", "loss", "min_n", "max_n", "buckets")
    trainer = lx.Trainer(
        lx.lazily(f"{__name__}.trainer:train"), FastTextOptions, resumes=True, continues=fixed, clusters=True
    )
    summary = "Word vectors made of character n-grams, so that unknown words have one too."
    return [lx.EmbedderSpec("fasttext", summary, trainer, lx.lazily(f"{__name__}.ngrams:Ngrams"))]


@lx.hookimpl
def lexiloom_formats() -> list[lx.FormatSpec]:
    read, write = lx.lazily(f"{__name__}.binary:read"), lx.lazily(f"{__name__}.binary:write")
    return [lx.FormatSpec("fasttext", "Facebook's .bin, with its n-grams.", is_fasttext, read, write, (".bin",))]
