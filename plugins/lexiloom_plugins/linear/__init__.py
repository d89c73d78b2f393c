"""Two linear classifiers: `linear` on TF-IDF of n-grams, and `probe` on any embedder's vectors."""

from typing import Annotated

import lexiloom as lx

Seed = Annotated[int, lx.option("Decides the order of the rows, and which are held back.", ge=0, le=2**31 - 1)]


class LinearOptions(lx.Options, frozen=True):
    word_ngrams: Annotated[int, lx.option("The most words in a feature.", ge=1, le=5)] = 2
    characters: Annotated[bool, lx.option("Use character n-grams too, which catch misspelt and unseen words.")] = True
    min_count: Annotated[
        int | None, lx.option("Leave out features that fewer texts have. By default 1, or more for large data.", ge=1)
    ] = None
    c: Annotated[float, lx.option("How closely to fit the examples. Lower it for noisy labels.", gt=0, le=1e4)] = 0.7
    seed: Seed = 0


class ProbeOptions(lx.Options, frozen=True):
    c: Annotated[float, lx.option("How closely to fit the examples. Lower it for noisy labels.", gt=0, le=1e4)] = 1.0
    seed: Seed = 0


@lx.hookimpl
def lexiloom_predictors() -> list[lx.PredictorSpec]:
    return [
        lx.PredictorSpec(
            "linear",
            "A linear classifier on TF-IDF of word and character n-grams. Try this one first.",
            fit=lx.lazily(f"{__name__}.svm:fit"),
            options=LinearOptions,
            restore=lx.lazily(f"{__name__}.svm:restore"),
            refit=lx.lazily(f"{__name__}.svm:refit"),
        ),
        lx.PredictorSpec(
            "probe",
            "Logistic regression on any embedder's vectors. Good with few examples.",
            fit=lx.lazily(f"{__name__}.probe:fit"),
            options=ProbeOptions,
            restore=lx.lazily(f"{__name__}.probe:restore"),
            refit=lx.lazily(f"{__name__}.probe:fit"),
            needs="embedder",
        ),
    ]
