"""From the vectors of a text's tokens to one vector, in the ways that sentence-transformers has."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

import lexiloom as lx

# Each takes the vectors, and the number of tokens before them that were left out.
POOLINGS: dict[str, Callable[[lx.Floats, int], Any]] = {
    "cls": lambda vectors, _: vectors[0],
    "max": lambda vectors, _: vectors.max(axis=0),
    "mean": lambda vectors, _: vectors.mean(axis=0),
    "mean_sqrt_len_tokens": lambda vectors, _: vectors.sum(axis=0) / len(vectors) ** 0.5,
    "weightedmean": lambda vectors, skipped: np.average(vectors, 0, skipped + 1 + np.arange(len(vectors))),
    "last": lambda vectors, _: vectors[-1],
}


def pool(vectors: lx.Floats, modes: Sequence[str], skipped: int) -> lx.Floats:
    """The modes' results side by side, over the tokens after the first `skipped`."""
    skipped = min(skipped, len(vectors) - 1)
    return np.concatenate([POOLINGS[mode](vectors[skipped:], skipped) for mode in modes], dtype=np.float32)


def combine_windows(pooled: list[lx.Floats], lengths: list[int], modes: Sequence[str]) -> lx.Floats:
    """The mean of a text's windows, each weighted by its length, or their maximum under max pooling."""
    if len(pooled) == 1:
        return pooled[0]
    by_mode = zip(modes, np.split(np.array(pooled), len(modes), axis=1), strict=True)
    return np.concatenate([part.max(0) if mode == "max" else np.average(part, 0, lengths) for mode, part in by_mode])
