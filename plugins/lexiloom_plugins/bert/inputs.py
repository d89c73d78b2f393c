"""From token ids to what a network reads: special tokens, windows and batches."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

import lexiloom as lx


class Row(NamedTuple):
    """One input. `own` is True for the tokens that come from the texts, and False for special tokens."""

    ids: lx.Longs
    segments: lx.Longs
    own: lx.Bools


class TaskHead(NamedTuple):
    """What a tuned checkpoint has after its layers. It gives logits for each token, or one set for each row."""

    auto_class: str
    per_token: bool

    @property
    def ending(self) -> str:
        """How the names of transformers' classes with this head end."""
        return self.auto_class.removeprefix("AutoModel")


def frame(markers: lx.Markers, *texts: lx.Ints) -> Row:
    """One text or a pair, as in [CLS] A [SEP] B [SEP]."""
    template = markers.single if len(texts) == 1 else markers.pair
    parts = [np.array([slot.id]) if slot.text is None else texts[slot.text] for slot in template]
    lengths = list(map(len, parts))
    return Row(
        np.concatenate(parts, dtype=np.int64),
        np.array([slot.segment for slot in template]).repeat(lengths),
        np.array([slot.text is not None for slot in template]).repeat(lengths),
    )


def windows(ids: lx.Ints, capacity: int) -> list[lx.Ints]:
    """As few parts as fit, of equal length, so that none is left with too little context."""
    return [ids] if len(ids) <= capacity else np.array_split(ids, -(-len(ids) // capacity))


def shared_start(first: lx.Ints, second: lx.Ints) -> int:
    """How many ids the two have in common at their start."""
    length = min(len(first), len(second))
    return int(np.append(first[:length] != second[:length], True).argmax())


def batches(rows: Sequence[Row], tokens: int, mix_lengths: bool = True) -> Iterator[list[int]]:
    """The rows' positions, sorted by length to spare padding, in batches of about `tokens` tokens."""
    batch: list[int] = []
    for position in sorted(range(len(rows)), key=lambda position: len(rows[position].ids)):
        length = len(rows[position].ids)
        if batch and ((len(batch) + 1) * length > tokens or not (mix_lengths or length == len(rows[batch[0]].ids))):
            yield batch
            batch = []
        batch.append(position)
    if batch:
        yield batch
