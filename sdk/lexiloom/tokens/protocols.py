"""What a pipeline stage can be. A stage implements one of these protocols; it need not inherit from it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Protocol, runtime_checkable

from lexiloom.tokens.token import Token

if TYPE_CHECKING:
    from lexiloom.base.arrays import Doubles, Ints
    from lexiloom.tokens.batch import TextBatch, TokenBatch


@runtime_checkable
class Cutter(Protocol):
    """A tokenizer."""

    def tokenize(self, text: str) -> Iterable[Token]: ...


@runtime_checkable
class BulkCutter(Protocol):
    """A tokenizer that works on arrays, with no Python object for each token."""

    def tokenize_batch(self, texts: TextBatch) -> TokenBatch: ...


@runtime_checkable
class Joiner(Protocol):
    """A tokenizer that, after another one, combines that one's tokens instead of cutting each of them again."""

    def join(self, tokens: TokenBatch) -> TokenBatch: ...


@runtime_checkable
class Tagger(Protocol):
    """A tokenizer that also knows parts of speech."""

    def tag_names(self) -> Sequence[str]:
        """The name of every tag that it can give."""

    def tag_batch(self, tokens: TokenBatch) -> Ints:
        """Each token's tag, as an index into `tag_names()`. A token is read from its span, whoever cut it."""


@runtime_checkable
class IdfTable(Protocol):
    """A tokenizer that knows how rare its words are in the language at large, which keywords are weighed by."""

    def idf(self, words: Sequence[str]) -> Doubles:
        """Each word's inverse document frequency, as a natural logarithm. An unknown word gets a typical one."""


@runtime_checkable
class Rewriter(Protocol):
    """A filter that changes each token or, before the tokenizer, the text. It is called once per distinct token."""

    def rewrite(self, text: str) -> str: ...


@runtime_checkable
class Editor(Protocol):
    """A `Rewriter` whose changes span several characters. It lists them, so that offsets can be traced back."""

    def edits(self, text: str) -> Iterable[tuple[int, int, str]]:
        """The start, end and replacement of each stretch that `rewrite` changes, in order. None is empty."""


@runtime_checkable
class Mender(Protocol):
    """A filter that needs some words whole. It joins their pieces right after the tokenizer, before any is dropped."""

    def mend(self, tokens: TokenBatch) -> TokenBatch: ...


@runtime_checkable
class Dropper(Protocol):
    """A filter that drops tokens. It is called once per distinct token."""

    def keep(self, token: str) -> bool: ...


@runtime_checkable
class BulkDropper(Protocol):
    """A `Dropper` whose choice also depends on a token's neighbours. A pipeline calls this in place of `keep`."""

    def keep_batch(self, tokens: TokenBatch) -> TokenBatch: ...


@runtime_checkable
class TagDropper(Protocol):
    """A filter that drops tokens by their part of speech. It is called once for each tag of the `Tagger` before it."""

    def keep_tag(self, tag: str) -> bool: ...


class PipelineStage(Protocol):
    """A stage as the pipeline that runs it, and the stages after it, see it."""

    kind: str
    name: str
    text: str

    @property
    def worker(self) -> object: ...
