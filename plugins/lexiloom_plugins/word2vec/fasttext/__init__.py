"""`fasttext`: word vectors made of character n-grams (Bojanowski et al. 2017), the classifier, and Facebook's files."""

from __future__ import annotations

from typing import Annotated, Literal

import lexiloom as lx
from lexiloom_plugins.word2vec.fasttext.header import is_classifier, is_fasttext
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


class ClassifierOptions(lx.Options, frozen=True):
    dim: Annotated[
        int | None, lx.option("The length of each vector. By default, set by the labels.", ge=2, le=4096)
    ] = None
    epochs: Annotated[
        int | None, lx.option("Passes over the examples. By default, more for fewer examples.", ge=1, le=100_000)
    ] = None
    lr: Annotated[
        float | None, lx.option("The first learning rate. By default, one that suits the method.", gt=0, le=10**9)
    ] = None
    loss: Annotated[
        Literal["softmax", "one-vs-all", "hierarchical"] | None,
        lx.option("By default softmax, or one-vs-all for several labels to a text."),
    ] = None
    word_ngrams: Annotated[int, lx.option("The longest run of words that is a feature.", ge=1, le=MAX_N)] = 2
    min_n: Annotated[
        int | None, lx.option("The shortest character n-gram. By default 3, or 1 for Chinese.", ge=1, le=MAX_N)
    ] = None
    max_n: Annotated[
        int | None,
        lx.option("The longest character n-gram; 0 for none. By default 0, or 1 for Chinese.", ge=0, le=MAX_N),
    ] = None
    buckets: Annotated[
        int | None, lx.option("N-grams are hashed into so many rows. By default, more for more text.", ge=1, le=10**8)
    ] = None
    min_count: Annotated[int, lx.option("Leave out words seen fewer times than this.", ge=1, le=10**9)] = 1
    threads: Annotated[
        int | None, lx.option("By default one, or one for each core if there is much text.", ge=1, le=1024)
    ] = None
    seed: Annotated[int, lx.option("With threads=1, a seed repeats a run bit for bit.", ge=0, le=2**63 - 1)] = 1

    def __post_init__(self) -> None:
        if self.min_n and self.max_n is not None and self.min_n > self.max_n:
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


@lx.hookimpl
def lexiloom_predictors() -> list[lx.PredictorSpec]:
    package = f"{__name__}.classifier"
    spec = lx.PredictorSpec(
        "fasttext",
        "A linear classifier on the mean vector of a text's words and n-grams. It also opens Facebook's classifiers.",
        lx.lazily(f"{package}.training:fit"),
        ClassifierOptions,
        restore=lx.lazily(f"{package}.reading:restore"),
        tasks=("classification", "multilabel"),
        refit=lx.lazily(f"{package}.training:refit"),
        suffixes=(".bin",),
        recognise=is_classifier,
        read=lx.lazily(f"{package}.reading:read"),
    )
    return [spec]
