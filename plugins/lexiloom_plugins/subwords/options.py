"""The options of the three tokenizers, and of their trainers."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

import lexiloom as lx

TRAINED = "<trained>"
"""The `vocab` of a stage that came from a trainer and not from a file."""


class Subwords(lx.Options, frozen=True):
    vocab: Annotated[str, lx.option("A hub id, a checkpoint's folder, or the tokenizer's own file.")]
    added: Annotated[tuple[str, ...], lx.option("Tokens to add, which are never cut. They are numbered in order.")] = ()
    special: Annotated[tuple[str, ...], lx.option("Special tokens to add, which only `encode` reads.")] = ()
    revision: Annotated[str | None, lx.option("For a hub id: a branch, a tag or a commit. By default, main.")] = None

    def __post_init__(self) -> None:
        if any(not token.strip() or token.encode(errors="ignore").decode() != token for token in self.new_tokens):
            raise ValueError("an added token cannot be blank, or hold a lone surrogate.")

    @property
    def new_tokens(self) -> list[str]:
        return list(dict.fromkeys([*self.added, *self.special]))

    def adding(self, tokens: Sequence[str], special: Sequence[str]) -> dict[str, Any]:
        """Earlier special tokens are listed as added too, so that they keep their numbers."""
        return {"added": [*self.new_tokens, *tokens], "special": [*self.special, *special]}


class WordPiece(Subwords, frozen=True):
    lowercase: Annotated[bool | None, lx.option("Fold case and strip accents. By default, as the checkpoint does.")] = (
        None
    )


class Training(lx.Options, frozen=True):
    vocab_size: Annotated[int, lx.option("The most tokens to have.", ge=1, le=10_000_000)] = 8000


class WordPieceTraining(Training, frozen=True):
    lowercase: Annotated[bool, lx.option("Fold case and strip accents.")] = False


class BpeTraining(Training, frozen=True):
    merges: Annotated[int | None, lx.option("Learn so many merges, whatever vocab_size.", ge=0, le=10_000_000)] = None
    textbook: Annotated[
        bool, lx.option("Start from characters, [UNK] and the end-of-word marker _, and not from bytes.")
    ] = False


class SentencePieceTraining(Training, frozen=True):
    model: Annotated[Literal["unigram", "bpe"], lx.option("The algorithm.")] = "unigram"
    normalize: Annotated[bool, lx.option("Apply NFKC and squeeze spaces, as the library does by default.")] = False
