"""`phrases`: collocations such as `new_york`, learned and joined as gensim's `Phrases` does it."""

from __future__ import annotations

from typing import Annotated, Literal

import lexiloom as lx


class PhraseOptions(lx.Options, frozen=True):
    delimiter: Annotated[str, lx.option("What stands between the words of a phrase.")] = "_"
    connector_words: Annotated[
        tuple[str, ...], lx.option("Words such as `of` that may stand inside a phrase, but not at its ends.")
    ] = ()


class LearningOptions(PhraseOptions, frozen=True):
    min_count: Annotated[int, lx.option("The fewest occurrences of a phrase.", ge=1, le=10**15)] = 5
    scoring: Annotated[
        Literal["default", "npmi"],
        lx.option("The score of Mikolov et al., or normalized pointwise mutual information."),
    ] = "default"
    threshold: Annotated[
        float | None, lx.option("A phrase must score more than this. By default 10, or 0.5 for npmi.")
    ] = None
    max_vocab_size: Annotated[
        int, lx.option("The most words and pairs to count. Beyond it, the rarest are forgotten.", ge=100)
    ] = 40_000_000
    threads: Annotated[int | None, lx.option("By default, one for each core.", ge=1, le=1024)] = None

    def __post_init__(self) -> None:
        if self.scoring == "npmi" and not -1 <= self.least_score <= 1:
            raise ValueError(f"with npmi, threshold must be from -1 to 1, not {self.threshold}.")
        if self.scoring == "default" and not self.least_score > 0:
            raise ValueError(f"with the default scoring, threshold must be above 0, not {self.threshold}.")

    @property
    def least_score(self) -> float:
        if self.threshold is not None:
            return self.threshold
        return 0.5 if self.scoring == "npmi" else 10.0


@lx.hookimpl
def lexiloom_tokenizers() -> list[lx.TokenizerSpec]:
    summary = "Joins the words of learned collocations, as in new_york. It follows another tokenizer."
    trainer = lx.Trainer(lx.lazily(f"{__name__}.learning:train"), LearningOptions)
    return [
        lx.TokenizerSpec("phrases", summary, lx.lazily(f"{__name__}.joining:Phrases"), PhraseOptions, trainer=trainer)
    ]
