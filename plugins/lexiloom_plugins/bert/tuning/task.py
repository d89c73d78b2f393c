"""What a task must say: how its examples become the rows to learn from, and how logits become its answers."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

import lexiloom as lx
from lexiloom_plugins.bert.inputs import Row
from lexiloom_plugins.bert.tuning.windows import Windows

IGNORED = -100
"""The target of a token that adds nothing to the loss."""

ReadLogits = Callable[[Sequence[Row]], list[lx.Floats]]
"""Gives each row's logits: one line, or a line for each of its tokens."""


class Lesson(NamedTuple):
    """Rows that give one loss, which counts for `weight` in its batch's mean. `mix` averages the rows' logits."""

    rows: list[Row]
    target: NDArray[Any]
    weight: float = 1.0
    mix: lx.Floats | None = None

    @property
    def tokens(self) -> int:
        return sum(len(row.ids) for row in self.rows)


class Task(Protocol):
    def lessons(self, examples: lx.Examples, windows: Windows, notes: list[str]) -> list[list[Lesson]]:
        """For each example, its lessons. One that has no known token has none."""

    def answers(self, texts: list[str], pairs: list[Any] | None, windows: Windows, read: ReadLogits) -> list[Any]:
        """For each text, its answer, or None if it has no known token."""


def read_groups(groups: list[list[Row]], read: ReadLogits) -> list[list[lx.Floats]]:
    """The logits of each group's rows. All are read together, so that batches are full."""
    logits = iter(read([row for group in groups for row in group]))
    return [[next(logits) for _ in group] for group in groups]


def softmax(logits: lx.Floats) -> lx.Floats:
    """Over the last axis."""
    powers: lx.Floats = np.exp(logits - logits.max(axis=-1, keepdims=True))
    powers /= powers.sum(axis=-1, keepdims=True)
    return powers
