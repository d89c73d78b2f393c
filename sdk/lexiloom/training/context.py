"""The circumstances of one training run, apart from its corpus."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from lexiloom.io.paths import StrPath
from lexiloom.vectors.embedder import Embedder


@dataclass(frozen=True)
class RunContext:
    """What `lx.train` was asked for."""

    start: Embedder | None = None
    """The model to train further."""
    resume: bool = False
    checkpoint: bool = True
    output: StrPath | None = None
    check_words: Callable[[Sequence[str]], object] | None = None
    """Refuses, as soon as the vocabulary is known, words that the output's format cannot hold."""
    cleanups: list[Callable[[], object]] = field(default_factory=list)
    """To be called once the result is safe, such as the removal of the run's checkpoint."""
