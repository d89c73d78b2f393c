"""`ngram`: runs of characters within each word or, after another tokenizer, runs of its tokens."""

from __future__ import annotations

from typing import Annotated

import lexiloom as lx


class NgramOptions(lx.Options, frozen=True):
    min_n: Annotated[int | None, lx.option("The shortest run. By default 2, or max_n if less.", ge=1, le=32)] = None
    max_n: Annotated[int | None, lx.option("The longest run. By default the same as min_n.", ge=1, le=32)] = None
    boundaries: Annotated[bool, lx.option("Mark the ends with < and >. Characters also give the whole word.")] = False
    separator: Annotated[str, lx.option("What stands between joined tokens.")] = " "

    def __post_init__(self) -> None:
        if not self.sizes:
            raise ValueError(f"min_n ({self.min_n}) must not be above max_n ({self.max_n}).")

    @property
    def sizes(self) -> range:
        shortest = self.min_n or min(2, self.max_n or 2)
        return range(shortest, (self.max_n or shortest) + 1)


@lx.hookimpl
def lexiloom_tokenizers() -> list[lx.TokenizerSpec]:
    summary = "Runs of n characters or, after another tokenizer, of n of its tokens."
    return [lx.TokenizerSpec("ngram", summary, lx.lazily(f"{__name__}.runs:Ngrams"), NgramOptions)]
