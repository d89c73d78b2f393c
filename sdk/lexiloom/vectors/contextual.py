"""The optional protocols of a contextual embedder such as BERT, and the results that they return."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, Protocol, runtime_checkable

from lexiloom.tokens.token import Token

if TYPE_CHECKING:
    from lexiloom.base.arrays import Floats
    from lexiloom.tokens.tokenizer import Tokenizer
    from lexiloom.vectors.model import Ranking


@dataclass(frozen=True, eq=False)
class TokenVectors:
    """A row of `vectors` for each token. A token's offsets are in the text of its segment: 0, or 1 for the pair."""

    tokens: list[str]
    offsets: list[tuple[int, int]]
    segments: list[int]
    vectors: Floats

    @classmethod
    def of(cls, texts: Sequence[Sequence[Token]], vectors: Floats) -> TokenVectors:
        """From each segment's tokens. Those past the last vector were cut off."""
        listed = [(segment, token) for segment, tokens in enumerate(texts) for token in tokens][: len(vectors)]
        tokens, offsets = [token.text for _, token in listed], [(token.start, token.end) for _, token in listed]
        return cls(tokens, offsets, [segment for segment, _ in listed], vectors)

    def __len__(self) -> int:
        return len(self.tokens)

    def over(self, spans: Iterable[tuple[int, int]], segment: int = 0) -> Floats:
        """For each span, the mean of the tokens that overlap it, or zeros if none does."""
        import numpy as np

        chosen = np.array(self.segments) == segment
        starts, ends = np.array(self.offsets, np.int64).reshape(-1, 2)[chosen].T
        sums = np.cumsum(np.vstack([np.zeros(self.vectors.shape[1]), self.vectors[chosen]]), axis=0)
        wanted = np.array(list(spans), np.int64).reshape(-1, 2)
        first = np.searchsorted(ends, wanted[:, 0], "right")
        past = np.maximum(np.searchsorted(starts, wanted[:, 1], "left"), first)
        means: Floats = ((sums[past] - sums[first]) / np.maximum(past - first, 1)[:, None]).astype(np.float32)
        return means

    def grouped(self, texts: Sequence[Sequence[Token]]) -> TokenVectors:
        """The same for another tokenizer's words, given for each segment. Those with no token, such as spaces, go."""
        import numpy as np

        means = [self.over([word[1:] for word in words], segment) for segment, words in enumerate(texts)]
        kept = [
            [word for word, mean in zip(*pair, strict=True) if mean.any()] for pair in zip(texts, means, strict=True)
        ]
        return TokenVectors.of(kept, np.concatenate([some[some.any(axis=1)] for some in means]))


class InputParts(NamedTuple):
    """What a model reads, special tokens included: the sum of `token`, `segment` and `position`, row by row."""

    tokens: list[str]
    segments: list[int]
    token: Floats
    segment: Floats
    position: Floats


@runtime_checkable
class TokenEmbedder(Protocol):
    """An embedder that gives each token a vector in its context."""

    def embed_tokens(self, text: str, pair: str | None = None, *, words: Tokenizer | str | None = None) -> TokenVectors:
        """A vector for each token in its context, or for each of another tokenizer's `words`."""

    def embed_tokens_batch(self, texts: Iterable[str]) -> list[TokenVectors]: ...

    def input_parts(self, text: str, pair: str | None = None) -> InputParts: ...


@runtime_checkable
class MaskFiller(Protocol):
    """An embedder that can predict masked tokens."""

    def fill_mask(self, text: str, k: int = 5) -> Ranking:
        """The likeliest tokens for the text's one [MASK], with their probabilities."""

    def fill_masks(self, text: str, k: int = 5) -> list[Ranking]:
        """The same for each of several masks."""


@runtime_checkable
class NextSentence(Protocol):
    """An embedder that can judge whether one sentence follows another."""

    def next_sentence(self, first: str, second: str) -> float:
        """The probability that the second follows the first."""
