"""What the jobs in this package need of a model."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Literal, Protocol, runtime_checkable

from lexiloom.report import Report

if TYPE_CHECKING:
    from lexiloom.arrays import Floats


@runtime_checkable
class Embedder(Protocol):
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
