"""Grouping texts that are nearly the same, without a matrix of all pairs.

Texts are taken in order. Each joins the nearest earlier leader if their cosine reaches the threshold, and otherwise
becomes a leader itself. So every member is near its own group's first text, and no chain of small steps makes a group.

Most pairs are ruled out cheaply. With p the first principal coordinates of a unit vector, and r the length of the
rest, Cauchy-Schwarz gives u.v <= p.p' + r r', which is a dot product of much shorter vectors. The answer stays exact.
"""

import re
from collections.abc import Callable
from itertools import pairwise

import numpy as np

from lexiloom.base.arrays import Floats, Longs
from lexiloom.base.progress import Progress, advance
from lexiloom.vectors.neighbours import unit

_BLOCK_ROWS = 1024  # A block's scores against another stay in the CPU's cache.
_SAMPLE_ROWS = 4096
_ROUNDING = 1e-5  # More than float32 loses in a cosine, so that equal vectors reach a threshold of 1.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
_RUN = re.compile(rf"([{_UNSPACED}]+)|([^\W{_UNSPACED}]+)")

Accepts = Callable[[int, int], bool]


def find_leaders(
    texts: list[str], vectors: Floats, rows: Longs, threshold: float, overlap: float
) -> tuple[Longs, Floats]:
    """For each text, the row of its group's first text, and their cosine. `vectors` belong to the texts at `rows`.

    Equal texts are one group even if they have no vector. Blank ones are in none.
    """
    first_seen: dict[str, int] = {}
    equals = np.array([first_seen.setdefault(text, row) if text.strip() else row for row, text in enumerate(texts)])
    distinct = np.flatnonzero(equals[rows] == rows)
    distinct_rows = rows[distinct]

    def accepts(one: int, other: int) -> bool:
        return not overlap or wording_overlap(texts[distinct_rows[one]], texts[distinct_rows[other]]) >= overlap

    found, found_cosines = _follow_leaders(unit(vectors[distinct]), threshold - _ROUNDING, accepts)
    leaders, cosines = np.arange(len(texts)), np.ones(len(texts), np.float32)
    leaders[distinct_rows], cosines[distinct_rows] = distinct_rows[found], found_cosines.clip(max=1)
    return leaders[equals], cosines[equals]


def wording_overlap(one: str, other: str) -> float:
    """The Dice coefficient of two texts' sets of words. Chinese counts by pairs of characters."""
    ours, theirs = _features(one), _features(other)
    return 2 * len(ours & theirs) / max(len(ours) + len(theirs), 1)


def _features(text: str) -> set[object]:
    features: set[object] = set()
    for unspaced, word in _RUN.findall(text.casefold()):
        features.update(pairwise(f" {unspaced} ") if unspaced else [word])
    return features


def _follow_leaders(vectors: Floats, threshold: float, accepts: Accepts) -> tuple[Longs, Floats]:
    leaders, cosines = np.arange(len(vectors)), np.ones(len(vectors), np.float32)
    if not len(vectors):
        return leaders, cosines
    earlier = _Leaders(vectors, threshold)
    for start in range(0, len(vectors), _BLOCK_ROWS):
        advance(Progress("Comparing", start, len(vectors), "texts"))
        block = vectors[start : start + _BLOCK_ROWS]
        nearest, best = earlier.nearest(block)
        within = np.tril(block @ block.T, -1)
        is_leader = np.ones(len(block), np.bool_)
        for at in np.flatnonzero(np.maximum(best, within.max(axis=1)) >= threshold).tolist():
            scores = np.where(is_leader, within[at], 0)
            if scores.max() > best[at]:
                nearest[at], best[at] = start + scores.argmax(), scores.max()
            if best[at] >= threshold and accepts(nearest[at], start + at):
                leaders[start + at], cosines[start + at], is_leader[at] = nearest[at], best[at], False
        earlier.add(start + np.flatnonzero(is_leader))
    advance(Progress("Comparing", len(vectors), len(vectors), "texts"))
    return leaders, cosines


class _Leaders:
    """The leaders so far, with the short vectors that bound their cosines."""

    def __init__(self, vectors: Floats, threshold: float) -> None:
        self._vectors, self._threshold = vectors, threshold
        sample = vectors[:: max(1, len(vectors) // _SAMPLE_ROWS)].astype(np.float64)
        _, axes = np.linalg.eigh(sample.T @ sample)
        self._axes = axes[:, ::-1][:, : max(31, vectors.shape[1] // 6)]
        self._short = np.empty((len(vectors), self._axes.shape[1] + 1), np.float32)
        self._rows, self._count = np.empty(len(vectors), np.int64), 0

    def add(self, rows: Longs) -> None:
        added = slice(self._count, self._count + len(rows))
        self._rows[added], self._short[added], self._count = rows, self._shortened(self._vectors[rows]), added.stop

    def nearest(self, block: Floats) -> tuple[Longs, Floats]:
        """Each vector's nearest leader and their cosine. Where that is under the threshold, it may be any lower one."""
        nearest, best = np.zeros(len(block), np.int64), np.full(len(block), -np.inf, np.float32)
        short, least = self._shortened(block), self._threshold - _ROUNDING
        scratch = np.empty(len(block) * _BLOCK_ROWS, np.float32)
        for start in range(0, self._count, _BLOCK_ROWS):
            others = self._short[start : min(start + _BLOCK_ROWS, self._count)]
            bounds = np.matmul(others, short.T, out=scratch[: len(others) * len(block)].reshape(len(others), -1))
            if len(ours := np.flatnonzero(bounds.max(axis=0) >= least)):
                theirs = self._rows[start + np.flatnonzero(bounds.max(axis=1) >= least)]
                exact = block[ours] @ self._vectors[theirs].T
                columns = exact.argmax(axis=1)
                found = exact[np.arange(len(ours)), columns]
                better = found > best[ours]
                nearest[ours[better]], best[ours[better]] = theirs[columns[better]], found[better]
        return nearest, best

    def _shortened(self, vectors: Floats) -> Floats:
        coordinates = vectors @ self._axes
        rest = np.sqrt((1 - (coordinates**2).sum(axis=1, keepdims=True)).clip(0))
        return np.hstack([coordinates, rest]).astype(np.float32)
