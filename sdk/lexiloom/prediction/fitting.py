"""What a method is given to fit a predictor, and how rows are held back from it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from lexiloom.base.arrays import Bools
from lexiloom.prediction.examples import Examples

if TYPE_CHECKING:
    from lexiloom.plugins.registry import Registry
    from lexiloom.tokens.tokenizer import Tokenizer
    from lexiloom.vectors.embedder import Embedder

FEWEST_ROWS_TO_SPLIT = 50
_MOST_HELD_BACK = 5000


@dataclass(frozen=True)
class Fitting:
    """`examples` are shuffled, and none is empty. `held_back` has the others, if any, to tune or calibrate on.

    `tokenizer` is set for a method that `needs` one, and so is `embedder`.
    """

    examples: Examples
    held_back: Examples | None
    plugins: Registry
    tokenizer: Tokenizer | None = None
    embedder: Embedder | None = None


def default_share(rows: int) -> float:
    """A tenth. A small set gives up to a fifth, and a large one no more than a score needs."""
    if rows < FEWEST_ROWS_TO_SPLIT:
        return 0.0
    return min(max(0.1, min(0.2, 100 / rows)), _MOST_HELD_BACK / rows)


def held_back_rows(examples: Examples, share: float) -> Bools:
    """Marks that share of the shuffled rows, evenly over the labels. Every label keeps a row to learn from.

    Rows that have the same text stay together, since a text that was trained on would flatter the score.
    """
    held = np.zeros(len(examples), np.bool_)
    if not share:
        return held
    first_of_text: dict[str, int] = {}
    first_rows = np.fromiter(map(first_of_text.setdefault, examples.texts, range(len(examples)), strict=True), np.int64)
    groups = np.fromiter(first_of_text.values(), np.int64)
    if examples.task == "classification":
        labels = examples.label_ids(examples.labels)
        groups = groups[np.argsort(labels[groups], kind="stable")]
    steps = np.floor(np.arange(len(groups) + 1) * share)
    held[groups[np.diff(steps) > 0]] = True
    held = held[first_rows]
    if examples.task == "classification":
        kept_labels = np.bincount(labels[~held], minlength=labels.max() + 1) > 0
        held &= ~np.isin(first_rows, first_rows[~kept_labels[labels]])
    return held
