"""Texts with their right answers, in one shape for every task."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Self

if TYPE_CHECKING:
    from lexiloom.base.arrays import Ints

PredictionTask = Literal["classification", "multilabel", "regression", "tagging", "answering", "choice"]


class Entity(NamedTuple):
    """A tagged span, which is `text[start:end]` of the original."""

    text: str
    label: str
    start: int
    end: int
    score: float = 1.0


class Answer(NamedTuple):
    """The span of a context that answers a question."""

    text: str
    start: int
    end: int
    score: float = 1.0


@dataclass(frozen=True)
class Examples:
    """Row `i` has the input `texts[i]`, perhaps a second input `pairs[i]`, and the right answer `targets[i]`.

    | task           | text     | pair               | target                                     |
    | classification | any      | perhaps a text     | a label                                    |
    | multilabel     | any      |                    | a tuple of labels                          |
    | regression     | any      | perhaps a text     | a float                                    |
    | tagging        | sentence |                    | a list of `Entity`                         |
    | answering      | context  | the question       | a list of right `Answer`s, perhaps empty   |
    | choice         | prompt   | a tuple of endings | the right ending's position, counted from 0 |
    """

    task: PredictionTask
    texts: list[str]
    targets: list[Any]
    pairs: list[Any] | None = None

    def __len__(self) -> int:
        return len(self.texts)

    @property
    def labels(self) -> list[str]:
        """The distinct labels of the texts or of their entities, sorted."""
        match self.task:
            case "classification":
                return sorted(set(self.targets))
            case "multilabel":
                return sorted({label for labels in self.targets for label in labels})
            case "tagging":
                return sorted({entity.label for entities in self.targets for entity in entities})
        return []

    def label_ids(self, labels: list[str]) -> Ints:
        """For classification, the position of each row's label in `labels`."""
        import numpy as np

        position = {label: at for at, label in enumerate(labels)}
        return np.fromiter(map(position.__getitem__, self.targets), np.int32, len(self))

    def take(self, rows: Iterable[int]) -> Self:
        """Those rows, in that order."""
        rows = list(rows)
        texts, targets = (list(map(column.__getitem__, rows)) for column in (self.texts, self.targets))
        pairs = None if self.pairs is None else list(map(self.pairs.__getitem__, rows))
        return replace(self, texts=texts, targets=targets, pairs=pairs)
