"""Projecting vectors to two dimensions, by PCA or t-SNE."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from lexiloom.base.arguments import checks_keywords
from lexiloom.base.arrays import Doubles
from lexiloom.base.errors import InputError, check_choice
from lexiloom.base.threads import run_watched
from lexiloom.tokens.chunks import text_list
from lexiloom.vectors.embedder import Embedder
from lexiloom.vectors.model import Model
from lexiloom.vectors.neighbours import unit

Method = Literal["pca", "tsne"]

MAX_POINTS = 5000


class Point(NamedTuple):
    """A word on a map."""

    label: str
    x: float
    y: float
    group: int
    """The position of the word that was asked for: this one, or the one that this is a neighbour of."""


@checks_keywords
def project(vectors: ArrayLike, method: Method = "pca") -> Doubles:
    """Two coordinates for each vector. Only direction counts, as in every cosine. The result is always the same."""
    check_choice("method", method, ["pca", "tsne"])
    matrix = np.asarray(vectors, np.float32)
    if matrix.ndim != 2 or not 2 <= len(matrix) <= MAX_POINTS:
        raise InputError(f"A map needs from 2 to {MAX_POINTS:,} words, not {len(matrix):,}.")
    centred = unit(matrix).astype(np.float64)
    centred -= centred.mean(axis=0)
    left, singular_values, _ = np.linalg.svd(centred, full_matrices=False)
    points = np.zeros((len(matrix), 2))
    points[:, : len(singular_values[:2])] = left[:, :2] * singular_values[:2]
    points *= np.where(points[np.abs(points).argmax(axis=0), [0, 1]] < 0, -1, 1)  # An axis's sign is arbitrary.
    if method == "tsne" and len(matrix) > 3 and points.any():
        from sklearn.manifold import TSNE

        tsne = TSNE(perplexity=min(30, (len(matrix) - 1) / 3), init=points / points[:, 0].std() * 1e-4, random_state=0)
        points = run_watched("Running t-SNE", lambda: tsne.fit_transform(centred)).astype(np.float64)
    return points


@checks_keywords
def word_map(embedder: Embedder, words: Iterable[str], method: Method = "pca", neighbours: int = 0) -> list[Point]:
    """The words, and for a model with a vocabulary so many `neighbours` of each, placed on a plane."""
    asked = list(dict.fromkeys(text_list(words)))
    groups = {word: number for number, word in enumerate(asked)}
    if not isinstance(embedder, Model):
        if neighbours:
            raise InputError("Neighbours need a model with a vocabulary.")
        vectors = embedder.embed(asked)
    else:
        drawn = {embedder.words[embedder.index(word)] for word in asked if word in embedder}
        for number, ranking in enumerate(embedder.similar_batch(asked, neighbours) if neighbours else []):
            groups |= {word: number for word, _ in ranking if word not in groups and word not in drawn}
        vectors = np.array([embedder[word] for word in groups])
    places = project(vectors, method).tolist()
    return [Point(word, x, y, group) for (word, group), (x, y) in zip(groups.items(), places, strict=True)]
