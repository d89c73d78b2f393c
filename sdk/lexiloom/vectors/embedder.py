"""The `Embedder` protocol, and a base class that implements all of it from one batch method."""

from __future__ import annotations

import hashlib
import secrets
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, Literal, Protocol, Self, runtime_checkable

import msgspec

from lexiloom.base.arguments import checks_keywords
from lexiloom.base.errors import EmptyTextError, InputError, OptionError, PluginError, check_choice
from lexiloom.base.notebook import html_table
from lexiloom.base.progress import Progress, ProgressCallback, advance, watch
from lexiloom.base.report import Report
from lexiloom.tokens.chunks import text_list

if TYPE_CHECKING:
    from lexiloom.base.arrays import Floats
    from lexiloom.io.loom import Training


@runtime_checkable
class Embedder(Protocol):
    """Anything that gives texts vectors."""

    @property
    def dim(self) -> int: ...

    def embed(
        self,
        texts: Iterable[str],
        *,
        on_empty: Literal["error", "zeros"] = "error",
        report: Callable[[Report], object] | None = None,
    ) -> Floats:
        """A float32 row for each text. One with no known token raises `EmptyTextError`, or gets zeros."""

    def fingerprint(self) -> str:
        """A string that changes whenever `embed` might give other vectors."""


@checks_keywords
class TextEmbedder(ABC):
    """The base of an embedder that has no table of words. Set `dim`, write `embed_batch`, and inherit the rest."""

    dim: int
    batch_size = 256
    tolerance = 1e-6
    """How far below 1 the cosine may be between a text's vector when it is alone and when it is in a batch."""
    training: Training | None = None
    report = Report()
    spec = ""
    """Set by `lx.embedder`, as is the `version` of the plugin's package."""
    version = ""

    @abstractmethod
    def embed_batch(self, texts: list[str]) -> Floats:
        """A row for each of up to `batch_size` texts, with zeros for one that has no known token."""

    def inspect(self, texts: list[str]) -> Report:
        """What `embed_batch` will leave out of these texts, where that can be told beforehand."""
        return Report()

    def pooled_by(self, pooling: str) -> Self:
        """The same embedder with another way to pool tokens."""
        raise OptionError(f"{self!r} has no choice of pooling.")

    def for_role(self, role: Literal["query", "document"]) -> Self:
        """The embedder for one side of a search. Override this if the sides differ, as they do with prompts."""
        return self

    def embed(
        self,
        texts: Iterable[str],
        *,
        pooling: str | None = None,
        on_empty: Literal["error", "zeros"] = "error",
        report: Callable[[Report], object] | None = None,
        progress: ProgressCallback | None = None,
        cancel: threading.Event | None = None,
    ) -> Floats:
        """A float32 row for each text. `report` is told of unknown tokens, and of texts that were cut short."""
        import numpy as np

        check_choice("on_empty", on_empty, ["error", "zeros"])
        embedder, listed = self if pooling is None else self.pooled_by(pooling), text_list(texts)
        vectors = np.empty((len(listed), self.dim), np.float32)

        def check_empty(empty_rows: Iterable[int]) -> None:
            if on_empty == "error":
                for row in empty_rows:
                    raise EmptyTextError(row, listed[row])

        with watch(progress, cancel):
            outcome = embedder.inspect(listed)
            check_empty(outcome.empty_rows)
            for start in range(0, len(listed), self.batch_size):
                advance(Progress("Embedding texts", start, len(listed), "texts"))
                some = listed[start : start + self.batch_size]
                batch = np.asarray(embedder.embed_batch(some))
                if batch.shape != (len(some), self.dim) or not np.isfinite(batch).all():
                    problem = f"one of shape {batch.shape}" if batch.shape != (len(some), self.dim) else "NaN"
                    raise PluginError(f"{self!r} must give a matrix of shape {(len(some), self.dim)}, not {problem}.")
                vectors[start : start + len(some)] = batch
            advance(Progress("Embedding texts", len(listed), len(listed), "texts"))
        empty_rows = np.flatnonzero(~vectors.any(axis=1)).tolist()
        check_empty(empty_rows)
        if report is not None:
            report(msgspec.structs.replace(outcome, empty_rows=tuple(empty_rows)))
        return vectors

    def similarity(self, first: str, second: str, *, pooling: str | None = None) -> float:
        """The cosine of two texts."""
        return cosine(embed_compared(self, [first, second], pooling))

    def fingerprint(self) -> str:
        """Override this if the vectors depend on more than the options, such as a file's contents."""
        # Without a release to go by, the code may have changed since an earlier process stored its vectors.
        return digest(self.spec, self.version or vars(self).setdefault("_nonce", secrets.token_hex()))

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __repr__(self) -> str:
        return f"<Embedder: {self.spec or type(self).__name__}, {self.dim} dimensions>"

    def _repr_html_(self) -> str:
        return html_table("Embedder", [("spec", self.spec or type(self).__name__), ("dimensions", self.dim)])


@checks_keywords
def similarity(embedder: Embedder, first: str, second: str, *, pooling: str | None = None) -> float:
    """The cosine of two texts for any embedder, even one that has no `similarity` of its own."""
    if hasattr(embedder, "similarity"):
        return float(embedder.similarity(first, second, **_pooled(pooling)))
    return cosine(embed_compared(embedder, [first, second], pooling))


def embed_compared(embedder: Embedder, texts: list[str], pooling: str | None) -> Floats:
    """`embed`, for texts that are of no use without a vector."""
    try:
        return embedder.embed(texts, **_pooled(pooling))
    except EmptyTextError as error:
        raise InputError(f"{error.text[:60]!r} has no token that the model knows, so it cannot be compared.") from None


def cosine(pair: Floats) -> float:
    """The cosine of a matrix's two rows."""
    from lexiloom.vectors.neighbours import unit

    one, other = unit(pair)
    return min(max(float(one @ other), -1.0), 1.0)


def _pooled(pooling: str | None) -> dict[str, Any]:
    return {} if pooling is None else {"pooling": pooling}


def for_role(embedder: Embedder, role: Literal["query", "document"]) -> Embedder:
    """What embeds one side of a search. An embedder that has no `for_role` serves both sides itself."""
    return embedder.for_role(role) if hasattr(embedder, "for_role") else embedder


def digest(*parts: object) -> str:
    """A hash of some plain values, for a `fingerprint`."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()
