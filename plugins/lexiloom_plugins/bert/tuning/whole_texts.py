"""The tasks that judge a whole text or pair: labels, a score, or the choice of an ending.

A text's logits are the mean of its windows' logits, each weighted by its length, in training as in use.
"""

from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

import lexiloom as lx
from lexiloom_plugins.bert.inputs import Row
from lexiloom_plugins.bert.tuning.task import Lesson, ReadLogits, read_groups, softmax
from lexiloom_plugins.bert.tuning.windows import Windows

_MOST_TOKENS = 1024  # A longer text is split into several lessons, since a lesson's activations are all held at once.

Candidates = list[list[Row]]
"""An example's windows: one list of them, or in multiple choice a list for each ending."""


@dataclass(frozen=True)
class WholeTexts:
    """`answers` gives a classifier's probabilities, the score, or the best ending's position."""

    task: lx.PredictionTask
    labels: list[str]

    def lessons(self, examples: lx.Examples, windows: Windows, notes: list[str]) -> list[list[Lesson]]:
        laid_out = self._candidates(examples.texts, examples.pairs, windows)
        return [
            _lessons(candidates, target, windows.max_length) if candidates else []
            for candidates, target in zip(laid_out, self._targets(examples), strict=True)
        ]

    def answers(self, texts: list[str], pairs: list[Any] | None, windows: Windows, read: ReadLogits) -> list[Any]:
        laid_out = self._candidates(texts, pairs, windows)
        logits = read_groups([list(chain(*candidates)) for candidates in laid_out], read)
        return [
            self._answer(_mix(candidates) @ np.concatenate(own)) if candidates else None
            for candidates, own in zip(laid_out, logits, strict=True)
        ]

    def _answer(self, logits: lx.Floats) -> Any:
        match self.task:
            case "classification":
                return softmax(logits[0])
            case "multilabel":
                return np.exp(-np.logaddexp(0, -logits[0]))
            case "regression":
                return logits.item()
        return int(logits.argmax())

    def _targets(self, examples: lx.Examples) -> NDArray[Any]:
        """A line for each example. Scores are standardised, so that one learning rate suits any scale."""
        match self.task:
            case "classification":
                return examples.label_ids(self.labels).astype(np.int64)[:, None]
            case "multilabel":
                return np.array([[label in own for label in self.labels] for own in examples.targets], np.float32)
            case "regression":
                mean, deviation = score_scale(examples)
                return np.array([[(score - mean) / deviation] for score in examples.targets], np.float32)
        return np.array(examples.targets, np.int64)[:, None]

    def _candidates(self, texts: list[str], pairs: list[Any] | None, windows: Windows) -> list[Candidates]:
        firsts = windows.ids(texts)
        if pairs is None:
            return [[windows.side_by_side(ids)] if windows.knows_any(ids) else [] for ids in firsts]
        endings = pairs if self.task == "choice" else [[pair] for pair in pairs]
        all_seconds = iter(windows.ids(list(chain(*endings))))
        laid_out = []
        for first, own in zip(firsts, endings, strict=True):
            seconds = [next(all_seconds) for _ in own]
            # Endings that are all unknown would leave nothing to choose by.
            is_known = any(map(windows.knows_any, seconds if self.task == "choice" else [first, *seconds]))
            laid_out.append([windows.side_by_side(first, second) for second in seconds] if is_known else [])
        return laid_out


def score_scale(examples: lx.Examples) -> tuple[float, float]:
    """The scores' mean and standard deviation."""
    return float(np.mean(examples.targets)), float(np.std(examples.targets)) or 1.0


def _lessons(candidates: Candidates, target: NDArray[Any], max_length: int) -> list[Lesson]:
    most_windows = max(1, _MOST_TOKENS // (max_length * len(candidates)))
    count = -(-max(map(len, candidates)) // most_windows)
    # Each lesson's windows are spread over the text, and an ending that has too few repeats one.
    shares = ([rows[at::count] or rows[-1:] for rows in candidates] for at in range(count))
    return [Lesson(list(chain(*share)), target, 1 / count, _mix(share)) for share in shares]


def _mix(candidates: Candidates) -> lx.Floats:
    """A line for each candidate, with the weight that it gives to each of all their windows."""
    lengths = [len(row.ids) for rows in candidates for row in rows]
    mix = np.eye(len(candidates), dtype=np.float32).repeat(list(map(len, candidates)), axis=1)
    mix *= lengths
    mix /= mix.sum(axis=1, keepdims=True)
    return mix
